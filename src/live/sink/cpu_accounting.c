#include "live/sink/state.h"

/* How long the events about a moment may take to come. A thread under the timer that has gone to
 * sleep reports its last milliseconds only when it wakes. */
#define LONGEST_DELAY (600 * MILLISECOND)
#define LONGEST_TIMER_DELAY (10 * SECOND)
/* /proc gives a process's time in steps of 10 ms, and starting one takes some. */
#define SLACK (30 * MILLISECOND)

enum { NEGLIGIBLE_PER_MILLE = 5, NOTEWORTHY_PERCENT = 5, SHORT_THREAD_FREQUENCY = 10000 };

void cpu_count_explained(struct sink *sink, struct live_thread *thread, uint64_t duration)
{
    thread->explained_time += duration;
    sink->cpu.explained += duration;
}

void cpu_add_gap(struct sink *sink, struct live_thread *thread, struct sample_gap gap)
{
    cpu_count_explained(sink, thread, gap.duration);
    ARRAY_PUSH(sink->cpu.gaps, gap);
}

void cpu_add_unsampled(struct sink *sink, struct sample_gap gap, stack_id stack,
                       enum unsampled_kind kind)
{
    if (!gap.duration)
        return;
    sink->cpu.unsampled += kind == UNSAMPLED_START_UP ? 0 : gap.duration;
    sink->cpu.unsampled_in_kernel += kind == UNSAMPLED_IN_KERNEL ? gap.duration : 0;
    sink_add_activity(sink, gap.pid, gap.tid,
                      (struct activity_record){.stack = stack,
                                               .state = THREAD_RUNNING,
                                               .unsampled = kind,
                                               .from = gap.from,
                                               .to = gap.to,
                                               .duration = gap.duration});
}

/* If that remainder was really another thread's, the next one makes up for it. */
static uint64_t take_from_remainder(struct sink *sink, struct live_thread *thread, uint64_t most)
{
    const uint64_t counted = most > SLACK ? MINIMUM(most, sink->cpu.remainder) : 0;
    sink->cpu.remainder -= counted;
    thread->explained_time += counted;
    return counted;
}

uint64_t cpu_take_from_remainder(struct sink *sink, struct live_thread *thread, uint64_t since,
                                 uint64_t duration)
{
    const uint64_t overlap = sink->cpu.remainder_time - MINIMUM(sink->cpu.remainder_time, since);
    return take_from_remainder(sink, thread, MINIMUM(overlap, duration));
}

void cpu_add_late_report(struct sink *sink, struct live_thread *thread, struct sample_gap gap,
                         stack_id stack)
{
    gap.duration -= take_from_remainder(sink, thread, gap.duration);
    cpu_count_explained(sink, thread, gap.duration);
    cpu_add_unsampled(sink, gap, stack, UNSAMPLED_ANYWHERE);
}

/* If the kernel may not be sampled, its time is the first thing that gaps are made of. */
static void add_gaps_to_profile(struct sink *sink)
{
    struct cpu_accounting *cpu = &sink->cpu;
    uint64_t missing = 0;
    ARRAY_EACH (gap, cpu->gaps)
        missing += gap->duration;
    const uint64_t in_kernel =
        sink->plan->sampling.excludes_kernel
            ? MINIMUM(missing,
                      cpu->total.system - MINIMUM(cpu->total.system, cpu->unsampled_in_kernel))
            : 0;
    ARRAY_EACH (gap, cpu->gaps) {
        struct sample_gap kernel = *gap;
        kernel.duration =
            in_kernel == missing ? gap->duration : scale_share(gap->duration, in_kernel, missing);
        gap->duration -= kernel.duration;
        cpu_add_unsampled(sink, kernel, STACK_ROOT, UNSAMPLED_IN_KERNEL);
        cpu_add_unsampled(sink, *gap, STACK_ROOT, UNSAMPLED_ANYWHERE);
    }
    cpu->gaps.count = 0;
}

/* What a total of that time holds beyond all that has been reported. */
static void add_remainder(struct sink *sink, uint64_t time, uint64_t total, uint64_t slack)
{
    struct cpu_accounting *cpu = &sink->cpu;
    const uint64_t missing = total - MINIMUM(total, cpu->explained);
    if (!plan_samples_clock(sink->plan) ||
        missing <= MAXIMUM(total * NEGLIGIBLE_PER_MILLE / 1000, slack))
        return;
    const int32_t pid =
        sink->processes.thread_count == 1 ? sink->options.first_pid : UNKNOWN_NUMBER;
    cpu->explained += missing;
    cpu->remainder += missing;
    ARRAY_PUSH(cpu->gaps, (struct sample_gap){pid, pid, cpu->remainder_time, time, missing});
    cpu->remainder_time = time;
}

/* What threads under the timer will report at their next samples, or as they end. */
static uint64_t time_to_come(const struct sink *sink)
{
    uint64_t time = 0;
    ARRAY_EACH (thread, sink->processes.threads)
        time += MAXIMUM(thread->tick_reserve, thread->unreported_time);
    return time;
}

void cpu_take_total(struct sink *sink, uint64_t time, struct cpu_time total)
{
    struct cpu_accounting *cpu = &sink->cpu;
    cpu->total = total;
    cpu->total_time = time;
    if (time > cpu->old_time +
                   (sink->plan->method == METHOD_TIMER ? LONGEST_TIMER_DELAY : LONGEST_DELAY)) {
        add_remainder(sink, cpu->old_time,
                      cpu->old_total - MINIMUM(cpu->old_total, time_to_come(sink)), SLACK);
        cpu->old_total = total.user + total.system;
        cpu->old_time = time;
    }
    add_gaps_to_profile(sink);
}

void cpu_flush(struct sink *sink)
{
    const uint64_t total = sink->cpu.total.user + sink->cpu.total.system;
    add_remainder(sink, sink->cpu.total_time, total - MINIMUM(total, time_to_come(sink)), SLACK);
    add_gaps_to_profile(sink);
}

void cpu_finish(struct sink *sink, uint64_t end, struct cpu_time total)
{
    /* A launched command's total is exact by now, unless some of it still runs. */
    const uint64_t slack = sink->options.command ? 3 * plan_period(sink->plan) : SLACK;
    sink->cpu.total = total;
    add_remainder(sink, end, total.user + total.system, MINIMUM(slack, SLACK));
    add_gaps_to_profile(sink);
}

/* ---- The note ---- */

/* In one sentence, since a report leaves out all between a note's first and last. */
static struct better_run explain_work_in_step(const struct sink *sink, struct text *text)
{
    /* Python's own samples would have no native frames. */
    const bool is_in_python =
        sink->python.is_shown && sink->call_sites.python_cuts >= sink->call_sites.native_cuts;
    const bool could_use_perf = is_in_python && sink->plan->could_use_perf;
    text_format(text,
                "The program works in step with the timer's ticks: to sample between them, %s.",
                could_use_perf ? "run it again with --call-graph dwarf"
                : is_in_python ? "attach to it with -p"
                               : "run it with --sampler perf where perf_event_open is allowed");
    return (struct better_run){.with_dwarf_stacks = could_use_perf};
}

/* Of what is missing although the sampler was meant to see it. Returns the run that would help. */
static struct better_run explain_cause(const struct sink *sink, uint64_t missing, struct text *text)
{
    enum { MANY_THREADS = 100 };
    const struct plan *plan = sink->plan;
    const uint64_t threads = sink->processes.thread_count, frequency = plan->sampling.frequency;
    if (sink->cpu.has_losses) {
        text_add(text,
                 "Samples were dropped while proftui was stopped or could not keep up. Let it "
                 "run, or sample less often with -F.");
    } else if (plan->method == METHOD_TIMER && sink->cpu.in_step_with_ticks > missing / 2) {
        return explain_work_in_step(sink, text);
    } else if (plan->method == METHOD_TIMER && threads >= MANY_THREADS &&
               threads * MILLISECOND >= missing) {
        text_format(text, "%s short threads and processes ran, and the timer cannot see them end.",
                    figure_exact(threads).text);
    } else if (plan->method == METHOD_TIMER && sink->cpu.in_tick_reserves > missing / 4) {
        text_add(text, "The timer misses a few milliseconds of each thread that often sleeps. A "
                       "longer run makes that matter less.");
    } else if (plan->method == METHOD_TIMER) {
        text_add(text, "The timer cannot follow static or setuid programs, or threads that libc "
                       "starts itself. ");
        text_add(text, "The perf sampler would see it, where perf_event_open is allowed.");
    } else if (plan->method == METHOD_PYTHON) {
        text_format(text, "Only threads that run Python code can be sampled here. %s",
                    plan->why_unsampled.text);
    } else if (sink->processes.privileged_name[0]) {
        text_format(text,
                    "%s changed its privileges, and may not be sampled from then on. To see it, "
                    "attach to it as root with -p.",
                    sink->processes.privileged_name);
    } else if (2 * threads * plan_period(plan) >= missing && frequency < HIGHEST_FREQUENCY) {
        const uint32_t faster =
            (uint32_t)MINIMUM(MAXIMUM(SHORT_THREAD_FREQUENCY, 2 * frequency), HIGHEST_FREQUENCY);
        text_format(text, "%s short threads and processes ran: sample more often, with -F %u.",
                    figure_exact(threads).text, faster);
        return (struct better_run){.frequency = faster};
    } else {
        text_add(text,
                 "It went where the sampler cannot follow, such as the kernel's work to start "
                 "and end processes.");
    }
    return (struct better_run){0};
}

void cpu_describe(struct sink *sink)
{
    const struct cpu_accounting *cpu = &sink->cpu;
    struct profile *profile = sink->profile;
    if (!plan_samples_clock(sink->plan))
        return;
    const uint64_t all = cpu->sampled + cpu->unsampled,
                   elsewhere = cpu->unsampled - cpu->unsampled_in_kernel;
    fact_amount(&profile->facts, "run", "sampled_time", cpu->sampled, UNIT_SECONDS);
    fact_amount(&profile->facts, "run", "unsampled_time", cpu->unsampled, UNIT_SECONDS);
    note_withdraw(&profile->notes, NOTE_UNSAMPLED, "cpu");
    profile->command.better_run = (struct better_run){0};
    if (cpu->unsampled <= MAXIMUM(all * NOTEWORTHY_PERCENT / 100, SLACK))
        return;
    struct text text = {0};
    const bool is_mostly_kernel = cpu->unsampled_in_kernel > 2 * elsewhere;
    const uint64_t shown = is_mostly_kernel ? cpu->unsampled_in_kernel : cpu->unsampled;
    text_format(&text, "%s of CPU time (%s) %s. ", figure_time(shown).text,
                figure_share(shown, all).text,
                is_mostly_kernel ? "was in the kernel, and has no samples" : "was not sampled");
    if (!is_mostly_kernel) {
        profile->command.better_run = explain_cause(sink, elsewhere, &text);
    } else if (sink->plan->could_use_timer) {
        text_add(&text, "This user may not sample it, but to see which calls took it, run it again "
                        "with --sampler timer.");
        profile->command.better_run.by_timer = true;
    } else {
        text_add(&text,
                 "To sample it, run as root or set the sysctl kernel.perf_event_paranoid to 1.");
    }
    struct note *note = note_set(&profile->notes, NOTE_UNSAMPLED, "cpu", "%s", text.data);
    note->share = note_share(cpu->unsampled, all);
    note->metric = sink->sampled;
    note->is_mended_by_better_run =
        sink->options.command && is_better_run(profile->command.better_run);
    text_free(&text);
}
