/* uncounted.h - marks the functions that make or take calls which gmon.out lacks: those into
 * libraries, and those back from them. */
#ifndef PROFTUI_GMON_UNCOUNTED_H
#define PROFTUI_GMON_UNCOUNTED_H

#include "load/gmon/program.h"

/* Sets FUNCTION_CALLBACK, FUNCTION_POSSIBLE_CALLBACK, FUNCTION_MAY_INTERRUPT and
 * FUNCTION_CALLS_COUNTED, by the arcs so far. */
void gmon_mark_uncounted_calls(struct gmon_program *program);

#endif
