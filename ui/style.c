#include "ui/style.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"

static const struct glyphs unicode_glyphs = {
    .cursor = "▌",
    .open = "▾",
    .closed = "▸",
    .sorted = "▾",
    .recursive = "↻",
    .ellipsis = "…",
    .dot = "·",
    .then = "›",
    .arrow = "→",
    .rule = "─",
    .divider = "│",
    .guide = "│",
    .box_edge = "▏",
    .live = "●",
    .enter = "↵",
    .back = "⌫",
    .eighths = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"},
    .heights = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
};

static const struct glyphs ascii_glyphs = {
    .cursor = ">",
    .open = "-",
    .closed = "+",
    .sorted = "v",
    .recursive = "(rec)",
    .ellipsis = "..",
    .dot = "|",
    .then = ">",
    .arrow = "->",
    .rule = "-",
    .divider = "|",
    .guide = "|",
    .box_edge = "|",
    .live = "*",
    .enter = "Enter",
    .back = "Bksp",
    .eighths = {" ", ".", ".", ".", "=", "=", "=", "#", "#"},
    .heights = {" ", "_", "_", ".", "-", "=", "+", "*", "#"},
};

const struct glyphs *glyphs = &ascii_glyphs;
bool ascii_only = true;

enum { OWN = -1 }; /* the terminal's own colour */
enum depth { NO_COLOUR, FEW_COLOURS, MANY_COLOURS, DEPTH_COUNT };

struct look {
    short ink, paper;
    attr_t attributes;
};

#define BOX(few, many)                                \
    {                                                 \
        {OWN, OWN, A_REVERSE}, {COLOR_BLACK, few, 0}, \
        {                                             \
            16, many, 0                               \
        }                                             \
    }

static const struct look looks[STYLE_COUNT][DEPTH_COUNT] = {
    [STYLE_PLAIN] = {{OWN, OWN, 0}, {OWN, OWN, 0}, {OWN, OWN, 0}},
    [STYLE_STRONG] = {{OWN, OWN, A_BOLD}, {OWN, OWN, A_BOLD}, {OWN, OWN, A_BOLD}},
    [STYLE_FAINT] = {{OWN, OWN, A_DIM}, {OWN, OWN, A_DIM}, {244, OWN, 0}},
    [STYLE_ACCENT] = {{OWN, OWN, 0}, {COLOR_CYAN, OWN, 0}, {32, OWN, 0}},
    [STYLE_KEY] = {{OWN, OWN, A_BOLD}, {COLOR_CYAN, OWN, A_BOLD}, {32, OWN, A_BOLD}},
    [STYLE_SELECTED] = {{OWN, OWN, A_REVERSE}, {OWN, OWN, A_REVERSE}, {231, 25, A_BOLD}},
    [STYLE_TAB] = {{OWN, OWN, A_REVERSE}, {OWN, OWN, A_REVERSE}, {231, 25, A_BOLD}},
    [STYLE_MATCH] = {{OWN, OWN, A_BOLD | A_UNDERLINE},
                     {COLOR_MAGENTA, OWN, A_BOLD},
                     {170, OWN, A_BOLD}},
    [STYLE_WARNING] = {{OWN, OWN, A_BOLD}, {COLOR_RED, OWN, 0}, {172, OWN, 0}},
    [STYLE_LIVE] = {{OWN, OWN, A_BOLD}, {COLOR_GREEN, OWN, A_BOLD}, {35, OWN, A_BOLD}},
    [STYLE_HOT] = {{OWN, OWN, 0}, {COLOR_RED, OWN, 0}, {203, OWN, 0}},
    [STYLE_WARM] = {{OWN, OWN, 0}, {COLOR_YELLOW, OWN, 0}, {208, OWN, 0}},
    [STYLE_COOL] = {{OWN, OWN, 0}, {COLOR_CYAN, OWN, 0}, {67, OWN, 0}},
    [STYLE_WORSE] = {{OWN, OWN, A_BOLD}, {COLOR_RED, OWN, A_BOLD}, {203, OWN, A_BOLD}},
    [STYLE_BETTER] = {{OWN, OWN, A_BOLD}, {COLOR_GREEN, OWN, A_BOLD}, {35, OWN, A_BOLD}},
    [STYLE_BOX_SELECTED] = {{OWN, OWN, A_BOLD},
                            {COLOR_WHITE, COLOR_BLUE, A_BOLD},
                            {231, 25, A_BOLD}},
    [STYLE_BOX_MATCH] = {{OWN, OWN, A_UNDERLINE},
                         {COLOR_WHITE, COLOR_MAGENTA, A_BOLD},
                         {231, 127, A_BOLD}},
    [STYLE_BOX_QUIET] = BOX(COLOR_WHITE, 250),
    [STYLE_BOX_WORSE] = BOX(COLOR_RED, 217),
    [STYLE_BOX_MUCH_WORSE] = BOX(COLOR_RED, 203),
    [STYLE_BOX_BETTER] = BOX(COLOR_GREEN, 151),
    [STYLE_BOX_MUCH_BETTER] = BOX(COLOR_GREEN, 77),
    [STYLE_BOX_FIRST] = BOX(COLOR_YELLOW, 208),
    BOX(COLOR_RED, 209),
    BOX(COLOR_YELLOW, 214),
    BOX(COLOR_YELLOW, 215),
    BOX(COLOR_RED, 216),
    BOX(COLOR_YELLOW, 221),
    BOX(COLOR_RED, 173),
    BOX(COLOR_YELLOW, 179),
};

static enum depth depth;

void style_choose(bool ascii)
{
    ascii_only = ascii;
    glyphs = ascii ? &ascii_glyphs : &unicode_glyphs;
    const char *no_colour = getenv("NO_COLOR");
    if ((no_colour && *no_colour) || !has_colors() || start_color() == ERR ||
        use_default_colors() == ERR)
        return;
    /* On a direct-colour terminal the numbers above 7 mean other colours. */
    depth = COLORS == 256 ? MANY_COLOURS : FEW_COLOURS;
    for (int style = 1; style < STYLE_COUNT; style++)
        init_pair((short)style, looks[style][depth].ink, looks[style][depth].paper);
}

void style_use(enum style style)
{
    attr_set(looks[style][depth].attributes, (short)(depth == NO_COLOUR ? 0 : style), NULL);
}

enum style style_of_heat(double part)
{
    return part >= 0.2 ? STYLE_HOT : part >= 0.05 ? STYLE_WARM : STYLE_COOL;
}

enum style style_of_box(const char *name)
{
    return STYLE_BOX_FIRST + (unsigned)(hash_string(name) % (STYLE_COUNT - STYLE_BOX_FIRST));
}
