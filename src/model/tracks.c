#include "model/tracks.h"

#include "base/system.h"

/* Where it cannot be told, and for telling a long call from a run of short ones. */
#define USUAL_PERIOD MILLISECOND

enum { PERIODS_SAMPLED = 1001 };

struct track_builder {
    const struct profile *profile;
    struct tracks *tracks;
    bool values_are_times;
    size_t first; /* of the thread in hand */
};

static int by_kind_and_time(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return a->kind != b->kind   ? COMPARE(a->kind, b->kind)
           : a->from != b->from ? COMPARE(a->from, b->from)
           : a->to != b->to     ? COMPARE(b->to, a->to)
                                : COMPARE(a->stack, b->stack); /* a caller's is the lower */
}

static int by_number(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Groups them by thread, and sets `starts` to where each group begins. */
static struct span *sort_by_thread(const struct profile *profile, struct track all, size_t *starts)
{
    const metric_id sampled = profile_cpu_metric(profile);
    const size_t threads = profile->threads.count;
    thread_id *owners = reallocate(NULL, profile->samples.series.count, sizeof *owners);
    for (series_id id = 0; id < profile->samples.series.count; id++) {
        const struct series *series = &profile->samples.series.items[id];
        owners[id] = profile->threads.items[series->thread].merged || series->state == THREAD_ASLEEP
                         ? NO_ID
                         : series->thread;
    }
    struct span *sorted = reallocate(NULL, all.count, sizeof *sorted);
    size_t *next = allocate_zeroed(threads + 1, sizeof *next);
    for (int pass = 0; pass < 2; pass++) {
        ARRAY_EACH (span, all) {
            const thread_id thread = owners[span->series];
            if (thread == NO_ID || (span->kind == SPAN_SAMPLE &&
                                    profile->samples.series.items[span->series].metric != sampled))
                continue;
            if (pass)
                sorted[next[thread]++] = *span;
            else
                starts[thread + 1]++;
        }
        for (size_t thread = 0; !pass && thread < threads; thread++)
            next[thread + 1] = starts[thread + 1] += starts[thread];
    }
    for (size_t thread = 0; thread < threads; thread++) {
        size_t at = starts[thread] + 1;
        while (at < starts[thread + 1] && by_kind_and_time(&sorted[at - 1], &sorted[at]) <= 0)
            at++;
        if (at < starts[thread + 1])
            qsort(sorted + starts[thread], starts[thread + 1] - starts[thread], sizeof *sorted,
                  by_kind_and_time);
    }
    free(next);
    free(owners);
    return sorted;
}

static uint64_t typical_period(struct track sorted, bool values_are_times)
{
    uint64_t periods[PERIODS_SAMPLED];
    size_t count = 0;
    for (size_t i = 1; i < sorted.count && count < PERIODS_SAMPLED;
         i += sorted.count / PERIODS_SAMPLED + 1) {
        const struct span *span = &sorted.items[i];
        if (span->kind == SPAN_SAMPLE && span[-1].series == span->series && span[-1].to < span->to)
            periods[count++] = values_are_times ? span->value : span->to - span[-1].to;
    }
    qsort(periods, count, sizeof *periods, by_number);
    /* A gap between samples may hold a wait, so the shorter ones are the truer. */
    return count ? MINIMUM(MAXIMUM(periods[count / (values_are_times ? 2 : 4)], 1), SECOND)
                 : USUAL_PERIOD;
}

static uint64_t end_so_far(const struct track_builder *builder)
{
    return builder->tracks->spans.count > builder->first ? ARRAY_LAST(builder->tracks->spans).to
                                                         : 0;
}

/* The part of it between those times that comes after all that is there. */
static void add_part(struct track_builder *builder, struct span span, uint64_t from, uint64_t to)
{
    const uint64_t length = span.to - span.from;
    span.from = MAXIMUM(MAXIMUM(span.from, from), end_so_far(builder));
    span.to = MINIMUM(span.to, to);
    if (span.from >= span.to)
        return;
    if (span.kind != SPAN_SAMPLE)
        span.value = scale_share(span.value, span.to - span.from, length);
    ARRAY_PUSH(builder->tracks->spans, span);
}

/* Fills a long gap before `time` with what is known of it. */
static void fill_gap(struct track_builder *builder, struct track *diffuse, uint64_t time)
{
    const uint64_t start = end_so_far(builder);
    for (; diffuse->count && diffuse->items->to <= start; diffuse->count--)
        diffuse->items++;
    if (time <= start + builder->tracks->period * 5 / 2)
        return;
    const struct span *best = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < MINIMUM(diffuse->count, 16) && diffuse->items[i].from < time; i++) {
        const struct span *span = &diffuse->items[i];
        const uint64_t share =
            span->to > span->from
                ? scale_share(span->value, span_overlap(span, start, time), span->to - span->from)
                : 0;
        best = share > most ? span : best;
        most = MAXIMUM(most, share);
    }
    if (best) {
        struct span span = *best;
        span.continued = NO_ID;
        add_part(builder, span, start, time);
    }
}

static struct track take_kind(struct track *all, enum span_kind kind)
{
    struct track taken = {all->items, 0};
    while (taken.count < all->count && all->items[taken.count].kind == kind)
        taken.count++;
    *all = (struct track){all->items + taken.count, all->count - taken.count};
    return taken;
}

/* A wait's ends are only known to within a look, so a sample that falls inside one is believed. */
static void lay_out_samples_and_waits(struct track_builder *builder, struct track all)
{
    const struct track samples = take_kind(&all, SPAN_SAMPLE), waits = take_kind(&all, SPAN_WAIT);
    const uint64_t first_time = builder->profile->samples.first_time;
    size_t next_wait = 0;
    bool was_split = false;
    for (size_t i = 0; i <= samples.count; i++) {
        struct span sample = i < samples.count ? samples.items[i] : (struct span){.to = NO_TIME};
        const uint64_t length = builder->values_are_times ? sample.value : builder->tracks->period;
        sample.from = sample.to - MINIMUM(length, sample.to - first_time);
        sample.continued = NO_ID;
        for (; next_wait < waits.count && waits.items[next_wait].from < sample.to; next_wait++) {
            struct span wait = waits.items[next_wait];
            wait.waits = was_split ? 1 : wait.waits;
            wait.continued =
                wait.waits ? builder->profile->stacks.nodes.items[wait.stack].parent : NO_ID;
            fill_gap(builder, &all, wait.from);
            was_split = wait.to > sample.to;
            /* Between samples that follow each other, the thread did not wait again. */
            if (!was_split ||
                sample.from > MAXIMUM(wait.from, end_so_far(builder)) + builder->tracks->period)
                add_part(builder, wait, 0, was_split ? sample.from : NO_TIME);
            if (was_split)
                break;
        }
        fill_gap(builder, &all, i < samples.count ? sample.from : NO_TIME);
        if (i < samples.count)
            add_part(builder, sample, 0, NO_TIME);
    }
}

static void lay_out_calls(struct track_builder *builder, struct track calls)
{
    ARRAY(struct span) open = {0};
    stack_id continued = NO_ID;
    for (size_t i = 0; i <= calls.count; i++) {
        const uint64_t start = i < calls.count ? calls.items[i].from : NO_TIME;
        for (; open.count; open.count--) {
            struct span part = ARRAY_LAST(open);
            const size_t before = builder->tracks->spans.count;
            part.continued = continued;
            add_part(builder, part, 0, start);
            continued = builder->tracks->spans.count > before ? NO_ID : continued;
            if (part.to > start)
                break;
        }
        if (i == calls.count)
            break;
        ARRAY_PUSH(open, calls.items[i]);
        continued =
            MINIMUM(continued, builder->profile->stacks.nodes.items[calls.items[i].stack].parent);
    }
    ARRAY_FREE(open);
}

struct tracks tracks_of(const struct profile *profile, const struct trace *trace)
{
    const size_t threads = profile->threads.count;
    const metric_id sampled = profile_cpu_metric(profile);
    struct tracks tracks = {.starts = allocate_zeroed(threads + 1, sizeof *tracks.starts),
                            .thread_count = threads,
                            .is_exact = trace->calls.count};
    struct track_builder builder = {profile, &tracks,
                                    .values_are_times =
                                        sampled != NO_ID &&
                                        profile->metrics.items[sampled].unit == UNIT_SECONDS};
    size_t *starts = allocate_zeroed(threads + 1, sizeof *starts);
    struct span *sorted =
        sort_by_thread(profile,
                       tracks.is_exact ? (struct track){trace->calls.items, trace->calls.count}
                                       : (struct track){trace->spans.items, trace->spans.count},
                       starts);
    tracks.period =
        typical_period((struct track){sorted, starts[threads]}, builder.values_are_times);
    tracks.longest_gap = tracks.is_exact ? 0 : tracks.period * 5 / 2;
    ARRAY_RESERVE(tracks.spans, starts[threads] + 1);
    for (size_t thread = 0; thread < threads; thread++) {
        builder.first = tracks.spans.count;
        (tracks.is_exact ? lay_out_calls : lay_out_samples_and_waits)(
            &builder, (struct track){sorted + starts[thread], starts[thread + 1] - starts[thread]});
        tracks.starts[thread + 1] = tracks.spans.count;
    }
    free(sorted);
    free(starts);
    return tracks;
}

struct track track_between(const struct tracks *tracks, thread_id thread, uint64_t from,
                           uint64_t to)
{
    const struct span *spans = tracks->spans.items;
    size_t first = tracks->starts[thread], end = tracks->starts[thread + 1];
    for (size_t high = end; first < high;) {
        const size_t middle = first + (high - first) / 2;
        if (spans[middle].to <= from)
            first = middle + 1;
        else
            high = middle;
    }
    for (size_t low = first; low < end;) {
        const size_t middle = low + (end - low) / 2;
        if (spans[middle].from < to)
            low = middle + 1;
        else
            end = middle;
    }
    return (struct track){spans + first, end - first};
}

void tracks_free(struct tracks *tracks)
{
    ARRAY_FREE(tracks->spans);
    free(tracks->starts);
    *tracks = (struct tracks){0};
}
