/* methods.h - a second map, which gives each compiled method's assembly and IL offsets. Its lines
 * are described in symbols/mono/assemblies.h.
 *
 * `mono --debug` would find the source lines too, but it also changes the text of stack traces. */
#ifndef PROFTUI_MONO_AGENT_METHODS_H
#define PROFTUI_MONO_AGENT_METHODS_H

/* Before the runtime starts. */
void start_method_map(void);

#endif
