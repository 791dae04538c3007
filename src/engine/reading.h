/* reading.h - one reading of a set of files, or one run of a target, into one profile. */
#ifndef PROFTUI_READING_H
#define PROFTUI_READING_H

#include <poll.h>

#include "engine/inputs.h"
#include "live/target.h"
#include "load/reader.h"
#include "query/query.h"

/* A file as it was when it was read. */
struct opened {
    const char *path;
    origin_id origin;
    struct stat status;
    struct reader *reader; /* until it is done */
    bool put_off;          /* until the others are read */
    bool stalled, seen_growing;
    uint64_t bytes_read, last_growth, live_until;
};

struct reading {
    struct inputs inputs;
    struct load_context *context;
    struct query_cache *cache;
    struct target *target; /* or NULL */
    bool target_done;
    bool gave_up; /* recording, for lack of memory */

    ARRAY(struct opened) files; /* those of `inputs` that have had their turn */
    size_t first_unfinished, failures;
    struct error first_failure;
    uint64_t bytes_in_all;
    size_t siblings;   /* as count_siblings */
    bool caught_up;    /* it has been out of bytes at least once */
    uint64_t revision; /* counts changes to the profile */
    uint64_t settled_revision;
};

/* NULL on failure. The options' strings must outlive the reading. */
struct reading *reading_of_files(struct paths_given paths, struct load_options options,
                                 struct error *error);
struct reading *reading_of_target(const struct target_options *target, struct load_options options,
                                  struct error *error);
void reading_free(struct reading *reading);

/* Fails only if every file does. Those that fail beside others get a note. */
enum step reading_step(struct reading *reading, struct error *error);
/* Makes the profile fit to be queried. */
void reading_settle(struct reading *reading);
/* After debug files have arrived: the next settling names the frames again. */
void reading_rename(struct reading *reading);
/* Takes what has arrived as all that there is. See target_finish. */
bool reading_finish(struct reading *reading, FILE *progress, struct error *error);

/* After STEP_WAITING: the pipes to wait on, and the longest wait in milliseconds or -1. */
size_t reading_pipes(const struct reading *reading, struct pollfd *pipes, size_t most);
int reading_patience(const struct reading *reading);

/* Whether a file was replaced or rewritten, as opposed to growing while we follow it. */
bool reading_is_outdated(const struct reading *reading);
/* Whether something is still being written, as far as we can tell. */
bool reading_is_live(const struct reading *reading);
/* Not if it is of a target or a pipe. */
bool reading_can_be_repeated(const struct reading *reading);
bool reading_uses(const struct reading *reading, const struct stat *file);
bool reading_has_writer(const struct reading *reading);
bool reading_has_data(const struct reading *reading);
/* From 0 to 1. */
double reading_progress(const struct reading *reading);

#endif
