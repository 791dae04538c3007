/* tree.h - one thread's profile from V8: its nodes as stacks, and its samples in the model. */
#ifndef PROFTUI_V8_TREE_H
#define PROFTUI_V8_TREE_H

#include "load/v8/chunk.h"

struct v8_tree;

/* `start` serves until a chunk gives the time at which sampling began. */
RETURNS_MEMORY struct v8_tree *v8_tree_new(struct profile *profile, thread_id thread,
                                           int64_t start);
void v8_tree_free(struct v8_tree *tree);
/* Two profilers can sample one thread at once. Each moment then counts in only one of them. */
void v8_tree_share_thread(struct v8_tree *tree, struct v8_tree *first);

/* First for each chunk. It takes the start time too. */
void v8_tree_add_nodes(struct v8_tree *tree, const struct v8_chunk *chunk);
/* Those of its samples from `first` up to `end`, which must have their deltas. */
void v8_tree_add_samples(struct v8_tree *tree, const struct v8_chunk *chunk, size_t first,
                         size_t end);
/* After the last of them. `time` is -1 if it is not known. */
void v8_tree_end(struct v8_tree *tree, int64_t time);
/* Instead, for a lone chunk with no times: the bytes or the samples of each node. */
void v8_tree_add_totals(struct v8_tree *tree, const struct v8_chunk *chunk);

/* How many samples, or bytes, have been added. */
uint64_t v8_tree_amount(const struct v8_tree *tree);
/* How many samples named a node that the file lacks. */
uint64_t v8_tree_strays(const struct v8_tree *tree);

#endif
