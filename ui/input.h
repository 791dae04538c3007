/* input.h - keys from the terminal. A paste, or an escape sequence, is never taken for commands. */
#ifndef PROFTUI_UI_INPUT_H
#define PROFTUI_UI_INPUT_H

#include <stdbool.h>
#include <stdint.h>

/* A character, or the negative of one of curses' KEY_ codes. */
typedef int32_t key_code;
enum {
    NO_KEY = 0,
    KEY_CODE_UNKNOWN = -1,
    KEY_CODE_ENTER = '\r',
    KEY_CODE_ESCAPE = 0x1b,
    KEY_CODE_BACKSPACE = 0x7f
};
#define CONTROL(letter) ((letter)&0x1f)

/* NO_KEY when none is waiting. */
key_code read_key(void);
/* Whether the key that was read last is a part of pasted text. */
bool key_is_pasted(void);

#endif
