#include "model/facts.h"

#include <string.h>

#include "base/text.h"

static void clear_texts(struct fact *fact)
{
    ARRAY_EACH (text, fact->texts)
        free(*text);
    ARRAY_FREE(fact->texts);
}

static struct fact *find_or_add(struct facts *facts, const char *section, const char *key)
{
    const uint32_t section_id = pool_id(&facts->names, section, strlen(section));
    const uint32_t key_id = pool_id(&facts->names, key, strlen(key));
    const uint64_t both = (uint64_t)section_id << 32 | key_id;
    const uint32_t known = idmap_get(&facts->index, both);
    if (known != NO_ID)
        return &facts->list.items[known];
    idmap_put(&facts->index, both, (uint32_t)facts->list.count);
    ARRAY_PUSH(facts->list, (struct fact){.section = facts->names.entries.items[section_id].text,
                                          .key = facts->names.entries.items[key_id].text,
                                          .kind = FACT_LIST});
    return &ARRAY_LAST(facts->list);
}

static struct fact *reset(struct facts *facts, const char *section, const char *key,
                          enum fact_kind kind)
{
    struct fact *fact = find_or_add(facts, section, key);
    clear_texts(fact);
    fact->kind = kind;
    return fact;
}

PRINTF_LIKE(2, 0) static void add_text(struct fact *fact, const char *format, va_list arguments)
{
    struct text text = {0};
    text_vformat(&text, format, arguments);
    ARRAY_PUSH(fact->texts, text.data);
}

void fact_text(struct facts *facts, const char *section, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_text(reset(facts, section, key, FACT_TEXT), format, arguments);
    va_end(arguments);
}

void fact_amount(struct facts *facts, const char *section, const char *key, uint64_t amount,
                 enum unit unit)
{
    struct fact *fact = reset(facts, section, key, FACT_AMOUNT);
    fact->number = amount;
    fact->unit = unit;
}

void fact_id(struct facts *facts, const char *section, const char *key, uint64_t number)
{
    reset(facts, section, key, FACT_ID)->number = number;
}

void fact_list_clear(struct facts *facts, const char *section, const char *key)
{
    reset(facts, section, key, FACT_LIST);
}

void fact_list_add(struct facts *facts, const char *section, const char *key, const char *format,
                   ...)
{
    struct fact *fact = find_or_add(facts, section, key);
    fact->kind = FACT_LIST;
    va_list arguments;
    va_start(arguments, format);
    add_text(fact, format, arguments);
    va_end(arguments);
}

void facts_copy(struct facts *into, const struct facts *from)
{
    ARRAY_EACH (fact, from->list) {
        struct fact *copy = reset(into, fact->section, fact->key, fact->kind);
        copy->number = fact->number;
        copy->unit = fact->unit;
        ARRAY_EACH (text, fact->texts)
            ARRAY_PUSH(copy->texts, copy_string(*text));
    }
}

void facts_free(struct facts *facts)
{
    ARRAY_EACH (fact, facts->list)
        clear_texts(fact);
    ARRAY_FREE(facts->list);
    idmap_free(&facts->index);
    pool_free(&facts->names);
}
