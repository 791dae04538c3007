/* watch.h - learning that files may have changed: by inotify, or else by a slow poll. */
#ifndef PROFTUI_WATCH_H
#define PROFTUI_WATCH_H

#include <stdbool.h>

struct watch;

struct watch *watch_new(void);
void watch_free(struct watch *watch);

/* A file is watched by its name, so it need not exist yet and may be replaced. */
void watch_file(struct watch *watch, const char *path);
void watch_folder(struct watch *watch, const char *path);

/* Readable when inotify has events; or -1. */
int watch_fd(const struct watch *watch);
/* Reads those events. True once it is time to look at the files: soon after a writer has closed
 * one, and later if it keeps it open, since it may be half-written. */
bool watch_is_due(struct watch *watch);
/* The longest wait before asking again, in milliseconds; -1 for no limit. */
int watch_patience(const struct watch *watch);

#endif
