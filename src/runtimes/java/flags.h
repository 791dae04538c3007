/* flags.h - the -XX options of a running HotSpot, as it has settled them from every source. They
 * are read from its memory, by the tables that it exports for debuggers. */
#ifndef PROFTUI_RUNTIMES_JAVA_FLAGS_H
#define PROFTUI_RUNTIMES_JAVA_FLAGS_H

#include <sys/types.h>

enum java_flag { JAVA_FLAG_UNKNOWN, JAVA_FLAG_OFF, JAVA_FLAG_ON };

/* Unknown if it has no such flag, is no HotSpot, or may not be traced by us. */
enum java_flag java_read_flag(pid_t pid, const char *name);

#endif
