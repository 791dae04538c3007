/* protocol.h - what proftui and its library in Mono agree on. */
#ifndef PROFTUI_MONO_AGENT_PROTOCOL_H
#define PROFTUI_MONO_AGENT_PROTOCOL_H

/* Both are set only while proftui follows Mono's logs. The first is a private folder. The second
 * has the log profiler's options, for each Mono that was not given any by the user. */
#define MONO_FOLDER_VARIABLE "PROFTUI_MONO_FOLDER"
#define MONO_LOG_VARIABLE "PROFTUI_MONO_LOG"

/* In that folder, after the pid: the log or a link to the user's, and the profiler's socket. */
#define MONO_LOG_ENDING ".mlpd"
#define MONO_SOCKET_ENDING ".socket"

/* In a log that proftui asked for, a root with one of these names is a note from the library. The
 * first comes just before a throw, and its key is the exception's vtable. The second is followed by
 * a static field's name, and its key is the field's address. Saved logs have them. */
#define MONO_THROWN_MARK "proftui: thrown"
#define MONO_FIELD_MARK "proftui: field "

/* In /tmp, before the pid and ".map": see methods.h. */
#define MONO_MAP_PREFIX "perf-mono-"

#define MONO_LOG_OPTION "--profile=log"

#endif
