#include "query/labels/catalog.h"
#include "model/wall.h"

#include <string.h>

#include "base/system.h"
#include "query/labels/name_parts.h"

static void forget_inlined(struct catalog *catalog)
{
    catalog->inlinings.count = catalog->inlined.count = 0;
    ARRAY_PUSH(catalog->inlined, NO_ID);
}

/* A label that was only inlined, or only the base's, gives way when a live run reaches it. */
static void identify_functions(struct catalog *catalog)
{
    const size_t count = catalog->label_of_function.count - catalog->identified;
    if (!count)
        return;
    struct labels *labels = &catalog->labels;
    function_id *order = functions_in_order(catalog->profile, catalog->identified);
    for (size_t i = 0; i < count; i++) {
        struct label *label = &labels->list.items[catalog_label(catalog, order[i])];
        identify_function(label, catalog->profile, order[i]);
        label_id holder;
        while ((holder = idmap_get(&labels->by_identity, label->identity)) != NO_ID &&
               labels->list.items[holder].function != NO_ID)
            label->identity = next_identity(label->identity);
        if (holder != NO_ID)
            forget_inlined(catalog);
        idmap_put(&labels->by_identity, label->identity, catalog_label(catalog, order[i]));
    }
    catalog->identified += (function_id)count;
    free(order);
}

void catalog_update(struct catalog *catalog, struct catalog *current)
{
    const struct profile *profile = catalog->profile;
    if (!catalog->current || catalog != current)
        forget_inlined(catalog);
    catalog->current = current;
    function_id id = (function_id)catalog->label_of_function.count;
    ARRAY_EXTEND(catalog->label_of_function, profile->functions.count);
    if (catalog != current) {
        identify_functions(current);
        counterparts_free(&catalog->counterparts);
        match_functions(&catalog->counterparts, &current->labels, profile,
                        catalog->label_of_function.items);
        return;
    }
    ARRAY_RESERVE(catalog->labels.list, profile->functions.count + DEEPEST_INLINING);
    for (; id < profile->functions.count; id++) {
        catalog->label_of_function.items[id] = (label_id)catalog->labels.list.count;
        ARRAY_PUSH(catalog->labels.list, label_of_function(profile, id));
    }
    for (size_t i = 0; !catalog->has_frame_files && i < profile->frames.count; i++)
        catalog->has_frame_files = profile->frames.items[i].file;
    for (size_t i = 0; !catalog->has_wrappers && i < profile->functions.count; i++)
        catalog->has_wrappers = profile->functions.items[i].flags & FUNCTION_WRAPPER;
    if (catalog->identified)
        identify_functions(catalog);
}

void catalog_free(struct catalog *catalog)
{
    labels_free(&catalog->labels);
    counterparts_free(&catalog->counterparts);
    matchers_free(&catalog->matchers);
    ARRAY_FREE(catalog->label_of_function);
    ARRAY_FREE(catalog->inlinings);
    ARRAY_FREE(catalog->inlined);
    idmap_free(&catalog->remembered_texts);
    ARRAY_FREE(catalog->line_hashes);
}

uint64_t catalog_identity(struct catalog *catalog, label_id label)
{
    identify_functions(catalog->current);
    return catalog_describe(catalog, label)->identity;
}

label_id catalog_find(struct catalog *catalog, uint64_t identity)
{
    identify_functions(catalog->current);
    return idmap_get(&catalog->current->labels.by_identity, identity);
}

static module_id module_of(const struct profile *profile, frame_id frame)
{
    return profile->functions.items[profile->frames.items[frame].function].module;
}

struct binary *catalog_frame_binary(const struct catalog *catalog, frame_id frame)
{
    return catalog->profile->modules.items[module_of(catalog->profile, frame)].binary;
}

struct binary *catalog_label_binary(const struct catalog *catalog, label_id label)
{
    return catalog->current->profile->modules.items[catalog_describe(catalog, label)->home].binary;
}

struct source_place catalog_frame_place(const struct catalog *catalog, frame_id id)
{
    const struct frame *frame = &catalog->profile->frames.items[id];
    struct binary *binary = catalog_frame_binary(catalog, id);
    if (!frame->file && frame->address && binary)
        return binary_line(binary, frame->address);
    return (struct source_place){frame->file, frame->line};
}

struct source_place function_place(const struct profile *profile, function_id id)
{
    const struct function *function = &profile->functions.items[id];
    struct binary *binary = profile->modules.items[function->module].binary;
    if (!function->file && function->size && binary)
        return binary_function_place(binary, function->address);
    return (struct source_place){function->file, function->line};
}

struct source_place catalog_label_place(const struct catalog *catalog, label_id id)
{
    const struct label *label = catalog_describe(catalog, id);
    if (label->function != NO_ID)
        return function_place(catalog->current->profile, label->function);
    return label->flags & LABEL_STAND_IN ? (struct source_place){0} : label->place;
}

static struct inlining inlining_at(struct catalog *catalog, frame_id frame)
{
    const struct profile *profile = catalog->profile;
    struct labels *labels = &catalog->current->labels;
    identify_functions(catalog->current);
    ARRAY_EXTEND(catalog->inlinings, profile->frames.count);
    struct inlining *inlining = &catalog->inlinings.items[frame];
    const uint64_t address = profile->frames.items[frame].address;
    struct binary *binary = catalog_frame_binary(catalog, frame);
    if (inlining->labels.start || !binary || !address)
        return *inlining;
    struct inlined_call calls[DEEPEST_INLINING];
    const size_t count = binary_inlined_calls(binary, address, calls, DEEPEST_INLINING);
    *inlining = (struct inlining){{(uint32_t)catalog->inlined.count, (uint32_t)count},
                                  count && calls[count - 1].is_split};
    for (size_t i = 0; i < count; i++) {
        /* gcc gives a lambda no place of its own, but its code has one. */
        if (!calls[i].definition.file)
            calls[i].definition.file =
                (i + 1 < count ? calls[i + 1].call_site : binary_line(binary, address)).file;
        const struct label label = label_of_inlined(profile, module_of(profile, frame), &calls[i]);
        ARRAY_PUSH(catalog->inlined, catalog == catalog->current
                                         ? labels_intern(labels, label)
                                         : match_label(&catalog->counterparts, labels, label));
    }
    return *inlining;
}

size_t catalog_frame_labels(struct catalog *catalog, frame_id frame, bool inlines,
                            label_id labels[DEEPEST_INLINING + 1])
{
    const struct slice slice = inlines ? inlining_at(catalog, frame).labels : (struct slice){0};
    labels[0] = catalog_label(catalog, catalog->profile->frames.items[frame].function);
    for (uint32_t i = 0; i < slice.count; i++)
        labels[i + 1] = catalog->inlined.items[slice.start + i];
    return slice.count + 1;
}

bool catalog_ends_in_split(struct catalog *catalog, frame_id frame)
{
    return inlining_at(catalog, frame).last_is_split;
}

label_id catalog_named_label(struct catalog *catalog, const char *name)
{
    return labels_intern(&catalog->current->labels, label_of_group(name, "", NULL));
}

/* Code with no package, such as C, goes by its module. */
static label_id package_label(struct catalog *catalog, label_id id)
{
    const struct label *label = catalog_describe(catalog, id);
    if (label->package)
        return label->package - 1;
    char *name = label->flags & LABEL_UNNAMED ? NULL : package_of(label->name);
    if (!name)
        name = *label->module == '['
                   ? copy_string(label->module)
                   : format_string("[%s]", *label->module ? label->module : "no package");
    const label_id package = catalog_named_label(catalog, name);
    catalog->current->labels.list.items[id].package = package + 1;
    free(name);
    return package;
}

label_id catalog_group_label(struct catalog *catalog, frame_id frame, label_id of, enum grouping by)
{
    const struct profile *profile = catalog->profile;
    struct labels *labels = &catalog->current->labels;
    const char *module = profile->modules.items[module_of(profile, frame)].name;
    if (catalog_describe(catalog, of)->flags & LABEL_WAIT)
        return of;
    if (!*module && is_unsampled_name(catalog_describe(catalog, of)->name))
        return of;
    if (by == BY_PACKAGE)
        return package_label(catalog, of);
    if (by == BY_MODULE)
        return catalog_named_label(catalog, *module ? module : UNKNOWN_NAME);

    struct source_place place = catalog_frame_place(catalog, frame);
    if (!place.file)
        place = (struct source_place){
            function_place(profile, profile->frames.items[frame].function).file, 0};
    if (!place.file)
        return labels_intern(labels, label_of_group(UNKNOWN_NAME, module, NULL));
    place.line = by == BY_LINE ? place.line : 0;
    char *name = place.line ? format_string("%s:%u", base_name(place.file), place.line)
                            : copy_string(base_name(place.file));
    struct label label = label_of_group(name, "", NULL);
    label.place = place;
    label_id id = labels_intern(labels, label);
    /* Files of one name in two folders stay apart. A base, which may have been built in another
     * folder, goes by the name alone. */
    const char *first_path = labels->list.items[id].place.file;
    if (catalog == catalog->current && (!first_path || strcmp(first_path, place.file) != 0)) {
        label.identity = label_of_group(name, "", place.file).identity;
        id = labels_intern(labels, label);
    }
    free(name);
    return id;
}
