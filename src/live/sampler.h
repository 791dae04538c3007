/* sampler.h - the built-in sampler: perf_event_open on a process, its threads and its children.
 *
 * It fills the metric `cpu-clock` through the decoder that reads perf.data, with times on
 * CLOCK_MONOTONIC. Where the kernel may not be sampled, it samples user code alone and says so in
 * the metric's scope. It never signals or stops the process. Worker thread only. */
#ifndef PROFTUI_SAMPLER_H
#define PROFTUI_SAMPLER_H

#include <sys/types.h>

#include "load/loader.h"

struct sampler_options {
    pid_t pid;
    /* The process is ours and waits before its exec, at which sampling starts. Otherwise it is
     * running, and sampling starts now, in all of its threads and descendants. */
    bool before_exec;
    uint32_t frequency;    /* in hertz; lowered to the kernel's limit */
    bool dwarf;            /* unwind copies of the stack instead of following frame pointers */
    const char *save_path; /* the perf.data to write, or NULL */
};

struct sampler;

/* NULL, with the reason and the remedy, when nothing can be sampled or the file cannot be made. */
struct sampler *sampler_start(struct load_context *context, const struct sampler_options *options,
                              struct error *error);
/* Moves what the kernel has collected into the profile. */
void sampler_step(struct sampler *sampler);
/* How many milliseconds may pass before the next step, if no sample is to be lost. At most 100. */
int sampler_patience(const struct sampler *sampler);
/* Brings notes and facts up to date. */
void sampler_settle(struct sampler *sampler);
/* Stops sampling, reads what is left, settles, and completes the saved file. False, with the error,
 * if that file could not be written. Later steps and finishes do nothing. */
bool sampler_finish(struct sampler *sampler, struct error *error);
/* Accepts NULL. */
void sampler_free(struct sampler *sampler);

#endif
