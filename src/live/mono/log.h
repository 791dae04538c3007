/* log.h - the log of one running Mono, and the socket of its profiler. */
#ifndef PROFTUI_MONO_LOG_H
#define PROFTUI_MONO_LOG_H

#include "live/source.h"
#include "load/reader.h"

struct mono_log {
    struct watched *watched;
    pid_t pid;
    struct reader *reader; /* NULL once it is released */
    origin_id origin;
    char *users_path; /* NULL for a log that we asked for */
    bool is_read, takes_shots;
    struct error failure; /* empty unless it cannot be read */
    /* Mono ignores a request for a shot that it reads together with another byte, so those have a
     * connection of their own. */
    int socket, shot_socket;
    int writable_fd; /* or -1 if it must stay whole */
    uint64_t next_flush, released;
};

/* Takes the log of that process out of the folder. False while it lacks a header. */
bool mono_log_open(struct mono_log *log, struct watched *watched, int folder, pid_t pid,
                   bool is_first);
/* Returns whether more is ready. */
bool mono_log_step(struct mono_log *log, int folder);
/* These return whether Mono could be asked. */
bool mono_log_ask_for_flush(struct mono_log *log);
bool mono_log_ask_for_shot(const struct mono_log *log);
/* Closes its files. It may be called again. */
void mono_log_release(struct mono_log *log);

#endif
