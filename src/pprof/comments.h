/* comments.h - what our pprof files say in comments, which pprof keeps and does not show.
 *
 * Pyroscope refuses a sample type with a '-', and both it and Parca split a type's name at ':'. So
 * each metric has a plain name, and a comment gives its own: "#proftui cpu_clock=cpu-clock". */
#ifndef PROFTUI_PPROF_COMMENTS_H
#define PROFTUI_PPROF_COMMENTS_H

#define METRIC_COMMENT "#proftui "

#endif
