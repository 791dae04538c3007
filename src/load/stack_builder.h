/* stack_builder.h - frames, innermost first, into stacks; and the notes on what those lack. */
#ifndef PROFTUI_STACK_BUILDER_H
#define PROFTUI_STACK_BUILDER_H

#include "base/text.h"
#include "load/advice.h"

struct module_samples {
    module_id id;
    uint64_t self, unnamed;
    const char *remedy; /* for the unnamed, unless their addresses are in no mapping */
};

/* The frames that start a stack whose own start is not shown, or not certain. */
enum root_mark { ROOT_TRUNCATED, ROOT_ESTIMATED, ROOT_PG_OVERHEAD, ROOT_MARK_COUNT };

/* Start with only the first two set. */
struct stack_builder {
    struct profile *profile;
    const char *heap_measure; /* what stands for samples, "bytes" or "allocations"; or NULL */
    ARRAY(frame_id) frames;   /* of the stack in hand */
    enum gap cut;
    stack_id roots[ROOT_MARK_COUNT]; /* STACK_ROOT until they are needed */

    uint64_t samples, cut_samples[GAP_KINDS];
    ARRAY(uint64_t) self_samples;         /* by frame, since a frame can be named later */
    ARRAY(struct module_samples) modules; /* by module, as of stacks_count_modules */
};

static inline void stack_add_frame(struct stack_builder *builder, frame_id frame)
{
    if (builder->frames.count < DEEPEST_STACK)
        ARRAY_PUSH(builder->frames, frame);
    else
        builder->cut = CUT_BY_DEPTH;
}

/* Turns the frames in hand into a stack, which stands for `samples` samples, and starts the next.
 */
stack_id stack_finish(struct stack_builder *builder, uint64_t samples);
void stack_builder_free(struct stack_builder *builder);

/* Two parts of stack_finish, for a loader that interns many stacks at once. */
stack_id stack_base(struct stack_builder *builder);
static inline void stack_count(struct stack_builder *builder, frame_id leaf, enum gap cut,
                               uint64_t samples)
{
    ARRAY_EXTEND(builder->self_samples, (size_t)leaf + 1);
    builder->self_samples.items[leaf] += samples;
    builder->cut_samples[cut] += samples;
    builder->samples += samples;
}

static inline const char *stacks_measure(const struct stack_builder *builder)
{
    return builder->heap_measure ? builder->heap_measure : "samples";
}

void stacks_count_modules(struct stack_builder *builder);
void stacks_note_cuts(const struct stack_builder *builder, const char *subject,
                      struct circumstances run);
void stacks_note_unnamed(struct stack_builder *builder, const char *subject,
                         struct circumstances run);
/* Lists those with most unnamed samples, as "a.so (9.0%), b.so (2.0%)". Sorts the array, and
 * returns how many it listed. */
size_t stacks_list_modules(const struct stack_builder *builder, struct module_samples *modules,
                           size_t count, struct text *list);

#endif
