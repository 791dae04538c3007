/* lens.h - a scope resolved against one profile: which samples pass, and what each frame shows. */
#ifndef PROFTUI_LENS_H
#define PROFTUI_LENS_H

#include "query/labels/catalog.h"
#include "query/labels/selection.h"

/* The bit of the rule that hides what is not the user's own. */
#define NOT_OWN_BIT (UINT32_C(1) << 31)

struct frame_view {
    struct slice labels; /* those that are not hidden */
    uint32_t rule_bits;  /* bit i: rule i matches here */
    bool hides_function;
    bool ends_in_split; /* a callee with the same label as its last is the rest of that call */
};

struct lens {
    struct catalog *catalog;
    struct scope scope;
    metric_id metric_id;
    struct selection selection;

    uint32_t focus_bits, ignore_bits, hide_bits;
    label_id rest;             /* takes what hidden frames cannot hand to a caller */
    struct frame_view *frames; /* NULL for plain arcs, which have no use for them */
    bool any_ends_in_split;
    ARRAY(label_id) labels;
    ARRAY(uint32_t) label_bits; /* by label: the rules that match it anywhere */
};

void lens_init(struct lens *lens, struct catalog *catalog, metric_id metric,
               const struct scope *scope);
void lens_free(struct lens *lens);

/* By stack: whether it meets the focus and ignore rules. NULL when all do. The caller frees it. */
bool *lens_stack_mask(const struct lens *lens);

#endif
