#include "load/mlpd/run.h"

#include "base/system.h"

enum { FIRST_VERSION_WITH_SAMPLED_THREADS = 11, FIRST_VERSION_WITH_TIMED_SAMPLES = 13 };
enum { FIRST_VERSION_WITH_SAMPLED_FRAMES = 6, FIRST_VERSION_WITH_VTABLES = 15 };

static struct run_metrics add_metrics(struct profile *profile)
{
    struct run_metrics metrics;
    metrics.time = profile_metric(
        profile,
        (struct metric){.name = "time", .unit = UNIT_SECONDS, .tally = TALLY_CALLS, .order = 2});
    metrics.samples = profile_metric(
        profile, (struct metric){.name = "samples", .tally = TALLY_SAMPLES, .order = 3});
    profile_count_metric(profile, metrics.time,
                         (struct metric){.name = "calls", .is_calls = true, .order = 4});
    metrics.allocated = profile_metric(
        profile, (struct metric){.name = "alloc-bytes", .unit = UNIT_BYTES, .order = 5});
    profile_count_metric(profile, metrics.allocated,
                         (struct metric){.name = "alloc-count", .order = 6});
    metrics.throws = profile_metric(profile, (struct metric){.name = "throws", .order = 7});
    metrics.lock_wait = profile_metric(
        profile, (struct metric){.name = "lock-wait", .unit = UNIT_SECONDS, .order = 8});
    return metrics;
}

struct run *run_new(struct profile *profile, const struct mlpd_header *header, const char *file)
{
    struct run *run = allocate_zeroed(1, sizeof *run);
    run->profile = run->methods.profile = run->types.profile = run->summary.profile = profile;
    run->header = *header;
    run->metrics = add_metrics(profile);
    decoder_init(&run->decoder, header->version, header->pointer_size);
    run->threads = (struct mono_threads){.profile = profile, .pid = header->pid, .file = file};
    run->ticks.methods = &run->methods;
    run->shots.types = &run->types;
    run->shots.object_key = header->version >= FIRST_VERSION_WITH_VTABLES ? BY_VTABLE : BY_CLASS;
    run->most_frames =
        mlpd_option_number(header, "maxframes=", header->version == OLDEST_VERSION ? 8 : 32);
    return run;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    decoder_free(&run->decoder);
    methods_free(&run->methods);
    types_free(&run->types);
    threads_free(&run->threads);
    ticks_free(&run->ticks);
    shots_free(&run->shots);
    summary_free(&run->summary);
    free(run);
}

static series_id series_of(struct run *run, metric_id metric, struct mono_thread *thread,
                           type_id type, bool idle)
{
    return samples_series(
        &run->profile->samples,
        (struct series){metric, threads_in_profile(&run->threads, thread), type, idle});
}

/* `outermost` is one of `count` methods, and the next inner one is `stride` further on. */
static stack_id stack_of_methods(struct run *run, const uint64_t *outermost, size_t count,
                                 ptrdiff_t stride)
{
    stack_id stack = STACK_ROOT;
    if (count == run->most_frames || count > DEEPEST_STACK)
        stack = methods_named_stack(&run->methods, TRUNCATED_NAME);
    for (size_t i = count - MINIMUM(count, DEEPEST_STACK); i < count; i++)
        stack = stacks_intern(&run->profile->stacks, stack,
                              methods_frame(&run->methods, outermost[(ptrdiff_t)i * stride]));
    return stack;
}

static void count_stack(struct run *run, uint64_t depth)
{
    run->cut_stacks += depth == run->most_frames || depth > DEEPEST_STACK;
    run->stacks_read++;
}

/* With calls recorded, events have no backtraces. */
static stack_id stack_of_event(struct run *run, const struct event *event)
{
    struct backtrace *backtrace = event->backtrace;
    if (backtrace) {
        if (backtrace->stack == NO_ID)
            backtrace->stack = stack_of_methods(run, event->list.items, event->list.count, 1);
        count_stack(run, event->count);
        return backtrace->stack;
    }
    const struct call_stack *calls = &run->thread->calls;
    return calls->depth ? calls->open[calls->depth].stack
                        : methods_named_stack(&run->methods, NO_FRAMES_NAME);
}

static void add_calls(struct run *run, const struct call_event *events, size_t count)
{
    struct call_stack *calls = &run->thread->calls;
    if (!calls->open)
        calls_start(calls, series_of(run, run->metrics.time, run->thread, NO_ID, false));
    calls_apply(calls, &run->methods, events, count);
    run->buffer_time = MAXIMUM(run->buffer_time, calls->clock);
}

static struct recent_object *recent_object(struct run *run, uint64_t address)
{
    return &run->recent_objects[address / HEAP_WORD % RECENT_OBJECTS];
}

static void add_allocation(struct run *run, const struct event *event)
{
    const type_id type = types_find(&run->types, run->shots.object_key, event->id, event->time);
    *recent_object(run, event->object) = (struct recent_object){event->object, type};
    samples_add(&run->profile->samples,
                series_of(run, run->metrics.allocated, run->thread, type, false),
                stack_of_event(run, event), event->time, event->size, 1);
}

static void add_throw(struct run *run, const struct event *event)
{
    const struct recent_object *recent = recent_object(run, event->object);
    const type_id type = event->object && recent->address == event->object ? recent->type : NO_ID;
    samples_add(&run->profile->samples,
                series_of(run, run->metrics.throws, run->thread, type, false),
                stack_of_event(run, event), event->time, 1, 1);
}

static void extend_wait(struct run *run, struct mono_thread *thread, uint64_t time)
{
    if (thread->waiting_since == NO_TIME || time <= thread->waiting_since)
        return;
    samples_add_span(&run->profile->samples,
                     series_of(run, run->metrics.lock_wait, thread, NO_ID, false),
                     thread->waiting_stack, thread->waiting_since, time, 0);
    thread->waiting_since = time;
}

static void begin_wait(struct run *run, const struct event *event)
{
    struct mono_thread *thread = run->thread;
    thread->waiting_since = event->time;
    thread->waiting_stack = stack_of_event(run, event);
    samples_add(&run->profile->samples,
                series_of(run, run->metrics.lock_wait, thread, NO_ID, false), thread->waiting_stack,
                event->time, 0, 1);
}

/* In old files a sample's own time may be on another clock. Its buffer's is then the best. */
static uint64_t time_of_sample(const struct run *run, const struct event *event)
{
    const uint64_t plausible = 3600 * SECOND;
    const bool has_own = run->header.version < FIRST_VERSION_WITH_TIMED_SAMPLES &&
                         event->when - event->time + plausible < 2 * plausible;
    return has_own ? event->when : event->time;
}

static void add_sample(struct run *run, const struct event *event)
{
    const unsigned version = run->header.version;
    const uint64_t time = time_of_sample(run, event);
    struct mono_thread *thread = version >= FIRST_VERSION_WITH_SAMPLED_THREADS
                                     ? threads_at(&run->threads, event->thread, time)
                                     : run->thread;
    const size_t depth = version >= FIRST_VERSION_WITH_SAMPLED_FRAMES ? (size_t)event->count : 0;
    stack_id frames = STACK_ROOT;
    if (depth) {
        frames = stack_of_methods(run, &ARRAY_LAST(event->list), depth, -1);
        count_stack(run, depth);
        run->samples_with_frames++;
    }
    const struct tick tick = ticks_place(&run->ticks, thread, frames,
                                         event->list.count > depth ? event->list.items[0] : 0);
    samples_add(&run->profile->samples,
                series_of(run, run->metrics.samples, thread, NO_ID, tick.idle), tick.stack, time, 1,
                1);
}

static void learn_of_thread(struct run *run, const struct event *event)
{
    threads_learn(&run->threads, event, run->header.version);
    if (event->thread != run->thread->id)
        return;
    calls_advance(&run->thread->calls, &run->profile->samples, event->time);
    run->thread = threads_at(&run->threads, event->thread, event->time);
}

static void add_event(struct run *run, const struct event *event)
{
    enum { WORLD_RESTARTS = 2 };
    run->summary.events[event->kind]++;
    run->buffer_time = MAXIMUM(run->buffer_time, event->time);
    switch (event->kind) {
    case EVENT_ALLOC:
        add_allocation(run, event);
        break;
    case EVENT_ENTER:
    case EVENT_LEAVE:
        add_calls(run, &(struct call_event){event->time, event->id, event->kind == EVENT_ENTER}, 1);
        break;
    case EVENT_SAMPLE:
        add_sample(run, event);
        break;
    case EVENT_THROW:
        add_throw(run, event);
        break;
    case EVENT_LOCK_WAIT:
        begin_wait(run, event);
        break;
    case EVENT_LOCK_GOT:
    case EVENT_LOCK_FAILED:
        extend_wait(run, run->thread, event->time);
        run->thread->waiting_since = NO_TIME;
        break;
    case EVENT_JIT:
        if (methods_define(&run->methods, event))
            decoder_forget_backtraces(&run->decoder);
        summary_learn(&run->summary, event, run->thread);
        break;
    case EVENT_CLASS:
    case EVENT_VTABLE:
    case EVENT_DOMAIN_UNLOAD:
        types_learn(&run->types, event);
        break;
    case EVENT_THREAD_NAME:
    case EVENT_THREAD_START:
    case EVENT_THREAD_END:
        learn_of_thread(run, event);
        break;
    case EVENT_SYMBOL:
    case EVENT_BINARY:
        ticks_learn(&run->ticks, event);
        break;
    case EVENT_GC_PHASE:
        summary_learn(&run->summary, event, run->thread);
        /* fall through */
    case EVENT_HEAP_BEGIN:
    case EVENT_HEAP_END:
    case EVENT_HEAP_OBJECT:
    case EVENT_TYPED_ROOTS:
    case EVENT_SLOT_ROOTS:
    case EVENT_ROOT_ADD:
    case EVENT_ROOT_REMOVE:
        shots_learn(&run->shots, event, run->thread->id);
        break;
    case EVENT_SYNC:
        if (event->what != WORLD_RESTARTS)
            run->synced_time = event->time;
        break;
    default:
        summary_learn(&run->summary, event, run->thread);
    }
}

void run_begin_buffer(struct run *run, uint64_t thread, struct bases bases)
{
    /* Only a damaged time, here or earlier, puts a thread's buffers this far out of order. */
    const uint64_t most_disorder = 10 * SECOND;
    run->decoder.bases = bases;
    run->thread = threads_at(&run->threads, thread & run->decoder.pointer_mask, bases.time);
    run->buffer_time = 0;
    run->buffer_start = bases.time;
    struct call_stack *calls = &run->thread->calls;
    if (calls->clock > bases.time && calls->clock - bases.time > most_disorder)
        calls_skip_gap(calls, &run->profile->samples);
}

size_t run_read_events(struct run *run, struct bytes bytes)
{
    struct cursor c = cursor_over(bytes.data, bytes.size, LITTLE_ENDIAN_ORDER);
    struct call_event calls[512];
    while (cursor_left(&c)) {
        const uint8_t byte = c.data[c.pos];
        const size_t count = byte == ENTER_BYTE || byte == LEAVE_BYTE
                                 ? decode_calls(&run->decoder, &c, calls, COUNT_OF(calls))
                                 : 0;
        if (count) {
            add_calls(run, calls, count);
            continue;
        }
        const struct event *event = decode_event(&run->decoder, &c);
        if (!event)
            break;
        add_event(run, event);
    }
    return c.pos;
}

void run_end_buffer(struct run *run, bool is_whole)
{
    struct samples *samples = &run->profile->samples;
    struct mono_thread *thread = run->thread;
    if (run->buffer_time) {
        calls_advance(&thread->calls, samples, run->buffer_time);
        samples_mark_time(samples, run->buffer_time);
        samples_mark_time(samples, run->buffer_start);
        run->newest_time = MAXIMUM(run->newest_time, run->buffer_time);
    }
    if (!is_whole) {
        calls_skip_gap(&thread->calls, samples);
        thread->waiting_since = NO_TIME;
    }
}

void run_settle(struct run *run, uint64_t calls_until, uint64_t waits_until)
{
    for (size_t i = 0; i < run->threads.list.count; i++) {
        struct mono_thread *thread = run->threads.list.items[i];
        calls_advance(&thread->calls, &run->profile->samples,
                      MINIMUM(calls_until, thread->end_time));
        extend_wait(run, thread, MINIMUM(waits_until, thread->end_time));
    }
    types_bind_names(&run->types);
    ticks_bind_names(&run->ticks);
    summary_describe(&run->summary, &run->threads);
}
