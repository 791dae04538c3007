#include "live/waits/lives.h"

#include "live/sampler/records.h"
#include "load/perf/activity.h"

/* Claims are settled this often if the thread then sleeps, and otherwise half as often. */
#define SETTLING_TIME (200 * MILLISECOND)
#define READY_STEP (20 * MILLISECOND)
/* The scheduler's totals and the timer sampler both go by the kernel's tick. */
#define LONGEST_TICK (10 * MILLISECOND)
/* A thread that is queued for a processor has yet to be credited with that. */
#define LONGEST_QUEUING (50 * MILLISECOND)

/* No claim gets more than this many times itself. */
enum { LARGEST_SCALE = 8, RECENT_STRETCHES = 4 };

struct stretch {
    uint64_t from, to, duration;
    uint32_t site; /* or NO_ID */
    uint32_t waits;
    bool is_claim;
};

struct thread_life {
    struct observation last;
    struct sites sites;
    uint32_t site; /* of the wait that it is in, or has not run since; or NO_ID */

    uint64_t settled; /* the time up to which all is recorded */
    ARRAY(struct stretch) waits, readiness;
    int64_t unexplained; /* neither running nor ready, and not recorded */
    uint64_t running, unsampled;
    bool has_run; /* since it was settled */
};

/* ---- Records ---- */

static void add_record(struct lives *lives, const struct thread_life *life, enum thread_state state,
                       struct stretch stretch, uint16_t flags)
{
    const struct site site =
        stretch.site == NO_ID ? (struct site){0} : life->sites.list.items[stretch.site];
    const size_t chain_size = site.address_count * sizeof(uint64_t);
    const struct perf_activity activity = {
        .header = {RECORD_EVENT_TYPE, .size = (uint16_t)(sizeof activity + chain_size)},
        .mark = ACTIVITY_MARK,
        .state = (uint8_t)state,
        .flags = flags | (site.is_cut ? ACTIVITY_IS_CUT : 0),
        .waits = stretch.waits,
        .pid = life->last.pid,
        .tid = life->last.tid,
        .from = stretch.from,
        .to = stretch.to,
        .duration = stretch.duration};
    text_clear(&lives->record);
    text_add_n(&lives->record, (const char *)&activity, sizeof activity);
    if (chain_size)
        text_add_n(&lives->record, (const char *)(life->sites.addresses.items + site.first_address),
                   chain_size);
    recording_add_all(lives->finder.recording, &lives->record);
}

void lives_begin(struct lives *lives)
{
    const pid_t pid = lives->finder.recording->watched->pid;
    add_record(lives, &(struct thread_life){.last = {.pid = pid, .tid = pid}}, THREAD_RUNNING,
               (struct stretch){.site = NO_ID}, 0);
}

static struct task *task_of(const struct lives *lives, const struct observation *seen)
{
    return tasks_find(&lives->finder.recording->decoder->native->tasks, seen->pid, seen->tid);
}

static void give_name(struct lives *lives, const struct observation *seen, const char *name)
{
    const char *known = task_of(lives, seen)->name;
    if (known && strcmp(known, name) == 0)
        return;
    text_clear(&lives->record);
    describe_name(&lives->record, seen->pid, seen->tid, name);
    recording_add_all(lives->finder.recording, &lives->record);
}

/* ---- Settling ---- */

static uint64_t at_least_zero(int64_t time)
{
    return (uint64_t)MAXIMUM(time, 0);
}

static void settle_waits(struct lives *lives, struct thread_life *life, bool is_exact)
{
    uint64_t claimed = 0;
    ARRAY_EACH (wait, life->waits)
        claimed += wait->is_claim ? wait->duration : 0;
    const uint64_t granted =
        MINIMUM(at_least_zero(life->unexplained), claimed * (is_exact ? LARGEST_SCALE : 1));
    life->unexplained -= (int64_t)granted;
    ARRAY_EACH (wait, life->waits) {
        const struct site *site = &life->sites.list.items[wait->site];
        if (wait->is_claim && claimed)
            wait->duration = (uint64_t)((double)wait->duration * (double)granted / (double)claimed);
        if (wait->duration)
            add_record(lives, life, site->state, *wait, 0);
        lives->waiting += wait->duration;
        lives->cut += site->is_cut ? wait->duration : 0;
        lives->denied += site->address_count ? 0 : wait->duration;
    }
    life->waits.count = 0;
}

/* Time in which it was never seen to wait went to interrupts, or to another virtual machine. The
 * perf sampler counts that as running, which is its `surplus`. */
static void settle_readiness(struct lives *lives, struct thread_life *life, struct stretch whole,
                             uint64_t surplus)
{
    whole.duration = at_least_zero(life->unexplained - (int64_t)(surplus + LONGEST_QUEUING));
    life->unexplained -= (int64_t)whole.duration;
    ARRAY_PUSH(life->readiness, whole);
    ARRAY_EACH (ready, life->readiness) {
        const uint64_t recorded = MINIMUM(ready->duration, at_least_zero(-life->unexplained));
        life->unexplained += (int64_t)recorded;
        ready->duration -= recorded;
        if (ready->duration)
            add_record(lives, life, WAITING_CPU, *ready, 0);
    }
    life->readiness.count = 0;
}

/* What the sampler misses, such as an ordinary user's time in the kernel. Returns its surplus. */
static uint64_t settle_running(struct lives *lives, struct thread_life *life, struct stretch whole)
{
    const struct recording *recording = lives->finder.recording;
    const struct watched *watched = recording->watched;
    const bool is_last = life->last.sight == SEEN_ENDED;
    const uint64_t sampled =
        history_at(&recording->decoder->history, task_of(lives, &life->last)->thread,
                   is_last ? NO_TIME : whole.to)
            .sampled;
    const int64_t missing = (int64_t)(life->running - life->unsampled - sampled);
    const uint64_t tolerated = SECOND / watched->options->frequency +
                               (watched->coverage.is_preloaded ? LONGEST_TICK : MILLISECOND);
    /* The timer sampler gives what a thread uses after its last sample to another thread. */
    if (missing > (int64_t)(is_last && !watched->coverage.is_preloaded ? 0 : tolerated)) {
        whole.duration = (uint64_t)missing;
        life->unsampled += whole.duration;
        add_record(lives, life, THREAD_RUNNING, whole, 0);
    }
    return at_least_zero(-missing);
}

static void settle(struct lives *lives, struct thread_life *life, bool is_exact)
{
    const struct observation *last = &life->last;
    const struct stretch whole = {.from = life->settled, .to = last->time, .site = NO_ID};
    struct process_state state;
    /* Only the perf sampler hears of every new name. */
    if (life->has_run && !lives->finder.recording->follows_names && last->sight != SEEN_ENDED &&
        procfs_thread_state(last->pid, last->tid, &state))
        give_name(lives, last, state.name);
    settle_waits(lives, life, is_exact);
    settle_readiness(lives, life, whole, settle_running(lives, life, whole));
    if (last->sight == SEEN_ENDED)
        add_record(lives, life, THREAD_RUNNING, whole, ACTIVITY_IS_LAST);
    life->site = sites_trim(&life->sites, life->site);
    life->settled = last->time;
    life->has_run = false;
}

/* ---- Observing ---- */

static void add_wait(struct thread_life *life, uint64_t from, uint64_t to, uint32_t waits,
                     bool is_claim)
{
    struct stretch *last = life->waits.count ? &ARRAY_LAST(life->waits) : NULL;
    if (last && last->site == life->site && last->to == from && last->is_claim == is_claim) {
        last->to = to;
        last->duration += to - from;
        last->waits += waits;
    } else {
        ARRAY_PUSH(life->waits, (struct stretch){from, to, to - from, life->site, waits, is_claim});
    }
}

static void add_readiness(struct thread_life *life, uint64_t now, uint64_t duration)
{
    for (size_t i = 0; i < MINIMUM(life->readiness.count, RECENT_STRETCHES); i++) {
        struct stretch *recent = &life->readiness.items[life->readiness.count - 1 - i];
        if (recent->site == life->site &&
            (now - recent->from < READY_STEP || recent->duration + duration < MILLISECOND)) {
            recent->to = now;
            recent->duration += duration;
            return;
        }
    }
    const uint64_t from = MINIMUM(life->last.time, now - MINIMUM(duration, now - life->settled));
    ARRAY_PUSH(life->readiness, (struct stretch){from, now, duration, .site = life->site});
}

static uint64_t gain(uint64_t before, uint64_t after)
{
    return after - MINIMUM(before, after);
}

static bool is_waiting(const struct observation *seen)
{
    return seen->sight == SEEN_WAITING || seen->sight == SEEN_STILL_WAITING;
}

static void observe_change(struct lives *lives, struct thread_life *life,
                           const struct observation *seen, const void *copy)
{
    const struct observation *last = &life->last;
    const uint64_t elapsed = seen->time - last->time, middle = last->time + elapsed / 2;
    const uint64_t running = gain(last->schedule.running, seen->schedule.running);
    const uint64_t ready = gain(last->schedule.ready, seen->schedule.ready);
    /* It ended halfway, on average. */
    const uint64_t lived = seen->sight != SEEN_ENDED ? elapsed
                           : is_waiting(last)        ? MAXIMUM(elapsed / 2, running + ready)
                                                     : 0;
    life->unexplained += (int64_t)(lived - running - ready);
    life->running += running;
    life->has_run = true;
    if (is_waiting(last))
        add_wait(life, last->time, middle, 0, true);
    if (ready)
        add_readiness(life, seen->time, ready);
    if (seen->schedule.turns != last->schedule.turns)
        life->site = NO_ID;
    if (seen->sight == SEEN_WAITING) {
        life->site = sites_find(&life->sites, &lives->finder, seen, copy);
        add_wait(life, middle, seen->time, 1, true);
    }
}

static void free_life(struct thread_life *life)
{
    if (!life)
        return;
    sites_free(&life->sites);
    ARRAY_FREE(life->waits);
    ARRAY_FREE(life->readiness);
    free(life);
}

void lives_observe(struct lives *lives, const struct observation *seen, const void *copy)
{
    ARRAY_EXTEND(lives->by_slot, (size_t)seen->slot + 1);
    struct thread_life *life = lives->by_slot.items[seen->slot];
    if (!life) {
        life = lives->by_slot.items[seen->slot] = allocate(sizeof *life);
        *life = (struct thread_life){.last = *seen, .site = NO_ID, .settled = seen->time};
        if (!task_of(lives, seen)->name)
            give_name(lives, seen, seen->name);
        return;
    }
    if (seen->sight == SEEN_STILL_WAITING)
        add_wait(life, life->last.time, seen->time, 0, false);
    else
        observe_change(lives, life, seen, copy);
    life->last = *seen;
    if (seen->sight == SEEN_ENDED) {
        settle(lives, life, true);
        free_life(life);
        lives->by_slot.items[seen->slot] = NULL;
    } else if (seen->time - life->settled > SETTLING_TIME * (is_waiting(seen) ? 1 : 2)) {
        settle(lives, life, is_waiting(seen));
    }
}

void lives_free(struct lives *lives)
{
    ARRAY_EACH (life, lives->by_slot)
        free_life(*life);
    ARRAY_FREE(lives->by_slot);
    site_finder_free(&lives->finder);
    text_free(&lives->record);
}
