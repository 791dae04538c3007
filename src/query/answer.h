/* answer.h - the result of a query. It owns everything that it points to, and never changes, so it
 * can cross to another thread. Its strings are as the profile had them: not yet safe to show. */
#ifndef PROFTUI_ANSWER_H
#define PROFTUI_ANSWER_H

#include "base/arena.h"
#include "model/command.h"
#include "model/facts.h"
#include "model/notes.h"
#include "model/profile.h"
#include "query/view_traits.h"

/* A figure that the input cannot give. */
#define UNKNOWN UINT64_MAX

struct cost {
    uint64_t self, total;
    uint64_t self_samples, total_samples;
    uint64_t count; /* of a function, its calls; of a line, its runs; of a type, its objects */
    bool estimated; /* the total is */
};

#define UNKNOWN_COST ((struct cost){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, false})

/* Why a total is shown as the range between its bounds, and not as its estimate. */
enum range_cause {
    NO_RANGE,
    RANGE_OF_FEW_CALLS,
    RANGE_OF_CYCLE,
    RANGE_OF_UNCOUNTED_CALLS, /* by libraries, or to code that counts none */
};

/* What arcs prove about a total. */
struct total_bounds {
    uint64_t low, high;
    enum range_cause shown_as_range;
};

#define UNKNOWN_BOUNDS ((struct total_bounds){UNKNOWN, UNKNOWN, NO_RANGE})

/* The two sides of a comparison. */
enum { CURRENT, BASE, SIDES };

enum row_flag {
    ROW_HAS_CHILDREN = 1 << 0,
    ROW_OPEN = 1 << 1,
    ROW_RECURSIVE = 1 << 2, /* it is higher up the same path, or in a cycle with its parent */
    ROW_MATCHES = 1 << 3,
    ROW_INLINED = 1 << 4,
    ROW_HOTTEST_END = 1 << 5,        /* where `open_hottest_below` led */
    ROW_CALLER = 1 << 6,             /* of a detail's rows; the others are callees */
    ROW_ELSEWHERE = 1 << 7,          /* a source line outside the subject's own lines */
    ROW_IN_BOTH = 1 << 8,            /* sides of a comparison, though it may cost nothing in one */
    ROW_MATCHES_WEAKLY = 1 << 9,     /* only in its template arguments or parameters */
    ROW_WAIT = 1 << 10,              /* no function, but a kind of wait */
    ROW_HOTTEST_UNCERTAIN = 1 << 11, /* that path ends here because ranges hide the next step */
    ROW_TRACED_CALL = 1 << 12,       /* an exact box, beside those from samples */
    ROW_LACKS_CALLS = 1 << 13,       /* a library seems to call it too, and those are not counted */
};

/* What a thread did for one column of the screen. */
struct lane_cell {
    uint8_t state;  /* an enum thread_state */
    uint8_t height; /* from 0, for nothing at all, to LANE_HEIGHT */
    bool is_in_mpi, is_in_subject;
    bool is_mixed; /* no one state has most of it. The height of a running one is then its part */
    bool has_stall;
};

enum { LANE_HEIGHT = 8 };

struct thread_row {
    const char *file, *command; /* or NULL */
    int64_t pid, tid, rank;     /* or negative */
    uint64_t group;             /* as thread_group gives it */
    size_t members;             /* how many threads the row stands for */
    bool is_merged;             /* of ended threads, which the profile no longer tells apart */
    uint64_t overall;           /* beside a subject's cost, the whole cost; or UNKNOWN */
    uint64_t running, ready, waiting,
        mpi;             /* in nanoseconds, or UNKNOWN. MPI is a part of running */
    uint64_t start, end; /* from the profile's start; UNKNOWN if it was not seen */
    int64_t parent;      /* the process that started it, or 0 */
    struct io_counts io;
    const struct lane_cell *lane; /* or NULL */
};

#define UNKNOWN_THREAD_ROW                   \
    ((struct thread_row){.pid = -1,          \
                         .tid = -1,          \
                         .rank = -1,         \
                         .overall = UNKNOWN, \
                         .running = UNKNOWN, \
                         .waiting = UNKNOWN, \
                         .ready = UNKNOWN,   \
                         .start = UNKNOWN,   \
                         .end = UNKNOWN,     \
                         .mpi = UNKNOWN})

/* A stall or a call. Its times are from the profile's start. */
struct timed_row {
    uint64_t start, duration;
    uint64_t resolution;       /* of a traced call's duration; or 0 */
    uint64_t running, waiting; /* or UNKNOWN */
    int64_t pid, tid;          /* or negative */
    thread_id thread;
    const char *thread_name;   /* or NULL */
    const char *const *stack;  /* of a moment: its costliest, outermost first and up to a NULL */
    const char *wait;          /* the frame that that ends in, if it is a wait; or NULL */
    struct call_values values; /* of a traced call */
};

#define UNKNOWN_TIMED_ROW \
    ((struct timed_row){.running = UNKNOWN, .waiting = UNKNOWN, .pid = -1, .tid = -1})

/* What goes with a count of a traced function's calls. */
struct traced_count {
    enum count_certainty certainty;
    uint64_t mean_length; /* elapsed, running or not; or UNKNOWN */
    uint64_t resolution;
};

struct row {
    const char *name, *module; /* `module` may be NULL */
    uint64_t identity;         /* of the function. For a source line, of what it calls; or 0 */
    uint64_t path; /* of the row itself. A thread's is its exact mark, and its identity its role */
    union {
        struct cost costs[SIDES];
        struct {
            struct cost cost, base;
        };
    };
    uint32_t depth, flags;
    struct total_bounds *bounds; /* one for each side, or NULL: see row_bounds */
    struct traced_count *traced; /* or NULL */
    union {
        struct {
            const char *file; /* or NULL */
            const char *text; /* or NULL. In a wait's details, what follows the name */
            uint32_t line;
            uint32_t label;     /* of an instruction that is jumped to, from 1; or 0 */
            uint32_t jump;      /* the row that an instruction jumps to, plus one; or 0 */
            uint64_t address;   /* of an instruction, or 0 */
            uint64_t recursion; /* the part of its total that deeper calls of the subject spent */
        } source;
        struct thread_row *thread;
        struct timed_row *timed;
        struct cost *columns; /* of a flat row: one for each of the answer's */
        /* Or UNKNOWN. Objects' own bytes are their self cost, and what they retain their total. */
        uint64_t holders;
    };
};

struct metric_summary {
    const char *name, *scope;
    enum unit unit;
    uint64_t total, samples;
    enum metric_measure measure;
    enum metric_sum sum;
    bool is_estimate;
};

/* Whether it is a level that can be compared with itself at an earlier time. */
static inline bool can_show_growth(const struct metric_summary *metric)
{
    return metric->sum == LEVEL_OVER_TIME || metric->sum == LEVEL_BY_SHOT;
}

/* Whether its series say what was waited for. */
static inline bool has_objects(const struct metric_summary *metric)
{
    return metric->measure == MEASURE_WALL || metric->measure == MEASURE_BLOCKING;
}

/* What the threads that are not idle did with their time. */
struct time_balance {
    bool is_known, waiting_dominates;
    uint64_t running, ready, waiting;
    size_t threads;
    enum thread_state longest; /* the kind of wait that took most */
};

/* A well-known quotient of two metrics: the chosen one, or the columns from 1. */
struct metric_ratio {
    const char *heading; /* NULL for none */
    size_t numerator, denominator;
    bool is_share;
};

struct timeline {
    uint64_t *costs; /* over the whole profile, unless the request zooms */
    uint32_t columns;
};

struct spread {
    uint64_t least, mean, most;
    size_t members;
    /* Only peers, such as ranks, can be out of balance. A pool is some of the rows. */
    enum { AMONG_UNLIKE, AMONG_PEERS, AMONG_POOL } among;
    bool is_of_work; /* without waiting and MPI */
};

struct shot_summary {
    size_t number; /* from 1; 0 for none */
    uint64_t time, objects, bytes;
};

/* The runs of one side. The lists may be NULL. */
struct run_costs {
    uint32_t count;
    uint64_t *totals, *subjects;
};

enum verdict { NO_VERDICT, VERDICT_PASS, VERDICT_NOISY, VERDICT_FAIL, VERDICT_ERROR };

struct gate {
    enum verdict verdict;
    uint64_t after;
    double change, limit, noise; /* in percent of the base's cost; infinite where that is 0 */
    bool is_beyond_noise;
    bool lacks_spread;    /* runs would differ, but each side has only one */
    const char *obstacle; /* with VERDICT_ERROR: its cause and remedy */
};

struct flat_details {
    ARRAY(struct metric_summary) columns; /* other metrics, beside the chosen one */
    struct metric_ratio ratio;
    bool shows_cost_per_call, shows_traced_length;
};

struct threads_details {
    uint32_t lane_columns;
    uint64_t lanes_from, lanes_to; /* the range that they cover */
    struct spread spread;
};

/* Two for each doubling. */
enum { DURATION_CLASSES = 128 };

/* Of a function's calls. A length is UNKNOWN where such short calls were not kept. */
struct durations {
    uint64_t count, least, median, p90, p99, most;
    uint64_t resolution; /* or 0. The histogram has the calls below it in its class */
    uint64_t untimed;    /* calls that are not in `count`, since their end was not seen */
    bool is_estimate;
    uint64_t histogram[DURATION_CLASSES];
};

/* UNKNOWN for a length below the resolution. */
uint64_t resolved_length(uint64_t length, uint64_t resolution);
size_t duration_class(uint64_t duration);
uint64_t duration_class_start(size_t class);

struct slowest_details {
    struct durations durations;
};

struct chart_lane {
    const char *name;
    int64_t tid;
    thread_id thread;
    const struct lane_cell *cells;
};

struct chart_details {
    uint32_t columns;
    ARRAY(struct chart_lane) lanes;
    size_t chosen_lane;    /* whose calls the rows are */
    bool has_traced_level; /* depth 0 is for traced calls, and the stacks start at 1 */
};

struct heap_details {
    struct shot_summary *all_shots; /* shot_count of them */
    struct shot_summary shots[SIDES];
};

struct answer {
    const struct view_traits *view;
    enum grouping by;
    enum sort_key sort;
    /* Why there is nothing to show, and what to do about it; or NULL. */
    const char *refusal;
    bool refusal_names_input;

    const char *format;
    const char *program, *executable; /* to show, and the path of its file; each may be NULL */
    ARRAY(struct metric_summary) metrics;
    struct metric_summary metric; /* after filters. Its name is NULL if there is no data */
    bool has_stacks, has_callers, has_calls, has_modules, has_lines, has_types;
    bool has_binaries;
    bool has_only_shots; /* and no metric that is more than incidental */
    bool self_estimated; /* as with sampled allocations, racy counters, and filters on arcs */
    bool counts_estimated;
    bool has_wrappers, has_idle;
    bool is_growth;              /* the base is the same profile, earlier */
    uint64_t duration, from, to; /* UNKNOWN without times */
    uint64_t time_step;          /* how finely times are kept */
    size_t thread_count, shot_count;
    bool compared;
    uint64_t base_total;
    struct run_costs runs[SIDES]; /* every other figure is that of the mean run */
    double run_noise;             /* of the total, as noise_between gives it; or negative */
    struct command_run command;
    struct gate gate;
    struct notes notes;

    /* How the rows' figures are to be read. */
    enum unit unit;
    uint64_t whole;       /* what shares are of */
    double period;        /* the cost of one sample; 0 where figures are exact */
    bool is_about_totals; /* rather than self costs */
    bool shows_change;    /* from each row's base */

    struct row subject; /* its name is NULL if there is none. With `source.file` and `line` */
    ARRAY(struct row) rows;
    uint64_t rows_left_out; /* by `most_rows`, or the limit on any tree's size */
    uint64_t small_rows, deep_rows;

    /* The functions that the search or filter matches, and their self cost. */
    size_t match_count;
    uint64_t match_cost;
    const char *own_modules; /* with the scope's `own`: those that count as the user's */

    struct time_balance balance;
    struct timeline timeline;

    /* Each of these is for one view. */
    struct flat_details flat;
    struct threads_details threads;
    struct heap_details heap;
    struct slowest_details slowest;
    struct chart_details chart;
    struct facts facts;
    struct arena strings;
    struct arena shared_names[3]; /* keep the profile's and the labels' strings alive */
};

void answer_free(struct answer *answer);
/* Sets the refusal. */
void answer_refuse(struct answer *answer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Unknown unless the row's total comes from arcs. */
struct total_bounds row_bounds(const struct row *row, int side);
/* Negative where it is unknown. */
double row_ratio(const struct answer *answer, const struct row *row);
/* UNKNOWN without calls. */
uint64_t cost_per_call(uint64_t cost, uint64_t calls);

/* How far the costliest is above the mean, as a part of the mean, which is not 0. */
double spread_imbalance(struct spread spread);
/* Whether chance alone would often give a change this large. */
bool change_is_noise(const struct answer *answer, uint64_t before, uint64_t after);
/* The largest change that is so. */
double noise_of_change(const struct answer *answer, uint64_t before, uint64_t after);
/* Unknown counts as zero here. */
uint64_t size_of_change(uint64_t before, uint64_t after);
/* For ranking, while the figures are still those of all the runs. */
uint64_t weight_of_change(const struct answer *answer, uint64_t before, uint64_t after);
uint64_t known_or_zero(uint64_t figure);

#endif
