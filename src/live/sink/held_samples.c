#include "live/sink/state.h"

/* A thread that runs in every fifth tick has enough samples by then. */
#define LONGEST_HOLD (2 * SECOND)

void held_samples_add(struct sink *sink, struct live_thread *thread, struct held_sample held)
{
    thread->may_have_held_samples = true;
    ARRAY_PUSH(sink->held, held);
}

/* Those of the thread or the process with that id, and any from before that time. */
static void accept_some(struct sink *sink, int32_t tid, int32_t pid, uint64_t before)
{
    size_t kept = 0;
    ARRAY_EACH (held, sink->held) {
        const struct resolved_sample *sample = &held->sample;
        if (sample->tid == tid || sample->pid == pid || sample->time < before)
            sink_add_sample(sink, sample);
        else
            sink->held.items[kept++] = *held;
    }
    sink->held.count = kept;
}

void held_samples_accept(struct sink *sink, struct live_thread *thread)
{
    if (thread->may_have_held_samples)
        accept_some(sink, thread->tid, UNKNOWN_NUMBER, 0);
    thread->may_have_held_samples = false;
}

void held_samples_accept_process(struct sink *sink, int32_t pid)
{
    accept_some(sink, UNKNOWN_NUMBER, pid, 0);
}

void held_samples_accept_old(struct sink *sink, uint64_t time)
{
    accept_some(sink, UNKNOWN_NUMBER, UNKNOWN_NUMBER, time - MINIMUM(time, LONGEST_HOLD));
}

void held_samples_discard(struct sink *sink, const struct held_sample *held, stack_id routine)
{
    const struct resolved_sample *sample = &held->sample;
    /* A cut stack starts with a mark, which alone says nothing. */
    const stack_id start =
        sample->cut ? sink->profile->stacks.nodes.items[held->known].parent : held->known;
    const stack_id stack = held->known == STACK_ROOT || start == STACK_ROOT ? routine : held->known;
    sink->ticks.discarded_samples++;
    const uint64_t from = sample->time - MINIMUM(sample->weight, sample->time);
    sink->cpu.in_step_with_ticks += sample->weight;
    cpu_add_unsampled(
        sink, (struct sample_gap){sample->pid, sample->tid, from, sample->time, sample->weight},
        stack, UNSAMPLED_ANYWHERE);
}

void held_samples_sift(struct sink *sink, struct live_thread *thread, stack_id routine)
{
    thread->may_have_held_samples = false;
    size_t kept = 0;
    ARRAY_EACH (held, sink->held) {
        if (held->sample.tid != thread->tid)
            sink->held.items[kept++] = *held;
        else if (held->known == held->sample.stack)
            sink_add_sample(sink, &held->sample);
        else
            held_samples_discard(sink, held, routine);
    }
    sink->held.count = kept;
}

uint64_t held_samples_oldest(const struct sink *sink)
{
    return sink->held.count ? sink->held.items->sample.saved_time : NO_TIME;
}
