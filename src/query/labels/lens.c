#include "query/labels/lens.h"

#include <string.h>

#include "base/cancel.h"
#include "query/labels/thread_choice.h"
#include "query/pattern.h"

static bool is_chosen_type(const struct lens *lens, type_id type)
{
    const char *name = type == NO_ID ? NULL : lens->catalog->profile->types.items[type];
    return !lens->scope.type || strcmp(name ? name : UNKNOWN_NAME, lens->scope.type) == 0;
}

static void choose_series(struct lens *lens)
{
    const struct profile *profile = lens->catalog->profile;
    lens->thread_passes = choose_threads(profile, lens->catalog->current->profile, &lens->scope);
    lens->series_passes = allocate(profile->samples.series.count);
    for (size_t i = 0; i < profile->samples.series.count; i++) {
        const struct series *series = &profile->samples.series.items[i];
        lens->series_passes[i] = series->metric == lens->metric.source &&
                                 lens->thread_passes[series->thread] &&
                                 (lens->scope.idle || series->state != THREAD_ASLEEP) &&
                                 is_chosen_type(lens, series->type);
    }
}

/* The bucket that starts nearest to a time given from the profile's start. */
static int32_t nearest_edge(const struct samples *samples, uint64_t offset)
{
    const uint64_t extent = samples->last_time - samples->first_time;
    const uint64_t lead = (samples->epoch - samples->first_time) / samples->width + 1;
    const uint64_t since_lead = samples->first_time + MINIMUM(offset, extent + samples->width * 2) +
                                lead * samples->width - samples->epoch;
    return (int32_t)((int64_t)((since_lead + samples->width / 2) / samples->width) - (int64_t)lead);
}

static void choose_times(struct lens *lens)
{
    const struct samples *samples = &lens->catalog->profile->samples;
    const struct scope *scope = &lens->scope;
    const uint64_t extent = samples->last_time - samples->first_time;
    const uint64_t end = scope->to ? MINIMUM(scope->to, extent) : extent;
    const uint64_t from = scope->window && scope->window < end
                              ? MAXIMUM(scope->from, end - scope->window)
                              : scope->from;
    lens->first_bucket = NO_BUCKET;
    lens->last_bucket = INT32_MAX;
    lens->to = NO_TIME;
    if (from) {
        lens->first_bucket = nearest_edge(samples, from);
        lens->from = samples->epoch + (uint64_t)lens->first_bucket * samples->width;
    }
    if (scope->to && scope->to <= extent) {
        const int32_t edge = nearest_edge(samples, scope->to);
        lens->last_bucket = MAXIMUM(edge - 1, lens->first_bucket);
        lens->to = samples->epoch + (uint64_t)(lens->last_bucket + 1) * samples->width;
    }
}

bool lens_passes_batch(const struct lens *lens, const struct arc_batch *batch)
{
    return lens->thread_passes[batch->thread] &&
           (batch->time == NO_TIME ? !lens->from
                                   : batch->time >= lens->from && batch->time < lens->to);
}

/* The rules, ready to try on labels. */
struct matchers {
    struct pattern *patterns[MOST_RULES + 1];
    ARRAY(uint32_t) own_bits; /* by label, for as many as have been tried */
};

static uint32_t bits_of_label(const struct lens *lens, struct matchers *matchers, label_id label)
{
    while (matchers->own_bits.count <= label) {
        const label_id next = (label_id)matchers->own_bits.count;
        uint32_t bits = 0;
        for (size_t i = 0; i < lens->scope.rule_count; i++)
            if (matchers->patterns[i]
                    ? pattern_matches(matchers->patterns[i],
                                      catalog_describe(lens->catalog, next)->name)
                    : catalog_identity(lens->catalog, next) == lens->scope.rules[i].identity)
                bits |= 1U << i;
        ARRAY_PUSH(matchers->own_bits, bits);
    }
    return matchers->own_bits.items[label];
}

static uint32_t bits_of_groups(const struct lens *lens, frame_id frame)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < lens->scope.rule_count; i++) {
        const struct rule *rule = &lens->scope.rules[i];
        if (rule->by != BY_FUNCTION &&
            catalog_identity(lens->catalog, catalog_group_label(lens->catalog, frame, rule->by)) ==
                rule->identity)
            bits |= 1U << i;
    }
    return bits;
}

static void view_frame(struct lens *lens, struct matchers *matchers, frame_id frame)
{
    struct catalog *catalog = lens->catalog;
    struct frame_view view = {.labels.start = (uint32_t)lens->labels.count};
    label_id labels[DEEPEST_INLINING + 1];
    const size_t count = catalog_frame_labels(catalog, frame, lens->scope.inlines, labels);
    const uint32_t group_bits = bits_of_groups(lens, frame);
    for (size_t i = 0; i < count; i++) {
        const uint32_t bits =
            lens->scope.rule_count ? bits_of_label(lens, matchers, labels[i]) | group_bits : 0;
        view.rule_bits |= bits;
        if (bits & lens->hide_bits ||
            (!lens->scope.wrappers && catalog_describe(catalog, labels[i])->flags & LABEL_WRAPPER))
            view.hides_function |= i == 0;
        else if (lens->scope.by == BY_FUNCTION)
            ARRAY_PUSH(lens->labels, labels[i]);
        else if (lens->labels.count == view.labels.start)
            ARRAY_PUSH(lens->labels, catalog_group_label(catalog, frame, lens->scope.by));
    }
    view.labels.count = (uint32_t)lens->labels.count - view.labels.start;
    lens->frames[frame] = view;
    if (view.rule_bits) {
        ARRAY_EXTEND(lens->label_bits, (size_t)labels[0] + 1);
        lens->label_bits.items[labels[0]] |= view.rule_bits;
    }
}

static void view_frames(struct lens *lens)
{
    const struct profile *profile = lens->catalog->profile;
    struct matchers matchers = {0};
    for (size_t i = 0; i < lens->scope.rule_count; i++) {
        const struct rule *rule = &lens->scope.rules[i];
        *(rule->kind == RULE_FOCUS    ? &lens->focus_bits
          : rule->kind == RULE_IGNORE ? &lens->ignore_bits
                                      : &lens->hide_bits) |= 1U << i;
        matchers.patterns[i] = rule->identity ? NULL : pattern_or_literal(rule->text);
    }
    const bool needs_frames = lens->metric.shape == SHAPE_STACKS || lens->scope.rule_count ||
                              lens->scope.by != BY_FUNCTION;
    lens->frames =
        needs_frames ? allocate_zeroed(profile->frames.count, sizeof *lens->frames) : NULL;
    for (frame_id frame = 0; needs_frames && frame < profile->frames.count && !is_cancelled();
         frame++)
        view_frame(lens, &matchers, frame);

    /* With arcs, a function that is only ever called has no frame. */
    ARRAY_EXTEND(lens->label_bits, catalog_label_count(lens->catalog));
    for (label_id label = 0;
         lens->scope.rule_count && label < lens->label_bits.count && !is_cancelled(); label++)
        lens->label_bits.items[label] |= bits_of_label(lens, &matchers, label);

    for (size_t i = 0; i < lens->scope.rule_count; i++)
        pattern_free(matchers.patterns[i]);
    ARRAY_FREE(matchers.own_bits);
}

void lens_init(struct lens *lens, struct catalog *catalog, metric_id metric,
               const struct scope *scope)
{
    *lens = (struct lens){.catalog = catalog,
                          .scope = *scope,
                          .metric_id = metric,
                          .metric = catalog->profile->metrics.items[metric]};
    if (lens->metric.shape == SHAPE_ARCS)
        lens->scope.inlines = false;
    catalog_named_label(catalog, HIDDEN_NAME);
    catalog_named_label(catalog, RUNTIME_NAME);
    choose_series(lens);
    choose_times(lens);
    view_frames(lens);
}

void lens_free(struct lens *lens)
{
    free(lens->thread_passes);
    free(lens->series_passes);
    free(lens->frames);
    ARRAY_FREE(lens->labels);
    ARRAY_FREE(lens->label_bits);
}

bool *lens_stack_mask(const struct lens *lens)
{
    if (!lens->focus_bits && !lens->ignore_bits)
        return NULL;
    const struct stack *stacks = lens->catalog->profile->stacks.nodes.items;
    const size_t count = lens->catalog->profile->stacks.nodes.count;
    uint32_t *met = allocate_zeroed(count, sizeof *met);
    bool *mask = allocate_zeroed(count, sizeof *mask);
    for (stack_id id = 1; id < count; id++) {
        met[id] = met[stacks[id].parent] | lens->frames[stacks[id].frame].rule_bits;
        mask[id] = (met[id] & (lens->focus_bits | lens->ignore_bits)) == lens->focus_bits;
    }
    free(met);
    return mask;
}
