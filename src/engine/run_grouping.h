/* run_grouping.h - telling apart the runs whose files lie in one folder.
 *
 * Files are of one run if they are of one program and were being recorded at the same time, as the
 * ranks of a job are. */
#ifndef PROFTUI_RUN_GROUPING_H
#define PROFTUI_RUN_GROUPING_H

#include "base/arena.h"
#include "base/array.h"

struct inputs;
struct reading;

struct run_files {
    const char *program, *format; /* either may be NULL */
    struct slice paths;
    uint64_t modified; /* in nanoseconds since 1970 */
};

struct runs {
    ARRAY(struct run_files) list; /* the newest first */
    ARRAY(const char *) paths;
    struct arena strings;
};

RETURNS_MEMORY struct runs *find_runs(const struct reading *reading);
/* The same with no file read, and so by names and times alone. Any thread may call it. */
RETURNS_MEMORY struct runs *list_runs(const char *folder);
void runs_free(struct runs *runs);

/* Beside a file that we chose as the newest: those whose names differ only in their numbers. */
size_t count_siblings(const struct inputs *inputs);
/* Sets or withdraws the note mixed-inputs. */
void note_mixed_inputs(const struct reading *reading);

#endif
