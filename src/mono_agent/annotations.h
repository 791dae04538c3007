/* annotations.h - what Mono's log lacks: the type of each exception, and the names of static
 * fields. See protocol.h for how they are written. */
#ifndef PROFTUI_MONO_AGENT_ANNOTATIONS_H
#define PROFTUI_MONO_AGENT_ANNOTATIONS_H

/* After the log profiler was loaded with these options, since Mono calls the latest one first. */
void start_annotations(const char *options);

#endif
