#include "live/calls/site_guards.h"

#include <string.h>

#include "live/plan.h"

struct calling_code {
    struct binary *binary;   /* NULL for code that has no file */
    uint64_t return_address; /* at link time */
};

/* The C library has both kinds of code, but only for others to use. */
static bool can_leave_calls(struct binary *binary, const char *path)
{
    static const char *const jumps[] = {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"};
    if (starts_with(base_name(path), "libc.so") || starts_with(base_name(path), "ld-") ||
        strstr(path, AGENT_FILE_NAME))
        return false;
    bool can = !binary || binary_has_section(binary, ".gcc_except_table");
    for (size_t i = 0; !can && i < COUNT_OF(jumps); i++)
        can = binary_mentions(binary, jumps[i]);
    return can;
}

static bool file_can_leave_calls(struct lookup *lookup, struct binary *binary, const char *path)
{
    if (!binary)
        return can_leave_calls(NULL, path);
    if (idmap_get(&lookup->can_leave_calls, (uintptr_t)binary) == NO_ID)
        idmap_put(&lookup->can_leave_calls, (uintptr_t)binary, can_leave_calls(binary, path));
    return idmap_get(&lookup->can_leave_calls, (uintptr_t)binary);
}

/* False if the process has ended. */
static bool read_process(struct lookup *lookup, pid_t pid, uint64_t return_address,
                         struct calling_code *caller, bool *can_leave)
{
    struct text maps = {0};
    char *program = procfs_link(pid, "exe");
    char *rest = program && procfs_read(pid, "maps", &maps) && maps.length ? maps.data : NULL;
    const bool is_read = rest;
    *can_leave = !is_read;
    for (struct region region; rest && procfs_next_region(&rest, &region);) {
        const bool has_caller = return_address - region.start < region.end - region.start;
        if (!region.is_code || *region.path == '[' || (*can_leave && !has_caller))
            continue;
        struct binary *binary =
            *region.path == '/' ? lookup_binary(lookup, pid, &region, program) : NULL;
        *can_leave |= file_can_leave_calls(lookup, binary, region.path);
        if (has_caller && binary &&
            binary_address_of_offset(binary, return_address - region.start + region.offset,
                                     &caller->return_address))
            caller->binary = binary;
    }
    text_free(&maps);
    free(program);
    return is_read;
}

static bool is_entry(const struct traced_code *code, struct binary *binary, uint64_t target)
{
    const struct symbol *stub = binary_function(binary, target);
    if (!stub || !ends_with(stub->name, "@plt"))
        return binary == code->binary && places_have(&code->entries, target);
    char *name = copy_string_n(stub->name, strcspn(stub->name, "@"));
    const bool is_defined = binary_symbol_address(code->binary, name, &target);
    free(name);
    return is_defined && places_have(&code->entries, target);
}

bool find_site_guards(struct lookup *lookup, pid_t pid, struct located_code located,
                      uint64_t return_address, enum unwinding *unwinding,
                      struct site_guards *guards)
{
    const struct binary_layout layout = binary_layout(located.code->binary);
    struct calling_code caller = {.return_address = return_address - located.shift};
    if (caller.return_address - layout.code_start < layout.code_section_end - layout.code_start)
        caller.binary = located.code->binary;
    bool can_leave = *unwinding != NEVER_UNWINDS;
    if (*unwinding == UNWINDING_UNKNOWN || (can_leave && !caller.binary)) {
        if (read_process(lookup, pid, return_address, &caller, &can_leave))
            *unwinding = can_leave ? MAY_UNWIND : NEVER_UNWINDS;
        else if (!caller.binary)
            return false;
    }
    *guards = (struct site_guards){.are_known = !can_leave};
    if (!can_leave || !caller.binary)
        return true;
    const struct return_place place = study_return_place(caller.binary, caller.return_address);
    const uint64_t shift = return_address - caller.return_address;
    *guards = (struct site_guards){place.call != 0, .jumps = place.jumps};
    if (place.call && !(place.callee && is_entry(located.code, caller.binary, place.callee)))
        guards->shared_call = place.call + shift;
    for (size_t i = 0; i < MINIMUM(guards->jumps.count, MOST_PLACES); i++)
        guards->jumps.addresses[i] += shift;
    return true;
}
