/* environment.h - putting the agent into an environment, and taking it out. Nothing here allocates,
 * since it also runs between vfork and exec. */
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

/* The bytes that environment_rewrite needs. */
size_t environment_room(char *const *environment, const char *setting);
/* A list in `room`, with or without the agent, that borrows the strings that stay as they are. */
char **environment_rewrite(char *const *environment, const char *setting, bool with_agent,
                           void *room);

#endif
