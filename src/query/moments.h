/* moments.h - the stalls and calls that a query needs, and the samples that fall in the slow ones.
 */
#ifndef PROFTUI_QUERY_MOMENTS_H
#define PROFTUI_QUERY_MOMENTS_H

#include "model/stalls.h"
#include "query/answer.h"
#include "query/labels/lens.h"

/* Start with only `catalog` set. Each part is made when it is first asked for. */
struct moment_cache {
    struct catalog *catalog;
    bool has_tracks, has_stalls;
    struct tracks tracks;
    moment_list stalls;
    label_id subject_plus_one; /* of `calls` */
    moment_list calls;
    ARRAY(struct sample_row) rows[SIDES]; /* of the slow moments, and of the ordinary ones */
    struct row_span row_spans[SIDES];
    uint64_t rows_key;
};

/* NULL unless the label is that of a traced function. */
const struct traced_function *traced_label(struct catalog *catalog, label_id label);

/* The ends of a wait are estimates, so one may overlap a traced call that it was not part of. */
bool is_beside_call(const struct profile *profile, const struct traced_function *traced,
                    struct moment moment, const struct span *span);

/* These are good until the cache is cleared, or for calls until another subject is asked for. */
const struct tracks *tracks_in(struct moment_cache *cache);
/* Longest first: the subject's calls, or with NO_ID the stalls. From samples a call is a run of
 * them that have the subject on the stack, below the same call site. */
const moment_list *moments_of(struct moment_cache *cache, label_id subject);
/* Gives the scope the rows of the moments that it chooses. The ordinary ones are scaled to as many
 * calls as the slow ones, or for stalls to as much time in the threads that stalled. */
void resolve_moment_choice(struct moment_cache *cache, struct scope *scope);
/* After the profile has changed. */
void moment_cache_clear(struct moment_cache *cache);

#endif
