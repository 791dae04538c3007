/* recording.h - where a sampler's records go, be they the kernel's or the timer's: their stacks are
 * unwound, the decoder of perf.data adds them to the profile, and --save keeps them. */
#ifndef PROFTUI_SAMPLER_RECORDING_H
#define PROFTUI_SAMPLER_RECORDING_H

#include "live/sampler/chains.h"
#include "live/turnover.h"
#include "load/perf/decoder.h"

#define SAMPLER_SUBJECT "sampler"

/* All zeros can be finished, settled and freed. */
struct recording {
    struct watched *watched;
    const char *event_name;
    struct perf_events events; /* one, as it is sampled */
    uint64_t time;             /* up to which the decoder has every sample */
    bool follows_names;        /* it is told whenever a thread gets one */
    struct chains chains;
    struct text held; /* samples that are cut so far, each after its size */
    size_t held_count;
    uint64_t held_since;

    struct perf_event_attr attr; /* as the decoder and the file get it */
    struct perf_decoder *decoder;
    FILE *file; /* may be NULL */
    bool has_tried_file, has_new_records;
    struct error file_error;
    enum settle progress;
};

/* For a source's `open`. */
bool recording_is_possible(const struct watched *watched, struct error *error);
bool recording_start(struct recording *recording, struct watched *watched,
                     const struct perf_event_attr *attr, const char *event_name,
                     struct error *error);
/* Takes each process's records in the order of their times. */
void recording_add(struct recording *recording, struct perf_record record);
/* For records that do not bear on the samples which came before. */
void recording_add_all(struct recording *recording, const struct text *records);
void recording_end_round(struct recording *recording);
/* Its sampler has added all records up to that time. */
void recording_reach(struct recording *recording, uint64_t time);
void recording_forget(struct recording *recording, const struct departures *gone);
/* False if it could not be saved. */
bool recording_finish(struct recording *recording, struct error *error);
void recording_settle(struct recording *recording);
void recording_free(struct recording *recording);

#endif
