#include "load/mlpd/assemblies.h"

#include "base/system.h"
#include "base/text.h"

#define SEVERAL_IMAGES (NO_ID - 1)

enum { LONGEST_HISTORY = 1024 };

/* The class "Shop.Cart<T>.Line" has the method "Shop.Cart`1/Line<T_REF>:Add ()". Both have the key
 * of "Shop.Cart.Line". Brackets that start a part belong to a name that the compiler made up. */
static uint64_t key_of_class(const char *name)
{
    uint64_t key = 0;
    bool starts_part = true, is_in_name = false, is_in_count = false;
    for (int depth = 0; *name && (depth || *name != ':'); name++) {
        if (*name == '<' && !depth++)
            is_in_name = starts_part;
        is_in_count = *name == '`' || (is_in_count && *name >= '0' && *name <= '9');
        starts_part = *name == '.' || *name == '/';
        if (!is_in_count && (!depth || is_in_name))
            key = hash_pair(key, starts_part ? '.' : (unsigned char)*name);
        depth -= *name == '>' && depth;
    }
    return key;
}

void logged_assemblies_learn(struct logged_assemblies *assemblies, const struct mono_event *event)
{
    if (event->kind == EVENT_CLASS) {
        if (!ends_with(event->name, "]"))
            ARRAY_PUSH(assemblies->unplaced,
                       (struct logged_class){key_of_class(event->name), event->owner, event->time});
        return;
    }
    const uint32_t earlier = idmap_get(&assemblies->latest_image, event->id);
    idmap_put(&assemblies->latest_image, event->id, (uint32_t)assemblies->images.count);
    ARRAY_PUSH(assemblies->images,
               (struct logged_image){event->time, profile_string(assemblies->profile, event->name),
                                     earlier});
}

static uint32_t image_of(const struct logged_assemblies *assemblies,
                         const struct logged_class *type)
{
    const struct logged_image *images = assemblies->images.items;
    uint32_t at = idmap_get(&assemblies->latest_image, type->image);
    for (size_t steps = 0; at != NO_ID && images[at].time > type->time; steps++)
        at = steps < LONGEST_HISTORY ? images[at].earlier : NO_ID;
    return at;
}

bool logged_assemblies_update(struct logged_assemblies *assemblies)
{
    const struct logged_image *images = assemblies->images.items;
    bool has_changed = false;
    size_t left = 0;
    ARRAY_EACH (type, assemblies->unplaced) {
        const uint32_t image = image_of(assemblies, type);
        const uint32_t known = idmap_get(&assemblies->image_of_class, type->key);
        if (image == NO_ID) {
            assemblies->unplaced.items[left++] = *type;
        } else if (known == NO_ID ||
                   (known != SEVERAL_IMAGES && images[known].path != images[image].path)) {
            idmap_put(&assemblies->image_of_class, type->key,
                      known == NO_ID ? image : SEVERAL_IMAGES);
            has_changed = true;
        }
    }
    assemblies->unplaced.count = left;
    return has_changed;
}

static bool is_in_builtin_type(const char *method)
{
    static const char *const types[] = {
        "object:", "string:", "bool:", "char:",  "sbyte:",  "byte:",   "int16:",  "uint16:",
        "int:",    "uint:",   "long:", "ulong:", "single:", "double:", "intptr:", "uintptr:"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (starts_with(method, types[i]))
            return true;
    return false;
}

module_id logged_assembly_of(struct logged_assemblies *assemblies, const char *method)
{
    if (starts_with(method, "(wrapper dynamic-method)"))
        return NO_MODULE;
    if (starts_with(method, "(wrapper ") && strstr(method, ") "))
        method = strstr(method, ") ") + 2;
    const uint32_t image =
        idmap_get(&assemblies->image_of_class,
                  key_of_class(is_in_builtin_type(method) ? "System.Object" : method));
    if (image == NO_ID || image == SEVERAL_IMAGES)
        return NO_MODULE;
    const char *path = assemblies->images.items[image].path;
    return profile_module(assemblies->profile, base_name(path), path);
}

void logged_assemblies_free(struct logged_assemblies *assemblies)
{
    ARRAY_FREE(assemblies->images);
    ARRAY_FREE(assemblies->unplaced);
    idmap_free(&assemblies->latest_image);
    idmap_free(&assemblies->image_of_class);
}
