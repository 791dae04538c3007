/* origin.h - what each input, or a live run, states about itself. Decisions are made from these
 * fields, and the words of notes and of Info follow from them. */
#ifndef PROFTUI_ORIGIN_H
#define PROFTUI_ORIGIN_H

#include "base/alloc.h"
#include "model/samples.h"

struct profile;

/* Every profile has this one first: a live run itself, or whatever belongs to no one file. */
enum { RUN_ORIGIN = 0 };

/* Its strings come from profile_string, but for the two flaws. Any may be NULL. */
struct origin {
    const char *name;
    const char *format; /* as JSON gives it */
    const char *executable, *command;
    char *truncation, *damage; /* why it is not whole, and the remedy */
    bool is_growing;           /* so it is bound to end early */
    bool was_live;             /* it is a snapshot's, of a run whose sources shared one clock */
    bool holds_base;           /* it is a comparison: read as the base, it gives its other side */
    uint32_t run;              /* which of a command's runs, from 0: see repeats.h */
    struct clock clock;
};

/* While a target is watched, it is of the same run as the one being fed from. */
origin_id profile_add_origin(struct profile *profile, const char *name);
/* What is added from now on comes from this origin, and is timed by its clock. Returns the one
 * before. The reader does this for its loader. */
origin_id profile_feed_from(struct profile *profile, origin_id origin);
/* The one being fed from. Good until another is added. */
struct origin *profile_origin(struct profile *profile);

/* These state something of the origin being fed from. The program shows in Info too. */
void origin_executable(struct profile *profile, const char *path);
void origin_command(struct profile *profile, const char *command);
void origin_truncated(struct profile *profile, const char *format, ...) PRINTF_LIKE(2, 3);
void origin_damaged(struct profile *profile, const char *format, ...) PRINTF_LIKE(2, 3);
/* The rest of it has come after all. */
void origin_not_truncated(struct profile *profile);

/* Why the first origin that is truncated, or else damaged, is so; or NULL. */
const char *profile_flaw(const struct profile *profile);

/* Each origin starts at the timeline's start, except that those whose times overlap, such as the
 * ranks of one job, keep their distance. Call it before a query. */
void profile_align_clocks(struct profile *profile);

#endif
