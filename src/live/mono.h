/* mono.h - a Mono that we launch: its log profiler's options, and the file that it writes. */
#ifndef PROFTUI_MONO_H
#define PROFTUI_MONO_H

#include "live/target.h"

struct mono;

/* Whether the command is Mono, and the metric is one that its log profiler can record. */
bool mono_is_wanted(const struct target_options *options);
/* NULL if there is nowhere to record. */
struct mono *mono_prepare(struct load_context *context, const struct target_options *options,
                          struct error *error);
/* To go before Mono's other arguments; NULL if the user gave options of their own. */
const char *mono_option(const struct mono *mono);
void mono_started(struct mono *mono, pid_t pid);
/* Whether more is ready to be read at once. */
bool mono_step(struct mono *mono);
/* Has Mono write out what it can, before it is stopped. */
void mono_flush(struct mono *mono);
/* Its process has ended: steps now run to the end of the file. */
void mono_ended(struct mono *mono);
void mono_settle(struct mono *mono);
/* After the last step. */
bool mono_save(const struct mono *mono, struct error *error);
/* Accepts NULL. */
void mono_free(struct mono *mono);

#endif
