/* The source view: a function's lines, or its instructions, with their costs. */
#include <string.h>

#include "base/system.h"
#include "query/labels/ownership.h"
#include "query/views/listing.h"
#include "query/views/source_base.h"

/* A line further than this from the function's others is of another function, inlined here. */
enum { WIDEST_GAP = 150, LONGEST_TAIL = 60, LONGEST_FUNCTION = 100000 };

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

struct row spot_row(struct listing *listing, const struct spot *spot)
{
    struct query *query = listing->query;
    const struct cost whole = query->answer->subject.cost;
    struct row row = spot->callee == NO_ID ? named_row(query, "") : label_row(query, spot->callee);
    row.flags = 0;
    row.path = hash_pair(line_key(spot->file, spot->line), spot->address) | 1;
    /* Arcs count calls into a function, and say nothing of which of its lines they are for. */
    if (query->sides[CURRENT]->has_stacks ||
        query->sides[CURRENT]->lens.selection.metric.measure != MEASURE_CALLS)
        row.cost.self = spot->self.value;
    if (whole.total != UNKNOWN)
        row.cost.total = spot->total.value;
    row.cost.self_samples = whole.self_samples == UNKNOWN ? UNKNOWN : spot->self.count;
    row.cost.total_samples = whole.total_samples == UNKNOWN ? UNKNOWN : spot->total.count;
    row.cost.estimated = spot->estimated;
    row.source.recursion = spot->total.value - MINIMUM(spot->work, spot->total.value);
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

void add_listed_row(struct query *query, struct row row)
{
    if (query->search && row.source.text && pattern_matches(query->search, row.source.text))
        row.flags |= ROW_MATCHES;
    ARRAY_PUSH(query->answer->rows, row);
}

static int by_place(const void *left, const void *right)
{
    const struct spot *a = left, *b = right;
    if (a->holder.file != b->holder.file)
        return COMPARE((uintptr_t)a->holder.file, (uintptr_t)b->holder.file);
    if (a->holder.line != b->holder.line)
        return COMPARE(a->holder.line, b->holder.line);
    if (a->holder.file && a->total.value != b->total.value)
        return COMPARE(b->total.value, a->total.value);
    if (a->file != b->file)
        return !a->file || !b->file ? COMPARE(!a->file, !b->file) : strcmp(a->file, b->file);
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->address, b->address);
}

void sort_spots(struct spots *spots)
{
    ARRAY_SORT(spots->list, by_place);
}

static size_t indent_of(const char *line)
{
    return strspn(line, " \t");
}

/* Costs show where a function's code is, but not where its text ends. The first line after them
 * that is indented no deeper than its head usually does. */
uint32_t last_line_of(const struct source_file *file, uint32_t head, uint32_t last_costly)
{
    if (!head || last_costly > file->lines.count)
        return last_costly;
    if (last_costly == head && ends_with(file->lines.items[head - 1], "}"))
        return head;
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
        if (!spot->holder.file && spot->file == head.file && spot->line && spot->line < first &&
            first - spot->line < WIDEST_GAP)
            first = spot->line;
    }
    ARRAY_EACH (spot, listing->spots.list)
        if (!spot->holder.file && spot->file == head.file && spot->line > last &&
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
    else
        remember_text(query->catalog, file);
}

static bool is_own_code(const struct spot *spot)
{
    return spot->file && !is_library_source(spot->file);
}

/* The lines that were inlined into others, and the line of the user's that costs most itself. */
struct nested_lines {
    struct idmap first; /* by holder, into the sorted spots */
    const struct spot *hottest;
};

static struct nested_lines find_nested(const struct listing *listing)
{
    struct nested_lines nested = {0};
    const struct spots *spots = &listing->spots;
    for (uint32_t i = (uint32_t)spots->list.count; i-- && spots->list.items[i].holder.file;)
        idmap_put(&nested.first,
                  line_key(spots->list.items[i].holder.file, spots->list.items[i].holder.line), i);
    uint64_t most = 0;
    ARRAY_EACH (spot, spots->list) {
        uint64_t heat = is_own_code(spot) || !spot->holder.file ? spot->work : 0;
        const uint32_t first =
            spot->holder.file ? NO_ID : idmap_get(&nested.first, line_key(spot->file, spot->line));
        for (size_t i = first;
             i < spots->list.count && spots->list.items[i].holder.file == spot->file &&
             spots->list.items[i].holder.line == spot->line;
             i++)
            heat -=
                is_own_code(&spots->list.items[i]) ? MINIMUM(heat, spots->list.items[i].work) : 0;
        if (heat > most && spot->file) {
            most = heat;
            nested.hottest = spot;
        }
    }
    return nested;
}

/* The line above the hottest is open until the user closes it, and any other closed until opened.
 */
static void add_line(struct listing *listing, const struct nested_lines *nested,
                     const struct spot *spot, uint32_t flags)
{
    struct query *query = listing->query;
    const struct spot *hottest = query->request->source.nests_inlined ? nested->hottest : NULL;
    const uint32_t first = idmap_get(&nested->first, line_key(spot->file, spot->line));
    struct row row = spot_row(listing, spot);
    const bool holds_hottest =
        hottest && hottest->holder.file == spot->file && hottest->holder.line == spot->line;
    const bool is_hottest = hottest && !hottest->holder.file && hottest->file == spot->file &&
                            hottest->line == spot->line;
    const bool is_open = first != NO_ID && holds_hottest != is_path_open(query->request, row.path);
    row.flags |= flags | (first != NO_ID ? ROW_HAS_CHILDREN : 0) | (is_open ? ROW_OPEN : 0) |
                 (is_hottest ? ROW_HOTTEST_END : 0);
    add_listed_row(query, row);
    for (size_t i = first; is_open && i < listing->spots.list.count; i++) {
        const struct spot *inner = &listing->spots.list.items[i];
        if (inner->holder.file != spot->file || inner->holder.line != spot->line ||
            !inner->total.value)
            break;
        struct row child = spot_row(listing, inner);
        child.depth = 1;
        child.path = hash_pair(row.path, child.path) | 1;
        child.flags |= ROW_ELSEWHERE | (inner == hottest ? ROW_HOTTEST_END : 0);
        add_listed_row(query, child);
    }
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
    sort_spots(&listing->spots);
    struct nested_lines nested = find_nested(listing);
    ARRAY_EACH (spot, listing->spots.list)
        if (!spot->holder.file)
            *spot_at(&sorted, spot->file, spot->line, 0) = *spot;
    const struct slice own = own_lines(listing, head, is_exact);
    for (uint32_t line = own.start; line - own.start < own.count; line++)
        add_line(listing, &nested, spot_at(&sorted, head.file, line, 0), 0);
    spots_free(&sorted);

    ARRAY_EACH (spot, listing->spots.list) {
        const bool is_own =
            spot->file == head.file && (!own.count || spot->line - own.start < own.count);
        if (!spot->holder.file && (is_own ? !own.count : spot->total.value))
            add_line(listing, &nested, spot, is_own ? 0 : ROW_ELSEWHERE);
    }
    idmap_free(&nested.first);
    if (query->sides[BASE])
        add_base_lines(query, &listing->files, head);
    note_files(listing, head.file);
    query->answer->subject.source.file = source_file(&listing->files, head.file)->path;
    query->answer->subject.source.line = head.line;
}

void fill_source(struct query *query)
{
    struct listing listing = {.query = query,
                              .files = source_files_of(query, query->catalog->profile)};
    query->answer->is_about_totals = query->answer->subject.cost.total != UNKNOWN;
    query->answer->shows_change = false;
    find_spots(query, CURRENT, &listing.spots);
    (query->request->source.disassemble ? list_instructions : list_lines)(&listing);
    limit_rows(query);
    spots_free(&listing.spots);
    source_files_free(&listing.files);
    idmap_free(&listing.count_places);
    ARRAY_FREE(listing.counts);
}
