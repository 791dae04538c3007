/* Where threads wait, read from /proc. It joins the sampler's recording, or makes one if there is
 * no sampler. Nothing is loaded into the program, and it is never stopped or signalled. */
#include <time.h>
#include <unistd.h>

#include "live/waits/lives.h"
#include "live/waits/observer.h"
#include "model/wall.h"

#define SUBJECT "waits"
#define NOTEWORTHY_TIME (50 * MILLISECOND)

enum { STEP_OBSERVATIONS = 256 };

struct waits {
    struct watched *watched;
    struct recording own_recording;
    struct observer *observer; /* NULL once it has finished, or if it could not start */
    struct recorder *recorder;
    struct text backlog;
    size_t taken; /* of its bytes */
    struct lives lives;
};

static bool open_waits(struct watched *watched, void **state, struct error *error)
{
    if (watched->coverage.lacks_clock)
        return true;
    offer_metric(watched, WALL_METRIC);
    struct waits *waits = *state = allocate_zeroed(1, sizeof *waits);
    waits->watched = watched;
    return recording_is_possible(watched, error);
}

static bool start_own_recording(struct waits *waits, struct error *error)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attr,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                        PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
                                         .sample_id_all = 1,
                                         .use_clockid = 1,
                                         .clockid = CLOCK_MONOTONIC};
    if (!recording_start(&waits->own_recording, waits->watched, &attr, "dummy", error))
        return false;
    waits->own_recording.time = NO_TIME;
    return true;
}

static bool start(void *state, struct error *error)
{
    struct waits *waits = state;
    struct watched *watched = waits->watched;
    struct schedule schedule = {0};
    if (!probe_schedule(getpid(), getpid(), &schedule) || !schedule.turns) {
        note_set(&watched->profile->notes, NOTE_LIVE_LIMITED, SUBJECT,
                 "Waits cannot be read: there is no /proc/PID/schedstat here. It takes a kernel "
                 "with CONFIG_SCHED_INFO, outside any sandbox that hides it.")
            ->share = 0.1;
        return true;
    }
    if (!watched->recording && !watched->program && !probe_is_allowed(watched->pid))
        return true;
    if (!watched->recording && !start_own_recording(waits, error))
        return false;
    watched->is_readable = true;
    waits->lives.finder.recording = watched->recording;
    waits->observer =
        observer_new(watched->pid, watched->family.keeper, SECOND / watched->options->frequency);
    fact_text(&watched->profile->facts, "run", "waits", "%s",
              "read from /proc at random moments, without stopping or waking the threads");
    return true;
}

/* Not before the command runs, which until then waits in code of ours. */
static void look(void *state)
{
    struct waits *waits = state;
    if (!waits->observer || waits->recorder)
        return;
    struct error error;
    waits->recorder =
        recorder_start_paced(observer_collect, observer_pause, waits->observer, &error);
    if (waits->recorder) {
        lives_begin(&waits->lives);
        return;
    }
    note_set(&waits->watched->profile->notes, NOTE_LIVE_LIMITED, SUBJECT,
             "Waits cannot be read: %s", error.text);
    observer_free(waits->observer);
    waits->observer = NULL;
}

static void stop_observing(struct waits *waits)
{
    recorder_free(waits->recorder);
    observer_free(waits->observer);
    waits->recorder = NULL;
    waits->observer = NULL;
}

static void take_observations(struct waits *waits)
{
    struct text *backlog = &waits->backlog, news = {0};
    if (waits->watched->end)
        recorder_stop(waits->recorder);
    recorder_take(waits->recorder, &news);
    if (waits->watched->end) {
        observer_finish(waits->observer, waits->watched->end, &news);
        stop_observing(waits);
    }
    if (waits->taken < backlog->length) {
        struct text rest = {0};
        text_add_n(&rest, backlog->data + waits->taken, backlog->length - waits->taken);
        text_add_n(&rest, text_string(&news), news.length);
        text_free(&news);
        news = rest;
    }
    text_free(backlog);
    *backlog = news;
    waits->taken = 0;
    site_finder_begin_round(&waits->lives.finder);
}

/* False if it stopped for lack of time. Those that the sampler has not caught up with are left. */
static bool apply_observations(struct waits *waits)
{
    const uint64_t end = waits->watched->end, known = waits->lives.finder.recording->time;
    for (size_t count = 0; waits->taken < waits->backlog.length; count++) {
        struct observation seen;
        const char *data = waits->backlog.data + waits->taken;
        memcpy(&seen, data, sizeof seen);
        if (count == STEP_OBSERVATIONS)
            return false;
        if (seen.time > known && (!end || known < end))
            break;
        lives_observe(&waits->lives, &seen, data + sizeof seen);
        waits->taken += sizeof seen + seen.stack_size;
    }
    return true;
}

static int step(void *state)
{
    struct waits *waits = state;
    struct watched *watched = waits->watched;
    struct recording *recording = waits->lives.finder.recording;
    if (!recording)
        return LONGEST_PATIENCE;
    if (!apply_observations(waits))
        return 0;
    if (waits->recorder)
        take_observations(waits);
    const bool is_done = apply_observations(waits);
    recording_end_round(recording);
    if (recording == &waits->own_recording)
        samples_mark_time(&watched->profile->samples,
                          watched->end ? watched->end : monotonic_now());
    return is_done ? LONGEST_PATIENCE : 0;
}

static bool finish(void *state, struct error *error)
{
    return recording_finish(&((struct waits *)state)->own_recording, error);
}

static void note_gaps(const struct waits *waits)
{
    const struct lives *lives = &waits->lives;
    struct profile *profile = waits->watched->profile;
    const bool is_restricted = procfs_setting("yama/ptrace_scope") > 0 && !waits->watched->program;
    struct note *note;
    if (lives->denied > NOTEWORTHY_TIME) {
        note = note_set(&profile->notes, NOTE_LIVE_LIMITED, SUBJECT,
                        "%s of the waiting has no stack: that takes the right to trace. %s",
                        figure_share(lives->denied, lives->waiting).text,
                        is_restricted
                            ? "kernel.yama.ptrace_scope gives it only for a command that proftui "
                              "launches: use `proftui -- COMMAND`, or run as root."
                            : "A process that is privileged or another user's needs root, and in a "
                              "container the capability SYS_PTRACE.");
        note->share = note_share(lives->denied, lives->waiting);
        note->metric = profile_find_wall(profile);
    }
    note_withdraw(&profile->notes, NOTE_CUT_STACKS, SUBJECT);
    if (lives->cut > MAXIMUM(NOTEWORTHY_TIME, lives->waiting / 100)) {
        note = note_set(&profile->notes, NOTE_CUT_STACKS, SUBJECT,
                        "%s of the waiting has stacks that are cut short, and start at %s. A "
                        "sleeping thread shows only two registers, which is not enough for code "
                        "without unwind tables, such as a JIT compiler's.",
                        figure_share(lives->cut, lives->waiting).text, TRUNCATED_NAME);
        note->share = note_share(lives->cut, lives->waiting) / 2;
        note->metric = profile_find_wall(profile);
    }
}

static void settle(void *state)
{
    struct waits *waits = state;
    recording_settle(&waits->own_recording);
    note_gaps(waits);
}

static void close_waits(void *state)
{
    struct waits *waits = state;
    stop_observing(waits);
    lives_free(&waits->lives);
    text_free(&waits->backlog);
    recording_free(&waits->own_recording);
    free(waits);
}

const struct live_source waits_source = {
    .open = open_waits,
    .start = start,
    .look = look,
    .step = step,
    .finish = finish,
    .settle = settle,
    .close = close_waits,
};
