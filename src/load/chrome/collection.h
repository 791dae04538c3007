/* collection.h - what a trace's events come to while it is read: threads, calls, and samples. */
#ifndef PROFTUI_CHROME_COLLECTION_H
#define PROFTUI_CHROME_COLLECTION_H

#include "load/chrome/names.h"
#include "load/chrome/nesting.h"
#include "load/v8/tree.h"

/* One pid and tid. Its texts are ids in the collection's names, where 0 is the empty one. */
struct event_track {
    uint32_t pid, tid, name;
    thread_id thread;                    /* NO_ID until something is measured in it */
    ARRAY(struct event_call) open_calls; /* begun by B events */
    struct event_call latest_complete;
    struct nesting nesting;
    struct v8_tree *first_tree; /* or NULL */
    int64_t latest_tree_start;
};

/* Start with the first two set. */
struct collection {
    struct profile *profile;
    const char *file;

    struct event_names names;
    uint64_t summed_durations;
    ARRAY(struct event_track) tracks;
    struct idmap track_of_ids, name_of_process, tree_of_ids;
    ARRAY(struct v8_tree *) trees;
    /* The calls of B and E events, whose order in the file is that of their nesting; and of X. */
    struct sorter paired, complete;
    ARRAY(struct event_call) endless; /* X events with no duration */

    int64_t earliest, latest;
    int64_t callees_first_votes;
    uint64_t events, calls, estimated_calls, unfinished, unbegun, unreadable;
    uint64_t asynchronous, others;
    bool is_from_clang, ends_repeat_names;
};

/* A trace_event's handler. */
void collection_add(void *state, const struct trace_event *event);
/* Ends what is open at the last time in the trace, names the threads, and sorts the calls. */
void collection_finish(struct collection *collection);
/* Takes the next call in order of start, callers first. False when none is left. */
bool collection_next(struct collection *collection, struct event_call *call);
void collection_free(struct collection *collection);

#endif
