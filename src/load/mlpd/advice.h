/* advice.h - notes on what a recording lacks, and on how to record it. */
#ifndef PROFTUI_MLPD_ADVICE_H
#define PROFTUI_MLPD_ADVICE_H

#include "load/mlpd/run.h"

/* Sets, or withdraws, the notes about the file `name`. */
void mlpd_advise(const struct run *run, const char *name, bool has_buffers, bool writer_is_alive);

#endif
