/* gmon_files.h - all the gmon data of a live target, from memory and from files: each part is
 * counted once, and kept for --save. */
#ifndef PROFTUI_GMON_FILES_H
#define PROFTUI_GMON_FILES_H

#include "live/source.h"
#include "load/gmon/collection.h"

#define PREFIX_VARIABLE "GMON_OUT_PREFIX"

struct kept_recording {
    int64_t pid;
    struct gmon_recording recording;
};

/* Start with only the first field set. */
struct gmon_files {
    struct watched *watched;
    struct gmon_collection *collection; /* NULL until it is needed */
    ARRAY(struct kept_recording) kept;
    struct idmap counted_files; /* by file_version: old ones, and those already accounted for */
    struct idmap waiting_files; /* seen once, and perhaps still being written */
    struct idmap followed_pids;
    bool read_any_process;
    pid_t first_local_pid; /* 0 where unseen files are expected to be ranks */
    uint64_t possible_forks;
};

RETURNS_MEMORY struct gmon_collection *gmon_files_collection(struct gmon_files *files);
/* Adds a recording at link-time addresses to the profile. */
void gmon_files_add(struct gmon_program *program, thread_id thread, uint64_t time,
                    const struct gmon_recording *recording);
/* Takes over the recording, and leaves it empty. */
void gmon_files_keep(struct gmon_files *files, int64_t pid, struct gmon_recording *recording);
/* Reads a file into an empty recording, at link-time addresses, unless it was accounted for. NULL
 * if it cannot be used. `executable` is NULL when unknown: then a failure gets a note. */
struct gmon_program *gmon_files_read(struct gmon_files *files, const char *path,
                                     struct binary *executable, struct gmon_recording *recording);
/* No scan will add this version of the file. */
void gmon_files_mark_counted(struct gmon_files *files, const char *path);

enum scan_time { SCAN_BEFORE_START, SCAN_WHILE_RUNNING, SCAN_AT_END };

/* Adds the files of processes that we never saw: ranks on other hosts, and very short runs. They
 * are PREFIX.PID or, with no prefix, gmon.out. */
void gmon_files_scan(struct gmon_files *files, const char *prefix, enum scan_time when);

/* Writes gmon.out or, for several processes, gmon.out.PID. */
bool gmon_files_save(const struct gmon_files *files, struct error *error);
void gmon_files_free(struct gmon_files *files);

#endif
