#include "live/sink/managed_heaps.h"

#include "base/system.h"
#include "live/warning.h"

/* Each is known by a library, or by a symbol or section of a program that has it built in. */
static const struct managed_runtime {
    const char *name, *library, *symbol, *section;
    const char *remedy;
} runtimes[] = {
    {"Go", .section = ".go.buildinfo", .remedy = FOR_GO},
    {"Node", "libnode.so", "node_module_register",
     .remedy = "For its objects, use `node --heap-prof`."},
    {"Java", "libjvm.so",
     .remedy = "For its objects, use Flight Recorder or `jcmd PID GC.class_histogram`."},
    {"Python", "libpython", "PyObject_Malloc",
     .remedy = "For its objects, set PYTHONMALLOC=malloc, or use tracemalloc."},
    {"Ruby", "libruby", "rb_gc_start", .remedy = "For its objects, use ObjectSpace."},
    {".NET", "libcoreclr.so", .remedy = "For its objects, use dotnet-gcdump."},
    {"Mono", "libmonosgen", "mono_gc_collect",
     .remedy = "For its objects, make `mono` the command that proftui launches."},
};

static bool is_runtime(const struct managed_runtime *runtime, const char *name,
                       struct binary *program)
{
    if (runtime->library && starts_with(name, runtime->library))
        return true;
    return program &&
           (runtime->section ? binary_has_section(program, runtime->section)
                             : runtime->symbol && binary_mentions(program, runtime->symbol));
}

static bool is_first(struct pool *seen, const char *text)
{
    const size_t known = seen->entries.count;
    return pool_id(seen, text, strlen(text)) >= known;
}

void managed_heaps_notice(struct managed_heaps *managed, struct load_context *context,
                          const struct target_options *options, const char *path)
{
    if (*path != '/' || !is_first(&managed->seen_files, path))
        return;
    const char *name = base_name(path);
    struct error ignored;
    struct binary *program =
        strstr(name, ".so") ? NULL : binaries_open(context->binaries, path, &ignored);
    for (const struct managed_runtime *runtime = runtimes; runtime < runtimes + COUNT_OF(runtimes);
         runtime++) {
        if (!is_runtime(runtime, name, program) ||
            !is_first(&managed->seen_runtimes, runtime->name))
            continue;
        char *words =
            format_string("%s's own heap is not shown, only what it takes from malloc. %s",
                          runtime->name, runtime->remedy);
        warn_at_once(context->profile, options, runtime->name, words);
        free(words);
    }
}

void managed_heaps_free(struct managed_heaps *managed)
{
    pool_free(&managed->seen_files);
    pool_free(&managed->seen_runtimes);
}
