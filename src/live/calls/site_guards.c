#include "live/calls/site_guards.h"

#include <string.h>

struct calling_code {
    struct binary *binary;   /* NULL for code that has no file */
    uint64_t return_address; /* at link time */
};

static struct calling_code find_caller(struct lookup *lookup, pid_t pid, uint64_t return_address)
{
    struct calling_code caller = {0};
    struct text maps = {0};
    char *program = procfs_link(pid, "exe");
    char *rest = program && procfs_read(pid, "maps", &maps) ? maps.data : NULL;
    for (struct region region; rest && procfs_next_region(&rest, &region);) {
        if (*region.path != '/' || return_address - region.start >= region.end - region.start)
            continue;
        struct binary *binary = lookup_binary(lookup, pid, &region, program);
        if (binary &&
            binary_address_of_offset(binary, return_address - region.start + region.offset,
                                     &caller.return_address))
            caller.binary = binary;
    }
    text_free(&maps);
    free(program);
    return caller;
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

struct site_guards find_site_guards(struct lookup *lookup, pid_t pid, struct located_code located,
                                    uint64_t return_address)
{
    const struct binary_layout layout = binary_layout(located.code->binary);
    struct calling_code caller = {located.code->binary, return_address - located.shift};
    if (caller.return_address - layout.code_start >= layout.code_section_end - layout.code_start)
        caller = find_caller(lookup, pid, return_address);
    if (!caller.binary)
        return (struct site_guards){0};
    const struct return_place place = study_return_place(caller.binary, caller.return_address);
    const uint64_t shift = return_address - caller.return_address;
    struct site_guards guards = {place.call != 0, .jumps = place.jumps};
    if (place.call && !(place.callee && is_entry(located.code, caller.binary, place.callee)))
        guards.shared_call = place.call + shift;
    for (size_t i = 0; i < MINIMUM(guards.jumps.count, MOST_PLACES); i++)
        guards.jumps.addresses[i] += shift;
    return guards;
}
