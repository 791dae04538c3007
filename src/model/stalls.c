#include "model/stalls.h"

#include <math.h>

#include "base/cancel.h"
#include "base/text.h"

/* How often a healthy thread may show a stall in one of its functions. */
#define FALSE_ALARMS 0.001
/* Rarer for a hot one. It takes dozens of samples, so a small drift in its share would cause many.
 */
#define FALSE_ALARMS_WHEN_HOT 0.00001
/* What one of a run of samples is worth as evidence. In a steady loop, the next sample often falls
 * near the same place. Its longest runs were measured at 1.5 times those of independent samples,
 * and this adds a margin. */
#define WORTH_OF_SAMPLE_IN_LOOP 0.5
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
    series_id series;                 /* the same for all of a thread's */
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

struct thread_track {
    struct track track;
    int64_t pid;
    bool is_brief;
};

/* Threads that are judged as one. "The thread" below is all of them. */
struct peers {
    const struct thread_track *items;
    size_t count;
};

struct stall_finder {
    const struct profile *profile;
    const struct tracks *tracks;
    uint64_t longest_gap;        /* between spans, that is not taken for a wait for work */
    series_id series;            /* of the track in hand */
    function_id entered_from;    /* the last span's innermost outside the kernel */
    bool has_many_threads;       /* in hand, each too brief to be a phase */
    uint32_t *place_of_function; /* from 1, for the thread in hand */
    ARRAY(struct function_stays) functions;
    ARRAY(uint32_t) open, next_open;
    ARRAY(struct stay) long_stays;
    struct idmap usual_waits;  /* by stack */
    uint64_t life;             /* less the time that it was queued for a processor */
    uint64_t idle_time, wakes; /* of its waits for work */
};

static uint64_t own_time(const struct span *span)
{
    return MINIMUM(span->to - span->from, span->kind == SPAN_WAIT ? span->value : UINT64_MAX);
}

/* ---- The usual waits ---- */

typedef ARRAY(struct wait_site) wait_sites;

static wait_sites find_wait_sites(const struct profile *profile, struct peers peers)
{
    wait_sites sites = {0};
    ARRAY_RESERVE(sites, MANY);
    struct idmap places = {0};
    ARRAY_EACH (peer, peers) {
        ARRAY_EACH (span, peer->track) {
            if (span->kind != SPAN_WAIT)
                continue;
            if (idmap_get(&places, span->stack) == NO_ID) {
                idmap_put(&places, span->stack, (uint32_t)sites.count);
                ARRAY_PUSH(sites, (struct wait_site){
                                      span->stack,
                                      .state = profile->samples.series.items[span->series].state});
            }
            struct wait_site *site = &sites.items[idmap_get(&places, span->stack)];
            site->waits += span->waits;
            site->time += span->to - span->from;
        }
    }
    idmap_free(&places);
    return sites;
}

static void find_usual_waits(struct stall_finder *finder, struct peers peers)
{
    wait_sites sites = find_wait_sites(finder->profile, peers);
    uint64_t waits = 0, time = 0;
    ARRAY_EACH (site, sites) {
        waits += site->waits;
        time += site->time;
    }
    /* Such as an allocator's helper, which waits to be needed in more than one place. */
    const bool is_dormant = waits < MANY && time >= finder->life - finder->life / 100;
    const struct wait_site *commonest = NULL;
    bool has_main_wait = false;
    ARRAY_EACH (site, sites) {
        if (site->state == WAITING_LOCK || site->state == WAITING_DISK)
            continue;
        const bool is_most_of_life = site->time > finder->life / 2;
        /* Without a stack, a wait cannot be told from the wait for work. */
        if (site->state == WAITING_POLL || is_most_of_life ||
            (is_dormant && site->state == WAITING_CONDITION) ||
            finder->profile->stacks.nodes.items[site->stack].parent == STACK_ROOT)
            idmap_put(&finder->usual_waits, site->stack, 0);
        has_main_wait |= is_most_of_life && site->waits >= MANY;
        commonest = site->waits >= MANY && (!commonest || site->waits > commonest->waits)
                        ? site
                        : commonest;
    }
    if (commonest && !has_main_wait)
        idmap_put(&finder->usual_waits, commonest->stack, 0);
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

static function_id function_at(const struct profile *profile, stack_id stack)
{
    return profile->frames.items[profile->stacks.nodes.items[stack].frame].function;
}

static uint32_t place_of(struct stall_finder *finder, function_id id)
{
    if (!finder->place_of_function[id]) {
        ARRAY_PUSH(finder->functions, (struct function_stays){.id = id});
        finder->place_of_function[id] = (uint32_t)finder->functions.count;
    }
    return finder->place_of_function[id] - 1;
}

/* The innermost frame that is not the kernel's. */
static stack_id kernels_caller(const struct profile *profile, stack_id stack)
{
    for (; stack != STACK_ROOT; stack = profile->stacks.nodes.items[stack].parent) {
        const struct function *function = &profile->functions.items[function_at(profile, stack)];
        if (!starts_with(profile->modules.items[function->module].name, "[kernel"))
            break;
    }
    return stack;
}

/* With no `span`, it ends them all. */
static void extend_stays(struct stall_finder *finder, const struct span *span, size_t number)
{
    const struct profile *profile = finder->profile;
    finder->next_open.count = 0;
    /* Only an exact call is known to be a new one: a wait's callers may have stayed. */
    bool is_new = span && span->kind == SPAN_CALL && span->continued != NO_ID;
    /* All system calls share the kernel's outer functions. */
    const stack_id caller = span ? kernels_caller(profile, span->stack) : STACK_ROOT;
    const function_id entered_from = caller == STACK_ROOT ? NO_ID : function_at(profile, caller);
    bool is_new_entry = entered_from != finder->entered_from;
    finder->entered_from = entered_from;
    for (stack_id stack = span ? span->stack : STACK_ROOT; stack != STACK_ROOT;
         stack = profile->stacks.nodes.items[stack].parent) {
        const uint32_t place = place_of(finder, function_at(profile, stack));
        struct function_stays *function = &finder->functions.items[place];
        is_new &= stack != span->continued;
        is_new_entry &= stack != caller;
        if (function->seen == number)
            continue;
        function->seen = number;
        if ((is_new || is_new_entry) && function->open.to)
            end_stay(finder, function);
        struct stay *stay = &function->open;
        if (!stay->to)
            *stay = (struct stay){span->from, .function = place, .series = finder->series};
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
        const uint32_t place = place_of(finder, function_at(profile, stack));
        finder->functions.items[place].waits_for_work = true;
    }
}

/* The time before the span in which the thread may have waited unseen. */
static uint64_t unseen_wait(const struct stall_finder *finder, struct track track,
                            const struct span *span)
{
    const uint64_t gap = span > track.items ? span->from - span[-1].to : 0;
    return gap > finder->longest_gap ? gap : 0;
}

static void find_stays(struct stall_finder *finder, struct peers peers)
{
    size_t number = 0;
    ARRAY_EACH (peer, peers) {
        finder->series = peer->track.items->series;
        ARRAY_EACH (span, peer->track) {
            const uint64_t gap = unseen_wait(finder, peer->track, span);
            const bool is_usual =
                span->kind == SPAN_WAIT && idmap_get(&finder->usual_waits, span->stack) != NO_ID;
            finder->idle_time += gap + (is_usual ? own_time(span) : 0);
            finder->wakes += is_usual ? span->waits : gap > 0;
            if (is_usual)
                mark_event_loop(finder, span->stack);
            if (is_usual || gap)
                extend_stays(finder, NULL, ++number);
            if (!is_usual && span->kind != SPAN_DIFFUSE)
                extend_stays(finder, span, ++number);
        }
        extend_stays(finder, NULL, ++number);
    }
}

/* ---- Judging them ---- */

struct ordinary_stays {
    double count;
    double chance;         /* that one goes on for another period */
    double chance_in_loop; /* the same if the samples are of a steady loop; 0 if they cannot be */
};

static struct ordinary_stays find_ordinary_stays(const struct stall_finder *finder,
                                                 const struct function_stays *function,
                                                 const struct stay *stay)
{
    enum { ORDINARY_CLASSES = 3 /* beyond the median's */, WAKES_PER_REQUEST = 4 };
    uint32_t count = 0, below = 0;
    for (unsigned class = 0; class < LENGTH_CLASSES; class ++)
        count += function->counts[class];
    unsigned median = 0;
    while ((below += function->counts[median]) * 2 < count)
        median++;
    const double period = (double)finder->tracks->period;
    const double share = (double)(function->time - stay->own) /
                         (double)MAXIMUM(finder->life - MINIMUM(finder->life, stay->own), 1);
    const bool is_what_it_wakes_for =
        (uint64_t)count * WAKES_PER_REQUEST >= finder->wakes &&
        (double)(function->time - stay->own) >=
            (double)(finder->life - MINIMUM(finder->life, finder->idle_time)) * LEAST_ROUTINE_SHARE;
    const bool are_long_and_rare = finder->tracks->period << median >= SHORTEST_STALL / 2 &&
                                   share < LEAST_ROUTINE_SHARE && !is_what_it_wakes_for;
    if (count < MANY || are_long_and_rare) {
        /* Chance would have made short stays too, unless the function is nearly everywhere. */
        const double short_share = ((double)function->short_time + period) / (double)finder->life;
        return (struct ordinary_stays){(double)finder->life / period,
                                       .chance = share < 0.5 ? MINIMUM(short_share, 0.5)
                                                             : MINIMUM(share, 1)};
    }
    double ordinary = 0, time = 0;
    for (unsigned class = 0; class <= median + ORDINARY_CLASSES && class < LENGTH_CLASSES;
         class ++) {
        ordinary += function->counts[class];
        time += (double)function->times[class];
    }
    /* Samples are a period apart, and a wait or an exact call can end at any time. */
    const double mean = time / ordinary / period;
    const double by_length = stay->longest_wait ? exp(-1 / mean) : 1 - 1 / MAXIMUM(mean, 1);
    const bool is_sampled = !finder->tracks->is_exact && !stay->longest_wait;
    return (struct ordinary_stays){count, MAXIMUM(MINIMUM(share, 1), by_length),
                                   is_sampled ? pow(share, WORTH_OF_SAMPLE_IN_LOOP) : 0};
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
    const bool is_phase =
        !finder->has_many_threads && (double)stay->own > (double)finder->life * LARGEST_STALL_SHARE;
    if (!is_one_wait && (is_phase || periods < LEAST_SAMPLES - 0.5))
        return false;
    /* A long stay in the loop that waits for work shows only that work kept coming. */
    if (!is_one_wait && function->waits_for_work)
        return false;
    const struct ordinary_stays ordinary = find_ordinary_stays(finder, function, stay);
    const double stays = ordinary.count, chance = ordinary.chance;
    if (chance > 0.999 || (chance >= 0.5 && function->time - stay->own > finder->life / 2 &&
                           stays * period >= (double)finder->life))
        return false;
    *slack = MINIMUM((uint64_t)(period * 2 * (1 + 3 / -log(MAXIMUM(chance, 1e-9)))), stay->own / 2);
    return stays * pow(ordinary.chance_in_loop, periods - 1) < FALSE_ALARMS &&
           stays * pow(chance, periods - 1) < (chance < 0.5 ? FALSE_ALARMS : FALSE_ALARMS_WHEN_HOT);
}

static int outermost_first(const void *left, const void *right)
{
    const struct stay *a = left, *b = right;
    return a->series != b->series ? COMPARE(a->series, b->series)
           : a->from != b->from   ? COMPARE(a->from, b->from)
           : a->to != b->to       ? COMPARE(b->to, a->to)
                                  : COMPARE(a->function, b->function);
}

/* A stall is a stay in each of its callers too. The rarest function gives its ends best. */
static void choose_stalls(struct stall_finder *finder, moment_list *stalls)
{
    ARRAY_SORT(finder->long_stays, outermost_first);
    uint64_t end = 0, least_own = 0, rarest = 0, slack;
    ARRAY_EACH (stay, finder->long_stays) {
        if (!is_stall(finder, stay, &slack))
            continue;
        const uint64_t time = finder->functions.items[stay->function].time;
        if (stay->from >= end || stay->series != ARRAY_LAST(*stalls).series) {
            ARRAY_PUSH(*stalls, (struct moment){stay->from, stay->to, .series = stay->series});
            end = stay->to;
            least_own = stay->own - slack;
            rarest = time;
        } else if (stay->own >= least_own && time < rarest) {
            ARRAY_LAST(*stalls) = (struct moment){stay->from, stay->to, .series = stay->series};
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
                                         MAXIMUM(old->to, stall->to), .series = old->series};
        }
        if (!goes_on)
            ARRAY_PUSH(*stalls, *old);
    }
}

static void judge_peers(struct stall_finder *finder, struct peers peers, moment_list *stalls)
{
    finder->has_many_threads = peers.count > 1;
    finder->life = finder->idle_time = finder->wakes = 0;
    ARRAY_EACH (peer, peers)
        ARRAY_EACH (span, peer->track)
            finder->life += (span->kind == SPAN_DIFFUSE ? 0 : own_time(span)) +
                            unseen_wait(finder, peer->track, span);
    if (finder->life < SHORTEST_STALL)
        return;
    find_usual_waits(finder, peers);
    find_stays(finder, peers);
    choose_stalls(finder, stalls);
    ARRAY_EACH (function, finder->functions)
        finder->place_of_function[function->id] = 0;
    finder->functions.count = finder->long_stays.count = 0;
    idmap_free(&finder->usual_waits);
}

static int brief_first_by_process(const void *left, const void *right)
{
    const struct thread_track *a = left, *b = right;
    return a->is_brief != b->is_brief ? COMPARE(b->is_brief, a->is_brief)
           : a->pid != b->pid         ? COMPARE(a->pid, b->pid)
                                      : COMPARE(a->track.items->series, b->track.items->series);
}

/* A thread that lives for one request has no ordinary stays of its own, so a process's brief
 * threads are judged together if there are many. */
static void judge_threads(struct stall_finder *finder, uint64_t from, moment_list *stalls)
{
    const struct samples *samples = &finder->profile->samples;
    const double length = (double)(samples->last_time - MAXIMUM(samples->first_time, from));
    ARRAY(struct thread_track) threads = {0};
    for (thread_id thread = 0; thread < finder->tracks->thread_count; thread++) {
        const struct track track = track_between(finder->tracks, thread, from, NO_TIME);
        if (track.count)
            ARRAY_PUSH(threads,
                       (struct thread_track){track, finder->profile->threads.items[thread].pid,
                                             (double)(ARRAY_LAST(track).to - track.items->from) <
                                                 length * LARGEST_STALL_SHARE});
    }
    ARRAY_SORT(threads, brief_first_by_process);
    for (size_t i = 0; i < threads.count && !is_cancelled();) {
        struct peers peers = {&threads.items[i], 1};
        while (i + peers.count < threads.count && peers.items[peers.count].is_brief &&
               peers.items[peers.count].pid == peers.items->pid)
            peers.count++;
        peers.count = peers.count >= MANY ? peers.count : 1;
        judge_peers(finder, peers, stalls);
        i += peers.count;
    }
    ARRAY_FREE(threads);
}

/* Where waits were not recorded, a short gap may as well be another program's turn on the
 * processor. */
static uint64_t longest_gap_in_a_stay(const struct profile *profile, const struct tracks *tracks)
{
    return tracks->is_exact ? 0
           : profile_find_metric(profile, MEASURE_WALL) == NO_ID
               ? MAXIMUM(tracks->longest_gap, SHORTEST_STALL)
               : UINT64_MAX;
}

moment_list find_stalls(const struct profile *profile, const struct trace *trace,
                        const struct tracks *tracks)
{
    struct stall_finder finder = {profile, tracks, longest_gap_in_a_stay(profile, tracks),
                                  .place_of_function =
                                      allocate_zeroed(profile->functions.count, sizeof(uint32_t))};
    moment_list stalls = {0};
    ARRAY_RESERVE(finder.functions, MANY);
    judge_threads(&finder, trace->whole_from, &stalls);
    add_old_stalls(profile, trace, &stalls);
    sort_moments(&stalls);
    free(finder.place_of_function);
    ARRAY_FREE(finder.functions);
    ARRAY_FREE(finder.open);
    ARRAY_FREE(finder.next_open);
    ARRAY_FREE(finder.long_stays);
    return stalls;
}
