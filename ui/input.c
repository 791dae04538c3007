#include "ui/input.h"

#include <curses.h>
#include <string.h>

#include "base/array.h"
#include "base/system.h"

/* A slow link can part a sequence, and a paste can lose its end. */
enum { SEQUENCE_PATIENCE_MS = 100, LONGEST_SEQUENCE = 1 << 16 };
#define PASTE_PATIENCE (2 * SECOND)
enum { PASTE_START = 200, PASTE_END = 201, MOUSE_REPORT_SIZE = 3 };

static uint64_t pasting_until;

/* Terminals disagree on Enter and Backspace. */
static key_code next_code(int patience)
{
    wint_t character;
    timeout(patience);
    const int kind = get_wch(&character);
    timeout(0);
    if (kind == ERR)
        return NO_KEY;
    const key_code key = kind == KEY_CODE_YES ? -(key_code)character : (key_code)character;
    if (key == '\n' || key == -KEY_ENTER)
        return KEY_CODE_ENTER;
    if (key == '\b' || key == -KEY_BACKSPACE)
        return KEY_CODE_BACKSPACE;
    return key ? key : KEY_CODE_UNKNOWN;
}

/* tmux and others send keys in forms that the terminal's description may lack. */
static key_code key_of_sequence(key_code final, int number)
{
    static const struct {
        char final;
        int number;
        key_code key;
    } known[] = {
        {'A', 0, -KEY_UP},    {'B', 0, -KEY_DOWN},   {'C', 0, -KEY_RIGHT},
        {'D', 0, -KEY_LEFT},  {'H', 0, -KEY_HOME},   {'F', 0, -KEY_END},
        {'Z', 0, -KEY_BTAB},  {'P', 0, -KEY_F(1)},   {'~', 1, -KEY_HOME},
        {'~', 7, -KEY_HOME},  {'~', 4, -KEY_END},    {'~', 8, -KEY_END},
        {'~', 3, -KEY_DC},    {'~', 5, -KEY_PPAGE},  {'~', 6, -KEY_NPAGE},
        {'~', 11, -KEY_F(1)}, {'~', 21, -KEY_F(10)}, {'u', 27, KEY_CODE_ESCAPE},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].final == final && known[i].number == number)
            return known[i].key;
    return KEY_CODE_UNKNOWN;
}

/* After "ESC [" or "ESC O": parameters, and then one final letter. */
static key_code read_control_sequence(key_code introducer)
{
    int number = 0, length = 0;
    bool is_first_number = true;
    key_code code;
    while ((code = next_code(SEQUENCE_PATIENCE_MS)) >= ' ' && code < '@' && code != '$' &&
           length++ < LONGEST_SEQUENCE) {
        is_first_number &= code >= '0' && code <= '9' && number < PASTE_END;
        number = is_first_number ? 10 * number + code - '0' : number;
    }
    /* These go on: the Linux console's function keys, a mode's report, and an old mouse report. */
    const bool is_bare = introducer == '[' && !length;
    int rest = is_bare && code == 'M'                                    ? MOUSE_REPORT_SIZE
               : (is_bare && code == '[') || (code == '$' && length > 2) ? 1
                                                                         : 0;
    while (rest--)
        next_code(SEQUENCE_PATIENCE_MS);
    if (code == '~' && (number == PASTE_START || number == PASTE_END))
        pasting_until = number == PASTE_START ? monotonic_now() + PASTE_PATIENCE : 0;
    /* A second number is a modifier, such as Ctrl. */
    return is_first_number ? key_of_sequence(code, number) : KEY_CODE_UNKNOWN;
}

/* A terminal's reply, which ends in a bell or in "ESC \". */
static void skip_control_string(void)
{
    key_code code = ' ';
    for (int length = 0;
         code && code != '\a' && code != KEY_CODE_ESCAPE && length < LONGEST_SEQUENCE; length++)
        code = next_code(SEQUENCE_PATIENCE_MS);
    if (code == KEY_CODE_ESCAPE)
        next_code(SEQUENCE_PATIENCE_MS);
}

key_code read_key(void)
{
    const key_code key = next_code(0);
    if (key && pasting_until)
        pasting_until = monotonic_now() < pasting_until ? monotonic_now() + PASTE_PATIENCE : 0;
    /* Curses has waited for what follows an Esc, and found nothing that it knows. */
    const key_code next = key == KEY_CODE_ESCAPE ? next_code(0) : NO_KEY;
    if (!next)
        return key;
    if (next == '[' || next == 'O')
        return read_control_sequence(next);
    if (next < ' ') {
        if (next < 0)
            ungetch(-next);
        else
            unget_wch((wchar_t)next);
        return key;
    }
    if (next < KEY_CODE_BACKSPACE && strchr("]P_^X", next))
        skip_control_string();
    return KEY_CODE_UNKNOWN; /* or a letter with Alt */
}

bool key_is_pasted(void)
{
    return pasting_until;
}
