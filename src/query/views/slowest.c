/* Slowest: the stalls, or the longest calls of one function and how long its calls take. */
#include "query/labels/ownership.h"
#include "query/labels/thread_choice.h"
#include "query/views/in_order.h"
#include "query/views/traced.h"

enum { MOST_ROWS = 1000 };

/* A trace that was made from samples has calls, but their times are not exact. */
static bool times_are_estimates(const struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    const struct samples *samples = &profile->samples;
    return !tracks_in(query->moments)->is_exact ||
           profile->metrics.items[samples->series.items[samples->trace.calls.items->series].metric]
               .is_approximate;
}

bool check_trace(struct query *query)
{
    const bool has_spans =
        tracks_in(query->moments)->spans.count || query->catalog->profile->samples.traced.count;
    if (!has_spans)
        answer_refuse(query->answer, "%s",
                      query->answer->duration == UNKNOWN
                          ? "this profile holds no times. Live runs, perf.data, Mono's logs, V8's "
                            "profiles and Chrome's traces do."
                          : "this profile holds no CPU samples, waits or calls in their order. "
                            "Record it again with `proftui -- COMMAND`.");
    return has_spans;
}

void exact_range(const struct query *query, uint64_t *from, uint64_t *to)
{
    const struct samples *samples = &query->catalog->profile->samples;
    scope_range(&query->scope, samples->last_time - samples->first_time, from, to);
    *from += samples->first_time;
    *to += samples->first_time;
}

static struct track track_of(const struct query *query, struct moment moment)
{
    return track_between(tracks_in(query->moments), moment_thread(query->catalog->profile, moment),
                         moment.from, moment.to);
}

/* A chain of functions, whichever of their lines made the calls. */
struct chain {
    stack_id stack; /* one that has it */
    uint32_t depth;
    uint64_t time, own_time;
};

stack_id costliest_stack(const struct query *query, struct moment moment)
{
    enum { MOST_SPANS = 512 };
    const struct profile *profile = query->catalog->profile;
    const struct stack *nodes = profile->stacks.nodes.items;
    const struct track track = track_of(query, moment);
    struct idmap places = {0};
    ARRAY(struct chain) chains = {0};
    ARRAY(stack_id) path = {0};
    uint64_t whole = 0;
    for (size_t i = 0; i < track.count; i += track.count / MOST_SPANS + 1) {
        const struct span *span = &track.items[i];
        if (span->kind == SPAN_DIFFUSE)
            continue;
        const uint64_t time = span_overlap(span, moment.from, moment.to);
        whole += time;
        for (stack_id at = span->stack; at != STACK_ROOT; at = nodes[at].parent)
            ARRAY_PUSH(path, at);
        uint64_t functions = 0;
        for (uint32_t depth = 0; path.count; depth++) {
            const stack_id at = path.items[--path.count];
            functions = hash_pair(functions, profile->frames.items[nodes[at].frame].function + 1);
            if (idmap_get(&places, functions) == NO_ID) {
                idmap_put(&places, functions, (uint32_t)chains.count);
                ARRAY_PUSH(chains, (struct chain){at, .depth = depth});
            }
            struct chain *chain = &chains.items[idmap_get(&places, functions)];
            chain->time += time;
            chain->own_time += path.count ? 0 : time;
        }
    }
    struct chain deepest = {.stack = STACK_ROOT}, commonest = deepest;
    ARRAY_EACH (chain, chains) {
        deepest = chain->time > whole / 2 && chain->depth >= deepest.depth ? *chain : deepest;
        commonest = chain->own_time > commonest.own_time ? *chain : commonest;
    }
    idmap_free(&places);
    ARRAY_FREE(chains);
    ARRAY_FREE(path);
    return deepest.stack != STACK_ROOT ? deepest.stack : commonest.stack;
}

struct timed_row *add_times(struct query *query, struct row *row, thread_id thread, uint64_t from,
                            uint64_t to)
{
    const struct profile *profile = query->catalog->profile;
    row->timed = arena_take(&query->answer->strings, sizeof *row->timed);
    *row->timed = UNKNOWN_TIMED_ROW;
    row->timed->start = from - MINIMUM(from, profile->samples.first_time);
    row->timed->duration = to - from;
    row->timed->thread = thread;
    row->timed->pid = profile->threads.items[thread].pid;
    row->timed->tid = profile->threads.items[thread].tid;
    row->timed->thread_name = profile->threads.items[thread].name;
    row->cost.estimated = times_are_estimates(query);
    row->path = hash_pair(hash_pair(from, thread), row->depth) | 1;
    return row->timed;
}

static bool is_too_short_for_samples(const struct query *query, struct moment moment)
{
    return traced_label(query->catalog, query->subject) &&
           moment.to - moment.from < 2 * tracks_in(query->moments)->period;
}

/* A traced call's own has only its caller, so the samples within it say more. */
static stack_id stack_of_moment(const struct query *query, struct moment moment)
{
    const struct profile *profile = query->catalog->profile;
    const struct traced_function *traced = traced_label(query->catalog, query->subject);
    const stack_id sampled =
        is_too_short_for_samples(query, moment) ? STACK_ROOT : costliest_stack(query, moment);
    stack_id at = sampled;
    while (traced && at != STACK_ROOT &&
           profile->frames.items[profile->stacks.nodes.items[at].frame].function !=
               traced->function)
        at = profile->stacks.nodes.items[at].parent;
    return traced && at == STACK_ROOT ? traced->calls.items[moment.traced_call].stack : sampled;
}

/* Exact calls do not say whether the thread ran. */
static void split_time(const struct query *query, struct moment moment, struct timed_row *timed)
{
    const struct profile *profile = query->catalog->profile;
    const struct track track = track_of(query, moment);
    uint64_t times[THREAD_STATE_COUNT] = {0};
    if (tracks_in(query->moments)->is_exact || is_too_short_for_samples(query, moment))
        return;
    const struct traced_function *traced = traced_label(query->catalog, query->subject);
    ARRAY_EACH (span, track)
        if (!is_beside_call(profile, traced, moment, span))
            times[profile->samples.series.items[span->series].state] +=
                span_overlap(span, moment.from, moment.to);
    timed->running = times[THREAD_RUNNING];
    timed->waiting = profile_find_metric(profile, MEASURE_WALL) == NO_ID ? UNKNOWN : 0;
    for (enum thread_state state = WAITING_LOCK; state < THREAD_STATE_COUNT; state++)
        timed->waiting += times[state];
}

static void add_moment(struct query *query, struct moment moment, stack_id stack)
{
    struct catalog *catalog = query->catalog;
    const struct profile *profile = catalog->profile;
    size_t depth = 0;
    for (stack_id at = stack; at != STACK_ROOT; at = profile->stacks.nodes.items[at].parent)
        depth++;
    const char **names = arena_take(&query->answer->strings, (depth + 1) * sizeof *names),
               *wait = NULL;
    label_id own = NO_ID, innermost = NO_ID;
    names[depth] = NULL;
    for (; stack != STACK_ROOT; stack = profile->stacks.nodes.items[stack].parent) {
        const label_id label = catalog_label(
            catalog, profile->frames.items[profile->stacks.nodes.items[stack].frame].function);
        names[--depth] = catalog_describe(catalog, label)->name;
        if (catalog_describe(catalog, label)->flags & LABEL_WAIT)
            wait = names[depth];
        else if (own == NO_ID && *names[depth] != '[' &&
                 !(catalog_describe(catalog, label)->flags & (LABEL_WRAPPER | LABEL_UNNAMED)) &&
                 is_own_label(catalog, &query->scope, label))
            own = label;
        else if (innermost == NO_ID)
            innermost = label;
    }
    own = own == NO_ID ? innermost : own;
    struct row row = own == NO_ID ? named_row(query, UNKNOWN_NAME) : label_row(query, own);
    struct timed_row *timed =
        add_times(query, &row, moment_thread(profile, moment), moment.from, moment.to);
    timed->stack = names;
    timed->wait = wait;
    const struct traced_function *traced = traced_label(catalog, query->subject);
    if (traced) {
        timed->values = traced->calls.items[moment.traced_call].values;
        timed->resolution = traced->resolution;
        row.cost.estimated = false;
    }
    split_time(query, moment, timed);
    ARRAY_PUSH(query->answer->rows, row);
}

/* `lengths` are the longest of the calls, longest first. */
static uint64_t length_at(const struct durations *durations, const uint64_t *lengths, size_t known,
                          unsigned percent)
{
    const uint64_t longer = durations->count - MAXIMUM((durations->count * percent + 99) / 100, 1);
    return longer < known ? lengths[longer] : UNKNOWN;
}

static void describe_durations(struct query *query, const uint64_t *lengths, size_t known,
                               bool is_narrowed)
{
    struct durations *durations = &query->answer->slowest.durations;
    const struct traced_function *traced = traced_label(query->catalog, query->subject);
    const uint64_t shortest_kept =
        traced ? traced->shortest_kept : query->catalog->profile->samples.trace.shortest_call;
    const uint64_t counted = query->answer->subject.cost.count;
    *durations = (struct durations){.count = known, .is_estimate = times_are_estimates(query)};
    if (traced) {
        const bool is_whole = known == traced->calls.count && !is_narrowed;
        *durations = is_whole && shortest_kept ? traced_durations(traced) : *durations;
        durations->is_estimate = traced->are_lengths_partial;
        durations->untimed = is_whole ? traced->seen - MINIMUM(traced->seen, traced->timed) : 0;
        if (is_whole && shortest_kept)
            return;
    }
    if (shortest_kept && counted != UNKNOWN)
        durations->count = MAXIMUM(counted * query->catalog->profile->run_count, known);
    durations->is_estimate |= shortest_kept && is_narrowed;
    if (!durations->count)
        return;
    durations->least = length_at(durations, lengths, known, 0);
    durations->median = length_at(durations, lengths, known, 50);
    durations->p90 = length_at(durations, lengths, known, 90);
    durations->p99 = length_at(durations, lengths, known, 99);
    durations->most = length_at(durations, lengths, known, 100);
    for (size_t i = 0; i < known; i++)
        durations->histogram[duration_class(lengths[i])]++;
    if (durations->count > known && traced && shortest_kept < traced->resolution)
        note_set(&query->answer->notes, NOTE_INEXACT_FILTER, "calls",
                 "%s calls are counted, but were too short to time and too many to keep.",
                 figure_exact(durations->count - known).text);
    else if (durations->count > known)
        note_set(&query->answer->notes, NOTE_INEXACT_FILTER, "calls",
                 "%s calls of under %s are counted, but were too many to keep. Record a shorter "
                 "run for their lengths.",
                 figure_exact(durations->count - known).text, figure_time(shortest_kept).text);
}

static void apply_resolution(struct durations *durations, uint64_t resolution)
{
    durations->resolution = resolution;
    for (size_t class = 1; class <= duration_class(resolution); class ++) {
        durations->histogram[class] += durations->histogram[class - 1];
        durations->histogram[class - 1] = 0;
    }
}

void fill_slowest(struct query *query)
{
    struct answer *answer = query->answer;
    const struct profile *profile = query->catalog->profile;
    if (!check_trace(query))
        return;
    const struct lens *lens = &query->sides[CURRENT]->lens;
    const size_t most_rows = query->request->most_rows ? query->request->most_rows : MOST_ROWS;
    bool *mask = lens_stack_mask(lens), *passes = choose_threads(profile, profile, &query->scope);
    uint64_t from, to;
    exact_range(query, &from, &to);
    ARRAY(uint64_t) lengths = {0};
    const moment_list *moments = moments_of(query->moments, query->subject);
    ARRAY_EACH (moment, *moments) {
        if (!passes[moment_thread(profile, *moment)] || moment->to < from || moment->from > to)
            continue;
        const stack_id stack =
            mask || answer->rows.count < most_rows ? stack_of_moment(query, *moment) : STACK_ROOT;
        if (mask && !mask[stack])
            continue;
        ARRAY_PUSH(lengths, moment->to - moment->from);
        if (answer->rows.count < most_rows)
            add_moment(query, *moment, stack);
    }
    answer->rows_left_out = lengths.count - answer->rows.count;
    describe_durations(query, lengths.items, query->subject == NO_ID ? 0 : lengths.count,
                       mask || scope_is_timed(&query->scope));
    const struct traced_function *traced = traced_label(query->catalog, query->subject);
    if (traced)
        apply_resolution(&answer->slowest.durations, traced->resolution);
    else if (query->subject != NO_ID && answer->slowest.durations.is_estimate)
        note_set(&answer->notes, NOTE_ESTIMATED, "calls",
                 "These are estimates from samples %s apart. Shorter calls are mostly missed, and "
                 "calls that follow each other closely look like one.",
                 figure_time(tracks_in(query->moments)->period).text)
            ->share = 0.5;
    if (query->filter)
        limit_rows(query);
    ARRAY_FREE(lengths);
    free(passes);
    free(mask);
}
