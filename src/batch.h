/* batch.h - a report or an export, from the first byte read to the exit status. */
#ifndef PROFTUI_BATCH_H
#define PROFTUI_BATCH_H

#include "options.h"

enum exit_status {
    SHOWN = 0,
    NOTHING_SHOWN = 1,
    WRONG_COMMAND_LINE = 2,
    TOO_COSTLY = 3,
    NOT_COMPARABLE = 4,
};

/* Whatever the status, `error` is left empty unless there is something to complain of. */
enum exit_status run_batch(const struct options *options, struct error *error);

#endif
