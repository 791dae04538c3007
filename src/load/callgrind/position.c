#include "load/callgrind/position.h"

#include "base/system.h"
#include "load/scan.h"
#include "symbols/names.h"

#define NO_NUMBER UINT64_MAX
enum { SMALL_NUMBERS = 1 << 21 };

struct position position_new(struct profile *profile)
{
    return (struct position){.profile = profile, .callee = NO_ID};
}

static void numbered_free(struct numbered *numbered)
{
    ARRAY_FREE(numbered->small);
    idmap_free(&numbered->large);
}

static uint32_t numbered_get(const struct numbered *numbered, uint64_t number)
{
    if (number >= SMALL_NUMBERS)
        return idmap_get(&numbered->large, number);
    return number < numbered->small.count ? numbered->small.items[number] - 1 : NO_ID;
}

static void numbered_put(struct numbered *numbered, uint64_t number, uint32_t id)
{
    if (number >= SMALL_NUMBERS) {
        idmap_put(&numbered->large, number, id);
        return;
    }
    ARRAY_EXTEND(numbered->small, (size_t)number + 1);
    numbered->small.items[number] = id + 1;
}

void position_free(struct position *position)
{
    numbered_free(&position->modules_by_number);
    numbered_free(&position->files_by_number);
    numbered_free(&position->spellings_by_number);
    idmap_free(&position->spellings_by_text);
    ARRAY_FREE(position->spellings);
    pool_free(&position->raw_names);
    ARRAY_FREE(position->decoded_names);
}

/* Takes off a leading "(7)". A name such as "(below main)" has none. */
static uint64_t take_number(struct line *value)
{
    skip_blanks(value);
    struct line rest = *value;
    uint64_t number;
    if (!take_prefix(&rest, "(") || !take_decimal(&rest, &number) || !take_prefix(&rest, ")"))
        return NO_NUMBER;
    skip_blanks(&rest);
    *value = rest;
    return number;
}

typedef uint32_t definer(struct position *position, struct line name, bool is_numbered);

/* NO_ID for a number that was never defined. */
static uint32_t look_up(struct position *position, struct numbered *by_number, struct line value,
                        definer *define)
{
    const uint64_t number = take_number(&value);
    if (number != NO_NUMBER && !value.length)
        return numbered_get(by_number, number);
    const uint32_t id = define(position, value, number != NO_NUMBER);
    if (number != NO_NUMBER)
        numbered_put(by_number, number, id);
    return id;
}

static bool is_unknown(struct line name)
{
    return !name.length || line_is(name, "???");
}

static uint32_t define_module(struct position *position, struct line name, bool is_numbered)
{
    (void)is_numbered;
    const char *path = is_unknown(name)
                           ? UNKNOWN_NAME
                           : profile_string_n(position->profile, name.text, name.length);
    return profile_module(position->profile, base_name(path), path);
}

static uint32_t define_file(struct position *position, struct line name, bool is_numbered)
{
    (void)is_numbered;
    return pool_id(&position->profile->strings, name.text, is_unknown(name) ? 0 : name.length);
}

/* Valgrind appends the level of recursion and, with --separate-callers, the callers: f'2'g'h. Other
 * writers' names, and Rust's lifetimes, have apostrophes of their own. */
static struct line without_context(const struct position *position, struct line name,
                                   bool *is_reentry)
{
    const char *end = name.text + name.length;
    for (const char *at = name.text; (at = memchr(at, '\'', (size_t)(end - at))); at++) {
        if (at == name.text || strchr("< &", at[-1]))
            continue;
        struct line rest = {at + 1, (size_t)(end - at - 1)};
        uint64_t level;
        *is_reentry = take_decimal(&rest, &level) && (!rest.length || *rest.text == '\'');
        if (*is_reentry || position->from_valgrind)
            return line_before(name, at);
    }
    return name;
}

static struct spelling decoded(struct position *position, struct line name)
{
    /* With --compress-mangled, a name is made of the numbers of others. */
    struct line rest = name;
    const uint64_t number = take_number(&rest);
    const uint32_t meant = number == NO_NUMBER || rest.length
                               ? NO_ID
                               : numbered_get(&position->spellings_by_number, number);
    if (meant != NO_ID) {
        struct spelling spelling = position->spellings.items[meant];
        spelling.function = NO_ID;
        return spelling;
    }
    const uint32_t id = pool_id(&position->raw_names, name.text, name.length);
    if (id == position->decoded_names.count) {
        const char *raw = position->raw_names.entries.items[id].text;
        char *readable = readable_name(is_unknown(name) ? UNKNOWN_NAME : raw);
        ARRAY_PUSH(position->decoded_names,
                   (struct spelling){.name = profile_string(position->profile, readable),
                                     .function = NO_ID,
                                     .is_piece = strstr(raw, ".part.") || strstr(raw, ".cold"),
                                     .is_address = starts_with(raw, "0x") || is_unknown(name)});
        free(readable);
    }
    return position->decoded_names.items[id];
}

static uint32_t define_spelling(struct position *position, struct line name, bool is_numbered)
{
    const uint32_t text = is_numbered ? NO_ID : define_file(position, name, false);
    uint32_t id = is_numbered ? NO_ID : idmap_get(&position->spellings_by_text, text);
    if (id != NO_ID) {
        /* The same text may now mean a function of another file. */
        position->spellings.items[id].function = NO_ID;
        return id;
    }
    bool is_reentry = false;
    struct spelling spelling = decoded(position, without_context(position, name, &is_reentry));
    spelling.is_reentry = is_reentry;
    position->has_reentries |= is_reentry;
    id = (uint32_t)position->spellings.count;
    ARRAY_PUSH(position->spellings, spelling);
    if (!is_numbered)
        idmap_put(&position->spellings_by_text, text, id);
    return id;
}

static struct spelling bound(struct position *position, uint32_t id, module_id module,
                             const char *file)
{
    struct spelling *spelling = &position->spellings.items[id];
    if (spelling->function == NO_ID) {
        /* Static functions of one name differ by their file. */
        spelling->function =
            profile_function_in(position->profile, module, spelling->name, file, 0);
    }
    return *spelling;
}

static bool is_readable(struct position *position, uint32_t id)
{
    position->omits_names |= id == NO_ID && position->from_valgrind;
    return id != NO_ID || position->from_valgrind;
}

/* Early versions gave code outside any file a number, but no name. */
static bool read_module(struct position *position, struct line value, module_id *module)
{
    const module_id id = look_up(position, &position->modules_by_number, value, define_module);
    *module = id == NO_ID ? define_module(position, (struct line){"", 0}, false) : id;
    return true;
}

static bool read_file(struct position *position, struct line value, const char **file)
{
    const uint32_t id = look_up(position, &position->files_by_number, value, define_file);
    const struct pool *strings = &position->profile->strings;
    *file =
        id != NO_ID && strings->entries.items[id].length ? strings->entries.items[id].text : NULL;
    return is_readable(position, id);
}

/* Costs that follow a lost name must not go to the function before it. */
static bool read_spelling(struct position *position, struct line value, uint32_t *spelling)
{
    const uint32_t id = look_up(position, &position->spellings_by_number, value, define_spelling);
    *spelling = id == NO_ID ? define_spelling(position, (struct line){"", 0}, false) : id;
    return is_readable(position, id);
}

static bool enter_function(struct position *position, struct line value)
{
    uint32_t spelling;
    const bool known = read_spelling(position, value, &spelling);
    /* Some writers never say "fl=", and use "fi=" for it. */
    if (position->has_function_file)
        position->file = position->function_file;
    position->function = position->spellings.items[spelling];
    position->entered.spelling = spelling;
    position->entered.module = position->module;
    position->entered.file = position->file;
    return known;
}

void position_bind_function(struct position *position)
{
    position->function = bound(position, position->entered.spelling, position->entered.module,
                               position->entered.file);
}

bool position_read(struct position *position, struct line key, struct line value)
{
    if (line_is(key, "cfn")) {
        position_enter(position);
        return read_spelling(position, value, &position->callee);
    }
    if (line_is(key, "fn"))
        return enter_function(position, value);
    if (line_is(key, "fi") || line_is(key, "fe"))
        return read_file(position, value, &position->file);
    if (line_is(key, "cfi") || line_is(key, "cfl")) {
        position->has_callee_file = true;
        return read_file(position, value, &position->callee_file);
    }
    if (line_is(key, "fl")) {
        const bool known = read_file(position, value, &position->file);
        position->function_file = position->file;
        position->has_function_file = true;
        return known;
    }
    if (line_is(key, "cob")) {
        position->has_callee_module = true;
        return read_module(position, value, &position->callee_module);
    }
    if (line_is(key, "ob"))
        return read_module(position, value, &position->module);
    /* Jumps, and the callers of --mangle-names=no, are not shown. But their lines can be the first
     * to define a name. */
    const char *jump_file;
    uint32_t jump_function;
    return (line_is(key, "jfi") && read_file(position, value, &jump_file)) ||
           ((line_is(key, "jfn") || line_is(key, "frfn")) &&
            read_spelling(position, value, &jump_function));
}

bool position_take_callee(struct position *position, struct spelling *callee)
{
    if (position->callee == NO_ID)
        return false;
    *callee = bound(position, position->callee,
                    position->has_callee_module ? position->callee_module : position->module,
                    position->has_callee_file ? position->callee_file : position->file);
    position->has_callee_module = position->has_callee_file = false;
    return true;
}
