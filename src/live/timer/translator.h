/* translator.h - the agent's messages into the records that the kernel would have sent.
 *
 * What a thread uses after its last sample has no stack, and for a short thread that is usually
 * everything. It is added to the next first sample of a thread that started in the same function
 * of the same program. Totals stay exact, and shares are right on average. */
#ifndef PROFTUI_TIMER_TRANSLATOR_H
#define PROFTUI_TIMER_TRANSLATOR_H

#include "live/preload/preload.h"
#include "live/sampler/recording.h"

/* A process, since it started or ran its latest program. */
struct timed_process {
    int32_t pid;
    uint64_t time;        /* of its latest record; each is later than the one before */
    uint64_t main_clock;  /* the CPU time that its first thread has reported */
    struct idmap regions; /* those that the recording has been told of */
};

/* CPU time that waits for a stack, and the last thread that left any. */
struct remainder {
    uint64_t weight;
    int32_t pid, tid;
};

/* Start with the first three set. */
struct translator {
    struct recording *recording;
    const struct preload *preload;
    uint64_t period;

    uint64_t earliest; /* the time before which no more records may be dated */
    ARRAY(struct timed_process) processes;
    ARRAY(struct remainder) remainders;
    struct idmap process_of_pid, remainder_of_routine;
    bool has_placeholders;
    struct text record;
};

/* The event of its records. */
struct perf_event_attr translator_attr(uint32_t frequency);
void translator_take(struct translator *translator, const struct agent_message *message);
void translator_forget(struct translator *translator, int32_t pid);
/* Sends the remainders that no sample came for. */
void translator_finish(struct translator *translator);
void translator_free(struct translator *translator);

#endif
