/* recorder.h - a thread that collects raw bytes on time, however busy the worker is. */
#ifndef PROFTUI_RECORDER_H
#define PROFTUI_RECORDER_H

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

/* Appends what there is now. It must touch no profile and no binary. Calls never overlap. */
typedef void collector(void *state, struct text *bytes);

struct recorder;

/* Collects once a period, in nanoseconds, unless many seconds' worth is waiting already. */
struct recorder *recorder_start(collector *collect, void *state, uint64_t period,
                                struct error *error);
/* Replaces `bytes` with all that there is by now. */
void recorder_take(struct recorder *recorder, struct text *bytes);
/* Accepts NULL. */
void recorder_free(struct recorder *recorder);

#endif
