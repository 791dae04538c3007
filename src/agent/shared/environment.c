#include "agent/shared/environment.h"

#include <string.h>

#include "agent/shared/protocol.h"

#define PRELOAD "LD_PRELOAD="
#define SANITIZER "ASAN_OPTIONS="
#define SETTING AGENT_VARIABLE "="

enum { VARIABLES = 3 };

static bool has_name(const char *entry, const char *name)
{
    return strncmp(entry, name, strlen(name)) == 0;
}

/* The last one counts, as it does for the dynamic linker. */
static const char *value_of(char *const *environment, const char *name)
{
    const char *value = "";
    for (; environment && *environment; environment++)
        if (has_name(*environment, name))
            value = *environment + strlen(name);
    return value;
}

const char *environment_setting(char *const *environment)
{
    const char *setting = value_of(environment, SETTING);
    return setting_library(setting) ? setting : NULL;
}

const char *setting_library(const char *setting)
{
    const char *path = strchr(setting, '/');
    return path && path - setting > JOB_PLACE ? path : NULL;
}

static size_t count_entries(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

size_t environment_room(char *const *environment, const char *setting)
{
    return (count_entries(environment) + VARIABLES + 1) * sizeof *environment +
           sizeof(PRELOAD ": " SANITIZER ":" SANITIZER_OPTION " " SETTING ":") +
           2 * strlen(setting) + strlen(value_of(environment, PRELOAD)) +
           strlen(value_of(environment, SANITIZER));
}

struct rewrite {
    char **entry; /* the next of each */
    char *text;
    bool with_agent, goes_first;
};

/* Where `item` is in a list that colons or spaces divide, or NULL. */
static const char *find_item(const char *list, const char *item)
{
    for (const char *at = list; (at = strstr(at, item)); at++)
        if ((at == list || strchr(": ", at[-1])) && strchr(": ", at[strlen(item)]))
            return at;
    return NULL;
}

/* Returns the end of the copy. */
static char *copy_without(char *to, const char *list, const char *item)
{
    const char *found = find_item(list, item);
    char *end = stpcpy(to, list);
    if (!found)
        return end;
    const char *rest = found + strlen(item);
    return found == list ? stpcpy(to, rest + (*rest != '\0'))
                         : stpcpy(to + (found - list) - 1, rest);
}

static void put_list(struct rewrite *rewrite, const char *name, const char *list, const char *ours)
{
    char *const start = stpcpy(rewrite->text, name);
    char *end;
    if (!rewrite->with_agent) {
        end = copy_without(start, list, ours);
    } else if (rewrite->goes_first) {
        char *const rest = stpcpy(stpcpy(start, ours), ":");
        if ((end = copy_without(rest, list, ours)) == rest)
            *--end = '\0';
    } else {
        end = stpcpy(start, list);
        if (!find_item(list, ours))
            end = stpcpy(stpcpy(end, *list ? ":" : ""), ours);
    }
    if (end > start) {
        *rewrite->entry++ = rewrite->text;
        rewrite->text = end + 1;
    }
}

char **environment_rewrite(char *const *environment, const char *setting, bool with_agent,
                           void *room)
{
    const size_t count = count_entries(environment);
    char **const entries = room;
    /* The user's own libraries keep their precedence, except that one may be the allocator. */
    struct rewrite rewrite = {entries, (char *)(entries + count + VARIABLES + 1), with_agent,
                              .goes_first = setting[JOB_PLACE] == JOB_HEAP};
    for (size_t i = 0; i < count; i++)
        if (!has_name(environment[i], PRELOAD) && !has_name(environment[i], SANITIZER) &&
            !has_name(environment[i], SETTING))
            *rewrite.entry++ = environment[i];
    put_list(&rewrite, PRELOAD, value_of(environment, PRELOAD), setting_library(setting));
    put_list(&rewrite, SANITIZER, value_of(environment, SANITIZER), SANITIZER_OPTION);
    put_list(&rewrite, SETTING, "", setting);
    *rewrite.entry = NULL;
    return entries;
}
