/* view.h - a query in progress, and what the views share to fill in its rows. */
#ifndef PROFTUI_VIEW_H
#define PROFTUI_VIEW_H

#include "base/cancel.h"
#include "query/analysis.h"
#include "query/heap/heap.h"
#include "query/moments.h"
#include "query/pattern.h"

struct query {
    const struct request *request;
    struct answer *answer;
    struct catalog *catalog;
    struct analyses *analyses, *base_analyses;
    struct heap_cache *heap;
    struct moment_cache *moments;
    const struct profile *base; /* or NULL */

    struct scope scope; /* the request's, with a grouping that suits the view */
    metric_id metric, base_metric;
    metric_id calls_metric; /* fills the Calls column where `metric` cannot; or NO_ID */
    metric_id column_metrics[MOST_METRIC_COLUMNS];
    struct analysis *sides[SIDES]; /* the base's may be NULL */
    struct analysis *calls;        /* see calls_of */
    label_id subject;              /* or NO_ID */
    struct pattern *filter, *search;
    struct matcher *label_search; /* the same search, for labels */
};

/* The analysis of `calls_metric`, or NULL. */
const struct analysis *calls_of(struct query *query);
/* A row with that name, which lasts as long as the answer, and no figures yet. It is marked if it
 * matches. */
struct row named_row(const struct query *query, const char *name);
/* The same for a label, with its identity. */
struct row label_row(struct query *query, label_id id);
/* The same, with its costs over the whole scope. */
struct row flat_row(struct query *query, label_id label);
/* Only those costs. */
void measure_row(struct query *query, label_id label, struct row *row);
/* `bounds` are of all the runs. */
void set_bounds(struct query *query, struct row *row, int side, struct total_bounds bounds);

/* What a row is sorted by, which is far smaller than the row. */
struct rank {
    uint64_t first, second; /* the larger first */
    const char *name;
    uint32_t index;
};

struct rank rank_of_row(const struct answer *answer, const struct row *row, uint32_t index);
/* Only their indexes move. Cancelling leaves them in any order. */
void sort_ranks(struct rank *ranks, size_t count);
/* By the answer's key; costs go by the size of their change from the base. */
void sort_rows(struct answer *answer);
/* Applies the request's filter, and then its limit on rows. */
void limit_rows(struct query *query);
void note_no_match(const struct query *query);
/* The cause and the remedy for one label, or with NO_ID for the whole profile. */
const char *why_no_lines(const struct query *query, label_id id);
/* Counts the labels that match, and adds up their self costs. */
void sum_matches(struct query *query, struct matcher *matcher);
/* The scope, narrowed to samples that have the subject on their stack. */
struct scope scope_of_subject(struct query *query, struct scope scope);

void fill_flat(struct query *query);
void fill_tree(struct query *query);
void fill_source(struct query *query);
void fill_threads(struct query *query);
void arrange_as_process_tree(struct answer *answer);
/* Adds to `listed` the threads that only waited, and the parents that have no samples. */
void complete_process_tree(const struct lens *lens, bool *listed);
void fill_slowest(struct query *query);
void fill_timeline(struct query *query);
void fill_heap(struct query *query);
/* Refuses the query unless the shots that it asks for exist. */
bool check_shots(struct query *query);
void fill_info(struct query *query);
void fill_detail(struct query *query);
/* The parts of a detail. */
void add_neighbours(struct query *query);
void add_wait_details(struct query *query);
void add_timeline(struct query *query);

#endif
