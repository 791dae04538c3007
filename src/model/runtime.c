#include "model/runtime.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"

bool starts_with_any(const char *text, string_list starts)
{
    for (; starts && *starts; starts++)
        if (*text == **starts && starts_with(text, *starts))
            return true;
    return false;
}

bool contains_any(const char *text, string_list parts)
{
    for (; parts && *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}

bool matches_any(const char *text, string_list patterns)
{
    for (; patterns && *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}

enum runtime runtime_of_file(const char *name)
{
    EACH_RUNTIME (id)
        if (matches_any(name, runtime_table[id]->programs) ||
            matches_any(name, runtime_table[id]->libraries))
            return id;
    return RUNTIME_UNKNOWN;
}

bool is_runtime_module(const char *name)
{
    EACH_RUNTIME (id)
        if (starts_with_any(name, runtime_table[id]->modules))
            return true;
    return false;
}

bool is_runtime_name(const char *bare_name)
{
    EACH_RUNTIME (id)
        if (starts_with_any(bare_name, runtime_table[id]->namespaces))
            return true;
    return false;
}

bool is_library_source(const char *path)
{
    EACH_RUNTIME (id)
        if (contains_any(path, runtime_table[id]->sources))
            return true;
    return false;
}

bool is_garbage_collector(const char *name)
{
    EACH_RUNTIME (id)
        if (starts_with_any(name, runtime_table[id]->collector))
            return true;
    return false;
}

bool is_runtime_stub(const char *name)
{
    EACH_RUNTIME (id)
        if (matches_any(name, runtime_table[id]->stubs))
            return true;
    return false;
}

bool is_library_function(const char *name, const char *file)
{
    EACH_RUNTIME (id)
        if (runtime_table[id]->is_library_function &&
            runtime_table[id]->is_library_function(name, file))
            return true;
    return is_library_source(file);
}
