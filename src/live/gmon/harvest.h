/* harvest.h - all the gmon data of a live target, from memory and from files: each part is counted
 * once, and kept for --save. */
#ifndef PROFTUI_HARVEST_H
#define PROFTUI_HARVEST_H

#include "live/source.h"
#include "load/gmon/collection.h"

#define PREFIX_VARIABLE "GMON_OUT_PREFIX"

struct kept_recording {
    int64_t pid;
    struct gmon_recording recording;
};

/* Start with only the first field set. */
struct harvest {
    struct watched *watched;
    struct gmon_collection *collection; /* NULL until it is needed */
    ARRAY(struct kept_recording) kept;
    struct idmap settled_files; /* by file_version: old ones, and those already accounted for */
    struct idmap waiting_files; /* seen once, and perhaps still being written */
    struct idmap followed_pids;
    bool read_any_process;
    pid_t first_local_pid; /* 0 where unseen files are expected to be ranks */
    uint64_t possible_forks;
};

RETURNS_MEMORY struct gmon_collection *harvest_collection(struct harvest *harvest);
/* Adds a recording at link-time addresses to the profile. */
void harvest_add(struct gmon_program *program, thread_id thread, uint64_t time,
                 const struct gmon_recording *recording);
/* Takes over the recording, and leaves it empty. */
void harvest_keep(struct harvest *harvest, int64_t pid, struct gmon_recording *recording);
/* Reads a file into an empty recording, at link-time addresses, unless it was accounted for. NULL
 * if it cannot be used. `executable` is NULL when unknown: then a failure gets a note. */
struct gmon_program *harvest_read(struct harvest *harvest, const char *path,
                                  struct binary *executable, struct gmon_recording *recording);
/* The file, as it is now, will never join. */
void harvest_settle_file(struct harvest *harvest, const char *path);

enum harvest_scan { SCAN_BEFORE_START, SCAN_WHILE_RUNNING, SCAN_AT_END };

/* Adds the files of processes that we never saw: ranks on other hosts, and very short runs. They
 * are PREFIX.PID or, with no prefix, gmon.out. */
void harvest_scan(struct harvest *harvest, const char *prefix, enum harvest_scan when);

/* Writes gmon.out or, for several processes, gmon.out.PID. */
bool harvest_save(const struct harvest *harvest, struct error *error);
void harvest_free(struct harvest *harvest);

#endif
