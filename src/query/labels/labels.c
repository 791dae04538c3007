#include "query/labels/labels.h"

#include <string.h>

#include "base/system.h"
#include "symbols/names.h"

struct label label_of_function(const struct profile *profile, function_id id)
{
    const struct function *function = &profile->functions.items[id];
    return (struct label){.name = function->name,
                          .module = profile->modules.items[function->module].name,
                          .function = id,
                          .home = function->module,
                          .flags = (function->flags & FUNCTION_WRAPPER ? LABEL_WRAPPER : 0) |
                                   (function->flags & FUNCTION_UNNAMED ? LABEL_UNNAMED : 0) |
                                   (function->flags & FUNCTION_WAIT ? LABEL_WAIT : 0) |
                                   (strcmp(function->name, UNKNOWN_NAME) == 0 ? LABEL_UNKNOWN : 0)};
}

/* Only the file's base name counts, since another build may have been made in another folder. */
static void identify(struct label *label, const char *file, uint64_t variant, bool is_ambiguous)
{
    label->place.file = file;
    label->flags |= is_ambiguous ? LABEL_AMBIGUOUS : 0;
    label->identity = hash_pair(hash_pair(hash_string(label->name), hash_string(label->module)),
                                hash_pair(file ? hash_string(base_name(file)) : 0, variant)) |
                      1;
}

/* Constructors, and the instances of a generic function, differ only in their linker names. */
static void identify_symbol(struct label *label, struct binary *binary, const struct symbol *symbol)
{
    const struct namesake_mark mark = binary_namesake_mark(binary, symbol);
    const uint64_t linker_name =
        hash_bytes(symbol->name, length_without_clone_suffix(symbol->name));
    identify(label, mark.file, linker_name + mark.variant, mark.has_namesakes);
}

void identify_function(struct label *label, const struct profile *profile, function_id id)
{
    const struct function *function = &profile->functions.items[id];
    struct binary *binary = profile->modules.items[function->module].binary;
    const struct symbol *symbol =
        binary && function->size ? binary_symbol(binary, function->address) : NULL;
    if (symbol)
        identify_symbol(label, binary, symbol);
    else
        identify(label, function->file, 0, function->file);
}

struct label label_of_inlined(const struct profile *profile, module_id module,
                              const struct inlined_call *call)
{
    struct binary *binary = profile->modules.items[module].binary;
    struct label label = {.name = call->name,
                          .module = profile->modules.items[module].name,
                          .function = NO_ID,
                          .home = module,
                          .flags = LABEL_INLINED};
    if (call->out_of_line) {
        char *name = binary_symbol_name(binary, call->out_of_line);
        label.name = name;
        identify_symbol(&label, binary, call->out_of_line);
        label.name = call->name;
        free(name);
    } else {
        identify(&label, call->definition.file, 0, false);
    }
    label.place = call->definition;
    return label;
}

struct label label_of_unknown(const struct label *unnamed)
{
    struct label label = {.name = UNKNOWN_NAME,
                          .module = unnamed->module,
                          .function = NO_ID,
                          .home = unnamed->home,
                          .flags = LABEL_UNKNOWN};
    identify(&label, NULL, 0, false);
    return label;
}

struct label label_of_group(const char *name, const char *module, const char *path)
{
    struct label label = {.name = name, .module = module, .function = NO_ID, .flags = LABEL_GROUP};
    identify(&label, NULL, hash_string(path ? path : ""), false);
    return label;
}

static int by_definition(const void *left, const void *right, void *functions)
{
    const struct function *a = (const struct function *)functions + *(const function_id *)left,
                          *b = (const struct function *)functions + *(const function_id *)right;
    if (a->variant != b->variant)
        return COMPARE(a->variant, b->variant);
    return a->file && b->file ? strcmp(a->file, b->file) : COMPARE(!b->file, !a->file);
}

function_id *functions_in_order(const struct profile *profile, function_id first)
{
    const size_t count = profile->functions.count - first;
    function_id *ids = reallocate(NULL, count, sizeof *ids);
    for (function_id i = 0; i < count; i++)
        ids[i] = first + i;
    qsort_r(ids, count, sizeof *ids, by_definition, profile->functions.items);
    return ids;
}

const char *labels_string(struct labels *labels, const char *text)
{
    return text ? pool_intern(&labels->strings, text, strlen(text)) : NULL;
}

label_id labels_intern(struct labels *labels, struct label label)
{
    const label_id known = idmap_get(&labels->by_identity, label.identity);
    if (known != NO_ID)
        return known;
    label.name = labels_string(labels, label.name);
    label.module = labels_string(labels, label.module);
    label.place.file = labels_string(labels, label.place.file);
    idmap_put(&labels->by_identity, label.identity, (label_id)labels->list.count);
    ARRAY_PUSH(labels->list, label);
    return (label_id)labels->list.count - 1;
}

void labels_free(struct labels *labels)
{
    ARRAY_FREE(labels->list);
    idmap_free(&labels->by_identity);
    pool_free(&labels->strings);
}
