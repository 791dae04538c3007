#include "load/native/functions.h"

#include "base/system.h"
#include "symbols/names.h"

module_id native_module(struct profile *profile, struct binary *binary)
{
    const char *path = binary_path(binary);
    const module_id module = profile_module(profile, base_name(path), path);
    profile->modules.items[module].binary = binary;
    return module;
}

function_id native_function(struct profile *profile, module_id module, const struct symbol *symbol)
{
    if (!symbol)
        return profile_function(profile, module, UNKNOWN_NAME);
    struct binary *binary = profile->modules.items[module].binary;
    const struct symbol *owner = binary_symbol_owner(binary, symbol);
    /* The binary may be a copy under another name, as those of perf's cache are. */
    char *name = owner->is_unnamed
                     ? unnamed_function_name(profile->modules.items[module].name, owner->address)
                     : binary_symbol_name(binary, owner);
    const function_id id = profile_function_in(profile, module, name, NULL, owner->address);
    free(name);
    profile->functions.items[id].address = owner->address;
    profile->functions.items[id].size = owner->size;
    profile->functions.items[id].flags |= owner->is_unnamed ? FUNCTION_UNNAMED : 0;
    return id;
}

const char *mapped_file_name(struct profile *profile, const char *path)
{
    const char *base = base_name(path), *suffix = strstr(base, ".ko");
    if (!suffix || (suffix[3] && suffix[3] != '.'))
        return profile_string(profile, base);
    char *name = format_string("[%.*s]", (int)(suffix - base), base);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    const char *kept = profile_string(profile, name);
    free(name);
    return kept;
}
