/* wait_names.h - what a thread is waiting for, going by the functions that it sleeps in. */
#ifndef PROFTUI_WAIT_NAMES_H
#define PROFTUI_WAIT_NAMES_H

#include "model/profile.h"

/* For a function of Linux or of the C library. WAITING_OTHER if it does not tell. */
enum thread_state wait_of_function(const char *name);
/* By the innermost function that tells. `known` is WAITING_OTHER, or what the arguments of a call
 * of futex suggest. */
enum thread_state wait_of_stack(const struct profile *profile, stack_id stack,
                                enum thread_state known);

#endif
