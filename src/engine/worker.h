/* worker.h - the thread that owns the session, so that the viewer never waits for it.
 *
 * It alternates load steps with queries, and asks its standing questions again whenever the profile
 * has changed. These functions are for one other thread, and return at once. */
#ifndef PROFTUI_WORKER_H
#define PROFTUI_WORKER_H

#include "engine/session.h"

/* The standing questions: the view, and the details of its selection. */
enum question { QUESTION_VIEW, QUESTION_DETAIL, QUESTION_COUNT };

struct news {
    struct answer *answers[QUESTION_COUNT]; /* the caller's now; NULL where there is no new one */
    uint64_t tickets[QUESTION_COUNT];       /* of the requests that they answer */
    struct session_status status;
    struct error error;    /* with PHASE_FAILED */
    struct runs *runs;     /* as session_runs, once the files are read: the caller's now */
    struct output written; /* its format is NULL if nothing was tried */
    struct write_remark write_remark;
    char *write_failure; /* the caller's now; or NULL */
};

struct worker;

/* NULL if the system cannot give it a thread. */
struct worker *worker_start(const struct session_options *options, struct error *error);
/* Waits for it to end. As session_finish, after session_rescue if it must. */
bool worker_stop(struct worker *worker, bool must_rescue, struct error *error);

/* Readable when there is news. */
int worker_fd(const struct worker *worker);
void worker_collect(struct worker *worker, struct news *news);

/* Replaces the question, and returns its ticket, which is never 0. */
uint64_t worker_ask(struct worker *worker, enum question question, const struct request *request);
/* As session_write, with the outcome in the news. False while another is waiting. The path must
 * outlive the worker. */
bool worker_write(struct worker *worker, const struct request *request, struct output output);

/* As the session's. While held, questions are answered only when they are asked, and once more when
 * all that came before the hold has been read. */
void worker_hold(struct worker *worker, bool held);
void worker_restart(struct worker *worker, struct better_run change);
void worker_take_shot(struct worker *worker);
void worker_trace(struct worker *worker, uint64_t identity);
void worker_ask_for_names(struct worker *worker);
void worker_use_executable(struct worker *worker, const char *path);

#endif
