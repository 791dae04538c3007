/* retire.h - keeps a live run's memory level while threads and processes come and go.
 *
 * The latest few thousand that ended stay as they are. Earlier ones become one thread. */
#ifndef PROFTUI_NATIVE_RETIRE_H
#define PROFTUI_NATIVE_RETIRE_H

#include "load/native/tasks.h"

/* More may still be told of it for a while. */
void tasks_end(struct tasks *tasks, int32_t pid, int32_t tid);
/* No task, process or space may be in use. Returns whether it has added to `spare_threads`. */
bool tasks_retire(struct tasks *tasks);

#endif
