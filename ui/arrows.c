#include "ui/arrows.h"

/* Both ends of a longer one are never on screen, and it would only take a track from others. */
enum { LONGEST_ARROW = 150 };

struct jump {
    uint32_t from, top, bottom;
};

static struct jump jump_of(const struct answer *answer, uint32_t from)
{
    const uint32_t to = answer->rows.items[from].source.jump - 1;
    return (struct jump){from, MINIMUM(from, to), MAXIMUM(from, to)};
}

static bool is_loop(struct jump jump)
{
    return jump.from == jump.bottom;
}

static int shortest_first(const void *left, const void *right)
{
    const struct jump *a = left, *b = right;
    const int order = COMPARE(a->bottom - a->top, b->bottom - b->top);
    return order ? order : COMPARE(a->from, b->from);
}

static bool is_free(const struct arrows *arrows, int track, struct jump jump)
{
    for (uint32_t row = jump.top; row <= jump.bottom; row++)
        if (arrows->tracks[row][track])
            return false;
    return true;
}

static void place(struct arrows *arrows, struct jump jump, int most_tracks)
{
    int track = 0;
    while (track < most_tracks && !is_free(arrows, track, jump))
        track++;
    if (track == most_tracks)
        return;
    for (uint32_t row = jump.top; row <= jump.bottom; row++)
        arrows->tracks[row][track] = jump.from + 1;
    arrows->track_count = MAXIMUM(arrows->track_count, track + 1);
}

struct arrows arrows_lay_out(const struct answer *answer, size_t selected, int most_tracks)
{
    struct arrows arrows = {answer, selected, 0,
                            allocate_zeroed(answer->rows.count, sizeof *arrows.tracks)};
    ARRAY(struct jump) jumps = {0};
    for (uint32_t row = 0; row < answer->rows.count; row++)
        if (answer->rows.items[row].source.jump &&
            answer->rows.items[row].source.jump <= answer->rows.count)
            ARRAY_PUSH(jumps, jump_of(answer, row));
    ARRAY_SORT(jumps, shortest_first);
    /* The outer half is kept for loops, which matter most. */
    ARRAY_EACH (jump, jumps)
        if (jump->bottom - jump->top <= LONGEST_ARROW)
            place(&arrows, *jump, is_loop(*jump) ? most_tracks : most_tracks / 2);
    ARRAY_FREE(jumps);
    return arrows;
}

static enum style style_of_jump(const struct arrows *arrows, struct jump jump, enum style row_style)
{
    return row_style == STYLE_SELECTED     ? row_style
           : jump.from == arrows->selected ? STYLE_MATCH
           : is_loop(jump)                 ? STYLE_KEY
                                           : STYLE_FAINT;
}

void arrows_draw(const struct arrows *arrows, struct pen *pen, size_t row, enum style style)
{
    const struct row *instruction = &arrows->answer->rows.items[row];
    enum style line_style = style == STYLE_SELECTED ? style : STYLE_FAINT;
    bool has_turned = false, leaves = false, arrives = false;
    for (int track = arrows->track_count; track--;) {
        const uint32_t passing = arrows->tracks[row][track];
        const struct jump jump = passing ? jump_of(arrows->answer, passing - 1) : (struct jump){0};
        if (passing && (row == jump.top || row == jump.bottom)) {
            line_style = style_of_jump(arrows, jump, style);
            has_turned = true;
            *(row == jump.from ? &leaves : &arrives) = true;
            pen_write(pen, line_style,
                      row == jump.top ? glyphs->top_corner : glyphs->bottom_corner);
        } else if (passing && !has_turned) {
            pen_write(pen, style_of_jump(arrows, jump, style), glyphs->guide);
        } else {
            pen_write(pen, line_style, has_turned ? glyphs->rule : " ");
        }
    }
    const uint32_t target = instruction->source.jump;
    pen_write(pen, line_style,
              arrives        ? glyphs->arrowhead
              : leaves       ? glyphs->rule
              : !target      ? " "
              : target > row ? glyphs->down
                             : glyphs->up);
}

void arrows_free(struct arrows *arrows)
{
    free(arrows->tracks);
    *arrows = (struct arrows){0};
}
