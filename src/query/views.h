/* views.h - what the queries of the several views share. Private to this folder. */
#ifndef PROFTUI_VIEWS_H
#define PROFTUI_VIEWS_H

#include <stdatomic.h>

#include "query/analysis.h"
#include "query/pattern.h"

struct query {
    struct catalog *catalog, *base;
    const struct request *request;
    const atomic_bool *cancelled;
    struct answer *answer;

    struct scope scope; /* the request's, with a grouping that suits the view */
    metric_id metric, base_metric;
    metric_id calls_metric; /* fills the Calls column where `metric` cannot; or NO_ID */
    struct analysis *analysis;
    struct analysis *base_analysis; /* or NULL */
    function_id subject;            /* or NO_ID */
    struct pattern *filter, *search;
    ARRAY(const char *) names; /* by label: its name in the answer, once copied */
    ARRAY(const char *) modules;
};

bool query_cancelled(const struct query *query);
/* A row with the label's name and identity, and no figures yet. */
struct row label_row(struct query *query, function_id label);
/* The same, with its costs over the whole scope. */
struct row flat_row(struct query *query, function_id label);
/* Applies the request's filter and its limit on rows. */
void limit_rows(struct query *query);
/* The scope, narrowed to samples that have the subject on their stack. */
struct scope scope_of_subject(struct query *query, struct scope scope);

void query_flat(struct query *query);
void query_tree(struct query *query);
void query_neighbours(struct query *query);
void query_timeline(struct query *query);
void query_source(struct query *query);
void query_threads(struct query *query);
void query_heap(struct query *query);

/* Chooses the metrics, and describes the whole input. False if there is nothing to measure. */
bool summarise_profile(struct query *query);
/* Describes what the scope leaves, with the notes that follow from it. */
void summarise_scope(struct query *query);

#endif
