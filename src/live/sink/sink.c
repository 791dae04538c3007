#include <string.h>
#include <unistd.h>

#include "live/sink/state.h"
#include "load/perf/features.h"

static void add_metrics(struct sink *sink)
{
    const struct plan *plan = sink->plan;
    const struct sampling *sampling = &plan->sampling;
    sink->sampled = sink->wall = NO_ID;
    if (sampling->event) {
        const bool is_clock = plan_samples_clock(plan);
        sink->sampled = profile_metric(
            sink->profile,
            (struct metric){.name = sampling->event->name,
                            .measure = measure_of_event(sampling->event->name),
                            .scope = sampling->excludes_kernel && !is_clock ? "in user code" : NULL,
                            .unit = is_clock ? UNIT_SECONDS : UNIT_COUNT,
                            .tally = TALLY_SAMPLES,
                            .order = 1});
    }
    if (plan->reads_waits)
        sink->wall = profile_wall_metric(sink->profile, sink->sampled);
}

static unsigned traits_of(const struct plan *plan)
{
    enum { NEARLY_LARGEST_COPY = 60000 };
    const struct sampling *sampling = &plan->sampling;
    return RUN_BY_PROFTUI | (live_machine ? 0U : RUN_CANNOT_UNWIND) |
           (plan->method == METHOD_TIMER ? RUN_BY_TIMER : 0U) |
           (sampling->stack_copy >= NEARLY_LARGEST_COPY ? RUN_USED_LARGEST_COPY : 0U) |
           (plan->method == METHOD_PERF && !sampling->stack_copy ? RUN_USED_FRAME_POINTERS : 0U);
}

static bool has_stacks_in_time(const struct sink *sink)
{
    return sink->sampled != NO_ID || sink->wall != NO_ID;
}

struct sink *sink_new(struct load_context *context, struct sink_options options,
                      struct error *error)
{
    struct stat status;
    char *path = format_string("/proc/%d", options.first_pid);
    const struct native_source source = {.name = SINK_SUBJECT,
                                         .live = true,
                                         .owner = stat(path, &status) ? geteuid() : status.st_uid};
    free(path);
    struct native *native = native_new(context, source, error);
    if (!native)
        return NULL;
    native->run.command = options.command;
    native->run.traits |= traits_of(options.plan);
    struct sink *sink = allocate(sizeof *sink);
    *sink = (struct sink){.options = options,
                          .plan = options.plan,
                          .profile = context->profile,
                          .native = native,
                          .start = options.start};
    add_metrics(sink);
    if (sink->plan->method == METHOD_HEAP)
        sink->heap = heap_accounting_new(sink);
    if (has_stacks_in_time(sink)) {
        profile_origin(sink->profile)->format = "perf";
        samples_mark_time(&sink->profile->samples, sink->start);
        sink->writer =
            options.save->folder ? perf_writer_new(options.save, sink->plan, native) : NULL;
    }
    return sink;
}

void sink_add_sample(struct sink *sink, const struct resolved_sample *sample)
{
    struct tasks *tasks = &sink->native->tasks;
    struct task *task = tasks_find(tasks, sample->pid, sample->tid);
    struct image *program = tasks->processes.items[task->process].program;
    if (program)
        program->program_samples++;
    const series_id series = tasks_series(tasks, task, sink->sampled);
    samples_add(&sink->profile->samples, series, sample->stack, sample->time, sample->weight, 1);
    trace_add(sink->profile, sample_span(series, sample->stack, sample->time, sample->weight));
    sink->cpu.sampled += sample->weight;
    if (sink->writer)
        perf_write_sample(sink->writer, sample);
}

void sink_add_activity(struct sink *sink, int32_t pid, int32_t tid, struct activity_record record)
{
    struct tasks *tasks = &sink->native->tasks;
    record.thread = tasks_thread(tasks, tasks_find(tasks, pid, tid));
    record.from = MAXIMUM(record.from, sink->start);
    record.to = MAXIMUM(record.to, record.from);
    const bool is_cpu_time = record.state == THREAD_RUNNING && sink->sampled != NO_ID;
    profile_add_activity(sink->profile, is_cpu_time ? sink->sampled : sink->wall, record);
    if (sink->writer)
        perf_write_activity(sink->writer, pid, tid, record);
}

/* The calls that -pg adds would swell the total of whichever caller makes many small calls. */
static void set_pg_overhead_apart(struct stack_builder *stack, size_t kernel_depth)
{
    enum { DEEPEST_CALL = 3 };
    const struct profile *profile = stack->profile;
    for (size_t depth = MINIMUM(kernel_depth + DEEPEST_CALL, stack->frames.count);
         depth > kernel_depth; depth--) {
        const char *name =
            profile->functions.items[profile->frames.items[stack->frames.items[depth - 1]].function]
                .name;
        name += strspn(name, "_");
        if (strcmp(name, "mcount") == 0 || strcmp(name, "mcount_internal") == 0 ||
            strcmp(name, "fentry__") == 0) {
            stack->frames.count = depth;
            stack->cut = CALLERS_SET_APART;
            return;
        }
    }
}

static void take_sample(struct sink *sink, const struct live_event *event)
{
    const struct sample_event *sample = event_body(event);
    struct live_thread *thread = find_thread(&sink->processes, event->pid, event->tid);
    const bool is_on_tick = sink->plan->method == METHOD_TIMER;
    uint64_t weight = sample->weight;
    if (event->kind == EVENT_PYTHON_SAMPLE) {
        thread->has_python_samples = sample->stack.python_depth;
        sink->python.outside_time += weight = MINIMUM(weight, LONGEST_PYTHON_SAMPLE);
    } else if (thread->has_python_samples) {
        return;
    }
    weight = is_on_tick ? ticks_weigh(sink, thread, event) : weight;
    cpu_count_explained(sink, thread, weight);
    if (!weight)
        return;
    resolve_stack(sink, thread, event->time, &sample->stack);
    set_pg_overhead_apart(&sink->native->stack, sample->stack.kernel_depth);
    const enum gap cut = sink->native->stack.cut;
    const stack_id stack = stack_finish(&sink->native->stack, 1);
    const uint64_t saved_time = sink->writer ? perf_writer_take_time(sink->writer, event->time) : 0;
    const struct resolved_sample resolved = {event->pid, event->tid, event->time, weight,
                                             saved_time, stack,      cut};
    if (!is_on_tick) {
        sink_add_sample(sink, &resolved);
    } else if (!ticks_add_sample(sink, thread, event, resolved)) {
        thread->last_stack = STACK_ROOT;
        return;
    }
    if (cut != CALLERS_SET_APART)
        thread->last_stack = stack;
    traced_calls_see_stack(sink, event, stack);
    blocking_add_sample(&sink->waits.blocking, event, thread->last_stack);
    if (is_on_tick && sample->tick.is_first)
        ticks_add_first_sample(sink, event, stack, weight);
}

static void take_loss(struct sink *sink, const struct live_event *event)
{
    const struct loss_event *loss = event_body(event);
    sink->cpu.has_losses = true;
    sink->native->losses.samples += loss->records;
    sink->native->losses.throttles += loss->throttles;
    if (sink->writer)
        perf_write_event(sink->writer, event);
}

static void note_start_or_end(struct sink *sink, const struct live_event *event)
{
    struct tasks *tasks = &sink->native->tasks;
    const struct fork_event *fork = event_body(event);
    if (event->kind == EVENT_FORK)
        tasks_set_life(tasks, tasks_find(tasks, event->pid, event->tid), event->time, 0,
                       event->pid == event->tid ? fork->parent_pid : event->pid);
    /* The agent's has the time of its last record, so the observer's is nearer. */
    else if (event->kind == EVENT_EXIT &&
             (sink->plan->method == METHOD_PERF || sink->wall == NO_ID))
        tasks_set_life(tasks, tasks_find(tasks, event->pid, event->tid), 0, event->time, 0);
}

void sink_take(struct sink *sink, const struct live_event *event)
{
    switch (event->kind) {
    case EVENT_FORK:
    case EVENT_EXEC:
    case EVENT_EXIT:
        if (event->kind != EVENT_FORK)
            held_samples_accept_process(sink, event->pid);
        processes_take(sink, event);
        note_start_or_end(sink, event);
        if (sink->heap)
            heap_take(sink->heap, event);
        break;
    case EVENT_NAME:
    case EVENT_PYTHON_NAME:
    case EVENT_IDENTITY:
    case EVENT_PROCESS_END:
    case EVENT_MAPPING:
    case EVENT_MAPS:
        processes_take(sink, event);
        break;
    /* A process can send any kind of record, whichever agent it was given. */
    case EVENT_SAMPLE:
    case EVENT_PYTHON_SAMPLE:
        if (sink->sampled != NO_ID)
            take_sample(sink, event);
        break;
    case EVENT_UNSAMPLED:
        if (sink->sampled != NO_ID)
            ticks_take_unsampled(sink, event);
        break;
    case EVENT_LOSS:
        if (sink->heap)
            heap_take(sink->heap, event);
        else
            take_loss(sink, event);
        break;
    case EVENT_CPU_TIME:
        cpu_take_total(sink, event->time, *(const struct cpu_time *)event_body(event));
        break;
    case EVENT_PYTHON:
    case EVENT_PYTHON_FUNCTION:
        python_take(sink, event);
        break;
    case EVENT_STACK_PAGE:
    case EVENT_STACK_READING:
        stacks_take(sink, event);
        break;
    case EVENT_CALL_SITES:
        call_sites_take_reading(sink, event);
        break;
    case EVENT_WAIT_OBJECT:
    case EVENT_OBSERVATION:
    case EVENT_HOLDER:
    case EVENT_IO:
        waits_take(sink, event);
        break;
    case EVENT_TRACING:
    case EVENT_CALL:
    case EVENT_RETURN:
    case EVENT_BURST:
    case EVENT_TRACING_QUALITY:
        traced_calls_take(sink, event);
        break;
    default:
        if (sink->heap)
            heap_take(sink->heap, event);
        break;
    }
}

void sink_end_round(struct sink *sink, uint64_t time)
{
    held_samples_accept_old(sink, time);
    ticks_settle(sink, time);
    call_sites_end_round(sink, time);
    traced_calls_end_round(sink, time);
    if (has_stacks_in_time(sink))
        samples_mark_time(&sink->profile->samples, time);
    if (sink->heap)
        heap_end_round(sink->heap, time);
    if (sink->writer)
        perf_writer_end_round(sink->writer, held_samples_oldest(sink));
    processes_forget_ended(sink, time);
}

void sink_flush(struct sink *sink)
{
    waits_flush(sink);
    held_samples_accept_old(sink, NO_TIME);
    ticks_settle(sink, NO_TIME);
    cpu_flush(sink);
}

void sink_note_stop(struct sink *sink, uint64_t time)
{
    if (sink->heap)
        heap_note_stop(sink->heap, time);
}

bool sink_finish(struct sink *sink, uint64_t end, struct cpu_time used, struct error *error)
{
    held_samples_accept_old(sink, NO_TIME);
    ticks_settle(sink, NO_TIME);
    cpu_finish(sink, end, used);
    if (sink->heap)
        heap_finish(sink->heap);
    processes_finish(sink);
    struct perf_writer *writer = sink->writer;
    sink->writer = NULL;
    return !writer || perf_writer_finish(writer, error);
}

static void describe_samples(struct sink *sink)
{
    const struct sampling *sampling = &sink->plan->sampling;
    const uint64_t count = sink->native->stack.samples - sink->ticks.discarded_samples;
    struct facts *facts = &sink->profile->facts;
    fact_list_clear(facts, PERF_FACTS, "events");
    fact_list_add(facts, PERF_FACTS, "events", "%s: %s sample%s, at %s Hz, %s stacks",
                  sampling->event->name, figure_exact(count).text, plural(count),
                  figure_exact(sampling->frequency).text,
                  sink->plan->method == METHOD_PYTHON ? "Python"
                  : sampling->stack_copy              ? "DWARF"
                                                      : "frame-pointer");
    fact_amount(facts, PERF_FACTS, "lost_samples", sink->native->losses.samples, UNIT_COUNT);
    /* They say nothing of the calls or the allocations that other sources count. */
    ARRAY_EACH (note, sink->profile->notes.list)
        if ((note->code == NOTE_CUT_STACKS || note->code == NOTE_ESTIMATED) &&
            strcmp(note->subject, SINK_SUBJECT) == 0)
            note->metric = sink->sampled;
}

void sink_settle(struct sink *sink)
{
    if (has_stacks_in_time(sink))
        native_settle(sink->native);
    if (sink->sampled != NO_ID)
        describe_samples(sink);
    if (sink->heap)
        heap_describe(sink->heap);
    cpu_describe(sink);
    call_sites_describe(sink);
    waits_describe(sink);
    traced_calls_describe(sink);
    python_describe(sink);
    processes_label_threads(sink);
}

struct heap_size sink_heap_size(const struct sink *sink)
{
    return (struct heap_size){tracker_held(sink->heap->tracker), tracker_peak(sink->heap->tracker)};
}

bool sink_has_seen(const struct sink *sink, pid_t pid)
{
    return sink && processes_have_had(&sink->processes, pid);
}

const char *sink_command_of(const struct sink *sink, pid_t pid)
{
    const uint32_t id = idmap_get(&sink->processes.by_pid, (uint32_t)pid);
    return id == NO_ID ? NULL : sink->processes.list.items[id].command;
}

void sink_free(struct sink *sink)
{
    struct error ignored;
    if (!sink)
        return;
    if (sink->writer)
        perf_writer_finish(sink->writer, &ignored);
    heap_accounting_free(sink->heap);
    wait_accounting_free(&sink->waits);
    traced_calls_free(&sink->calls);
    tick_weights_free(&sink->ticks);
    ARRAY_FREE(sink->held);
    call_site_shares_free(&sink->call_sites);
    ARRAY_FREE(sink->cpu.gaps);
    python_stacks_free(&sink->python);
    stack_resolver_free(&sink->stacks);
    processes_free(&sink->processes);
    native_free(sink->native);
    free(sink);
}
