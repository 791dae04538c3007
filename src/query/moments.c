#include "query/moments.h"

#include "base/cancel.h"

const struct tracks *tracks_in(struct moment_cache *cache)
{
    const struct profile *profile = cache->catalog->profile;
    if (!cache->has_tracks)
        cache->tracks = tracks_of(profile, &profile->samples.trace);
    cache->has_tracks = true;
    return &cache->tracks;
}

const struct traced_function *traced_label(struct catalog *catalog, label_id label)
{
    ARRAY_EACH (traced, catalog->profile->samples.traced)
        if (catalog_label(catalog, traced->function) == label)
            return traced;
    return NULL;
}

bool is_beside_call(const struct profile *profile, const struct traced_function *traced,
                    struct moment moment, const struct span *span)
{
    if (!traced || span->kind != SPAN_WAIT)
        return false;
    const struct stack *nodes = profile->stacks.nodes.items;
    /* After a tail call, only its caller is on the stack. */
    const frame_id caller =
        nodes[nodes[traced->calls.items[moment.traced_call].stack].parent].frame;
    const char *root = "[";
    for (stack_id at = span->stack; at != STACK_ROOT; at = nodes[at].parent) {
        const function_id function = profile->frames.items[nodes[at].frame].function;
        if (function == traced->function || nodes[at].frame == caller)
            return false;
        root = profile->functions.items[function].name;
    }
    /* A stack that is cut or unknown proves nothing. */
    return *root != '[';
}

static bool is_call_of(const struct catalog *catalog, stack_id stack, label_id subject)
{
    const struct profile *profile = catalog->profile;
    return stack != STACK_ROOT &&
           catalog_label(
               catalog, profile->frames.items[profile->stacks.nodes.items[stack].frame].function) ==
               subject;
}

/* By stack: the frame that called the subject outermost, plus one; 1 too for a root, and 0 where it
 * is absent. */
static uint32_t *find_call_sites(const struct catalog *catalog, label_id subject)
{
    const struct stacks *stacks = &catalog->profile->stacks;
    uint32_t *sites = allocate_zeroed(stacks->nodes.count, sizeof *sites);
    for (stack_id id = 1; id < stacks->nodes.count; id++) {
        const stack_id parent = stacks->nodes.items[id].parent;
        sites[id] = sites[parent] || !is_call_of(catalog, id, subject) ? sites[parent]
                    : parent == STACK_ROOT                             ? 1
                                           : stacks->nodes.items[parent].frame + 1;
    }
    return sites;
}

static void find_sampled_calls(struct moment_cache *cache, label_id subject)
{
    const struct profile *profile = cache->catalog->profile;
    const struct tracks *tracks = tracks_in(cache);
    const bool gaps_may_be_waits = profile_find_metric(profile, MEASURE_WALL) == NO_ID;
    uint32_t *sites = find_call_sites(cache->catalog, subject);
    for (thread_id thread = 0; thread < tracks->thread_count; thread++) {
        const struct track track = track_between(tracks, thread, 0, NO_TIME);
        uint32_t site = 0;
        ARRAY_EACH (span, track) {
            if (span->kind == SPAN_DIFFUSE)
                continue;
            const bool may_have_left =
                gaps_may_be_waits || span->from < profile->samples.trace.whole_from;
            if (site && site == sites[span->stack] &&
                !(may_have_left && span->from > ARRAY_LAST(cache->calls).to + tracks->longest_gap))
                ARRAY_LAST(cache->calls).to = span->to;
            else if ((site = sites[span->stack]))
                ARRAY_PUSH(cache->calls,
                           (struct moment){span->from, span->to, .series = span->series});
        }
    }
    free(sites);
}

const moment_list *moments_of(struct moment_cache *cache, label_id subject)
{
    const struct profile *profile = cache->catalog->profile;
    if (subject == NO_ID) {
        if (!cache->has_stalls) {
            ARRAY_FREE(cache->stalls);
            cache->stalls = find_stalls(profile, &profile->samples.trace, tracks_in(cache));
            cache->has_stalls = !is_cancelled();
        }
        return &cache->stalls;
    }
    if (cache->subject_plus_one == subject + 1)
        return &cache->calls;
    cache->subject_plus_one = subject + 1;
    cache->calls.count = 0;
    ARRAY_EACH (call, profile->samples.trace.calls)
        if (!traced_label(cache->catalog, subject) &&
            is_call_of(cache->catalog, call->stack, subject))
            ARRAY_PUSH(cache->calls, (struct moment){call->from, call->to, .series = call->series});
    const struct traced_function *traced = traced_label(cache->catalog, subject);
    for (uint32_t i = 0; traced && i < traced->calls.count; i++) {
        const struct timed_call *call = &traced->calls.items[i];
        ARRAY_PUSH(cache->calls, (struct moment){call->from, call->to, call->series, i});
    }
    if (!profile->samples.trace.calls.count && !traced)
        find_sampled_calls(cache, subject);
    sort_moments(&cache->calls);
    return &cache->calls;
}

/* Marks the spans whose middle is in the moment, so that nested calls count once. */
static void mark_spans(struct moment_cache *cache, const struct traced_function *traced,
                       struct moment moment, uint8_t *sides, int side)
{
    const struct track track = track_between(
        &cache->tracks, moment_thread(cache->catalog->profile, moment), moment.from, moment.to);
    ARRAY_EACH (span, track) {
        const uint64_t middle = span->from + (span->to - span->from) / 2;
        uint8_t *mark = &sides[span - cache->tracks.spans.items];
        if (middle >= moment.from && middle < moment.to && !*mark &&
            !is_beside_call(cache->catalog->profile, traced, moment, span))
            *mark = (uint8_t)(side + 1);
    }
}

static void collect_rows(struct moment_cache *cache, struct moment_choice choice)
{
    const label_id subject = choice.subject ? catalog_find(cache->catalog, choice.subject) : NO_ID;
    const struct tracks *tracks = tracks_in(cache);
    const moment_list *moments = moments_of(cache, subject);
    const struct traced_function *traced = traced_label(cache->catalog, subject);
    uint8_t *sides = allocate_zeroed(tracks->spans.count, sizeof *sides);
    uint64_t amounts[SIDES] = {0};
    const struct profile *profile = cache->catalog->profile;
    bool *was_slow = allocate_zeroed(tracks->thread_count, sizeof *was_slow);
    ARRAY_EACH (moment, *moments) {
        const int side = moment->to - moment->from >= choice.least ? CURRENT : BASE;
        mark_spans(cache, traced, *moment, sides, side);
        amounts[side] += subject != NO_ID;
        was_slow[moment_thread(profile, *moment)] |= side == CURRENT;
    }
    cache->rows[CURRENT].count = cache->rows[BASE].count = 0;
    for (size_t i = 0; i < tracks->spans.count; i++) {
        const struct span *span = &tracks->spans.items[i];
        const int side = sides[i] ? sides[i] - 1 : BASE;
        if (!sides[i] &&
            (subject != NO_ID || !was_slow[profile->samples.series.items[span->series].thread]))
            continue;
        amounts[side] += subject == NO_ID ? span->to - span->from : 0;
        ARRAY_PUSH(cache->rows[side], (struct sample_row){span->value, span->kind == SPAN_SAMPLE,
                                                          span->stack, span->series, NO_BUCKET});
    }
    ARRAY_EACH (row, cache->rows[BASE])
        row->value = amounts[BASE] ? scale_share(row->value, amounts[CURRENT], amounts[BASE]) : 0;
    for (int side = 0; side < SIDES; side++)
        cache->row_spans[side] =
            (struct row_span){cache->rows[side].items, cache->rows[side].count};
    free(was_slow);
    free(sides);
}

void resolve_moment_choice(struct moment_cache *cache, struct scope *scope)
{
    struct moment_choice *choice = &scope->moments;
    if (!choice->least)
        return;
    const uint64_t key = hash_pair(choice->subject, choice->least) | 1;
    if (cache->rows_key != key)
        collect_rows(cache, *choice);
    cache->rows_key = is_cancelled() ? 0 : key;
    choice->rows = &cache->row_spans[choice->are_ordinary ? BASE : CURRENT];
}

void moment_cache_clear(struct moment_cache *cache)
{
    tracks_free(&cache->tracks);
    ARRAY_FREE(cache->stalls);
    ARRAY_FREE(cache->calls);
    ARRAY_FREE(cache->rows[CURRENT]);
    ARRAY_FREE(cache->rows[BASE]);
    *cache = (struct moment_cache){.catalog = cache->catalog};
}
