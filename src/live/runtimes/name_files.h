/* name_files.h - the files in which runtimes name their code: saving them, and removing those that
 * exist only because we asked. */
#ifndef PROFTUI_RUNTIMES_NAME_FILES_H
#define PROFTUI_RUNTIMES_NAME_FILES_H

#include <time.h>

#include "live/source.h"

struct name_files {
    struct watched *watched;
    time_t start;
    unsigned asked;           /* a bit for each runtime */
    unsigned given_arguments; /* likewise */
    struct idmap users_pids;  /* whose own arguments ask for a map */
    struct pool folders;      /* that processes have worked in */
};

void name_files_begin(struct name_files *files, struct watched *watched);
void name_files_look(struct name_files *files);
/* A recording is read with the maps that lie beside it. */
bool name_files_save(const struct name_files *files, struct error *error);
/* Leaves the user's own, and those of processes that still run. */
void name_files_remove(struct name_files *files);
void name_files_free(struct name_files *files);

#endif
