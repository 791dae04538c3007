/* deferred.h - samples that wait for their user frames.
 *
 * With `--call-graph fp,defer` a sample's chain ends in a cookie. The kernel writes the user's part
 * once, when the thread returns to user code, for all the samples that have that cookie. */
#ifndef PROFTUI_PERF_DEFERRED_H
#define PROFTUI_PERF_DEFERRED_H

#include "base/array.h"
#include "base/table.h"
#include "load/perf/abi.h"

struct waiting_samples {
    uint64_t cookie;
    ARRAY(uint8_t) records;
};

/* `user_frames` is empty for a sample that waited in vain. */
typedef void sample_taker(void *state, const struct perf_record *record, struct cursor user_frames);

/* Start with the first three set. */
struct deferred_samples {
    sample_taker *take;
    void *state;
    enum byte_order order;
    ARRAY(struct waiting_samples) threads;
    struct idmap by_tid;
    size_t size;
};

/* Copies the record. */
void deferred_hold(struct deferred_samples *deferred, int32_t tid, uint64_t cookie,
                   const struct perf_record *record);
/* Takes a RECORD_DEFERRED_CHAIN. False if it is damaged. */
bool deferred_complete(struct deferred_samples *deferred, struct cursor body);
/* Hands over every sample as it is. */
void deferred_give_up(struct deferred_samples *deferred);
void deferred_free(struct deferred_samples *deferred);

#endif
