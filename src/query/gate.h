/* gate.h - whether the total, or the subject's, has grown from the base's by more than is allowed.
 */
#ifndef PROFTUI_GATE_H
#define PROFTUI_GATE_H

#include "query/views/view.h"

/* After weigh_runs. */
void judge(struct query *query);

#endif
