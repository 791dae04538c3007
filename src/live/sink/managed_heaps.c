#include "live/sink/managed_heaps.h"

#include "base/system.h"
#include "live/warning.h"
#include "load/advice.h"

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
    EACH_RUNTIME (id) {
        const struct runtime_traits *runtime = runtime_table[id];
        if (!runtime->heap_remedy ||
            !(program ? binary_has_runtime(program, id) : matches_any(name, runtime->libraries)) ||
            !is_first(&managed->seen_runtimes, runtime->name))
            continue;
        char *words =
            format_string("%s's own heap is not shown, only what it takes from malloc. %s",
                          runtime->name, runtime->heap_remedy);
        warn_at_once(context->profile, options, runtime->name, words);
        free(words);
    }
}

void managed_heaps_free(struct managed_heaps *managed)
{
    pool_free(&managed->seen_files);
    pool_free(&managed->seen_runtimes);
}
