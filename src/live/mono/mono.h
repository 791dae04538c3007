/* mono.h - when a run takes its figures from Mono's log profiler. */
#ifndef PROFTUI_MONO_H
#define PROFTUI_MONO_H

#include "live/target.h"

/* The command starts Mono, and either the metric is one of the log's, or there is none and the user
 * gave --profile=log. Otherwise Mono is sampled like any program. */
bool mono_log_is_wanted(const struct target_options *options);
/* The metrics that its log could give for this command, from 0 until NULL. */
const char *mono_log_metric(const struct target_options *options, size_t index);

#endif
