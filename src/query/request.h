/* request.h - a question about a profile, the same from the viewer and from a report.
 *
 * Requests cross threads by value. Their strings are borrowed, and outlive every query. Functions
 * are named by identity, a hash that is the same after a reload, and never 0. */
#ifndef PROFTUI_REQUEST_H
#define PROFTUI_REQUEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct row_span;

enum view {
    VIEW_FLAT,
    VIEW_CALLERS,
    VIEW_CALLEES,
    VIEW_TREE,
    VIEW_FLAME,
    VIEW_TIMELINE,
    VIEW_SOURCE,
    VIEW_THREADS,
    VIEW_SLOWEST,
    VIEW_HEAP,
    VIEW_INFO,
    VIEW_DETAIL, /* the subject's callers, callees, place and timeline */
    VIEW_COUNT
};

enum grouping {
    BY_FUNCTION,
    BY_MODULE,
    BY_FILE,
    BY_LINE,
    BY_TYPE,
    BY_PROCESS,
    BY_PACKAGE,
    BY_NAME,
    BY_OBJECT,
    GROUPING_COUNT
};
enum { MOST_METRIC_COLUMNS = 6 };
enum sort_key {
    SORT_SELF,
    SORT_TOTAL,
    SORT_COUNT,
    SORT_START, /* of threads, which then stand below the processes that started them */
    SORT_NAME,
    SORT_PER_CALL,
    SORT_RATIO,
    SORT_COLUMN, /* plus the column's number */
    SORT_KEY_COUNT = SORT_COLUMN + MOST_METRIC_COLUMNS
};

/* As the command line spells them. Each list ends in NULL. */
extern const char *const grouping_names[], *const sort_key_names[];

static inline bool groups_threads(enum grouping by)
{
    return by == BY_PROCESS || by == BY_NAME;
}

/* What was allocated and what was waited for are both a series' type. */
static inline bool groups_types(enum grouping by)
{
    return by == BY_TYPE || by == BY_OBJECT;
}

/* Types and threads are not something that a frame has. */
static inline bool groups_frames(enum grouping by)
{
    return !groups_types(by) && !groups_threads(by);
}

enum rule_kind { RULE_FOCUS, RULE_IGNORE, RULE_HIDE };
enum { MOST_RULES = 24, MOST_CORRECTIONS = 8, LONGEST_TRAIL = 256, MOST_TIMELINE_COLUMNS = 512 };

/* The path above a tree's first rows. Rows' own paths are odd. */
enum { TREE_TOP = 2 };

struct rule {
    enum rule_kind kind;
    const char *text;  /* a pattern, or the name that goes with the identity */
    uint64_t identity; /* or 0 */
    enum grouping by;  /* what the identity is of */
};

/* A thread is known by its ids and its file. In another run, where those differ, it is known by its
 * role: its name or rank, and its place among namesakes. */
struct thread_mark {
    uint64_t exact, role;
};

/* Says that code whose name, package, module or source path matches is the user's own, or is not.
 */
struct correction {
    const char *pattern;
    bool is_own;
};

/* Only the stalls, or one function's calls, that took at least so long. All zeros is everything. */
struct moment_choice {
    uint64_t least;
    uint64_t subject; /* its identity, or 0 for the stalls */
    const char *name;
    /* These two are for a query's own use. */
    bool are_ordinary; /* the others instead */
    const struct row_span *rows;
};

/* Which samples count, and what their stacks look like. All zeros is everything, as recorded. */
struct scope {
    const char *metric;
    struct rule rules[MOST_RULES + 1]; /* the last is for a query's own use */
    size_t rule_count;
    const char *thread_pattern;
    const char *type;               /* only the type or object with this name; or NULL */
    struct thread_mark only_thread; /* or zeros */
    const char *thread_title;       /* its name, for showing */
    enum grouping with_its;         /* and the others of its process or name, unless BY_FUNCTION */
    /* In nanoseconds from the profile's start. A `to` of 0 is the end. */
    uint64_t from, to;
    uint64_t window; /* if not 0, only this long before `to` */
    struct moment_choice moments;
    size_t shot;  /* for a metric that goes by heap shots: from 1, or 0 to go by the time */
    uint32_t run; /* only that one of a repeated command, from 1; or 0 */
    bool inlines, wrappers, idle, fold_recursion;
    bool keeps_parts; /* the rest of a function that gcc split is a frame of its own */
    bool own;         /* hides what is not the user's own code */
    struct correction corrections[MOST_CORRECTIONS]; /* a later one wins */
    size_t correction_count;
    enum grouping by;
};

/* Rows of a tree are named by their `path`. */
struct tree_options {
    bool all_open, inverted;
    uint64_t reveal;             /* a function whose costliest row is to be on show, or 0 */
    uint64_t open_hottest_below; /* a path, or 0 */
    uint32_t most_levels;        /* or 0 */
    double least_share;          /* of the total, or of the zoomed row */
    uint64_t
        zoom[LONGEST_TRAIL]; /* the identities down to the row that a flame graph is zoomed to */
    size_t zoom_depth;
    bool crop; /* leaves out all cost outside that row */
};

struct flat_options {
    const char *columns;  /* the names of more metrics, with commas between; or NULL */
    size_t spare_columns; /* without those, there is room for this many */
    bool with_ratios;     /* cost per call, and any well-known ratio of two metrics */
    uint64_t down_to;     /* a function that is listed, with `most_rows` after it; or 0 */
    bool omits_unchanged; /* of a comparison by self cost; it counts no rows as left out */
    bool is_fuzzy; /* the filter is a few letters of a name, and the best match comes first */
};

struct source_options {
    bool disassemble;
    bool labels_jumps;  /* short labels take the place of addresses */
    bool nests_inlined; /* a line has the cost of what was inlined into it, and opens to show it */
    const char *folder;
};

struct heap_options {
    size_t shot, base_shot;             /* from 1. 0 is the last one, and none */
    const char *holders[LONGEST_TRAIL]; /* a type, then each holder on the way to the roots */
    size_t holder_count;
    bool picks_growth; /* chooses the two shots itself */
};

struct chart_options {
    uint32_t thread;  /* its id plus one, or 0 for the busiest */
    uint32_t columns; /* 0 for every call of every thread */
};

struct detail_options {
    uint32_t timeline_columns;
    bool is_zoomed; /* those columns cover the range, and not the whole profile */
    bool with_neighbours;
    bool is_of_object; /* the one that the scope's `type` names */
};

struct gate_options {
    bool is_on;
    double limit; /* in percent */
};

struct request {
    enum view view;
    struct scope scope;
    bool identifies; /* gives rows their identities, which reports have no use for */
    bool compare;    /* with the base profile; without one, a level with what it was at the start of
                        the range */
    bool lists_runs; /* what each run of a repeated command cost */
    bool may_open_on_wall; /* if waiting dominates. A script needs the same metric every time */
    /* For the viewer, whose notes name keys instead of options: the key of a named action. */
    const char *(*key_of)(const char *action);

    /* The subject: by identity, else by an exact name or a pattern, else the costliest. */
    uint64_t subject;
    const char *subject_name;

    const char *filter; /* keeps the rows that match */
    const char *search; /* marks the rows that match, and opens a tree to show them */
    enum sort_key sort;
    size_t most_rows; /* or 0 */

    struct flat_options flat;
    struct tree_options tree;
    const uint64_t *open_paths; /* of a tree, sorted; borrowed for the one query */
    size_t open_count;
    struct source_options source;
    struct heap_options heap;
    uint32_t lane_columns;
    struct chart_options chart;
    struct detail_options detail;
    struct gate_options gate;
};

/* Reads the text from `start` to `end`, such as "2.5" or "2.5s", as nanoseconds. */
bool parse_seconds(const char *start, const char *end, uint64_t *time);
/* "2-3.5", "2-" or "-3.5". An end that is left out is 0. */
bool parse_time_range(const char *text, uint64_t *from, uint64_t *to);

/* How whoever asked can do it: the action's key in the viewer, and otherwise the option. */
const char *key_or_option(const struct request *request, const char *action, const char *option);

bool is_path_open(const struct request *request, uint64_t path);
/* As it was given, from the start of a profile that lasts `duration`. It is never empty. */
void scope_range(const struct scope *scope, uint64_t duration, uint64_t *from, uint64_t *to);
bool scope_is_timed(const struct scope *scope);
bool asks_for_latency(const struct scope *scope);
/* Whether they pass and weigh the same samples of any one metric. */
bool scope_equal(const struct scope *a, const struct scope *b);

#endif
