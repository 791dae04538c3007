#include "live/calls/unwinding.h"

#include <string.h>

#include "live/plan.h"

#define RAISE "_Unwind_RaiseException"

static const char *const jumps[] = {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"};

static void take_dynamic_function(void *state, const char *name, uint64_t address)
{
    struct file_unwinding *file = state;
    for (size_t i = 0; !address && i < COUNT_OF(jumps); i++)
        file->jumps |= strcmp(name, jumps[i]) == 0;
    file->imports_unwinder |=
        !address && (starts_with(name, "_Unwind_R") || strcmp(name, "__gxx_personality_v0") == 0);
    file->raise = strcmp(name, RAISE) == 0 ? address : file->raise;
}

/* glibc's all begin by calling one function, which then takes only one breakpoint. */
static struct places find_longjmps(struct binary *binary)
{
    struct places starts = {0}, callees = {0};
    for (size_t i = 0; i < COUNT_OF(jumps); i++) {
        uint64_t start;
        if (!binary_symbol_address(binary, jumps[i], &start) || places_have(&starts, start))
            continue;
        places_add(&starts, start);
        const uint64_t callee = find_first_callee(binary, start);
        if (!places_have(&callees, callee))
            places_add(&callees, callee);
    }
    return callees.count == 1 && callees.addresses[0] ? callees : starts;
}

/* The C library has both kinds of code, but only for others to use. */
static struct file_unwinding read_file(struct binary *binary, const char *path)
{
    struct file_unwinding file = {0};
    if (starts_with(base_name(path), "libc.so"))
        return (struct file_unwinding){.longjmps = find_longjmps(binary)};
    if (starts_with(base_name(path), "ld-") || strstr(path, AGENT_FILE_NAME))
        return file;
    binary_visit_dynamic_functions(binary, take_dynamic_function, &file);
    file.has_handlers = binary_has_section(binary, ".gcc_except_table");
    if (file.has_handlers && !file.raise)
        binary_symbol_address(binary, RAISE, &file.raise);
    if (binary_layout(binary).is_static) {
        file.longjmps = find_longjmps(binary);
        file.jumps = file.longjmps.count;
    }
    return file;
}

static const struct file_unwinding *unwinding_of(struct lookup *lookup, struct binary *binary,
                                                 const char *path)
{
    if (idmap_get(&lookup->place_of_unwinding, (uintptr_t)binary) == NO_ID) {
        idmap_put(&lookup->place_of_unwinding, (uintptr_t)binary,
                  (uint32_t)lookup->unwindings.count);
        ARRAY_PUSH(lookup->unwindings, read_file(binary, path));
    }
    return &lookup->unwindings.items[idmap_get(&lookup->place_of_unwinding, (uintptr_t)binary)];
}

static void add_if_mapped(struct places *places, struct binary *binary, const struct region *region,
                          uint64_t address)
{
    const uint64_t distance = binary_offset_of(binary, address, 1) - region->offset;
    if (address && distance < region->end - region->start)
        places_add(places, region->start + distance);
}

struct unwinding find_unwinding(struct lookup *lookup, pid_t pid)
{
    struct text maps = {0};
    char *program = procfs_link(pid, "exe");
    char *rest = program && procfs_read(pid, "maps", &maps) && maps.length ? maps.data : NULL;
    const bool has_ended = !rest;
    bool is_unknown = false, has_handlers = false, has_jumps = false;
    struct places raises = {0}, longjmps = {0};
    for (struct region region; rest && procfs_next_region(&rest, &region);) {
        if (!region.is_code || *region.path == '[')
            continue;
        struct binary *binary =
            *region.path == '/' ? lookup_binary(lookup, pid, &region, program) : NULL;
        const struct file_unwinding *file =
            binary ? unwinding_of(lookup, binary, region.path) : NULL;
        is_unknown = !file || (file->has_handlers && !file->imports_unwinder && !file->raise);
        if (is_unknown)
            break;
        has_handlers |= file->has_handlers;
        has_jumps |= file->jumps;
        add_if_mapped(&raises, binary, &region, file->raise);
        for (size_t i = 0; i < file->longjmps.count; i++)
            add_if_mapped(&longjmps, binary, &region, file->longjmps.addresses[i]);
    }
    text_free(&maps);
    free(program);
    if (has_ended)
        return (struct unwinding){0};
    if (is_unknown || (has_handlers && !raises.count) || (has_jumps && !longjmps.count))
        return (struct unwinding){.state = MAY_UNWIND};
    struct places all = has_handlers ? raises : (struct places){0};
    for (size_t i = 0; has_jumps && i < MINIMUM(longjmps.count, MOST_PLACES); i++)
        places_add(&all, longjmps.addresses[i]);
    return (struct unwinding){all.count ? MAY_UNWIND : NEVER_UNWINDS, all};
}
