#include "load/heaptrack/traces.h"

#include "base/system.h"
#include "load/named_frames.h"

enum { FIRST_VERSION_WITH_INLINING = 2, FIRST_VERSION_WITH_LENGTHS = 3 };
/* Far past what heaptrack writes. Together they keep a stack within the model's limit. */
enum { MOST_INLINED = 255, DEEPEST_TRACE = 256 };

bool traces_add_string(struct traces *traces, struct line line)
{
    uint64_t length = line.length;
    const bool has_length =
        traces->version < FIRST_VERSION_WITH_LENGTHS || take_field(&line, &length);
    take_prefix(&line, " ");
    ARRAY_PUSH(traces->strings, profile_string_n(traces->profile, line.text, line.length));
    return has_length && line.length <= length;
}

/* NULL for none. */
static const char *string_at(const struct traces *traces, uint64_t number)
{
    const bool exists = number - 1 < traces->strings.count && *traces->strings.items[number - 1];
    return exists ? traces->strings.items[number - 1] : NULL;
}

/* An address and its module, then a function, file and line for each frame that is known. */
bool traces_add_address(struct traces *traces, struct line line)
{
    uint64_t address, path_number = 0;
    const bool has_start = take_field(&line, &address) && take_field(&line, &path_number);
    const char *path = string_at(traces, path_number);
    const module_id module =
        profile_module(traces->profile, path ? base_name(path) : UNKNOWN_NAME, path);
    struct code_address entry = {.first_frame = (uint32_t)traces->frames.count};
    uint64_t highest = path_number;
    for (uint64_t name, file, number; entry.frame_count < MOST_INLINED && take_field(&line, &name);
         entry.frame_count++) {
        if (!take_field(&line, &file) || !take_field(&line, &number))
            file = number = 0;
        highest = MAXIMUM(highest, MAXIMUM(name, file));
        const struct named_place place = {module, string_at(traces, name), string_at(traces, file),
                                          number, traces->version < FIRST_VERSION_WITH_INLINING};
        ARRAY_PUSH(traces->frames, named_frame(traces->profile, place));
    }
    if (!entry.frame_count) {
        ARRAY_PUSH(traces->frames, profile_named_frame(traces->profile, module, UNKNOWN_NAME));
        entry.frame_count = 1;
    }
    ARRAY_PUSH(traces->addresses, entry);
    return has_start && !line.length && highest <= traces->strings.count;
}

/* An address, and the trace of its caller. */
bool traces_add_trace(struct traces *traces, struct line line)
{
    uint64_t address, parent;
    const bool is_sound = take_field(&line, &address) && take_field(&line, &parent) &&
                          !line.length && address <= traces->addresses.count &&
                          parent <= traces->list.count &&
                          (!parent || traces->list.items[parent - 1].depth < DEEPEST_TRACE);
    struct heap_trace trace = {.depth = 1};
    if (is_sound)
        trace =
            (struct heap_trace){.address = (uint32_t)address,
                                .parent = (uint32_t)parent,
                                .depth = 1 + (parent ? traces->list.items[parent - 1].depth : 0)};
    ARRAY_PUSH(traces->list, trace);
    return is_sound;
}

static stack_id add_named(struct profile *profile, stack_id stack, const char *name)
{
    return stacks_intern(&profile->stacks, stack, profile_named_frame(profile, NO_MODULE, name));
}

static stack_id add_address(struct traces *traces, stack_id stack, uint32_t number)
{
    if (!number)
        return add_named(traces->profile, stack, UNKNOWN_NAME);
    const struct code_address entry = traces->addresses.items[number - 1];
    for (uint32_t i = entry.frame_count; i--;)
        stack = stacks_intern(&traces->profile->stacks, stack,
                              traces->frames.items[entry.first_frame + i]);
    return stack;
}

bool traces_is_cut(const struct traces *traces, uint64_t number)
{
    return number - 1 < traces->list.count &&
           traces->list.items[number - 1].depth >= HEAPTRACK_DEEPEST;
}

stack_id traces_stack(struct traces *traces, uint64_t number)
{
    if (number - 1 >= traces->list.count)
        return add_named(traces->profile, STACK_ROOT, UNKNOWN_NAME);
    const bool is_cut = traces_is_cut(traces, number);
    struct heap_trace *unbuilt[DEEPEST_TRACE];
    size_t count = 0;
    stack_id stack = STACK_ROOT;
    while (number && stack == STACK_ROOT) {
        struct heap_trace *trace = &traces->list.items[number - 1];
        if ((stack = is_cut ? trace->cut : trace->whole) == STACK_ROOT)
            unbuilt[count++] = trace;
        number = trace->parent;
    }
    if (is_cut && stack == STACK_ROOT)
        stack = add_named(traces->profile, stack, TRUNCATED_NAME);
    while (count--) {
        stack = add_address(traces, stack, unbuilt[count]->address);
        *(is_cut ? &unbuilt[count]->cut : &unbuilt[count]->whole) = stack;
    }
    return stack;
}

void traces_free(struct traces *traces)
{
    ARRAY_FREE(traces->strings);
    ARRAY_FREE(traces->addresses);
    ARRAY_FREE(traces->frames);
    ARRAY_FREE(traces->list);
}
