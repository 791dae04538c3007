#include "load/perf/conventions.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/text.h"

static bool is_kind_of_core(const char *event)
{
    /* "pmu" is our own, for an event whose name has not come. */
    static const char *const units[] = {"cpu_core/", "cpu_atom/", "cpu_lowpower/",
                                        "armv",      "apple_",    "pmu"};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (starts_with(event, units[i]))
            return true;
    return false;
}

const char *hybrid_sum_name(struct profile *profile, const char *event)
{
    const char *slash = strchr(event, '/');
    if (!slash || !is_kind_of_core(event))
        return NULL;
    const char *name = slash + 1;
    const size_t length = strcspn(name, "/:,=");
    /* A raw code, as in "cpu_core/event=0xc4/", means something else on each kind. */
    if (!length || name[length] == '=' ||
        (*name == 'r' && strspn(name + 1, "0123456789abcdefx") == length - 1))
        return NULL;
    /* The modifiers are after the last slash, or before it and after a colon. */
    const char *colon = strchr(name, ':'), *modifiers = colon ? colon : strrchr(event, '/');
    const bool user = strchr(modifiers, 'u'), kernel = strchr(modifiers, 'k');
    char *sum = format_string("%.*s%s", (int)length, name,
                              user == kernel ? ""
                              : user         ? ":u"
                                             : ":k");
    const char *kept = profile_string(profile, sum);
    free(sum);
    return kept;
}

bool is_outermost(const struct profile *profile, frame_id frame, size_t depth)
{
    static const char *const roots[] = {
        "_start",       "__libc_start_main", "__libc_start_call_main",
        "start_thread", "runtime.goexit",    "ret_from_fork"};
    const char *name = profile->functions.items[profile->frames.items[frame].function].name;
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (starts_with(name, roots[i]) &&
            (!name[strlen(roots[i])] || name[strlen(roots[i])] == '.'))
            return true;
    /* The usual limit is a mere guess, and could have cost such a chain none of the program. */
    return depth == PERF_MAX_STACK_DEPTH && strcmp(name, "main") == 0;
}
