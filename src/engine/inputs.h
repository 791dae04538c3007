/* inputs.h - from the paths that the user typed to the profiles to read and their executable. */
#ifndef PROFTUI_INPUTS_H
#define PROFTUI_INPUTS_H

#include "load/loader.h"

struct paths_given {
    const char *const *list;
    size_t count;
};

/* All zeros is an empty one. It owns its strings. */
struct inputs {
    ARRAY(const char *) files;
    ARRAY(const char *) folders; /* that were opened whole, and may gain files */
    const char *executable;      /* or NULL */
    bool is_newest;              /* no file was named, so the newest one was chosen */
    struct pool names;
};

/* `executable`, from --exe, may be NULL. A file that does not exist is listed all the same. */
bool inputs_find(struct inputs *inputs, struct paths_given paths, const char *executable,
                 struct error *error);
/* Adds the profiles that the folders have gained. Returns whether there were any. */
bool inputs_rescan(struct inputs *inputs);
void inputs_free(struct inputs *inputs);

#endif
