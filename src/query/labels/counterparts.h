/* counterparts.h - which function of the profile on show each function of a base is.
 *
 * One of the same identity; or else one of its name that is left over, in its module or in any, so
 * that a renamed program or another format still compares; or else a stand-in. */
#ifndef PROFTUI_COUNTERPARTS_H
#define PROFTUI_COUNTERPARTS_H

#include "query/labels/labels.h"

struct label_offer {
    label_id earlier; /* of the same name */
    bool is_taken;
};

/* All zeros has matched nothing yet. */
struct counterparts {
    struct idmap functions;   /* the base's, by their labels: at least those that are stand-ins */
    struct idmap by_identity; /* from the base's identity to a label */
    struct idmap latest;      /* by name: the last label listed */
    ARRAY(struct label_offer) candidates; /* by label */
};

/* Fills in a label for each function of `base`. Every label has its identity already. */
void match_functions(struct counterparts *counterparts, struct labels *labels,
                     const struct profile *base, label_id *label_of);
/* The same for one inlined function, afterwards. */
label_id match_label(struct counterparts *counterparts, struct labels *labels, struct label wanted);
/* Leaves it all zeros. */
void counterparts_free(struct counterparts *counterparts);

#endif
