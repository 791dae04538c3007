/* inputs.h - from the paths that the user typed to the profiles to read and their executable. */
#ifndef PROFTUI_INPUTS_H
#define PROFTUI_INPUTS_H

#include "load/loader.h"

struct paths_given {
    const char *const *list;
    size_t count;
};

enum folder_kind { FOLDER_RECORDINGS = 1 << 0, FOLDER_SNAPSHOTS = 1 << 1 };

/* All zeros is an empty one. It owns its strings. */
struct inputs {
    ARRAY(const char *) files;
    ARRAY(const char *) folders; /* that were opened whole, and may gain files */
    unsigned folder_kinds;       /* of the files that they gave */
    const char *passed_over;     /* one that is of the other kind; or NULL */
    const char *executable;      /* or NULL */
    bool is_newest;              /* no file was named, so the newest one was chosen */
    struct pool names;
};

/* `executable`, from --exe, may be NULL. A file that does not exist is listed all the same. */
bool inputs_find(struct inputs *inputs, struct paths_given paths, const char *executable,
                 struct error *error);
/* Adds the profiles that the folders have gained. Returns whether there were any. */
bool inputs_rescan(struct inputs *inputs);
/* Of any kind, in the natural order of their names. */
void each_profile_in(const char *folder,
                     void (*visit)(void *state, const char *path, const struct format *format,
                                   uint64_t modified),
                     void *state);
void inputs_free(struct inputs *inputs);

#endif
