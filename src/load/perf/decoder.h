/* decoder.h - perf's records into a profile. */
#ifndef PROFTUI_PERF_DECODER_H
#define PROFTUI_PERF_DECODER_H

#include "load/perf/deferred.h"
#include "load/perf/events.h"
#include "load/perf/queue.h"
#include "load/perf/sample_batch.h"
#include "load/switches.h"

/* What a recording's samples tell of waiting. */
enum wait_evidence { NO_WAITS, WAITS_BY_SWITCHES, WAITS_BY_OFF_CPU };

struct perf_decoder {
    struct profile *profile;
    struct native *native;
    enum byte_order order;

    struct perf_events events;
    struct perf_queue queue;
    uint64_t latest_queued; /* the latest time of a recent record */
    struct sample_batch batch;
    struct deferred_samples deferred;
    struct switches switches; /* it holds the metric `wall`, whichever records feed that */
    enum wait_evidence evidence;
    struct history history;
    ARRAY(uint64_t) counter_totals;
    struct idmap total_of_counter;

    bool has_machine, has_version, is_powerpc;
    bool counts_only; /* written by `perf stat record` */
    bool has_trace;   /* holds a processor trace, which we do not decode */
    uint64_t guest_samples;
    uint64_t lost_records, lost_samples, bad_records;
};

/* NULL if a file that the options name cannot be read. */
struct perf_decoder *perf_decoder_new(struct load_context *context, struct native_source source,
                                      enum byte_order order, struct error *error);
void perf_decoder_free(struct perf_decoder *decoder);

/* Takes a whole record, which is not a compressed one. Most wait in the queue, so call
 * perf_decoder_apply whenever that has released some. Returns its time if it waits, or 0. `chunk`
 * is as for perf_queue_add. */
uint64_t perf_decoder_feed(struct perf_decoder *decoder, const struct perf_record *record,
                           struct chunk *chunk);
/* Applies released records, up to about `size` bytes of them. Returns how many bytes it did. */
size_t perf_decoder_apply(struct perf_decoder *decoder, size_t size);
/* Applies every record that it holds. */
void perf_decoder_flush(struct perf_decoder *decoder);
/* The machine, as uname gives it. */
void perf_decoder_set_machine(struct perf_decoder *decoder, const char *machine);
/* Brings names, notes and facts up to date. */
void perf_decoder_settle(struct perf_decoder *decoder, enum settle reason);
/* Its last part: the names, and all the notes and facts but those about the file that holds the
 * records. */
void perf_describe(struct perf_decoder *decoder, enum settle reason);

#endif
