#include "load/chrome/names.h"

#include "load/scan.h"
#include "load/script_frames.h"
#include "symbols/names.h"

uint32_t event_names_text(struct event_names *names, struct line text)
{
    if (!names->texts.entries.count)
        pool_id(&names->texts, "", 0);
    return text.length ? pool_id(&names->texts, text.text, text.length) : 0;
}

uint32_t event_names_add(struct event_names *names, const struct trace_event *event)
{
    /* py-spy gives a frame's place as arguments. With no line, a file is something else. */
    const struct event_name name = {
        event_names_text(names, event_text(event, EVENT_NAME)),
        event_names_text(names, event_text(event, EVENT_CATEGORY)),
        event_names_text(names, event_text(event, ARGUMENT_DETAIL)),
        event->line ? event_names_text(names, event_text(event, ARGUMENT_FILE)) : 0,
        event->texts[ARGUMENT_FILE].length ? event->line : 0};
    const uint64_t hash = hash_bytes(&name, sizeof name);
    struct id_search search = idtable_search(&names->index, hash);
    for (uint32_t id; (id = idtable_next(&names->index, &search)) != NO_ID;)
        if (memcmp(&names->list.items[id], &name, sizeof name) == 0)
            return id;
    idtable_add(&names->index, hash, (uint32_t)names->list.count);
    ARRAY_PUSH(names->list, name);
    return (uint32_t)names->list.count - 1;
}

/* clang reaches its headers by paths such as /usr/bin/../lib/gcc/12/../../../include/map. */
static char *shortened_path(const char *path)
{
    char *result = copy_string(path);
    for (char *up = result; *result == '/' && (up = strstr(up, "/../"));) {
        char *folder = memrchr(result, '/', (size_t)(up - result));
        if (!folder)
            break;
        memmove(folder, up + strlen("/.."), strlen(up + strlen("/..")) + 1);
        up = folder;
    }
    return result;
}

/* The name is a kind of work, and the detail is the header, template or function that it was for.
 */
static frame_id clang_frame(struct profile *profile, const char *kind, const char *detail)
{
    const bool is_header = strcmp(kind, "Source") == 0;
    char *subject = is_header ? shortened_path(detail) : readable_name(detail);
    char *name = format_string("%s%s%s", kind, *subject ? " " : "", subject);
    const function_id function =
        profile_function_in(profile, profile_module(profile, kind, ""), name,
                            is_header && *subject ? profile_string(profile, detail) : NULL, 0);
    free(name);
    free(subject);
    return profile_frame(profile, function, 0);
}

static frame_id new_frame(const struct event_names *names, struct event_name id,
                          struct profile *profile, bool is_from_clang)
{
    const struct pool_entry *texts = names->texts.entries.items;
    const char *name = id.name ? texts[id.name].text : UNKNOWN_NAME;
    const char *category = texts[id.category].text;
    if (is_from_clang || (id.detail && !id.category))
        return clang_frame(profile, name, texts[id.detail].text);
    /* Our own export has these two, which say how its times are known. */
    const bool is_ours = strcmp(category, "exact") == 0 || strcmp(category, "estimated") == 0;
    const module_id module = is_ours ? NO_MODULE : profile_module(profile, category, "");
    if (!id.file)
        return frame_of_placed_name(profile, module, name);
    return script_frame(profile, name, profile_string(profile, texts[id.file].text), id.line);
}

frame_id event_names_frame(struct event_names *names, uint32_t id, struct profile *profile,
                           bool is_from_clang)
{
    ARRAY_EXTEND(names->frames, names->list.count);
    if (!names->frames.items[id])
        names->frames.items[id] =
            1 + new_frame(names, names->list.items[id], profile, is_from_clang);
    return names->frames.items[id] - 1;
}

void event_names_free(struct event_names *names)
{
    pool_free(&names->texts);
    ARRAY_FREE(names->list);
    idtable_free(&names->index);
    ARRAY_FREE(names->frames);
}
