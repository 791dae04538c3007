/* target.h - a running program that we launch or attach to, and everything that watches it.
 *
 * It feeds a profile as a reader does. Worker thread only, and that thread must outlive it. All its
 * times are on CLOCK_MONOTONIC. */
#ifndef PROFTUI_TARGET_H
#define PROFTUI_TARGET_H

#include <stdio.h>
#include <sys/types.h>

#include "live/keeper.h"
#include "load/loader.h"

enum call_graph { CALL_GRAPH_AUTO, CALL_GRAPH_FP, CALL_GRAPH_DWARF };
enum sampler_choice { SAMPLER_AUTO, SAMPLER_PERF, SAMPLER_TIMER };
enum {
    /* Far from keeping step with a loop of any round length, which would be seen in one place for
     * long: against one of 1 ms, each sample falls 3% earlier. */
    DEFAULT_FREQUENCY = 1031,
    HIGHEST_FREQUENCY = 100000,
    LARGEST_STACK_COPY = 65528,
    MOST_ROOTS = 256
};

struct target_options {
    char *const *command;       /* NULL-terminated; NULL to attach to the `pids` */
    pid_t pids[MOST_ROOTS + 1]; /* up to a 0 */
    uint32_t frequency;
    size_t runs; /* of the command, one after another; 0 is one */
    enum sampler_choice sampler;
    enum call_graph call_graph;
    uint32_t stack_copy;     /* in bytes, a multiple of 8; 0 for as much as the rings allow */
    uint32_t alloc_interval; /* in bytes; 0 lets it follow the program */
    const char *metric;      /* chooses what is recorded; or NULL */
    const char *traced_name; /* of a function whose calls are timed from the start; or NULL */
    const char *save_folder; /* or NULL */
    /* Where a launched command's output and errors go. It gets our standard input. It shares our
     * terminal and process group only if this is standard error. */
    int output_fd;
    bool follows_orphans; /* the run goes on while any process outlives the first */
};

enum target_state { TARGET_RUNNING, TARGET_EXITED, TARGET_KILLED, TARGET_GONE };

struct target_status {
    enum target_state state; /* GONE: an attached process ended, and we cannot know how */
    int code;                /* the exit status, or the signal */
    pid_t pid;
    bool launched, can_take_shots, can_give_names, is_tracing;
    const char *name;    /* the program's base name */
    const char *sampler; /* what samples its CPU time: "perf", say; or NULL */
};

struct target;

/* NULL when the run is refused, or there is nothing at all to watch. What works only in part gets a
 * note. The options must outlast it. */
struct target *target_start(struct load_context *context, const struct target_options *options,
                            struct error *error);
/* After STEP_DONE: whether the command is to run once more. One that failed is not. */
bool target_repeats(const struct target *target);
/* Frees the target, and starts that run in the same profile. NULL as with target_start. */
struct target *target_repeat(struct target *target, struct error *error);
/* Collects what is new. After STEP_WAITING, call again within target_patience. STEP_DONE comes once
 * the target has ended and all that it left is read. It never fails. */
enum step target_step(struct target *target);
/* The longest wait before the next target_step, in milliseconds. */
int target_patience(const struct target *target);
/* Adds the waits and unsampled time that are held back to the profile, for a last snapshot. */
void target_flush(struct target *target);
/* Brings notes and facts up to date. */
void target_settle(struct target *target);
struct target_status target_status(const struct target *target);
/* Asks for a heap shot, if it can take one. */
void target_take_shot(struct target *target);
/* Counts and times the function's calls from now on, in place of any other's. NULL only stops. */
bool target_trace(struct target *target, const struct function *function, struct error *error);
/* Has its Java processes write the names of their compiled code. It can take seconds. */
void target_ask_for_names(struct target *target);
/* For a lack of memory. The command goes on, and STEP_DONE still waits for its end. */
void target_stop_recording(struct target *target);
/* Stops watching, and stops a command that we launched if it still runs; never signals an attached
 * process. Reads what is left and completes the save. If the command is slow to exit, it says so on
 * `progress`, which may be NULL. False, with the error, if saving failed. */
bool target_finish(struct target *target, FILE *progress, struct error *error);
/* Finishes it if need be, and removes its temporary files. */
void target_free(struct target *target);

/* These are safe in a signal handler, from any thread. */

/* How commands are stopped from now on; at first by STOP_TERMINATE. */
void target_choose_stop(enum stop_order order);
/* For a crash of ours, which must not end the command. */
void target_abandon(void);
/* Around a time in which we are stopped, when nothing would limit what breakpoints cost. */
void target_pause_tracing(bool is_paused);

#endif
