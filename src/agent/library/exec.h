/* exec.h - carrying the agent into the next program. Both are safe between vfork and exec. */
#ifndef PROFTUI_AGENT_EXEC_H
#define PROFTUI_AGENT_EXEC_H

#include <stdbool.h>

/* If there is an obstacle, it tells proftui. */
bool exec_takes_agent(const char *path, char *const *environment);
/* The same list, unless it is the `environ` that another thread's popen has set for a moment. */
char *const *environment_before_popen(char *const *environment);

#endif
