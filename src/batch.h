/* batch.h - a report or an export, from the first byte read to the exit status. */
#ifndef PROFTUI_BATCH_H
#define PROFTUI_BATCH_H

#include "options.h"

/* False when nothing could be shown. */
bool run_batch(const struct options *options, struct error *error);

#endif
