#include "live/outcome.h"

#include <string.h>

#include "model/wall.h"

enum { MOST_NAMED_ORPHANS = 3 };

void note_orphans(const struct watched *watched, bool is_over)
{
    struct notes *notes = &watched->profile->notes;
    struct text names = {0}, pids = {0};
    size_t count = 0;
    ARRAY_EACH (process, watched->processes.list) {
        if (process_in_list(&watched->processes, process->state.parent))
            continue;
        if (count++ < MOST_NAMED_ORPHANS)
            text_format(&names, "%s%s", names.length ? ", " : "", process->state.name);
        text_format(&pids, "%s%d", pids.length ? "," : "", process->pid);
    }
    if (count > MOST_NAMED_ORPHANS)
        text_format(&names, " and %zu more", count - MOST_NAMED_ORPHANS);
    const char *them = count == 1 ? "it" : "them";
    if (!count)
        note_withdraw(notes, NOTE_LEFT_RUNNING, "");
    else if (is_over)
        note_set(notes, NOTE_LEFT_RUNNING, "",
                 "%s %s left running. Watch %s with `proftui -p %s`%s.", names.data,
                 count == 1 ? "was" : "were", them, pids.data,
                 watched->options->follows_orphans ? "" : ", or next time add --duration");
    else
        note_set(notes, NOTE_LEFT_RUNNING, "",
                 "The command has exited, and proftui is still watching %s. Quitting leaves %s "
                 "running; `proftui -p %s` watches %s again.",
                 names.data, them, pids.data, them);
    text_free(&names);
    text_free(&pids);
}

void note_kill(const struct watched *watched, const char *name, uint32_t count, uint64_t delay)
{
    note_set(&watched->profile->notes, NOTE_COMMAND_KILLED, "",
             "%s was asked to stop, but %u process%s had not exited %s later, and got SIGKILL. "
             "Check any files that it was writing.",
             name, count, count == 1 ? "" : "es", figure_time(delay).text);
}

static bool has_data(const struct watched *watched)
{
    const struct profile *profile = watched->profile;
    for (metric_id id = 0; id < profile->metrics.count; id++)
        if (profile->metrics.items[id].measure == MEASURE_WALL && !watched->options->metric
                ? profile_has_waits(profile)
                : profile_metric_total(profile, id).value > 0)
            return true;
    return false;
}

static const char *why_no_data(const struct watched *watched)
{
    if (*watched->why_nothing_recorded.text)
        return watched->why_nothing_recorded.text;
    if (!watched->plan.method)
        return watched->plan.why_unsampled.text;
    return plan_samples_clock(&watched->plan) || !watched->options->metric
               ? "It used too little CPU time to be sampled: give it more work, or watch for "
                 "longer."
               : "Nothing happened that this metric counts: choose another with -m.";
}

void note_outcome(const struct watched *watched, struct target_status status)
{
    struct profile *profile = watched->profile;
    char *outcome =
        status.state == TARGET_EXITED ? format_string("exited with status %d", status.code)
        : status.state == TARGET_KILLED
            ? format_string("was ended by signal %d (%s)", status.code, strsignal(status.code))
            : copy_string(status.state == TARGET_GONE ? "ended" : "was left running");
    fact_text(&profile->facts, "run", "outcome", "%s", outcome);
    if (command_failed(&profile->command))
        note_set(&profile->notes, NOTE_COMMAND_FAILED, "",
                 "%s %s. This is the profile of a run that failed: see its output for why.",
                 status.name, outcome);
    if (!has_data(watched))
        note_set(&profile->notes, NOTE_NO_DATA, "target", "Nothing was measured, and %s %s. %s",
                 status.name, outcome, why_no_data(watched));
    free(outcome);
}
