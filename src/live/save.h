/* save.h - the files of --save. A run replaces an earlier recording only once it has ended well.
 *
 * If DIR holds a recording already, the run writes to a new folder inside it. The files then move
 * up into DIR, or stay there if the command or a write failed. */
#ifndef PROFTUI_SAVE_H
#define PROFTUI_SAVE_H

#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

/* All zeros saves nothing. */
struct save {
    const char *destination; /* DIR */
    char *folder;            /* where this run writes: DIR, or the new folder; or NULL */
};

/* Makes it if need be, and checks that it can be written to. */
bool save_make_folder(const char *folder, struct error *error);

/* `destination` may be NULL, and must outlast the save. */
bool save_begin(struct save *save, const char *destination, struct error *error);
/* Before the run: whether the file of that name can be replaced. True without --save. */
bool save_is_possible(const struct save *save, const char *name, struct error *error);
/* Creates a private file. NULL on failure. */
FILE *save_open(const struct save *save, const char *name, struct error *error);
/* False if any write failed. */
bool save_close(const struct save *save, FILE *file, struct error *error);
/* From the start of an open file. */
bool save_copy(const struct save *save, const char *name, int fd, struct error *error);
/* Once every file is closed. If they are not whole, `error` holds why, and gets more added. False
 * unless the destination now holds this run. */
bool save_finish(const struct save *save, bool is_whole, bool command_failed, struct error *error);
void save_free(struct save *save);

#endif
