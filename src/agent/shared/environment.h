/* environment.h - the variables that carry the agent through an exec. The agent takes them out as
 * it starts, so a program sees, and passes on, only the environment that it would have unwatched.
 *
 *     The program's        Through the exec
 *     LD_PRELOAD=own.so    #D_PRELOAD=own.so
 *     HOME=/root           HOME=/root
 *                          LD_PRELOAD=own.so:agent.so
 *                          ASAN_OPTIONS=verify_asan_link_order=0
 *                          PROFTUI_AGENT=setting     (twice: see environment_remove_agent)
 *
 * Nothing here allocates, since it also runs between vfork and exec. */
#ifndef PROFTUI_AGENT_ENVIRONMENT_H
#define PROFTUI_AGENT_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>

/* AddressSanitizer otherwise refuses to start after a preloaded library. */
#define SANITIZER_OPTION "verify_asan_link_order=0"

/* The value of AGENT_VARIABLE, or NULL. Each of these takes NULL for an empty environment. */
const char *environment_setting(char *const *environment);
/* The library's path, which ends a setting; or NULL if that is malformed. */
const char *setting_library(const char *setting);

/* False if it has an agent already, or only makes the dynamic linker list libraries, as in ldd. */
bool environment_takes_agent(char *const *environment);
/* The bytes that environment_add_agent needs. */
size_t environment_room(char *const *environment, const char *setting);
/* A list in `room` that borrows the strings that stay as they are. */
char **environment_add_agent(char *const *environment, const char *setting, void *room);
/* Undoes that in place, after the exec. `setting` must be a copy. */
void environment_remove_agent(char **environment, const char *setting);

#endif
