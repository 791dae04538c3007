/* cancel.h - stopping slow work whose result nobody wants any more. */
#ifndef PROFTUI_CANCEL_H
#define PROFTUI_CANCEL_H

#include <stdatomic.h>
#include <stdbool.h>

/* From now on, the calling thread's work is cancelled while another thread holds `flag` set. NULL
 * is never. Returns the flag that it replaces. */
const atomic_bool *cancel_on(const atomic_bool *flag);
/* Cheap. Work that stops early must cache nothing of what it had. */
bool is_cancelled(void);

#endif
