#include "report/short_names.h"

#include <string.h>

#include "base/table.h"
#include "report/shorten.h"

/* A name is told from this many of those that it would look like, which keeps the work linear. */
enum { WIDEST_NAME = 120, MOST_RIVALS = 16 };
enum { AHEAD = 16 };

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static int count_characters(const char *text)
{
    int count = 0;
    for (; *text; text++)
        count += starts_character(*text);
    return count;
}

static size_t bytes_of_characters(const char *text, int count)
{
    size_t length = 0;
    while (text[length] && (!starts_character(text[length]) || count-- > 0))
        length++;
    return length;
}

static const struct ruler by_characters = {"...", count_characters, bytes_of_characters};

struct long_name {
    const char *whole, *shortened;
    uint32_t next_alike; /* in a ring */
};

struct long_names {
    ARRAY(struct long_name) list;
    struct idmap by_whole, by_shortened;
    struct arena *strings;
    struct text scratch;
};

static void add_long_name(struct long_names *names, const char *whole)
{
    const uint32_t id = (uint32_t)names->list.count;
    fit_name(&by_characters, &names->scratch, whole, WIDEST_NAME);
    const char *shortened = arena_string(names->strings, text_string(&names->scratch));
    ARRAY_PUSH(names->list, (struct long_name){whole, shortened, id});
    const uint32_t alike = idmap_get(&names->by_shortened, hash_string(shortened));
    if (alike != NO_ID) {
        names->list.items[id].next_alike = names->list.items[alike].next_alike;
        names->list.items[alike].next_alike = id;
    }
    idmap_put(&names->by_shortened, hash_string(shortened), id);
    idmap_put(&names->by_whole, hash_string(whole), id);
}

static void tell_apart(struct long_names *names, uint32_t id)
{
    struct long_name *list = names->list.items;
    struct row rivals[MOST_RIVALS];
    size_t count = 0;
    for (uint32_t at = list[id].next_alike; at != id && count < MOST_RIVALS;
         at = list[at].next_alike)
        rivals[count++].name = list[at].whole;
    if (!count)
        return;
    fit_name_among(&by_characters, &names->scratch, list[id].whole, WIDEST_NAME, rivals, count);
    list[id].shortened = arena_string(names->strings, text_string(&names->scratch));
}

static bool is_long(const char *name)
{
    return strlen(name) > WIDEST_NAME && name[bytes_of_characters(name, WIDEST_NAME)];
}

const char **short_names_of(const struct answer *answer, struct arena *strings)
{
    struct long_names names = {.strings = strings};
    for (size_t i = 0; i < answer->rows.count; i++) {
        const char *name = answer->rows.items[i].name;
        __builtin_prefetch(answer->rows.items[MINIMUM(i + AHEAD, answer->rows.count - 1)].name);
        if (is_long(name) && idmap_get(&names.by_whole, hash_string(name)) == NO_ID)
            add_long_name(&names, name);
    }
    for (uint32_t id = 0; id < names.list.count; id++)
        tell_apart(&names, id);
    const char **shown = reallocate(NULL, answer->rows.count, sizeof *shown);
    for (size_t i = 0; i < answer->rows.count; i++) {
        const char *name = answer->rows.items[i].name;
        const uint32_t id =
            names.list.count ? idmap_get(&names.by_whole, hash_string(name)) : NO_ID;
        shown[i] = id == NO_ID ? name : names.list.items[id].shortened;
    }
    ARRAY_FREE(names.list);
    idmap_free(&names.by_whole);
    idmap_free(&names.by_shortened);
    text_free(&names.scratch);
    return shown;
}
