#include "load/mlpd/run.h"

#include "model/wall.h"

#include "base/system.h"
#include "mono_agent/protocol.h"

enum { FIRST_VERSION_WITH_SAMPLED_THREADS = 11, FIRST_VERSION_WITH_TIMED_SAMPLES = 13 };
enum { FIRST_VERSION_WITH_SAMPLED_FRAMES = 6, FIRST_VERSION_WITH_VTABLES = 15 };
/* Mono records no more of a backtrace, whatever `maxframes` says. */
enum { MOST_FRAMES = 32 };

static struct run_metrics add_metrics(struct profile *profile)
{
    struct run_metrics metrics;
    metrics.time = profile_metric(
        profile,
        (struct metric){.name = "time", .unit = UNIT_SECONDS, .tally = TALLY_CALLS, .order = 2});
    metrics.samples = profile_metric(profile, (struct metric){.name = "samples",
                                                              .measure = MEASURE_CPU,
                                                              .tally = TALLY_SAMPLES,
                                                              .order = 3});
    profile_count_metric(profile, metrics.time,
                         (struct metric){.name = "calls", .measure = MEASURE_CALLS, .order = 4});
    metrics.allocated = profile_metric(
        profile, (struct metric){.name = "alloc-bytes", .unit = UNIT_BYTES, .order = 5});
    profile_count_metric(profile, metrics.allocated,
                         (struct metric){.name = "alloc-count", .order = 6});
    metrics.held = profile_metric(profile, (struct metric){.name = "heap-bytes",
                                                           .unit = UNIT_BYTES,
                                                           .sum = LEVEL_BY_SHOT,
                                                           .measure = MEASURE_HEAP,
                                                           .order = 6});
    metrics.throws = profile_metric(
        profile, (struct metric){.name = "throws", .measure = MEASURE_INCIDENTAL, .order = 7});
    metrics.lock_wait = profile_metric(
        profile, (struct metric){.name = "lock-wait", .unit = UNIT_SECONDS, .order = 8});
    return metrics;
}

struct run *run_new(struct load_context *context, const struct mlpd_header *header,
                    const char *file)
{
    struct profile *profile = context->profile;
    struct run *run = allocate_zeroed(1, sizeof *run);
    run->profile = run->methods.profile = run->types.profile = run->activity.profile = profile;
    run->methods.assemblies.profile = profile;
    run->header = *header;
    run->metrics = add_metrics(profile);
    run->had_approximate_samples = profile->metrics.items[run->metrics.samples].is_approximate;
    run->metrics.wall =
        mlpd_has_option(header, "sample-real") ? profile_wall_metric(profile, NO_ID) : NO_ID;
    decoder_init(&run->decoder, header->version, header->pointer_size);
    run->threads = (struct mono_threads){.profile = profile, .pid = header->pid, .file = file};
    run->ticks.methods = &run->methods;
    images_init(&run->ticks.images, context,
                (struct native_source){.name = file, .may_be_old = true});
    /* An object is at least two pointers long. */
    run->survivors = (struct survivors){.methods = &run->methods,
                                        .metric = run->metrics.held,
                                        .address_shift = header->pointer_size == 4 ? 3 : 4,
                                        .is_following = mlpd_has_option(header, "heapshot")};
    run->shots = (struct shots){.types = &run->types, .survivors = &run->survivors};
    run->types.object_key = header->version >= FIRST_VERSION_WITH_VTABLES ? BY_VTABLE : BY_CLASS;
    run->allocations = (struct allocations){.metric = run->metrics.allocated,
                                            .methods = &run->methods,
                                            .types = &run->types,
                                            .threads = &run->threads,
                                            .decoder = &run->decoder,
                                            .survivors = &run->survivors};
    run->oldest_time = NO_TIME;
    run->call_sums.methods = &run->methods;
    path_cache_init(&run->methods.paths);
    const uint64_t usual_frames = header->version == OLDEST_VERSION ? 8 : MOST_FRAMES;
    const uint64_t asked_frames = mlpd_option_number(header, "maxframes=", usual_frames);
    run->methods.most_frames = MINIMUM(asked_frames, MOST_FRAMES);
    return run;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    run_finish(run);
    decoder_free(&run->decoder);
    stretches_free(&run->scanned);
    methods_free(&run->methods);
    types_free(&run->types);
    threads_free(&run->threads);
    ticks_free(&run->ticks);
    ARRAY_FREE(run->first_calls.list);
    shots_free(&run->shots);
    activity_free(&run->activity);
    free(run);
}

static series_id series_of(struct run *run, metric_id metric, struct mono_thread *thread,
                           type_id type, bool idle)
{
    return samples_series(&run->profile->samples,
                          (struct series){metric, threads_in_profile(&run->threads, thread), type,
                                          idle ? THREAD_ASLEEP : THREAD_RUNNING, 0});
}

/* With calls recorded, events have no backtraces. */
static stack_id stack_of_event(struct run *run, const struct mono_event *event)
{
    if (event->list.count) {
        methods_count_backtrace(&run->methods, event->list.count);
        return methods_stack(&run->methods, event->list.items, event->list.count, 1);
    }
    struct call_stack *calls = &run->thread->calls;
    const stack_id stack = calls_current(calls);
    return stack != STACK_ROOT ? stack : methods_named_stack(&run->methods, NO_FRAMES_NAME);
}

static struct call_stack *calls_of_thread(struct run *run)
{
    struct call_stack *calls = &run->thread->calls;
    if (!calls->call_sums)
        calls_start(calls, &run->call_sums,
                    series_of(run, run->metrics.time, run->thread, NO_ID, false));
    return calls;
}

static void add_allocation(struct run *run, const struct mono_event *event)
{
    const series_id series =
        allocations_series(&run->allocations, run->thread, event->id, event->object, event->time);
    const stack_id stack = stack_of_event(run, event);
    samples_add(&run->profile->samples, series, stack, event->time, event->size, 1);
    survivors_allocate(&run->survivors, event->object, (struct birthplace){series, stack});
}

static void add_throw(struct run *run, const struct mono_event *event)
{
    const uint64_t vtable = run->thread->thrown_vtable;
    run->thread->thrown_vtable = 0;
    const type_id type = vtable ? types_find(&run->types, BY_VTABLE, vtable, event->time)
                                : allocations_recent_type(&run->allocations, event->object);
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

static void begin_wait(struct run *run, const struct mono_event *event)
{
    struct mono_thread *thread = run->thread;
    thread->waiting_since = event->time;
    thread->waiting_stack = stack_of_event(run, event);
    samples_add(&run->profile->samples,
                series_of(run, run->metrics.lock_wait, thread, NO_ID, false), thread->waiting_stack,
                event->time, 0, 1);
}

/* In old files a sample's own time may be on another clock. Its buffer's is then the best. */
static uint64_t time_of_sample(const struct run *run, const struct mono_event *event)
{
    const uint64_t plausible = 3600 * SECOND;
    const bool has_own = run->header.version < FIRST_VERSION_WITH_TIMED_SAMPLES &&
                         event->when - event->time + plausible < 2 * plausible;
    return has_own ? event->when : event->time;
}

/* Mono does not keep to its rate, so a sample stands for the time since the thread's last. */
static void add_wall_time(struct run *run, struct mono_thread *thread, struct tick tick,
                          uint64_t time)
{
    const stack_id stack = tick.state == THREAD_RUNNING
                               ? tick.stack
                               : run->profile->stacks.nodes.items[tick.stack].parent;
    if (thread->sampled_time && thread->sampled_time < time)
        profile_add_activity(run->profile, run->metrics.wall,
                             (struct activity_record){threads_in_profile(&run->threads, thread),
                                                      stack, tick.state, thread->sampled_time, time,
                                                      time - thread->sampled_time,
                                                      tick.stack != thread->sampled_stack,
                                                      .unsampled = UNSAMPLED_LIKE_SAMPLE});
    thread->sampled_time = MAXIMUM(thread->sampled_time, time);
    thread->sampled_stack = tick.stack;
}

static void add_sample(struct run *run, const struct mono_event *event)
{
    const unsigned version = run->header.version;
    const uint64_t time = time_of_sample(run, event);
    struct mono_thread *thread = version >= FIRST_VERSION_WITH_SAMPLED_THREADS
                                     ? threads_at(&run->threads, event->thread, time)
                                     : run->thread;
    const size_t depth = version >= FIRST_VERSION_WITH_SAMPLED_FRAMES ? (size_t)event->count : 0;
    stack_id frames = STACK_ROOT;
    if (depth) {
        frames = methods_stack(&run->methods, &ARRAY_LAST(event->list), depth, -1);
        methods_count_backtrace(&run->methods, depth);
    }
    const struct tick tick = ticks_place(&run->ticks, thread, frames,
                                         event->list.count > depth ? event->list.items[0] : 0);
    const series_id series =
        series_of(run, run->metrics.samples, thread, NO_ID, tick.state != THREAD_RUNNING);
    samples_add(&run->profile->samples, series, tick.stack, time, 1, 1);
    trace_add(run->profile, sample_span(series, tick.stack, time, 1));
    if (run->metrics.wall != NO_ID)
        add_wall_time(run, thread, tick, time);
}

static void learn_of_thread(struct run *run, const struct mono_event *event)
{
    threads_learn(&run->threads, event, run->header.version);
    if (event->thread != run->thread->id)
        return;
    calls_advance(&run->thread->calls, event->time);
    if (event->kind == EVENT_THREAD_END && run->thread->calls.call_sums)
        calls_shrink(&run->thread->calls);
    run->thread = threads_at(&run->threads, event->thread, event->time);
}

static void add_event(struct run *run, const struct mono_event *event)
{
    enum { WORLD_RESTARTS = 2 };
    run->activity.events[event->kind]++;
    switch (event->kind) {
    case EVENT_ALLOC:
        add_allocation(run, event);
        break;
    case EVENT_ENTER:
    case EVENT_LEAVE:
        first_calls_find_callers(&run->first_calls, calls_of_thread(run), event->time);
        calls_add(calls_of_thread(run), event->time, event->id, event->kind == EVENT_ENTER);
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
        calls_current(&run->thread->calls); /* the calls so far are of what the id meant so far */
        methods_define(&run->methods, event);
        first_calls_announce(&run->first_calls, &run->methods, event);
        activity_learn(&run->activity, event, run->thread);
        break;
    case EVENT_IMAGE:
        logged_assemblies_learn(&run->methods.assemblies, event);
        activity_learn(&run->activity, event, run->thread);
        break;
    case EVENT_CLASS:
        logged_assemblies_learn(&run->methods.assemblies, event);
        /* fall through */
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
    case EVENT_GC_MOVES:
        activity_learn(&run->activity, event, run->thread);
        survivors_move(&run->survivors, event);
        break;
    case EVENT_ROOT_ADD:
        if (strcmp(event->name, MONO_THROWN_MARK) == 0)
            run->thread->thrown_vtable = event->owner;
        else
            shots_learn(&run->shots, event, run->thread->id);
        break;
    case EVENT_GC_PHASE:
        activity_learn(&run->activity, event, run->thread);
        /* fall through */
    case EVENT_HEAP_BEGIN:
    case EVENT_HEAP_END:
    case EVENT_HEAP_OBJECT:
    case EVENT_TYPED_ROOTS:
    case EVENT_SLOT_ROOTS:
    case EVENT_ROOT_REMOVE:
        shots_learn(&run->shots, event, run->thread->id);
        break;
    case EVENT_SYNC:
        if (event->what != WORLD_RESTARTS)
            run->synced_time = event->time;
        break;
    default:
        activity_learn(&run->activity, event, run->thread);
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
        calls_skip_gap(calls);
}

/* These take in a stretch of the events that large files consist of, and return its size, which may
 * be 0. `scanned` is that stretch in `ahead`, or NULL if it has yet to be scanned. */

static size_t add_calls(struct run *run, struct bytes bytes, const struct stretches *ahead,
                        const struct scanned_stretch *scanned)
{
    struct scanned_call first;
    if (!scan_call(bytes.data, bytes.data + bytes.size, &first))
        return 0;
    struct call_stack *calls = calls_of_thread(run);
    first_calls_find_callers(&run->first_calls, calls, run->decoder.bases.time + first.elapsed);
    if (!scanned)
        return calls_read(calls, &run->decoder, bytes);
    calls_add_scanned(calls, &run->decoder, ahead->calls.items + scanned->first, scanned->count);
    return scanned->size;
}

static size_t add_allocations(struct run *run, struct bytes bytes, const struct stretches *ahead,
                              const struct scanned_stretch *scanned)
{
    const struct scanned_stretch *events =
        scanned ? scanned : scan_stretch(&run->scanned, bytes, run->header.version);
    if (!events)
        return 0;
    run->activity.events[EVENT_ALLOC] += events->count;
    allocations_add_scanned(&run->allocations, run->thread,
                            (scanned ? ahead : &run->scanned)->allocations.items + events->first,
                            events->count, bytes);
    return events->size;
}

size_t run_read_events(struct run *run, struct bytes bytes, uint64_t offset,
                       struct stretches *ahead)
{
    struct cursor c = cursor_over(bytes.data, bytes.size, LITTLE_ENDIAN_ORDER);
    while (cursor_left(&c)) {
        const struct bytes rest = {c.data + c.pos, cursor_left(&c)};
        const struct scanned_stretch *scanned =
            ahead ? stretch_at(ahead, offset + c.pos, rest) : NULL;
        const size_t size =
            (is_call_byte(*rest.data) ? add_calls : add_allocations)(run, rest, ahead, scanned);
        c.pos += size;
        if (!size) {
            const struct mono_event *event = decode_event(&run->decoder, &c);
            if (!event)
                break;
            add_event(run, event);
        }
        run->buffer_time = MAXIMUM(run->buffer_time, run->decoder.bases.time);
    }
    return c.pos;
}

void run_end_buffer(struct run *run, bool is_whole)
{
    struct mono_thread *thread = run->thread;
    if (run->buffer_time) {
        calls_advance(&thread->calls, run->buffer_time);
        run->oldest_time = MINIMUM(run->oldest_time, run->buffer_start);
        run->newest_time = MAXIMUM(run->newest_time, run->buffer_time);
    }
    if (!is_whole) {
        calls_skip_gap(&thread->calls);
        thread->waiting_since = NO_TIME;
    }
}

void run_settle(struct run *run, uint64_t calls_until, uint64_t waits_until)
{
    for (size_t i = 0; i < run->threads.list.count; i++) {
        struct mono_thread *thread = run->threads.list.items[i];
        calls_advance(&thread->calls, MINIMUM(calls_until, thread->end_time));
        extend_wait(run, thread, MINIMUM(waits_until, thread->end_time));
    }
    call_sums_flush(&run->call_sums);
    if (run->newest_time) {
        samples_mark_time(&run->profile->samples, run->oldest_time);
        samples_mark_time(&run->profile->samples, run->newest_time);
    }
    run->profile->metrics.items[run->metrics.samples].is_approximate =
        run->had_approximate_samples || ticks_are_approximate(&run->ticks);
    types_bind_names(&run->types);
    ticks_bind_names(&run->ticks, methods_bind_names(&run->methods));
    activity_describe(&run->activity, &run->threads);
}

void run_finish(struct run *run)
{
    allocations_free(&run->allocations);
    survivors_free(&run->survivors);
    call_sums_free(&run->call_sums);
    path_cache_free(&run->methods.paths);
}
