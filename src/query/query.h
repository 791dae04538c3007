/* query.h - answers a request. The viewer and the reports both come through here. */
#ifndef PROFTUI_QUERY_H
#define PROFTUI_QUERY_H

#include <stdatomic.h>

#include "query/answer.h"
#include "query/catalog.h"

/* `base`, aligned with `catalog`, may be NULL. So may `cancelled`; once another thread sets it, the
 * result is NULL soon after. The profile gains labels, so this is for the worker's thread only. */
struct answer *run_query(struct catalog *catalog, struct catalog *base,
                         const struct request *request, const atomic_bool *cancelled);

#endif
