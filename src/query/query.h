/* query.h - answers a request. The viewer and the reports both come through here. */
#ifndef PROFTUI_QUERY_H
#define PROFTUI_QUERY_H

#include "model/profile.h"
#include "query/answer.h"

/* What queries have worked out about one profile, which outlives it. One thread only. */
struct query_cache;

RETURNS_MEMORY struct query_cache *query_cache_new(const struct profile *profile);
/* After the profile has changed. */
void query_cache_invalidate(struct query_cache *cache);
void query_cache_free(struct query_cache *cache);

/* `base` may be NULL. Once a cache has been a base, it stays one. NULL if is_cancelled. */
struct answer *run_query(struct query_cache *current, struct query_cache *base,
                         const struct request *request);
/* The profile's function that a row's identity stands for, until the profile changes; or NULL. */
const struct function *query_function(struct query_cache *cache, uint64_t identity);

#endif
