#include "load/massif/tree.h"

#include "base/system.h"
#include "load/massif/libc_frames.h"
#include "load/named_frames.h"

#define BELOW_MAIN_NAME "(below main)"

/* massif's --depth goes up to 200, and inlined calls count in it. */
enum { DEEPEST_NODE = 1000 };

static bool is_named(const struct profile *profile, frame_id frame, const char *name)
{
    return strcmp(profile->functions.items[profile->frames.items[frame].function].name, name) == 0;
}

/* The bracket that opens the last part of a line that ends in one. Paths may hold brackets. */
static const char *last_bracket(struct line line)
{
    size_t depth = 0;
    for (size_t at = line.length; at-- > 1;) {
        depth += line.text[at] == ')';
        if (!depth)
            break;
        if (line.text[at] == '(' && !--depth)
            return line.text[at - 1] == ' ' ? line.text + at : NULL;
    }
    return NULL;
}

/* "0x10916A: grab (a.c:2)", "0x48FB7B9: ??? (in /lib/libc.so.6)" or "0x0: ???". */
static frame_id frame_of(struct profile *profile, struct line line, uint64_t *address)
{
    uint64_t number = 0;
    if (!take_prefix(&line, "0x") || !take_hex(&line, address) || !take_prefix(&line, ": "))
        return line_find(line, "threshold")
                   ? profile_named_frame(profile, NO_MODULE, BELOW_THRESHOLD_NAME)
                   : NO_ID;
    module_id module = NO_MODULE;
    const char *file = NULL, *bracket = last_bracket(line);
    if (bracket) {
        struct line place = {bracket + 1, (size_t)(line.text + line.length - bracket) - 2};
        const char *colon = memrchr(place.text, ':', place.length);
        if (take_prefix(&place, "in ") || take_prefix(&place, "within ")) {
            const char *path = profile_string_n(profile, place.text, place.length);
            module = profile_module(profile, base_name(path), path);
        } else if (colon &&
                   is_decimal(line_after(place, (size_t)(colon + 1 - place.text)), &number)) {
            file = profile_string_n(profile, place.text, (size_t)(colon - place.text));
        }
        line = file || module != NO_MODULE ? line_before(line, bracket - 1) : line;
    }
    const bool has_name = line.length && !line_is(line, "???");
    const char *name = has_name ? profile_string_n(profile, line.text, line.length) : NULL;
    const frame_id frame =
        named_frame(profile, (struct named_place){module, name, file, number, false});
    if (has_name && (is_runtime_file(file) || line_is(line, BELOW_MAIN_NAME)))
        profile->functions.items[profile->frames.items[frame].function].flags |= FUNCTION_WRAPPER;
    return frame;
}

/* Goes from the outermost frame of a stack inwards, since only a caller tells libc's static
 * functions from the program's. */
static void mark_libc(const struct massif_tree *tree)
{
    struct profile *profile = tree->profile;
    struct massif_place caller = {0};
    bool in_libc = false;
    for (size_t depth = tree->path.count; depth-- > 1;) {
        const struct tree_node *node = &tree->path.items[depth];
        const struct frame *frame = &profile->frames.items[node->frame];
        struct function *function = &profile->functions.items[frame->function];
        const struct massif_place place = {function->name, frame->file, node->address};
        in_libc = (in_libc && stays_in_libc(caller, place)) || is_libc_function(place);
        function->flags |= in_libc ? FUNCTION_WRAPPER : 0;
        caller = place;
    }
}

/* The trees of a file repeat most of their stacks. */
static bool is_new_stack(struct massif_tree *tree, stack_id stack)
{
    const bool is_new = stack >= tree->known_stacks;
    tree->known_stacks = tree->profile->stacks.nodes.count;
    return is_new;
}

static void add_holding(struct massif_tree *tree)
{
    struct profile *profile = tree->profile;
    const struct tree_node node = ARRAY_LAST(tree->path);
    const size_t depth = tree->path.count - 1;
    const bool is_unlisted = is_named(profile, node.frame, BELOW_THRESHOLD_NAME);
    stack_id stack = STACK_ROOT;
    /* massif ends a stack at main. */
    if (depth >= tree->most_frames && !is_unlisted && !is_named(profile, node.frame, "main") &&
        !is_named(profile, node.frame, BELOW_MAIN_NAME)) {
        stack = stacks_intern(&profile->stacks, stack,
                              profile_named_frame(profile, NO_MODULE, TRUNCATED_NAME));
        tree->holdings.cut_bytes += node.unshared;
    }
    stack = stacks_intern(&profile->stacks, stack, node.frame);
    for (size_t callee = depth; callee-- > 1;)
        stack = stacks_intern(&profile->stacks, stack, tree->path.items[callee].frame);
    tree->holdings.bytes += node.unshared;
    tree->holdings.unlisted_bytes += is_unlisted && depth == 1 ? node.unshared : 0;
    ARRAY_PUSH(tree->holdings.list, (struct holding){stack, node.unshared});
    if (is_new_stack(tree, stack))
        mark_libc(tree);
}

static void close_node(struct massif_tree *tree)
{
    if (ARRAY_LAST(tree->path).unshared)
        add_holding(tree);
    tree->path.count--;
}

void tree_begin(struct massif_tree *tree)
{
    ARRAY_FREE(tree->holdings.list);
    tree->holdings = (struct holdings){0};
    tree->path.count = 0;
    tree->awaited_nodes = 1;
}

/* "curB : currently allocated Bytes" */
static enum tree_quantity quantity_of(struct line title)
{
    static const char *const names[QUANTITY_COUNT] = {
        [HELD_BYTES] = "curB",        [HELD_BLOCKS] = "curBk",  [ALLOCATED_BYTES] = "totB",
        [ALLOCATED_BLOCKS] = "totBk", [FREED_BYTES] = "totFdB", [FREED_BLOCKS] = "totFdBk"};
    const struct line name = take_word(&title);
    for (enum tree_quantity quantity = HELD_BYTES; quantity < QUANTITY_COUNT; quantity++)
        if (line_is(name, names[quantity]))
            return quantity;
    return SNAPSHOT_BYTES;
}

bool tree_add_node(struct massif_tree *tree, struct line line)
{
    const size_t length = line.length;
    skip_blanks(&line);
    const size_t depth = length - line.length;
    uint64_t callers, bytes, address = 0;
    if (!take_prefix(&line, "n") || !take_decimal(&line, &callers) || !take_prefix(&line, ": ") ||
        !take_decimal(&line, &bytes) || !take_prefix(&line, " ") || callers > UINT32_MAX)
        return false;
    if (depth > MINIMUM(tree->path.count, DEEPEST_NODE) ||
        (depth ? bytes > tree->path.items[depth - 1].unshared : tree->path.count > 0))
        return false;
    const frame_id frame = depth ? frame_of(tree->profile, line, &address)
                                 : profile_named_frame(tree->profile, NO_MODULE, UNKNOWN_NAME);
    if (frame == NO_ID)
        return false;
    while (tree->path.count > depth)
        close_node(tree);
    if (depth)
        ARRAY_LAST(tree->path).unshared -= bytes;
    if (!depth)
        tree->quantity = quantity_of(line);
    ARRAY_PUSH(tree->path, (struct tree_node){frame, bytes, address});
    tree->awaited_nodes += callers - (tree->awaited_nodes > 0);
    return true;
}

void tree_finish(struct massif_tree *tree)
{
    while (tree->path.count)
        close_node(tree);
}

void tree_free(struct massif_tree *tree)
{
    ARRAY_FREE(tree->path);
    ARRAY_FREE(tree->holdings.list);
}
