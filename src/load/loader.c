#include "load/loader.h"

#include <string.h>

#include "base/system.h"

struct load_context *load_context_new(struct load_options options)
{
    struct load_context *context = allocate_zeroed(1, sizeof *context);
    context->options = options;
    context->profile = profile_new();
    context->profile->samples.trace.budget = options.keeps_trace ? LARGE_TRACE : 0;
    context->binaries = binaries_new(options.symfs);
    binaries_fetch_with(context->binaries, options.fetcher, options.awaits_fetches);
    return context;
}

void load_release_shared(struct load_context *context)
{
    ARRAY_EACH (shared, context->shared)
        if (shared->state)
            shared->format->free_shared(shared->state);
    ARRAY_FREE(context->shared);
}

void load_context_free(struct load_context *context)
{
    if (!context)
        return;
    load_release_shared(context);
    ARRAY_FREE(context->dependencies);
    ARRAY_FREE(context->given.programs);
    profile_free(context->profile);
    binaries_free(context->binaries);
    free(context);
}

void **load_shared(struct load_context *context, const struct format *format)
{
    ARRAY_EACH (shared, context->shared)
        if (shared->format == format)
            return &shared->state;
    ARRAY_PUSH(context->shared, (struct shared_state){.format = format});
    return &ARRAY_LAST(context->shared).state;
}

void load_depends_on(struct load_context *context, const char *path)
{
    path = profile_string(context->profile, path);
    ARRAY_EACH (known, context->dependencies)
        if (*known == path)
            return;
    ARRAY_PUSH(context->dependencies, path);
}

int64_t pid_in_file_name(const char *path)
{
    for (const char *dot = base_name(path); (dot = strchr(dot, '.')); dot++) {
        const size_t digits = strspn(dot + 1, "0123456789");
        if (digits && digits < 10 && strchr(".-", dot[1 + digits]))
            return strtoll(dot + 1, NULL, 10);
    }
    return UNKNOWN_NUMBER;
}
