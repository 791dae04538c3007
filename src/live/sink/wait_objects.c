#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "live/sink/state.h"

/* How many of a family get rows of their own. */
enum {
    MOST_NUMBERED = 4,
    MOST_IN_FOLDER = 24,
    MOST_IN_SYMBOL = 16,
    MOST_OF_A_KIND = 64,
    MOST_OBJECTS = 1000
};
/* A symbol of this size is one lock or one condition variable, wherever in it the futex is. */
enum { LARGEST_LOCK = 56, MOST_CACHED = 4096 };

/* The name, or once its family is full, the family's. */
static const char *within_family(struct wait_objects *objects, const char *name, const char *family,
                                 uint32_t most)
{
    const uint64_t member = hash_pair(hash_string(name), hash_string(family));
    if (idmap_get(&objects->admitted, member) != NO_ID)
        return name;
    const uint32_t size = idmap_get(&objects->family_sizes, hash_string(family));
    if ((size != NO_ID && size >= most) || objects->admitted.count >= (size_t)5 * MOST_OBJECTS)
        return family;
    idmap_put(&objects->family_sizes, hash_string(family), size == NO_ID ? 1 : size + 1);
    idmap_put(&objects->admitted, member, 0);
    return name;
}

static const char *keep_object(struct sink *sink, const char *name)
{
    return profile_string(
        sink->profile, within_family(&sink->waits.objects, name, "[other objects]", MOST_OBJECTS));
}

/* "/data/log-*.*" for "/data/log-17.2". Those before `from` stay. */
static char *without_numbers(const char *path, const char *from)
{
    struct text pattern = {0};
    for (const char *at = path; *at; at++)
        if (at < from || !isdigit((unsigned char)*at))
            text_add_n(&pattern, at, 1);
        else if (at == path || !isdigit((unsigned char)at[-1]))
            text_add(&pattern, "*");
    return pattern.data;
}

const char *object_of_name(struct sink *sink, const char *name)
{
    struct wait_objects *objects = &sink->waits.objects;
    if (*name != '/')
        return keep_object(sink, within_family(objects, name, "[other peers]", MOST_OF_A_KIND));
    char *numbered = without_numbers(name, base_name(name)),
         *folder = format_string("%.*s*", (int)(base_name(name) - name), name);
    name = within_family(objects, name, numbered, MOST_NUMBERED);
    name = within_family(objects, name, folder, MOST_IN_FOLDER);
    char *like_folders = without_numbers(name, name);
    name = keep_object(sink, within_family(objects, name, like_folders, MOST_IN_FOLDER));
    free(like_folders);
    free(numbered);
    free(folder);
    return name;
}

/* Only code is mapped for us, but a file's data lies at the same distance from it as when linked.
 */
static char *find_variable(struct native *native, const struct space *space, uint64_t address,
                           uint64_t *offset, uint64_t *size)
{
    const struct mapping *below = NULL;
    ARRAY_EACH (mapping, space->mappings)
        below = mapping->start <= address && mapping->image->kind == IMAGE_FILE ? mapping : below;
    if (!below)
        return NULL;
    images_bind(&native->images, below->image);
    struct binary *binary = below->image->binary;
    return binary ? binary_variable(binary, address + below->shift, offset, size) : NULL;
}

static const char *name_address(struct sink *sink, const struct space *space, uint64_t address)
{
    struct wait_objects *objects = &sink->waits.objects;
    uint64_t offset = 0, size = 0;
    char *variable = find_variable(sink->native, space, address, &offset, &size);
    char *name = !variable                       ? format_string("0x%" PRIx64, address)
                 : offset && size > LARGEST_LOCK ? format_string("%s+0x%" PRIx64, variable, offset)
                                                 : copy_string(variable);
    char *family = variable ? format_string("%s+*", variable) : copy_string("[other addresses]");
    const char *kept = keep_object(
        sink, within_family(objects, name, family, variable ? MOST_IN_SYMBOL : MOST_OF_A_KIND));
    free(family);
    free(name);
    free(variable);
    return kept;
}

const char *object_at_address(struct sink *sink, int32_t pid, uint64_t address)
{
    struct wait_objects *objects = &sink->waits.objects;
    const struct space *space = tasks_process(&sink->native->tasks, pid)->space;
    const uint64_t key = hash_pair(space->version, address);
    if (idmap_get(&objects->by_address, key) == NO_ID) {
        if (objects->lock_names.count == MOST_CACHED) {
            idmap_free(&objects->by_address);
            objects->lock_names.count = 0;
        }
        idmap_put(&objects->by_address, key, (uint32_t)objects->lock_names.count);
        ARRAY_PUSH(objects->lock_names, name_address(sink, space, address));
    }
    return objects->lock_names.items[idmap_get(&objects->by_address, key)];
}

void wait_objects_free(struct wait_objects *objects)
{
    idmap_free(&objects->admitted);
    idmap_free(&objects->family_sizes);
    idmap_free(&objects->by_address);
    ARRAY_FREE(objects->lock_names);
}
