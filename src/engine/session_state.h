/* session_state.h - the inside of a session, for the files that implement session.h. */
#ifndef PROFTUI_SESSION_STATE_H
#define PROFTUI_SESSION_STATE_H

#include "engine/reading.h"
#include "engine/session.h"

enum session_state {
    SESSION_UNSTARTED,
    SESSION_AWAITING, /* a file that is not there, or not whole, yet */
    SESSION_OPEN,
    SESSION_FAILED,
};

enum base_state { BASE_NONE, BASE_LOADING, BASE_READY };

enum reload_state {
    RELOAD_NONE,
    RELOAD_OF_NEW_RUN,
    RELOAD_OF_SAME_RUN, /* the files are unchanged, so the base stays */
    RELOAD_FAILED,      /* so any change, to the executable too, is worth another try */
};

struct session {
    struct tracing_outcome tracing;
    struct session_options options;
    char *chosen_executable;
    struct watch *watch; /* NULL unless files are followed or awaited */
    size_t dependencies_watched;
    bool is_held;

    enum session_state state;
    struct reading *current; /* NULL until there is something to read */
    enum reload_state reload;
    struct reading *next; /* the reload, until it is fit to be shown */
    struct {
        enum base_state state;
        struct reading *reading;
        bool is_in_file;         /* it is the other side of the current files */
        bool borrows_executable; /* it is being tried with the other side's, and its symbols */
    } base;

    struct error error;
    struct error unsaved_run; /* why an earlier run of the command was not saved, if so */
    struct write_remark write_remark;
    uint32_t generation, fetches_taken, arrivals_taken;
    uint64_t earlier_revisions;
};

/* Files are read without their trace until it is asked for, and then once more with it. */
void session_read_trace(struct session *session);

static inline bool session_is_fetching(const struct session *session)
{
    return fetcher_counts(session->options.load.fetcher).asked != session->fetches_taken;
}

/* A stripped executable is refused, but its symbols may be on their way. */
static inline bool session_has_failed(const struct session *session)
{
    return session->state == SESSION_FAILED &&
           !(session->error.kind == ERROR_EXECUTABLE && session_is_fetching(session));
}

#endif
