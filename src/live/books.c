#include "live/books.h"

#define SUBJECT "cpu"
/* The kernel's figures come in ticks, and starting a process takes some. */
#define SLACK (30 * MILLISECOND)

enum { TOLERANCE_PERCENT = 5, SHORT_THREAD_FREQUENCY = 10000 };

/* Of what is missing although the sampler was meant to see it. */
static void add_cause(const struct watched *watched, uint64_t missing, struct text *gap)
{
    const uint64_t frequency = watched->options->frequency, period = SECOND / frequency;
    const uint64_t ended = MAXIMUM(watched->coverage.ended_threads, watched->family.next_number);
    if (watched->family.privileged_name[0] && !watched->coverage.is_preloaded)
        text_format(gap,
                    "%s changed its privileges, and may not be sampled from then on. To see it, "
                    "attach to it as root with -p.",
                    watched->family.privileged_name);
    else if (watched->coverage.has_losses)
        text_add(gap, "Samples were dropped while proftui was stopped or could not keep up. Let it "
                      "run, or sample less often with -F.");
    else if (watched->coverage.is_preloaded)
        text_add(
            gap,
            "The timer sampler cannot follow static, setuid or sandboxed programs, threads that "
            "libc starts itself, or the kernel's work to end a process. The perf sampler "
            "can, where perf_event_open is allowed.");
    else if (2 * ended * period >= missing)
        text_format(
            gap,
            "%s short threads and processes ended, each with up to %s that no sample "
            "covers. Sample more often, with -F %u.",
            figure_exact(ended).text, figure_time(period).text,
            (unsigned)MINIMUM(MAXIMUM(SHORT_THREAD_FREQUENCY, 2 * frequency), HIGHEST_FREQUENCY));
    else
        text_add(gap, "It went where the sampler cannot follow, such as the kernel's work to start "
                      "and end processes.");
}

void balance_books(const struct watched *watched, struct cpu_time used, struct text *gap)
{
    struct profile *profile = watched->profile;
    if (!watched->sampler || watched->coverage.lacks_clock)
        return;
    const metric_id clock = clock_metric(profile);
    const uint64_t sampled = sampled_time(watched);
    const uint64_t all = used.user + used.system, missing = all - MINIMUM(all, sampled);
    fact_amount(&profile->facts, "run", "sampled_time", sampled, UNIT_SECONDS);
    fact_amount(&profile->facts, "run", "unsampled_time", missing, UNIT_SECONDS);
    const uint64_t tolerated = MAXIMUM(all * TOLERANCE_PERCENT / 100, SLACK);
    if (missing <= tolerated) {
        note_withdraw(&profile->notes, NOTE_UNSAMPLED, SUBJECT);
        return;
    }
    const uint64_t in_kernel = watched->coverage.lacks_kernel ? MINIMUM(used.system, missing) : 0;
    const bool is_kernel_alone =
        in_kernel && missing - in_kernel <= MAXIMUM(tolerated, missing / 5);
    text_format(gap, "%s of CPU time (%s) %s. ", figure_time(missing).text,
                figure_share(missing, all).text,
                is_kernel_alone ? "was spent in the kernel, and is not shown" : "was not sampled");
    if (!is_kernel_alone)
        add_cause(watched, missing - in_kernel, gap);
    if (!is_kernel_alone && in_kernel > tolerated)
        text_format(gap, " %s of it was in the kernel. ", figure_time(in_kernel).text);
    if (is_kernel_alone || in_kernel > tolerated)
        text_add(gap, "To sample the kernel, run as root or set the sysctl "
                      "kernel.perf_event_paranoid to 1.");
    struct note *note = note_set(&profile->notes, NOTE_UNSAMPLED, SUBJECT, "%s", text_string(gap));
    note->share = (double)missing / (double)all;
    note->metric = clock;
}
