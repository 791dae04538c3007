#include "ui/chooser.h"

#include <curses.h>

#include "ui/sheet.h"

void chooser_draw(const struct error *error, size_t chosen)
{
    erase();
    struct sheet sheet = {.width = COLS, .label_width = 7};
    sheet_heading(&sheet, "Several executables fit this profile equally well. Which one made it?");
    for (size_t i = 0; i < error->choice_count; i++) {
        char *label = format_string("%s %zu", i == chosen ? glyphs->cursor : " ", i + 1);
        sheet_entry(&sheet, STYLE_KEY, label, error->choices[i]);
        free(label);
    }
    sheet_heading(&sheet,
                  "Press its number, or Up, Down and Enter. q quits. Next time, name it with -e.");
    size_t top = 0;
    sheet_draw(&sheet, (struct area){0, 0, COLS, LINES}, &top);
    refresh();
}

bool chooser_key(const struct error *error, size_t *chosen, key_code key)
{
    const size_t count = error->choice_count;
    const bool is_number = key >= '1' && (size_t)(key - '1') < count;
    if (is_number)
        *chosen = (size_t)(key - '1');
    else if (key == -KEY_DOWN || key == 'j')
        *chosen = (*chosen + 1) % count;
    else if (key == -KEY_UP || key == 'k')
        *chosen = (*chosen + count - 1) % count;
    return is_number || key == KEY_CODE_ENTER;
}
