/* source_files.h - the text of source files, which may have moved, changed or gone. */
#ifndef PROFTUI_SOURCE_FILES_H
#define PROFTUI_SOURCE_FILES_H

#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/text.h"
#include "model/sources.h"

struct source_file {
    const char *recorded_path;
    const char *path;      /* where it was found; the recorded one if it was not */
    const char *real_path; /* that, with links resolved, if it was read for a copy; or NULL */
    bool found;
    bool is_withheld; /* it is there, but may not be copied */
    uint64_t modified;
    struct text content;
    ARRAY(const char *) lines; /* empty where a snapshot did not keep them */
};

/* A profile can name any file. That is harmless on the user's own screen, but not in a copy that
 * they hand on. */
enum source_reach {
    ANY_FILE,
    BELOW_FOLDER, /* once links and ".." are resolved */
    NAMED_FILE,   /* that, or the very file: no link to one of another name */
};

/* Start with `kept`, `folder` (or NULL) and `strings` set. */
struct source_files {
    const struct kept_sources *kept; /* outranks the disk, since it is the text that was built */
    const char *folder;
    struct arena *strings; /* takes the paths and lines that are handed out */
    enum source_reach reach;
    ARRAY(struct source_file) files;
};

/* Files are told apart by the address of their path. Good until the next call. */
const struct source_file *source_file(struct source_files *files, const char *recorded_path);
/* From 1, with tabs expanded. NULL past the end, or if it was not kept. */
const char *source_line(struct source_files *files, const struct source_file *file, uint32_t line);
bool source_has_line(const struct source_file *file, uint32_t line);
void source_files_free(struct source_files *files);

#endif
