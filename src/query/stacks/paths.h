/* paths.h - the stacks that pass a lens, as a tree of labels with their costs.
 *
 * Nodes lie in pre-order, so a subtree is a range, and its cost a difference of running sums:
 *
 *     node      0 root   1 main   2 parse   3 read   4 draw
 *     end       5        5        4         4        5
 *     self      0        1        2         5        3
 *     before    0        0        1         3        8        11
 *
 * parse's total is before[4] - before[2] = 7. Recursion counts once by skipping any node that lies
 * inside the range of an earlier one with its label. Siblings may share a label. */
#ifndef PROFTUI_PATHS_H
#define PROFTUI_PATHS_H

#include "query/labels/branch.h"
#include "query/labels/lens.h"

struct path_node {
    label_id label;
    uint32_t parent, end;
};

struct paths {
    const struct lens *lens;
    struct path_node *nodes;
    uint32_t count;
    struct weight *before;
    uint32_t *node_of_stack; /* for paths_node_of */
    bool has_callers;
};

/* The lens must outlive the paths. */
void paths_build(struct paths *paths, const struct lens *lens);
void paths_free(struct paths *paths);

/* 0 for a stack that has no cost. */
uint32_t paths_node_of(const struct paths *paths, stack_id stack);
struct weight paths_self(const struct paths *paths, uint32_t node);
struct weight paths_total(const struct paths *paths, uint32_t node);
/* Says what the metric's counts mean, and leaves the rest unknown. */
struct cost paths_cost(const struct paths *paths, struct weight self, struct weight total);

/* Fills in the labels that occur. */
void paths_flat(const struct paths *paths, struct cost *costs, bool *present, size_t label_count);

/* A row stands for every occurrence of its path, and counts a sample once however many it holds.
 * Toward callers, the roots are the labels with their self costs. */
void paths_roots(const struct paths *paths, enum direction direction, struct branches *roots);
struct branch paths_subject(const struct paths *paths, label_id label, enum direction direction);
void paths_children(const struct paths *paths, const struct branch *branch,
                    enum direction direction, struct branches *children);

#endif
