#include "query/views/source_base.h"

#include <string.h>

#include "base/system.h"

/* The table of common subsequences has an entry for each pair of lines. */
enum { MOST_MATCHED_LINES = 3000, SPARE_LINES = 200 };

/* Indentation changes when code moves into a block, and the line is still the same. */
static uint64_t hash_line(const char *line)
{
    return hash_string(line + strspn(line, " \t"));
}

void remember_text(struct catalog *catalog, const struct source_file *file)
{
    const uint64_t key = hash_string(file->recorded_path);
    if (idmap_get(&catalog->remembered_texts, key) != NO_ID)
        return;
    idmap_put(&catalog->remembered_texts, key, (uint32_t)catalog->line_hashes.count);
    ARRAY_PUSH(catalog->line_hashes, file->lines.count);
    for (uint32_t line = 1; line <= file->lines.count; line++)
        ARRAY_PUSH(catalog->line_hashes,
                   source_has_line(file, line) ? hash_line(file->lines.items[line - 1]) : line);
}

/* The number of lines, then the hash of each; NULL if the text that was built is gone. */
static const uint64_t *text_of_base(struct query *query, const char *path,
                                    const struct binary *binary)
{
    struct catalog *base = query->sides[BASE]->lens.catalog;
    if (idmap_get(&base->remembered_texts, hash_string(path)) == NO_ID) {
        struct source_files files = source_files_of(query, base->profile);
        const struct source_file *file = source_file(&files, path);
        const uint64_t built = binary ? binary_layout(binary).modified : 0;
        if (file->found && (!built || file->modified <= built))
            remember_text(base, file);
        source_files_free(&files);
    }
    const uint32_t at = idmap_get(&base->remembered_texts, hash_string(path));
    return at == NO_ID ? NULL : &base->line_hashes.items[at];
}

/* By old line, its new one or NO_ID. Between two lines that stayed, the others pair up in order, as
 * an edited line does with what it was. */
static uint32_t *match_lines(const uint64_t *old, size_t old_count, const uint64_t *now,
                             size_t count)
{
    const size_t stride = count + 1;
    uint16_t *common = allocate_zeroed((old_count + 1) * stride, sizeof *common);
    for (size_t i = old_count; i--;)
        for (size_t k = count; k--;)
            common[i * stride + k] =
                old[i] == now[k]
                    ? (uint16_t)(common[(i + 1) * stride + k + 1] + 1)
                    : MAXIMUM(common[(i + 1) * stride + k], common[i * stride + k + 1]);
    uint32_t *matches = reallocate(NULL, old_count, sizeof *matches);
    for (size_t i = 0, k = 0; i < old_count;) {
        const uint16_t best = common[i * stride + k];
        if (k < count && (old[i] == now[k] || common[(i + 1) * stride + k + 1] == best))
            matches[i++] = (uint32_t)k++;
        else if (k == count || common[(i + 1) * stride + k] == best)
            matches[i++] = NO_ID;
        else
            k++;
    }
    free(common);
    return matches;
}

static function_id function_in_base(const struct query *query)
{
    const struct catalog *base = query->sides[BASE]->lens.catalog;
    for (function_id id = 0; id < base->profile->functions.count; id++)
        if (catalog_label(base, id) == query->subject)
            return id;
    return NO_ID;
}

/* How the base's lines of one file become the present ones. */
struct line_map {
    struct source_place old_head, head;
    uint32_t *matches; /* from the heads on; NULL to go by the distance from them */
    size_t count;
    const struct binary *binary; /* the base's, or NULL */
};

static struct line_map map_lines(struct query *query, struct source_files *files,
                                 struct source_place head, struct source_place seen)
{
    const struct profile *base = query->sides[BASE]->lens.catalog->profile;
    const function_id function = function_in_base(query);
    struct line_map map = {.old_head = function == NO_ID ? seen : function_place(base, function),
                           .head = head};
    map.old_head = map.old_head.file && map.old_head.line ? map.old_head : seen;
    if (!map.old_head.file)
        return map;
    if (function != NO_ID)
        map.binary = base->modules.items[base->functions.items[function].module].binary;
    const uint64_t *old = text_of_base(query, map.old_head.file, map.binary);
    const struct source_file *file = source_file(files, head.file);
    if (!old || !head.line || !map.old_head.line || map.old_head.line > old[0] ||
        head.line > file->lines.count) {
        note_set(&query->answer->notes, NOTE_INEXACT_FILTER, "lines",
                 "The base's text is gone, so lines are matched by their distance from the first. "
                 "A snapshot keeps the text: save the base with -o base.proftui.");
        return map;
    }
    const size_t most = MINIMUM(query->answer->rows.count + SPARE_LINES, MOST_MATCHED_LINES);
    const size_t count = MINIMUM(file->lines.count - head.line + 1, most);
    uint64_t *now = reallocate(NULL, count, sizeof *now);
    for (size_t i = 0; i < count; i++)
        now[i] = hash_line(file->lines.items[head.line - 1 + i]);
    map.count = MINIMUM(old[0] - map.old_head.line + 1, most);
    map.matches = match_lines(old + map.old_head.line, map.count, now, count);
    free(now);
    return map;
}

static uint64_t key_of_line(const char *file, uint32_t line)
{
    return hash_pair(file ? hash_string(base_name(file)) : 0, line);
}

static bool follows_head(const struct line_map *map, const struct spot *spot)
{
    return spot->file && map->old_head.file && strcmp(spot->file, map->old_head.file) == 0 &&
           spot->line >= map->old_head.line;
}

/* 0 for a line that is gone. Code that was inlined from elsewhere is taken to be where it was. */
static uint64_t key_now(const struct line_map *map, const struct spot *spot)
{
    if (!follows_head(map, spot))
        return key_of_line(spot->file, spot->line);
    uint32_t distance = spot->line - map->old_head.line;
    if (distance < map->count)
        distance = map->matches[distance];
    return distance == NO_ID ? 0 : key_of_line(map->head.file, map->head.line + distance);
}

/* A line that was inlined from outside the function may have moved too: the nearest row with its
 * text, or NO_ID. */
static uint32_t row_by_text(struct query *query, const struct line_map *map,
                            const struct spot *spot)
{
    const uint64_t *old = spot->file ? text_of_base(query, spot->file, map->binary) : NULL;
    uint32_t best = NO_ID;
    int64_t least = INT64_MAX;
    for (uint32_t i = 0; old && spot->line - 1 < old[0] && i < query->answer->rows.count; i++) {
        const struct row *row = &query->answer->rows.items[i];
        const int64_t distance = llabs((int64_t)row->source.line - spot->line);
        if (!row->depth && row->flags & ROW_ELSEWHERE && row->source.text && distance < least &&
            hash_line(row->source.text) == old[spot->line] &&
            strcmp(base_name(row->source.file), base_name(spot->file)) == 0) {
            best = i;
            least = distance;
        }
    }
    return best;
}

static void start_at_zero(struct row *row)
{
    row->base.self = row->cost.self == UNKNOWN ? UNKNOWN : 0;
    row->base.total = row->cost.total == UNKNOWN ? UNKNOWN : 0;
}

void add_base_lines(struct query *query, struct source_files *files, struct source_place head)
{
    struct answer *answer = query->answer;
    struct spots spots = {0};
    find_spots(query, BASE, &spots);
    const struct line_map map = map_lines(query, files, head, spots.home);
    struct idmap row_of_line = {0};
    for (uint32_t i = 0; i < answer->rows.count; i++) {
        struct row *row = &answer->rows.items[i];
        if (row->depth)
            continue;
        start_at_zero(row);
        idmap_put(&row_of_line, key_of_line(row->source.file, row->source.line), i);
    }
    struct row gone = named_row(query, "");
    gone.path = 1;
    gone.source.text = "(lines that are gone)";
    gone.cost.self = answer->subject.cost.self == UNKNOWN ? UNKNOWN : 0;
    gone.cost.total = answer->subject.cost.total == UNKNOWN ? UNKNOWN : 0;
    start_at_zero(&gone);
    ARRAY_EACH (spot, spots.list) {
        if (spot->holder.file)
            continue;
        uint32_t at = idmap_get(&row_of_line, key_now(&map, spot));
        if (at == NO_ID || answer->rows.items[at].flags & ROW_ELSEWHERE ||
            !follows_head(&map, spot)) {
            const uint32_t moved = row_by_text(query, &map, spot);
            at = moved == NO_ID ? at : moved;
        }
        struct cost *base = at == NO_ID ? &gone.base : &answer->rows.items[at].base;
        base->self += base->self == UNKNOWN ? 0 : spot->self.value;
        base->total += base->total == UNKNOWN ? 0 : spot->total.value;
    }
    if (known_or_zero(gone.base.self) || known_or_zero(gone.base.total))
        ARRAY_PUSH(answer->rows, gone);
    answer->shows_change = true;
    idmap_free(&row_of_line);
    free(map.matches);
    spots_free(&spots);
}
