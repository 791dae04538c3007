/* uncounted.h - what a program's code shows of the calls that gmon.out lacks: those into libraries,
 * and those back from them. Only x86-64 is read.
 *
 * The code is searched for the bytes of an instruction, not decoded. A false find would also need
 * the exact address of a function, and only makes a bound wider. */
#ifndef PROFTUI_GMON_UNCOUNTED_H
#define PROFTUI_GMON_UNCOUNTED_H

#include "load/gmon/program.h"

/* Sets FUNCTION_CALLBACK and FUNCTION_CALLS_COUNTED, by the arcs so far. */
void gmon_mark_uncounted_calls(struct gmon_program *program);

#endif
