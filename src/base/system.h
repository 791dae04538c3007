/* system.h - files, programs and the clock, on the terms that untrusted profiles call for. */
#ifndef PROFTUI_SYSTEM_H
#define PROFTUI_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/text.h"

#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

/* CLOCK_MONOTONIC in nanoseconds: the clock of every live source. */
uint64_t monotonic_now(void);
/* The processor time that the calling thread has used, with that of the programs that we ran. */
uint64_t thread_time(void);
/* Without those programs. */
uint64_t own_thread_time(void);
uint64_t modified_time(const struct stat *status);

/* For any path that a profile or binary names: opens only a regular file, so a FIFO or a device is
 * neither waited for nor touched. -1 with errno set otherwise. `status` may be NULL. */
int open_regular(const char *path, struct stat *status);
/* Appends a regular file (those of /proc too). False, with errno set, past `limit` bytes. */
bool read_regular(const char *path, size_t limit, struct text *content);

enum writers { NO_WRITER, SOME_WRITER, WRITERS_UNKNOWN };
/* Whether any process has the file open for writing. Only its owner can tell, on a local disk. */
enum writers writers_of(int fd);

/* $TMPDIR, or /tmp. */
const char *temporary_folder(void);
const char *base_name(const char *path);
/* "." for a bare name. The caller frees it. */
RETURNS_MEMORY char *folder_of(const char *path);

/* With its parents. False, with errno set, unless files can then be made in it. */
bool make_folders(const char *folder, mode_t mode);

/* Runs a program from PATH, with no shell and no input, and appends its standard output, up to
 * `limit` bytes. Its errors go to `messages`, which may be NULL. Returns its exit status, or -1
 * with errno set if it could not run, was killed (EINTR) or was cancelled (ECANCELED). */
int run_program(const char *const *arguments, size_t limit, struct text *output,
                struct text *messages);

#endif
