#include "agent/shared/environment.h"

#include <elf.h>
#include <string.h>

#include "agent/shared/protocol.h"

#define PRELOAD "LD_PRELOAD="
#define SANITIZER "ASAN_OPTIONS="
#define SETTING AGENT_VARIABLE "="

/* Replaces the first letter of a variable while ours stands in for it. */
enum { HIDDEN = '#', ADDED_ENTRIES = 4 };

static bool has_name(const char *entry, const char *name)
{
    return strncmp(entry, name, strlen(name)) == 0;
}

static bool has_hidden_name(const char *entry, const char *name)
{
    return *entry == HIDDEN && has_name(entry + 1, name + 1);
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

bool environment_takes_agent(char *const *environment)
{
    return !environment_setting(environment) && !*value_of(environment, "LD_TRACE_LOADED_OBJECTS=");
}

static size_t count_entries(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

static bool is_replaced(const char *entry)
{
    return has_name(entry, PRELOAD) || has_name(entry, SANITIZER);
}

size_t environment_room(char *const *environment, const char *setting)
{
    const size_t count = count_entries(environment);
    size_t room = (count + ADDED_ENTRIES + 1) * sizeof *environment +
                  sizeof(PRELOAD ": " SANITIZER ":" SANITIZER_OPTION " " SETTING) +
                  2 * strlen(setting);
    for (size_t i = 0; i < count; i++)
        if (is_replaced(environment[i]))
            room += 2 * strlen(environment[i]);
    return room;
}

/* Returns where the next string goes. */
static char *put_list(char *text, const char *name, const char *first, const char *second)
{
    return stpcpy(stpcpy(stpcpy(stpcpy(text, name), first), *first && *second ? ":" : ""), second) +
           1;
}

char **environment_add_agent(char *const *environment, const char *setting, void *room)
{
    const size_t count = count_entries(environment);
    char **const entries = room, **const added = entries + count;
    char *text = (char *)(added + ADDED_ENTRIES + 1);
    for (size_t i = 0; i < count; i++) {
        char *entry = environment[i];
        if (is_replaced(entry)) {
            entry = text;
            *text++ = HIDDEN;
            text = stpcpy(text, environment[i] + 1) + 1;
        }
        entries[i] = entry;
    }
    const char *own = value_of(environment, PRELOAD), *library = setting_library(setting);
    added[0] = text;
    /* The user's own libraries keep their precedence, except that one may be the allocator. */
    added[1] = setting[JOB_PLACE] == JOB_HEAP ? put_list(text, PRELOAD, library, own)
                                              : put_list(text, PRELOAD, own, library);
    added[2] = added[3] =
        put_list(added[1], SANITIZER, value_of(environment, SANITIZER), SANITIZER_OPTION);
    put_list(added[2], SETTING, setting, "");
    added[ADDED_ENTRIES] = NULL;
    return entries;
}

/* Empties the strings that are to go, since /proc/self/environ shows their bytes. Another library's
 * constructor may have set or unset the variable, which then stands. */
static void restore(char **environment, const char *name, const char *ours)
{
    const bool is_ours = strstr(value_of(environment, name), ours);
    for (; *environment; environment++) {
        char *const entry = *environment;
        if (is_ours && has_hidden_name(entry, name))
            *entry = *name;
        else if (is_ours ? has_name(entry, name) : has_hidden_name(entry, name))
            memset(entry, 0, strlen(entry));
    }
}

void environment_remove_agent(char **environment, const char *setting)
{
    if (!environment)
        return;
    restore(environment, PRELOAD, setting_library(setting));
    restore(environment, SANITIZER, SANITIZER_OPTION);
    restore(environment, SETTING, setting);
    char **end = environment, **entry = environment;
    for (; *entry; entry++)
        if (**entry)
            *end++ = *entry;
    /* Go and others look for the auxiliary vector behind the list's NULL. So the slots that fall
     * free become entries of that vector, which takes an even number of them. */
    const bool is_even = (entry - end) % 2 == 0;
    for (size_t i = 0; end + i < entry; i++)
        end[i] = is_even && i % 2 ? (char *)AT_IGNORE : NULL;
}
