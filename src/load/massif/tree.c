#include "load/massif/tree.h"

#include "base/system.h"
#include "load/named_frames.h"

#define BELOW_MAIN_NAME "(below main)"

/* massif's --depth goes up to 200, and inlined calls count in it. */
enum { DEEPEST_NODE = 1000 };

static bool is_named(const struct profile *profile, frame_id frame, const char *name)
{
    return strcmp(profile->functions.items[profile->frames.items[frame].function].name, name) == 0;
}

/* massif gives inlined code neither its namespace nor its folder: `allocate (new_allocator.h:137)`.
 * So the C++ library, and the dynamic linker too, can be told only by the file's name.
 * Nor does it give the module of code that has lines, so a C library whose debug files are
 * installed is not charged to its callers. */
static bool is_runtime_file(const char *path)
{
    static const char *const starts[] = {"hashtable.h",     "new_allocator.h",    "alloc_traits.h",
                                         "allocated_ptr.h", "allocator.h",        "stl_",
                                         "basic_string.",   "vector.tcc",         "deque.tcc",
                                         "list.tcc",        "hashtable_policy.h", "unordered_map.h",
                                         "unordered_set.h", "shared_ptr",         "unique_ptr.h",
                                         "std_function.h",  "std_thread.h",       "dl-"};
    for (size_t i = 0; path && i < COUNT_OF(starts); i++)
        if (starts_with(base_name(path), starts[i]))
            return true;
    return false;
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
static frame_id frame_of(struct profile *profile, struct line line)
{
    uint64_t address, number = 0;
    if (!take_prefix(&line, "0x") || !take_hex(&line, &address) || !take_prefix(&line, ": "))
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

static void close_node(struct massif_tree *tree)
{
    struct profile *profile = tree->profile;
    const struct tree_node node = ARRAY_LAST(tree->path);
    const size_t depth = --tree->path.count;
    if (!node.unshared)
        return;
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
}

void tree_begin(struct massif_tree *tree)
{
    ARRAY_FREE(tree->holdings.list);
    tree->holdings = (struct holdings){0};
    tree->path.count = 0;
    tree->awaited_nodes = 1;
}

bool tree_add_node(struct massif_tree *tree, struct line line)
{
    const size_t length = line.length;
    skip_blanks(&line);
    const size_t depth = length - line.length;
    uint64_t callers, bytes;
    if (!take_prefix(&line, "n") || !take_decimal(&line, &callers) || !take_prefix(&line, ": ") ||
        !take_decimal(&line, &bytes) || !take_prefix(&line, " ") || callers > UINT32_MAX)
        return false;
    if (depth > MINIMUM(tree->path.count, DEEPEST_NODE) ||
        (depth ? bytes > tree->path.items[depth - 1].unshared : tree->path.count > 0))
        return false;
    const frame_id frame = depth ? frame_of(tree->profile, line)
                                 : profile_named_frame(tree->profile, NO_MODULE, UNKNOWN_NAME);
    if (frame == NO_ID)
        return false;
    while (tree->path.count > depth)
        close_node(tree);
    if (depth)
        ARRAY_LAST(tree->path).unshared -= bytes;
    ARRAY_PUSH(tree->path, (struct tree_node){frame, bytes});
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
