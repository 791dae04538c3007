/* recorder.h - a thread that collects raw bytes on time, however busy the worker is. */
#ifndef PROFTUI_RECORDER_H
#define PROFTUI_RECORDER_H

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

/* Appends what there is now. It must touch no profile and no binary. Calls never overlap. */
typedef void collector(void *state, struct text *bytes);

/* Nanoseconds until the next collection. It is called on the recorder's thread. */
typedef uint64_t pacer(void *state);

struct recorder;

/* Collects once a period, in nanoseconds, unless many seconds' worth is waiting already. */
struct recorder *recorder_start(collector *collect, void *state, uint64_t period,
                                struct error *error);
/* For samples, which are collected only at the moments that the pacer chooses. */
struct recorder *recorder_start_paced(collector *collect, pacer *pause, void *state,
                                      struct error *error);
/* What it has collected can still be taken. */
void recorder_stop(struct recorder *recorder);
/* For writers that can wait: once so much is waiting, `hold` is called in place of the collector.
 */
void recorder_limit(struct recorder *recorder, size_t most_bytes, void (*hold)(void *state));
/* Replaces `bytes` with all that there is by now. */
void recorder_take(struct recorder *recorder, struct text *bytes);
/* Accepts NULL. */
void recorder_free(struct recorder *recorder);

#endif
