/* sampler.h - samples the Python frames of running threads from outside, where there is no agent.
 *
 * Frames that are read while a thread runs mix calls of different moments. So the sampler's own
 * thread moves to the processor of the one that it reads, which stands still for as long as it has
 * to make way. It is not signalled or traced, and the scheduler's counts show that it did not run.
 *
 * The native stack of that moment cannot be had, so these samples have only Python's frames. */
#ifndef PROFTUI_PYTHON_SAMPLER_H
#define PROFTUI_PYTHON_SAMPLER_H

#include "live/python/process.h"
#include "live/recorder.h"

/* It costs the program about as much as the timer does at this rate. */
enum { PYTHON_SAMPLER_FREQUENCY = 250 };

struct python_sampler;

RETURNS_MEMORY struct python_sampler *python_sampler_new(uint32_t frequency);
struct recorder_job python_sampler_job(struct python_sampler *sampler);
/* For any thread: has it sample that one, which has been seen to run, until it sleeps for long. */
void python_sampler_follow(struct python_sampler *sampler, const struct python_process *process,
                           pid_t pid, pid_t tid);
/* After its recorder. Accepts NULL. */
void python_sampler_free(struct python_sampler *sampler);

#endif
