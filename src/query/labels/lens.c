#include "query/labels/lens.h"

#include "base/cancel.h"
#include "query/labels/ownership.h"

/* The rules, ready to try on labels. */
struct judge {
    struct lens *lens;
    struct matcher *matchers[MOST_RULES + 1]; /* NULL for a rule that goes by identity */
    ARRAY(uint32_t) bits;                     /* by label; 0 until it is tried */
};

#define TRIED_BIT (UINT32_C(1) << 30)

static uint32_t bits_of_label(struct judge *judge, label_id label)
{
    struct catalog *catalog = judge->lens->catalog;
    const struct scope *scope = &judge->lens->scope;
    if (!scope->rule_count && !scope->own)
        return 0;
    ARRAY_EXTEND(judge->bits, (size_t)label + 1);
    uint32_t *bits = &judge->bits.items[label];
    for (size_t i = 0; !(*bits & TRIED_BIT) && i < scope->rule_count; i++)
        if (judge->matchers[i] ? catalog_matches(catalog, judge->matchers[i], label)
                               : catalog_identity(catalog, label) == scope->rules[i].identity)
            *bits |= 1U << i;
    if (!(*bits & TRIED_BIT) && scope->own && !is_own_label(catalog, scope, label))
        *bits |= NOT_OWN_BIT;
    *bits |= TRIED_BIT;
    return *bits & ~TRIED_BIT;
}

static uint32_t bits_of_groups(const struct lens *lens, frame_id frame, label_id label)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < lens->scope.rule_count; i++) {
        const struct rule *rule = &lens->scope.rules[i];
        if (rule->by != BY_FUNCTION &&
            catalog_identity(lens->catalog, catalog_group_label(lens->catalog, frame, label,
                                                                rule->by)) == rule->identity)
            bits |= 1U << i;
    }
    return bits;
}

static bool is_folded(const struct lens *lens, label_id label)
{
    return !lens->scope.wrappers &&
           (catalog_describe(lens->catalog, label)->flags & LABEL_WRAPPER ||
            (lens->selection.metric.measure == MEASURE_HEAP &&
             is_runtime_label(lens->catalog, label)));
}

static void view_frame(struct judge *judge, frame_id frame)
{
    struct lens *lens = judge->lens;
    const struct scope *scope = &lens->scope;
    struct frame_view view = {.labels.start = (uint32_t)lens->labels.count};
    label_id labels[DEEPEST_INLINING + 1];
    size_t count = catalog_frame_labels(lens->catalog, frame, scope->inlines, labels);
    /* The user's lambda is often inlined into the library's algorithm, and is still theirs. */
    const bool seeks_own = !scope->inlines && lens->selection.metric.shape == SHAPE_STACKS &&
                           bits_of_label(judge, labels[0]) & NOT_OWN_BIT &&
                           may_hold_own_code(lens->catalog, labels[0]);
    if (seeks_own)
        count = catalog_frame_labels(lens->catalog, frame, true, labels);
    for (size_t i = 0; i < count && !(seeks_own && lens->labels.count > view.labels.start); i++) {
        const uint32_t bits =
            bits_of_label(judge, labels[i]) | bits_of_groups(lens, frame, labels[i]);
        view.rule_bits |= bits;
        if (bits & lens->hide_bits || is_folded(lens, labels[i]))
            view.hides_function |= i == 0;
        else if (scope->by == BY_FUNCTION)
            ARRAY_PUSH(lens->labels, labels[i]);
        else if (lens->labels.count == view.labels.start || scope->by == BY_PACKAGE)
            ARRAY_PUSH(lens->labels,
                       catalog_group_label(lens->catalog, frame, labels[i], scope->by));
    }
    view.labels.count = (uint32_t)lens->labels.count - view.labels.start;
    view.ends_in_split = count > 1 && scope->by == BY_FUNCTION && !scope->keeps_parts &&
                         view.labels.count && ARRAY_LAST(lens->labels) == labels[count - 1] &&
                         catalog_ends_in_split(lens->catalog, frame);
    lens->any_ends_in_split |= view.ends_in_split;
    lens->frames[frame] = view;
    if (view.rule_bits) {
        ARRAY_EXTEND(lens->label_bits, (size_t)labels[0] + 1);
        lens->label_bits.items[labels[0]] |= view.rule_bits;
    }
}

static void view_frames(struct lens *lens)
{
    const struct profile *profile = lens->catalog->profile;
    const struct scope *scope = &lens->scope;
    struct judge judge = {.lens = lens};
    for (size_t i = 0; i < scope->rule_count; i++) {
        const struct rule *rule = &scope->rules[i];
        *(rule->kind == RULE_FOCUS    ? &lens->focus_bits
          : rule->kind == RULE_IGNORE ? &lens->ignore_bits
                                      : &lens->hide_bits) |= 1U << i;
        judge.matchers[i] = rule->identity ? NULL : catalog_matcher(lens->catalog, rule->text);
    }
    lens->rest = catalog_named_label(lens->catalog, lens->hide_bits ? "[hidden]"
                                                    : scope->own    ? "[libraries]"
                                                                    : "[runtime]");
    lens->hide_bits |= scope->own ? NOT_OWN_BIT : 0;
    const bool has_arcs = lens->selection.metric.shape == SHAPE_ARCS,
               has_rules = scope->rule_count || scope->own;
    if (!has_arcs || has_rules || scope->by != BY_FUNCTION)
        lens->frames = allocate_zeroed(profile->frames.count, sizeof *lens->frames);
    for (frame_id frame = 0; lens->frames && frame < profile->frames.count && !is_cancelled();
         frame++)
        view_frame(&judge, frame);

    /* With arcs, a function that is only ever called has no frame. */
    ARRAY_EXTEND(lens->label_bits, catalog_label_count(lens->catalog));
    for (label_id label = 0;
         has_arcs && has_rules && label < lens->label_bits.count && !is_cancelled(); label++)
        lens->label_bits.items[label] |= bits_of_label(&judge, label);
    ARRAY_FREE(judge.bits);
}

void lens_init(struct lens *lens, struct catalog *catalog, metric_id metric,
               const struct scope *scope)
{
    *lens = (struct lens){.catalog = catalog, .scope = *scope, .metric_id = metric};
    selection_init(&lens->selection, catalog->profile, catalog->current->profile, metric, scope);
    if (lens->selection.metric.shape == SHAPE_ARCS)
        lens->scope.inlines = false;
    view_frames(lens);
}

void lens_free(struct lens *lens)
{
    selection_free(&lens->selection);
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
