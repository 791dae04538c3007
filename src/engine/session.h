/* session.h - what is on show, what it is compared with, and the reload that may replace it.
 *
 * One thread only: the worker's in the viewer, and the main one for a report. */
#ifndef PROFTUI_SESSION_H
#define PROFTUI_SESSION_H

#include <limits.h>

#include "engine/export_file.h"
#include "engine/inputs.h"
#include "engine/run_grouping.h"
#include "live/target.h"
#include "report/output.h"
#include "symbols/fetcher.h"

/* Its strings must outlive the session. With `load.follow`, files are followed and reloaded. */
struct session_options {
    struct paths_given paths;
    struct load_options load;
    const char *base, *base_executable;
    bool wait, debuginfod;
    struct export_options export;
    bool has_target;
    struct target_options target;
};

enum session_phase {
    PHASE_AWAITING, /* a file that is not there yet */
    PHASE_LOADING,
    PHASE_LIVE,
    PHASE_AT_REST,
    PHASE_FAILED,
};

/* What came of the latest session_trace. */
struct tracing_outcome {
    uint32_t number;   /* counts them */
    char failure[512]; /* or empty */
};

struct session_status {
    enum session_phase phase;
    int percent_loaded;
    char title[256];       /* the files, or the command */
    char folder[PATH_MAX]; /* of the first file; or empty */
    const char *sampler;   /* of a target; or NULL */
    uint32_t generation;   /* counts reloads and reruns */
    size_t siblings;       /* of the newest file, which were left out */
    bool reloading;
    bool fetching; /* debug files are on their way, or not yet in use */
    struct fetch_counts fetches;
    bool has_base, base_is_given;
    bool has_target, launched, can_take_shots, can_give_names, is_tracing;
    struct tracing_outcome tracing;
    enum target_state target_state;
    int target_code;
    uint32_t run; /* of a repeated command, from 1 */
    /* Why a changed file has not replaced the view, or why a command could not run again. */
    char setback[512];
};

struct session;

RETURNS_MEMORY struct session *session_new(const struct session_options *options);
/* Stops any command that it launched. False if the recording could not be saved. */
bool session_finish(struct session *session, struct error *error);
void session_free(struct session *session);

/* A bounded piece of work. STEP_DONE holds until a file changes. After STEP_FAILED, only
 * session_use_executable helps. */
enum step session_step(struct session *session, struct error *error);
/* After any other step than STEP_MORE: sleeps until there may be work, `wake_fd` is readable, a
 * signal comes, or `most` milliseconds pass. Either may be -1. */
void session_wait(struct session *session, int wake_fd, int most);

/* Changes whenever a query could give another answer. 0 while there is nothing to ask. */
uint64_t session_revision(const struct session *session);
struct session_status session_status(const struct session *session);
bool session_status_equal(const struct session_status *a, const struct session_status *b);
/* Those of the folders on show, which the caller frees; NULL unless there are several. */
struct runs *session_runs(const struct session *session);
/* As run_query. Needs a revision other than 0. */
struct answer *session_query(struct session *session, const struct request *request);
/* Writes the answer, and its notes to `notes` unless that is NULL. It never replaces an input. */
bool session_write(struct session *session, const struct request *request,
                   const struct output *output, FILE *notes, struct error *error);
/* What more there is to say of the file that was written last; often nothing. */
struct write_remark session_write_remark(const struct session *session);

/* Keeps the run where rescue.h says. Returns the path, which the caller frees; or NULL. */
char *session_rescue(struct session *session);
/* After session_finish: the notes on processes that were left running, or had to be killed. */
void session_write_farewell(const struct session *session, FILE *out);

/* While held, nothing is reloaded. A target or a pipe is still read, or it would stall. */
void session_hold(struct session *session, bool held);
/* Runs the command again, or reads the files again. The run before becomes the base. */
void session_restart(struct session *session, struct better_run change);
/* Stops a repeated command, whose next run then follows. */
void session_end_run(struct session *session);
/* Asks the target for a heap shot, if `can_take_shots`. It arrives as any other does. */
void session_take_shot(struct session *session);
/* Counts and times the calls of the function with that identity, in the target; 0 stops that. */
void session_trace(struct session *session, uint64_t identity);
/* Asks the target for the names of its compiled code, if `can_give_names`. */
void session_ask_for_names(struct session *session);
/* Starts afresh with this executable, which is copied. */
void session_use_executable(struct session *session, const char *path);

#endif
