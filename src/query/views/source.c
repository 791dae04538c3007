/* The source view: a function's lines, or its instructions, with their costs. */
#include <string.h>

#include "base/system.h"
#include "query/views/source_files.h"
#include "query/views/spots.h"
#include "symbols/disassemble.h"

/* A line further than this from the function's others is of another function, inlined here. */
enum { WIDEST_GAP = 150, CONTEXT_LINES = 2, LONGEST_TAIL = 60, LONGEST_FUNCTION = 100000 };

struct listing {
    struct query *query;
    struct spots spots;
    struct source_files files;
    struct idmap count_places; /* by file and line, into `counts` */
    ARRAY(uint64_t) counts;
};

static uint64_t line_key(const char *file, uint32_t line)
{
    return hash_pair((uintptr_t)file, line);
}

static void gather_line_counts(struct listing *listing)
{
    struct catalog *catalog = listing->query->catalog;
    const char *file = NULL;
    ARRAY_EACH (counted, catalog->profile->line_counts) {
        if (counted == catalog->profile->line_counts.items || counted->file != counted[-1].file)
            file = labels_string(&catalog->labels, counted->file);
        const uint64_t key = line_key(file, counted->line);
        if (idmap_get(&listing->count_places, key) == NO_ID) {
            idmap_put(&listing->count_places, key, (uint32_t)listing->counts.count);
            ARRAY_PUSH(listing->counts, 0);
        }
        listing->counts.items[idmap_get(&listing->count_places, key)] += counted->count;
        if (catalog_label(catalog, counted->function) == listing->query->subject) {
            spot_at(&listing->spots, file, counted->line, 0);
            if (!listing->spots.home.file)
                listing->spots.home = (struct source_place){file, counted->line};
        }
    }
}

static struct row spot_row(struct listing *listing, const struct spot *spot)
{
    struct query *query = listing->query;
    const struct cost whole = query->answer->subject.cost;
    struct row row = spot->callee == NO_ID ? named_row(query, "") : label_row(query, spot->callee);
    row.flags = 0;
    row.path = hash_pair(line_key(spot->file, spot->line), spot->address) | 1;
    /* Arcs count calls into a function, and say nothing of which of its lines they are for. */
    if (query->sides[CURRENT]->has_stacks || !query->sides[CURRENT]->lens.selection.metric.is_calls)
        row.cost.self = spot->self.value;
    if (whole.total != UNKNOWN)
        row.cost.total = spot->total.value;
    row.cost.self_samples = whole.self_samples == UNKNOWN ? UNKNOWN : spot->self.count;
    row.cost.total_samples = whole.total_samples == UNKNOWN ? UNKNOWN : spot->total.count;
    row.cost.estimated = spot->estimated;
    row.source.line = spot->line;
    row.source.address = spot->address;
    const uint32_t count = idmap_get(&listing->count_places, line_key(spot->file, spot->line));
    row.cost.count = count == NO_ID ? UNKNOWN : listing->counts.items[count];
    if (spot->file) {
        const struct source_file *file = source_file(&listing->files, spot->file);
        row.source.file = file->path;
        row.source.text = source_line(&listing->files, file, spot->line);
        row.path = hash_pair(hash_string(file->path), spot->line) | 1;
    }
    return row;
}

static void add_row(struct query *query, struct row row)
{
    if (query->search && row.source.text && pattern_matches(query->search, row.source.text))
        row.flags |= ROW_MATCHES;
    ARRAY_PUSH(query->answer->rows, row);
}

static int by_place(const void *left, const void *right)
{
    const struct spot *a = left, *b = right;
    if (a->file != b->file)
        return !a->file || !b->file ? COMPARE(!a->file, !b->file) : strcmp(a->file, b->file);
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->address, b->address);
}

static size_t indent_of(const char *line)
{
    return strspn(line, " \t");
}

/* Costs show where a function's code is, but not where its text ends. The first line after them
 * that is indented no deeper than its head usually does. */
static uint32_t last_line_of(const struct source_file *file, uint32_t head, uint32_t last_costly)
{
    if (!head || last_costly > file->lines.count)
        return last_costly;
    const size_t indent = indent_of(file->lines.items[head - 1]);
    for (uint32_t line = MAXIMUM(last_costly, head + 1);
         line <= file->lines.count && line < last_costly + LONGEST_TAIL; line++) {
        const char *text = file->lines.items[line - 1];
        const char first = text[indent_of(text)];
        if (first && first != '{' && first != '#' && indent_of(text) <= indent)
            return line;
    }
    return MINIMUM(last_costly + CONTEXT_LINES, (uint32_t)file->lines.count);
}

/* The function's own lines, all of them. The spots are sorted. */
static struct slice own_lines(struct listing *listing, struct source_place head, bool is_exact)
{
    uint32_t first = head.line, last = head.line;
    for (size_t i = listing->spots.list.count; !is_exact && i--;) {
        const struct spot *spot = &listing->spots.list.items[i];
        if (spot->file == head.file && spot->line && spot->line < first &&
            first - spot->line < WIDEST_GAP)
            first = spot->line;
    }
    ARRAY_EACH (spot, listing->spots.list)
        if (spot->file == head.file && spot->line > last &&
            (spot->line - last < WIDEST_GAP || (is_exact && spot->line - first < LONGEST_FUNCTION)))
            last = spot->line;
    const struct source_file *file = source_file(&listing->files, head.file);
    if (!file->found || last > file->lines.count)
        return (struct slice){0};
    if (!is_exact)
        first = first > CONTEXT_LINES ? first - CONTEXT_LINES : 1;
    last = last_line_of(file, first, last);
    return (struct slice){first, last - first + 1};
}

static void note_files(struct listing *listing, const char *home)
{
    struct query *query = listing->query;
    const struct source_file *file = source_file(&listing->files, home);
    const struct binary *binary = catalog_label_binary(query->catalog, query->subject);
    const uint64_t built = binary ? binary_layout(binary).modified : 0;
    if (!file->found)
        note_set(&query->answer->notes, NOTE_NO_SOURCE, "",
                 "%s was not found, so only its line numbers show. It was at %s. Name the folder "
                 "that holds it now with --source-dir.",
                 base_name(home), home);
    else if (built && file->modified > built)
        note_set(
            &query->answer->notes, NOTE_STALE_BINARY, "source",
            "%s is newer than the program, so its lines may have moved. Rebuild and run again.",
            base_name(home));
}

static void list_lines(struct listing *listing)
{
    struct query *query = listing->query;
    gather_line_counts(listing);
    struct source_place head = catalog_label_place(query->catalog, query->subject);
    head.file = labels_string(&query->catalog->labels, head.file);
    const bool is_exact = head.file && head.line;
    head = is_exact ? head : listing->spots.home;
    if (!head.file) {
        answer_refuse(query->answer, "there are no source lines for %s. %s",
                      query->answer->subject.name, why_no_lines(query, query->subject));
        return;
    }
    struct spots sorted = {0};
    ARRAY_SORT(listing->spots.list, by_place);
    ARRAY_EACH (spot, listing->spots.list)
        *spot_at(&sorted, spot->file, spot->line, 0) = *spot;
    const struct slice own = own_lines(listing, head, is_exact);
    for (uint32_t line = own.start; line - own.start < own.count; line++)
        add_row(query, spot_row(listing, spot_at(&sorted, head.file, line, 0)));
    spots_free(&sorted);

    ARRAY_EACH (spot, listing->spots.list) {
        const bool is_own =
            spot->file == head.file && (!own.count || spot->line - own.start < own.count);
        if (is_own ? own.count : !spot->total.value)
            continue;
        struct row row = spot_row(listing, spot);
        row.flags |= is_own ? 0 : ROW_ELSEWHERE;
        add_row(query, row);
    }
    note_files(listing, head.file);
    query->answer->subject.source.file = source_file(&listing->files, head.file)->path;
    query->answer->subject.source.line = head.line;
}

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
            add_row(query, heading);
        last = place;

        const bool is_last = instruction == &ARRAY_LAST(code);
        const struct spot spot = spot_of_instruction(listing, &next, instruction->address,
                                                     is_last ? end : instruction[1].address);
        struct row row = spot_row(listing, &spot);
        row.source.file = heading.source.file;
        row.source.line = place.line;
        row.source.text = arena_string(&query->answer->strings, instruction->text);
        add_row(query, row);
    }
    return !code.failure;
}

/* The function's own symbol, then any other that its cost lies in: its clones, or for an inlined
 * function the ones that hold it. */
static void list_instructions(struct listing *listing)
{
    struct query *query = listing->query;
    const function_id id = catalog_describe(query->catalog, query->subject)->function;
    const struct function function =
        id == NO_ID ? (struct function){0} : query->catalog->profile->functions.items[id];
    struct binary *binary = catalog_label_binary(query->catalog, query->subject);
    ARRAY_SORT(listing->spots.list, by_place);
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
    if (!query->answer->rows.count)
        answer_refuse(query->answer,
                      "there is no machine code to show for %s. That needs the program's own file, "
                      "with symbols, and a profile that records addresses.",
                      query->answer->subject.name);
}

void fill_source(struct query *query)
{
    struct listing listing = {
        .query = query,
        .files = {.folder = query->request->source.folder, .strings = &query->answer->strings}};
    query->answer->is_about_totals = query->answer->subject.cost.total != UNKNOWN;
    query->answer->shows_change = false;
    find_spots(query, query->request->source.disassemble, &listing.spots);
    (query->request->source.disassemble ? list_instructions : list_lines)(&listing);
    limit_rows(query);
    spots_free(&listing.spots);
    source_files_free(&listing.files);
    idmap_free(&listing.count_places);
    ARRAY_FREE(listing.counts);
}
