#include "model/stalls.h"

#include <math.h>

#include "base/cancel.h"

/* How often a healthy thread may show a stall in one of its functions. */
#define FALSE_ALARMS 0.001
/* A stay that is more of a thread's life than this is a phase of the program, and may hold stalls.
 */
#define LARGEST_STALL_SHARE 0.4
/* Long stays that together take less than this are not the thread's routine, however many they are.
 */
#define LEAST_ROUTINE_SHARE 0.1

enum { LENGTH_CLASSES = 20, MANY = 20, LEAST_SAMPLES = 3 };

struct stay {
    uint64_t from, to;
    uint64_t own;                     /* running or waiting, but not queued for a processor */
    uint64_t longest_wait, last_wait; /* without waking */
    uint32_t function;                /* its place among the thread's */
};

/* What one thread did in one function. */
struct function_stays {
    function_id id;
    size_t seen;         /* the number, from 1, of the last span that had it */
    bool waits_for_work; /* it is on the stack of a usual wait */
    struct stay open;
    uint64_t time, short_time; /* in all its stays, and in those too short to be stalls */
    /* By the logarithm of their length in periods. */
    uint32_t counts[LENGTH_CLASSES];
    uint64_t times[LENGTH_CLASSES];
};

struct wait_site {
    stack_id stack;
    enum thread_state state;
    uint64_t waits, time;
};

struct stall_finder {
    const struct profile *profile;
    const struct tracks *tracks;
    uint32_t *place_of_function; /* from 1, for the thread in hand */
    ARRAY(struct function_stays) functions;
    ARRAY(uint32_t) open, next_open;
    ARRAY(struct stay) long_stays;
    struct idmap usual_waits; /* by stack */
    uint64_t life;            /* less the time that it was queued for a processor */
};

static uint64_t own_time(const struct span *span)
{
    return MINIMUM(span->to - span->from, span->kind == SPAN_WAIT ? span->value : UINT64_MAX);
}

/* ---- The usual waits ---- */

static void find_usual_waits(struct stall_finder *finder, struct track track)
{
    ARRAY(struct wait_site) sites = {0};
    struct idmap places = {0};
    ARRAY_EACH (span, track) {
        if (span->kind != SPAN_WAIT)
            continue;
        if (idmap_get(&places, span->stack) == NO_ID) {
            idmap_put(&places, span->stack, (uint32_t)sites.count);
            ARRAY_PUSH(sites,
                       (struct wait_site){
                           span->stack,
                           .state = finder->profile->samples.series.items[span->series].state});
        }
        struct wait_site *site = &sites.items[idmap_get(&places, span->stack)];
        site->waits += span->waits;
        site->time += span->to - span->from;
    }
    const struct wait_site *commonest = NULL;
    ARRAY_EACH (site, sites) {
        if (site->state == WAITING_LOCK || site->state == WAITING_DISK)
            continue;
        /* Without a stack, a wait cannot be told from the wait for work. */
        if (site->state == WAITING_POLL || site->time > finder->life / 2 ||
            finder->profile->stacks.nodes.items[site->stack].parent == STACK_ROOT)
            idmap_put(&finder->usual_waits, site->stack, 0);
        commonest = site->waits >= MANY && (!commonest || site->waits > commonest->waits)
                        ? site
                        : commonest;
    }
    if (commonest)
        idmap_put(&finder->usual_waits, commonest->stack, 0);
    idmap_free(&places);
    ARRAY_FREE(sites);
}

/* ---- Stays ---- */

static void end_stay(struct stall_finder *finder, struct function_stays *function)
{
    const struct stay *stay = &function->open;
    unsigned class = 0;
    for (uint64_t periods = stay->own / finder->tracks->period;
         periods > 1 && class + 1 < LENGTH_CLASSES; periods /= 2)
        class ++;
    function->counts[class]++;
    function->times[class] += stay->own;
    function->time += stay->own;
    if (stay->own >= SHORTEST_STALL)
        ARRAY_PUSH(finder->long_stays, *stay);
    else
        function->short_time += stay->own;
    function->open.to = 0;
}

static uint32_t place_of(struct stall_finder *finder, function_id id)
{
    if (!finder->place_of_function[id]) {
        ARRAY_PUSH(finder->functions, (struct function_stays){.id = id});
        finder->place_of_function[id] = (uint32_t)finder->functions.count;
    }
    return finder->place_of_function[id] - 1;
}

/* With no `span`, it ends them all. */
static void extend_stays(struct stall_finder *finder, const struct span *span, size_t number)
{
    const struct profile *profile = finder->profile;
    finder->next_open.count = 0;
    /* Only an exact call is known to be a new one: a wait's callers may have stayed. */
    bool is_new = span && span->kind == SPAN_CALL && span->continued != NO_ID;
    for (stack_id stack = span ? span->stack : STACK_ROOT; stack != STACK_ROOT;
         stack = profile->stacks.nodes.items[stack].parent) {
        const uint32_t place = place_of(
            finder, profile->frames.items[profile->stacks.nodes.items[stack].frame].function);
        struct function_stays *function = &finder->functions.items[place];
        is_new &= stack != span->continued;
        if (function->seen == number)
            continue;
        function->seen = number;
        if (is_new && function->open.to)
            end_stay(finder, function);
        struct stay *stay = &function->open;
        if (!stay->to)
            *stay = (struct stay){span->from, .function = place};
        stay->to = span->to;
        stay->own += own_time(span);
        stay->last_wait = span->kind == SPAN_SAMPLE || span->waits > 1
                              ? 0
                              : (span->waits ? 0 : stay->last_wait) + span->to - span->from;
        stay->longest_wait = MAXIMUM(stay->longest_wait, stay->last_wait);
        ARRAY_PUSH(finder->next_open, place);
    }
    ARRAY_EACH (place, finder->open)
        if (finder->functions.items[*place].seen != number)
            end_stay(finder, &finder->functions.items[*place]);
    finder->open.count = 0;
    ARRAY_EACH (place, finder->next_open)
        ARRAY_PUSH(finder->open, *place);
}

static void mark_event_loop(struct stall_finder *finder, stack_id stack)
{
    const struct profile *profile = finder->profile;
    for (; stack != STACK_ROOT; stack = profile->stacks.nodes.items[stack].parent) {
        const uint32_t place = place_of(
            finder, profile->frames.items[profile->stacks.nodes.items[stack].frame].function);
        finder->functions.items[place].waits_for_work = true;
    }
}

static void find_stays(struct stall_finder *finder, struct track track, bool gaps_may_be_waits)
{
    size_t number = 0;
    uint64_t end = 0;
    ARRAY_EACH (span, track) {
        const bool is_usual =
            span->kind == SPAN_WAIT && idmap_get(&finder->usual_waits, span->stack) != NO_ID;
        if (is_usual)
            mark_event_loop(finder, span->stack);
        if (is_usual || (gaps_may_be_waits && span->from > end + finder->tracks->longest_gap))
            extend_stays(finder, NULL, ++number);
        if (!is_usual && span->kind != SPAN_DIFFUSE)
            extend_stays(finder, span, ++number);
        end = span->to;
    }
    extend_stays(finder, NULL, ++number);
}

/* ---- Judging them ---- */

/* The chance that one of the function's ordinary stays goes on for another period. `*stays` is how
 * many chances there were. */
static double chance_to_go_on(const struct stall_finder *finder,
                              const struct function_stays *function, const struct stay *stay,
                              double *stays)
{
    enum { ORDINARY_CLASSES = 3 }; /* beyond the median's */
    uint32_t count = 0, below = 0;
    for (unsigned class = 0; class < LENGTH_CLASSES; class ++)
        count += function->counts[class];
    unsigned median = 0;
    while ((below += function->counts[median]) * 2 < count)
        median++;
    const double period = (double)finder->tracks->period;
    const double share = (double)(function->time - stay->own) /
                         (double)MAXIMUM(finder->life - MINIMUM(finder->life, stay->own), 1);
    const bool are_long_and_rare =
        finder->tracks->period << median >= SHORTEST_STALL / 2 && share < LEAST_ROUTINE_SHARE;
    *stays = count;
    if (count < MANY || are_long_and_rare) {
        *stays = (double)finder->life / period;
        /* Chance would have made short stays too, unless the function is nearly everywhere. */
        return share < 0.5
                   ? MINIMUM(((double)function->short_time + period) / (double)finder->life, 0.5)
                   : MINIMUM(share, 1);
    }
    double ordinary = 0, time = 0;
    for (unsigned class = 0; class <= median + ORDINARY_CLASSES && class < LENGTH_CLASSES;
         class ++) {
        ordinary += function->counts[class];
        time += (double)function->times[class];
    }
    /* Samples are a period apart, and a wait or an exact call can end at any time. */
    const double mean = time / ordinary / period;
    return MAXIMUM(MINIMUM(share, 1),
                   stay->longest_wait ? exp(-1 / mean) : 1 - 1 / MAXIMUM(mean, 1));
}

/* If so, `slack` is how much of it may be other stays that happened to adjoin it. */
static bool is_stall(const struct stall_finder *finder, const struct stay *stay, uint64_t *slack)
{
    const struct function_stays *function = &finder->functions.items[stay->function];
    const double period = (double)finder->tracks->period, periods = (double)stay->own / period;
    /* A hang is a stall however long it lasts, but an exact call that long is the program's own
     * outline. */
    const bool is_one_wait =
        !finder->tracks->is_exact && stay->longest_wait >= stay->own - stay->own / 5;
    if (!is_one_wait && ((double)stay->own > (double)finder->life * LARGEST_STALL_SHARE ||
                         periods < LEAST_SAMPLES - 0.5))
        return false;
    /* A long stay in the loop that waits for work shows only that work kept coming. */
    if (!is_one_wait && function->waits_for_work)
        return false;
    double stays;
    const double chance = chance_to_go_on(finder, function, stay, &stays);
    if (chance > 0.999 || (chance >= 0.5 && function->time - stay->own > finder->life / 2 &&
                           stays * period >= (double)finder->life))
        return false;
    *slack = MINIMUM((uint64_t)(period * (2 + 3 / -log(MAXIMUM(chance, 1e-9)))), stay->own / 2);
    return stays * pow(chance, periods - 1) < FALSE_ALARMS;
}

static int outermost_first(const void *left, const void *right)
{
    const struct stay *a = left, *b = right;
    return a->from != b->from ? COMPARE(a->from, b->from)
           : a->to != b->to   ? COMPARE(b->to, a->to)
                              : COMPARE(a->function, b->function);
}

/* A stall is a stay in each of its callers too. The rarest function gives its ends best. */
static void choose_stalls(struct stall_finder *finder, series_id series, moment_list *stalls)
{
    ARRAY_SORT(finder->long_stays, outermost_first);
    uint64_t end = 0, least_own = 0, rarest = 0, slack;
    ARRAY_EACH (stay, finder->long_stays) {
        if (!is_stall(finder, stay, &slack))
            continue;
        const uint64_t time = finder->functions.items[stay->function].time;
        if (stay->from >= end) {
            ARRAY_PUSH(*stalls, (struct moment){stay->from, stay->to, series});
            end = stay->to;
            least_own = stay->own - slack;
            rarest = time;
        } else if (stay->own >= least_own && time < rarest) {
            ARRAY_LAST(*stalls) = (struct moment){stay->from, stay->to, series};
            rarest = time;
        }
    }
}

static int longest_first(const void *left, const void *right)
{
    const struct moment *a = left, *b = right;
    return a->to - a->from != b->to - b->from ? COMPARE(b->to - b->from, a->to - a->from)
           : a->from != b->from               ? COMPARE(a->from, b->from)
                                              : COMPARE(a->series, b->series);
}

void sort_moments(moment_list *moments)
{
    ARRAY_SORT(*moments, longest_first);
}

/* One that began before the trace became whole is among the old ones, and may have gone on since.
 */
static void add_old_stalls(const struct profile *profile, const struct trace *trace,
                           moment_list *stalls)
{
    const size_t found = stalls->count;
    ARRAY_EACH (old, trace->old_stalls) {
        bool goes_on = false;
        for (size_t i = 0; old->to >= trace->whole_from && !goes_on && i < found; i++) {
            struct moment *stall = &stalls->items[i];
            if ((goes_on = stall->from <= old->to &&
                           moment_thread(profile, *stall) == moment_thread(profile, *old)))
                *stall = (struct moment){MINIMUM(old->from, stall->from),
                                         MAXIMUM(old->to, stall->to), old->series};
        }
        if (!goes_on)
            ARRAY_PUSH(*stalls, *old);
    }
}

static uint64_t life_of(const struct tracks *tracks, struct track track, bool gaps_may_be_waits)
{
    uint64_t life = 0;
    ARRAY_EACH (span, track) {
        const uint64_t gap = span > track.items ? span->from - span[-1].to : 0;
        life += span->kind == SPAN_DIFFUSE ? 0 : own_time(span);
        life += gaps_may_be_waits && gap > tracks->longest_gap ? gap : 0;
    }
    return life;
}

moment_list find_stalls(const struct profile *profile, const struct trace *trace,
                        const struct tracks *tracks)
{
    struct stall_finder finder = {profile, tracks,
                                  .place_of_function =
                                      allocate_zeroed(profile->functions.count, sizeof(uint32_t))};
    ARRAY_RESERVE(finder.functions, MANY);
    const bool gaps_may_be_waits =
        tracks->is_exact || profile_find_metric(profile, MEASURE_WALL) == NO_ID;
    moment_list stalls = {0};
    for (thread_id thread = 0; thread < tracks->thread_count && !is_cancelled(); thread++) {
        const struct track track = track_between(tracks, thread, trace->whole_from, NO_TIME);
        if (!track.count ||
            (finder.life = life_of(tracks, track, gaps_may_be_waits)) < SHORTEST_STALL)
            continue;
        find_usual_waits(&finder, track);
        find_stays(&finder, track, gaps_may_be_waits);
        choose_stalls(&finder, track.items->series, &stalls);
        ARRAY_EACH (function, finder.functions)
            finder.place_of_function[function->id] = 0;
        finder.functions.count = finder.long_stays.count = 0;
        idmap_free(&finder.usual_waits);
    }
    add_old_stalls(profile, trace, &stalls);
    sort_moments(&stalls);
    free(finder.place_of_function);
    ARRAY_FREE(finder.functions);
    ARRAY_FREE(finder.open);
    ARRAY_FREE(finder.next_open);
    ARRAY_FREE(finder.long_stays);
    return stalls;
}
