#include "load/python_function.h"

#include <string.h>

#include "base/system.h"

/* "json/__init__.py", since there are many of that name. */
static const char *module_name(const char *file)
{
    const char *name = base_name(file);
    if (name == file || !starts_with(name, "__"))
        return name;
    for (name--; name > file && name[-1] != '/';)
        name--;
    return name;
}

function_id python_function_in(struct profile *profile, const char *name, const char *file,
                               uint32_t first_line)
{
    const function_id id = profile_function_in(
        profile, profile_module(profile, module_name(file), file), name, file, first_line);
    profile->functions.items[id].line = first_line;
    return id;
}
