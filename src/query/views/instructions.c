/* The source view's instructions, from objdump, each under the line that it came from. */
#include <ctype.h>
#include <string.h>

#include "query/views/listing.h"
#include "symbols/disassemble.h"
#include "symbols/stored.h"

/* A caller's address lies inside its call instruction, not at the start. */
static struct spot spot_of_instruction(const struct listing *listing, size_t *next,
                                       uint64_t address, uint64_t end)
{
    struct spot sum = {.address = address, .callee = NO_ID};
    for (; *next < listing->spots.list.count && listing->spots.list.items[*next].address < end;
         ++*next) {
        const struct spot *spot = &listing->spots.list.items[*next];
        if (spot->address < address)
            continue;
        add_weight(&sum.self, spot->self);
        add_weight(&sum.total, spot->total);
        sum.estimated |= spot->estimated;
        sum.callee = spot->callee != NO_ID ? spot->callee : sum.callee;
    }
    return sum;
}

static bool list_symbol(struct listing *listing, struct binary *binary, const struct symbol *symbol)
{
    struct query *query = listing->query;
    const uint64_t end = symbol->address + symbol->size;
    const struct disassembly code = disassemble(binary, symbol->address, end);
    if (code.failure)
        answer_refuse(query->answer, "%s", code.failure);
    struct source_place last = {0};
    size_t next = 0;
    ARRAY_EACH (instruction, code) {
        struct source_place place = binary_line(binary, instruction->address);
        place.file = labels_string(&query->catalog->labels, place.file);
        struct row heading = spot_row(
            listing, &(struct spot){.file = place.file, .line = place.line, .callee = NO_ID});
        heading.cost = UNKNOWN_COST;
        heading.path = hash_pair(instruction->address, 1) | 1;
        if (place.file && (place.file != last.file || place.line != last.line))
            add_listed_row(query, heading);
        last = place;

        const bool is_last = instruction == &ARRAY_LAST(code);
        const struct spot spot = spot_of_instruction(listing, &next, instruction->address,
                                                     is_last ? end : instruction[1].address);
        struct row row = spot_row(listing, &spot);
        row.source.file = heading.source.file;
        row.source.line = place.line;
        row.source.text = arena_string(&query->answer->strings, instruction->text);
        add_listed_row(query, row);
    }
    return !code.failure;
}

/* Where objdump gives a target: "jne    401136 <main+0x16>". One in a comment is only data. */
static const char *find_target(const char *text, uint64_t *target)
{
    const char *bracket = strstr(text, " <"), *digits = bracket;
    while (digits && digits > text && isxdigit((unsigned char)digits[-1]))
        digits--;
    if (digits == bracket || memchr(text, '#', (size_t)(digits - text)) || starts_with(text, "adr"))
        return NULL;
    *target = strtoull(digits, NULL, 16);
    return digits - (digits - text >= 2 && digits[-1] == 'x' ? 2 : 0);
}

static bool is_call(const char *instruction)
{
    return starts_with(instruction, "call") || starts_with(instruction, "bl ") ||
           starts_with(instruction, "blr");
}

static void name_callee(struct query *query, struct row *row, const struct idmap *functions,
                        uint64_t target)
{
    const function_id function = idmap_get(functions, target);
    if (row->identity || function == NO_ID)
        return;
    const struct row callee = label_row(query, catalog_label(query->catalog, function));
    row->name = callee.name;
    row->identity = callee.identity;
}

/* For the viewer: a jump within the listing gets a short label, and a call only its callee's name.
 */
static void link_jumps(struct query *query)
{
    struct answer *answer = query->answer;
    struct row *rows = answer->rows.items;
    const struct profile *profile = query->catalog->profile;
    struct idmap row_at = {0}, functions = {0};
    for (uint32_t i = 0; i < answer->rows.count; i++)
        if (rows[i].source.address)
            idmap_put(&row_at, rows[i].source.address, i);
    for (function_id id = 0; id < profile->functions.count; id++)
        if (profile->functions.items[id].module ==
            catalog_describe(query->catalog, query->subject)->home)
            idmap_put(&functions, profile->functions.items[id].address, id);
    uint64_t target = 0;
    ARRAY_EACH (row, answer->rows) {
        if (!row->source.address || !find_target(row->source.text, &target))
            continue;
        row->source.jump = is_call(row->source.text) ? 0 : idmap_get(&row_at, target) + 1;
        if (row->source.jump)
            rows[row->source.jump - 1].source.label = 1;
        else
            name_callee(query, row, &functions, target);
    }
    uint32_t labels = 0;
    ARRAY_EACH (row, answer->rows)
        row->source.label = row->source.label ? ++labels : 0;
    ARRAY_EACH (row, answer->rows) {
        const char *text = row->source.text,
                   *at = row->source.address ? find_target(text, &target) : NULL;
        const char *name = at ? strchr(at, '<') + 1 : NULL;
        if (row->source.jump)
            row->source.text = arena_format(&answer->strings, "%.*sL%u", (int)(at - text), text,
                                            rows[row->source.jump - 1].source.label);
        else if (row->source.address && row->identity && is_call(text))
            row->source.text = arena_format(&answer->strings, "%.*s%s%s",
                                            at ? (int)(at - text) : (int)strcspn(text, "#"), text,
                                            at ? "" : "  # ", row->name);
        else if (name)
            row->source.text = arena_format(&answer->strings, "%.*s%.*s", (int)(at - text), text,
                                            (int)strlen(name) - ends_with(name, ">"), name);
        if (row->source.text != text && query->search &&
            pattern_matches(query->search, row->source.text))
            row->flags |= ROW_MATCHES;
    }
    idmap_free(&row_at);
    idmap_free(&functions);
}

/* The function's own symbol, then any other that its cost lies in: its clones, or for an inlined
 * function the ones that hold it. */
void list_instructions(struct listing *listing)
{
    struct query *query = listing->query;
    const function_id id = catalog_describe(query->catalog, query->subject)->function;
    const struct function function =
        id == NO_ID ? (struct function){0} : query->catalog->profile->functions.items[id];
    struct binary *binary = catalog_label_binary(query->catalog, query->subject);
    if (binary && binary_is_stored(binary)) {
        answer_refuse(query->answer, "a snapshot holds no machine code. To see instructions, open "
                                     "the recording itself, beside its program.");
        return;
    }
    sort_spots(&listing->spots);
    const struct symbol *own =
        binary && function.size ? binary_function(binary, function.address) : NULL;
    if (own && !list_symbol(listing, binary, own))
        return;
    const struct symbol *last = NULL;
    for (size_t i = 0; binary && i < listing->spots.list.count && !is_cancelled(); i++) {
        const struct symbol *symbol = binary_function(binary, listing->spots.list.items[i].address);
        if (symbol && symbol != own && symbol != last && !list_symbol(listing, binary, symbol))
            return;
        last = symbol;
    }
    if (query->request->source.labels_jumps)
        link_jumps(query);
    if (!query->answer->rows.count)
        answer_refuse(query->answer,
                      "there is no machine code to show for %s. That needs the program's own file, "
                      "with symbols, and a profile that records addresses.",
                      query->answer->subject.name);
}
