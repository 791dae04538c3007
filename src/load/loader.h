/* loader.h - what a format implements. A new format is one of these and a row in formats.c.
 *
 * A finished file, a growing file and a pipe take the same path, and a file that arrives in pieces
 * gives the same profile as the file read whole. Loaders never print and never block. */
#ifndef PROFTUI_LOADER_H
#define PROFTUI_LOADER_H

#include "load/input.h"
#include "model/profile.h"
#include "symbols/binary.h"

struct load_options {
    const char *executable;  /* --exe, or an executable among the paths; or NULL */
    const char *symbols;     /* --symbols, or NULL */
    const char *symfs;       /* or NULL */
    struct fetcher *fetcher; /* of --debuginfod, or NULL */
    bool awaits_fetches;     /* as a report does, unless it would lose samples */
    bool force;
    bool is_base;         /* of a comparison: a file that holds both sides gives its earlier one */
    bool follow;          /* files may still grow: wait at their end */
    bool keeps_trace;     /* see model/trace.h */
    bool header_suffices; /* for `--report info`: no fitting executable is only a note */
};

struct format;

/* What a format's inputs share within one profile, such as the executable of a thousand ranks. */
struct shared_state {
    const struct format *format;
    void *state;
};

/* The files of --exe and --symbols, as native/executable.h opens them. */
struct given_files {
    struct binary *executable, *symbols; /* or NULL */
    const char *real_name;               /* of the executable, past any links */
    ARRAY(struct binary *) programs;     /* those that have been given the symbols */
};

/* One profile under construction. It outlives its readers. */
struct load_context {
    struct load_options options;
    struct profile *profile;
    struct binaries *binaries;
    struct given_files given;
    ARRAY(struct shared_state) shared;
    /* Files other than the inputs whose change calls for a reload: the executable. */
    ARRAY(const char *) dependencies;
};

enum step {
    STEP_MORE,    /* call again */
    STEP_WAITING, /* out of bytes for now; never once the input has ended */
    STEP_DONE,    /* perhaps with notes */
    STEP_FAILED,  /* nothing of this input can be shown; see the error */
};

enum settle {
    SETTLE_PROGRESS, /* in mid-load */
    SETTLE_STALLED,  /* no bytes have come for a while, so it may have ended unfinished */
    SETTLE_ENDED,    /* no step follows */
};

enum probe { PROBE_NO, PROBE_MAYBE, PROBE_YES };

/* A probe sees this much, unless the input is shorter or a pipe has sent no more yet. */
enum { PROBE_SIZE = 64 * 1024 };

struct format {
    const char *name;       /* as JSON gives it */
    bool grows;             /* its files are appended to; any other is read again when it changes */
    bool loads_last;        /* it annotates the functions of other inputs */
    bool judges_executable; /* by its addresses or build ids; otherwise --exe must fit by name */

    /* The first YES in the table wins, then the first MAYBE. */
    enum probe (*probe)(struct bytes head);
    /* Reads nothing yet. The input outlives the state that it returns. */
    void *(*open)(struct load_context *context, struct input *input);
    /* Does a few milliseconds of work. */
    enum step (*step)(void *state, struct error *error);
    /* Optional. Called before the profile is shown, any number of times: brings notes and facts up
     * to date and, unless in mid-load, releases whatever was held back. */
    void (*settle)(void *state, enum settle reason);
    void (*close)(void *state);

    /* Optional. Frees what the format keeps in load_shared. */
    void (*free_shared)(void *state);
    /* Optional. Whether the input was recorded from this executable. */
    bool (*belongs_to)(struct input *input, struct binary *executable);
    /* Optional. If the folder is one recording of this format, the file to open; the caller frees.
     */
    char *(*entry_of_folder)(const char *folder);
};

/* The options' strings must outlast the context. */
RETURNS_MEMORY struct load_context *load_context_new(struct load_options options);
void load_context_free(struct load_context *context);
/* Once every reader is closed, this makes room for the queries. */
void load_release_shared(struct load_context *context);
/* The format's own slot, NULL at first. The address is good until the next call. */
void **load_shared(struct load_context *context, const struct format *format);
void load_depends_on(struct load_context *context, const char *path);

/* The pid in a name such as gmon.out.4711, or UNKNOWN_NUMBER. */
int64_t pid_in_file_name(const char *path);

#endif
