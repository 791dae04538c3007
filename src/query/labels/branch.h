/* branch.h - a row of a call tree, as stacks and arcs both can give it. */
#ifndef PROFTUI_BRANCH_H
#define PROFTUI_BRANCH_H

#include "query/answer.h"
#include "query/labels/labels.h"

enum direction { TOWARD_CALLEES, TOWARD_CALLERS };

/* One place where a row's path occurs among the stacks. */
struct occurrence {
    uint32_t inner; /* the node whose cost it has: the path's innermost */
    uint32_t tip;   /* the node to go on from */
};

struct branch {
    label_id label;
    struct cost cost;
    bool has_children, recursive;

    /* From stacks. */
    struct occurrence *occurrences; /* owned, and in the order of `inner` */
    uint32_t occurrence_count;
    bool self_only; /* it counts only samples that end at `inner` */

    /* From arcs. */
    double scale;      /* the part of the function's arcs that lies on this path */
    double self_share; /* toward callers: the part of the total that is the subject's own */
    label_id entry;    /* where the path entered this cycle; NO_ID to keep out of it */
    bool is_whole;     /* the row is all of its function, so its arcs need no sharing out */
};

struct branches {
    ARRAY(struct branch) list;
};

#endif
