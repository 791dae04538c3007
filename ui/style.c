#include "ui/style.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/table.h"
#include "base/text.h"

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
    .shade = "░",
    .top_corner = "┌",
    .bottom_corner = "└",
    .arrowhead = "►",
    .up = "↑",
    .down = "↓",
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
    .shade = ":",
    .top_corner = ",",
    .bottom_corner = "`",
    .arrowhead = ">",
    .up = "^",
    .down = "v",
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

static struct look looks[STYLE_COUNT][DEPTH_COUNT] = {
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
    [STYLE_COMMENT] = {{OWN, OWN, A_DIM}, {OWN, OWN, A_DIM}, {244, OWN, 0}},
    [STYLE_STRING] = {{OWN, OWN, 0}, {COLOR_GREEN, OWN, 0}, {65, OWN, 0}},
    [STYLE_KEYWORD] = {{OWN, OWN, 0}, {COLOR_CYAN, OWN, 0}, {68, OWN, 0}},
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

static const char *const style_names[] = {[STYLE_PLAIN] = "text",
                                          [STYLE_STRONG] = "heading",
                                          [STYLE_FAINT] = "faint",
                                          [STYLE_ACCENT] = "accent",
                                          [STYLE_KEY] = "key",
                                          [STYLE_SELECTED] = "selection",
                                          [STYLE_TAB] = "tab",
                                          [STYLE_MATCH] = "match",
                                          [STYLE_WARNING] = "warning",
                                          [STYLE_LIVE] = "live",
                                          [STYLE_HOT] = "hot",
                                          [STYLE_WARM] = "warm",
                                          [STYLE_COOL] = "cool",
                                          [STYLE_WORSE] = "worse",
                                          [STYLE_BETTER] = "better",
                                          [STYLE_COMMENT] = "comment",
                                          [STYLE_STRING] = "string",
                                          [STYLE_KEYWORD] = "keyword",
                                          NULL};
/* In the order of their numbers, from OWN. */
static const char *const colour_names[] = {"default", "black",   "red",  "green", "yellow",
                                           "blue",    "magenta", "cyan", "white", NULL};
static const char *const attribute_names[] = {"bold", "dim", "underline", "reverse", NULL};
static const attr_t attributes[] = {A_BOLD, A_DIM, A_UNDERLINE, A_REVERSE};

/* That of the NULL if it is not there. */
static size_t index_in(const char *const *names, const char *name)
{
    size_t index = 0;
    while (names[index] && strcasecmp(names[index], name) != 0)
        index++;
    return index;
}

static bool take_word(const char *word, struct look *look, short **colour)
{
    char *end;
    const long number = strtol(word, &end, 10);
    if (attribute_names[index_in(attribute_names, word)])
        look->attributes |= attributes[index_in(attribute_names, word)];
    else if (strcasecmp(word, "on") == 0)
        *colour = &look->paper;
    else if (colour_names[index_in(colour_names, word)])
        **colour = (short)(OWN + (int)index_in(colour_names, word));
    else if (!*end && number >= 0 && number <= UINT8_MAX)
        **colour = (short)number;
    else
        return false;
    return true;
}

bool style_set(const char *name, const char *description, struct error *error)
{
    const size_t style = index_in(style_names, name);
    struct look look = {OWN, OWN, 0};
    short *colour = &look.ink;
    char *words = copy_string(description), *rest, *word = strtok_r(words, " \t", &rest);
    while (word && take_word(word, &look, &colour))
        word = strtok_r(NULL, " \t", &rest);
    const bool is_valid = style_names[style] && !word;
    struct text choices = {0};
    for (const char *const *choice = style_names[style] ? colour_names : style_names; *choice;
         choice++)
        text_format(&choices, "%s%s", choices.length ? ", " : "", *choice);
    if (!style_names[style])
        fail(error, "'%s' is nothing that has a colour. Choose from: %s.", name,
             text_string(&choices));
    else if (word)
        fail(error,
             "'%s' is not a colour. Write INK or INK on PAPER, each 0 to 255 or one of: %s. Add "
             "any of: bold, dim, underline, reverse.",
             word, text_string(&choices));
    text_free(&choices);
    free(words);
    if (is_valid)
        looks[style][MANY_COLOURS] = look;
    if (is_valid && MAXIMUM(look.ink, look.paper) <= COLOR_WHITE)
        looks[style][FEW_COLOURS] = look;
    return is_valid;
}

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
    for (int style = 0; style < STYLE_COUNT; style++)
        init_pair((short)(style + 1), looks[style][depth].ink, looks[style][depth].paper);
}

static bool is_uncoloured(const struct look *look)
{
    return look->ink == OWN && look->paper == OWN;
}

void style_use(enum style style)
{
    attr_set(looks[style][depth].attributes,
             (short)(depth == NO_COLOUR || is_uncoloured(&looks[style][depth]) ? 0 : style + 1),
             NULL);
}

enum style style_of_heat(double part)
{
    return part >= 0.2 ? STYLE_HOT : part >= 0.05 ? STYLE_WARM : STYLE_COOL;
}

enum style style_of_box(const char *name)
{
    return STYLE_BOX_FIRST + (unsigned)(hash_string(name) % (STYLE_COUNT - STYLE_BOX_FIRST));
}
