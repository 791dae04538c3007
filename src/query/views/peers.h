/* peers.h - threads that share one job, so that a difference between them is an imbalance. */
#ifndef PROFTUI_PEERS_H
#define PROFTUI_PEERS_H

#include "query/labels/lens.h"

/* By thread: those of the listed that are like the costliest. They have its name, but for any
 * number, and the stack where each spends most has a function of the program's in common with
 * its. Threads of one process are a pool. Several processes are peers only if all are, which the
 * compilers of a build are not. NULL if none is listed. */
RETURNS_MEMORY bool *find_peers(const struct lens *lens, const bool *listed);

#endif
