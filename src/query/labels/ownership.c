#include "query/labels/ownership.h"

#include <string.h>

#include "model/runtime.h"
#include "query/labels/name_parts.h"

// clang-format off
static const char *const runtime_functions[] = {
    "_start", "start_thread", "clone", "clone3", "malloc", "calloc", "realloc", "free", "memcpy", "memmove", "memset",
    "xmalloc", "xcalloc", "xrealloc", "xstrdup", "g_malloc", "g_malloc0", "g_realloc", "g_strdup",
    "CRYPTO_malloc", "CRYPTO_zalloc", "PyObject_Malloc", "_PyObject_Malloc", "_PyObject_Realloc",
    "mcount", "_mcount", "__mcount_internal", NULL};
/* These are looked for anywhere in a path. */
static const char *const library_folders[] = {
    "/usr/lib/", "/usr/lib64/", "/lib/x86_64", "/lib/aarch64", "/lib64/", "/nix/store/",
    "site-packages/", "dist-packages/", "/lib-dynload/", "/node_modules/", "conda", "/.rustup/", NULL};
// clang-format on

static bool is_runtime_function(const char *bare_name)
{
    string_list name = runtime_functions;
    while (*name && strcmp(bare_name, *name) != 0)
        name++;
    return *name;
}

/* What only the base has is judged by the base, whose catalog this then is. NO_ID for any other. */
static function_id function_in_base(const struct catalog *catalog, label_id id)
{
    return catalog_describe(catalog, id)->flags & LABEL_STAND_IN
               ? idmap_get(&catalog->counterparts.functions, id)
               : NO_ID;
}

static const struct module *module_of(const struct catalog *catalog, label_id id)
{
    const function_id function = function_in_base(catalog, id);
    if (function != NO_ID)
        return &catalog->profile->modules.items[catalog->profile->functions.items[function].module];
    return &catalog->current->profile->modules.items[catalog_describe(catalog, id)->home];
}

static const char *source_path_of(const struct catalog *catalog, label_id id)
{
    const function_id function = function_in_base(catalog, id);
    if (function != NO_ID)
        return function_place(catalog->profile, function).file;
    const struct label *label = catalog_describe(catalog, id);
    return label->flags & LABEL_STAND_IN ? label->place.file
                                         : catalog_label_place(catalog, id).file;
}

/* A program is the user's wherever it is installed, since it is what they came to see, unless it
 * is a runtime. */
bool may_hold_own_code(const struct catalog *catalog, label_id id)
{
    const struct label *label = catalog_describe(catalog, id);
    if (*label->module == '[')
        return starts_with(label->module, "[JIT");
    const bool is_library = strstr(label->module, ".so") || ends_with(label->module, ".dll");
    const struct module *module = module_of(catalog, id);
    return !module->runtime && !is_runtime_module(label->module) &&
           !(is_library && contains_any(module->path, library_folders));
}

bool is_runtime_label(struct catalog *catalog, label_id id)
{
    struct label *label = &catalog->current->labels.list.items[id];
    if (!(label->flags & LABEL_RUNTIME_KNOWN)) {
        const struct bare_name bare = bare_name_of(label->name);
        const bool is_runtime = is_runtime_module(label->module) || is_runtime_name(bare.text) ||
                                is_runtime_function(bare.text) || ends_with(label->name, "@plt");
        label->flags |= LABEL_RUNTIME_KNOWN | (is_runtime ? LABEL_RUNTIME : 0);
    }
    return label->flags & LABEL_RUNTIME;
}

static bool judge_library(struct catalog *catalog, label_id id)
{
    if (!may_hold_own_code(catalog, id) || is_runtime_label(catalog, id) ||
        strcmp(catalog_describe(catalog, id)->name, TRUNCATED_NAME) == 0 ||
        is_garbage_collector(catalog_describe(catalog, id)->name))
        return true;
    const char *file = source_path_of(catalog, id);
    const struct label *label = catalog_describe(catalog, id);
    return file ? is_library_function(label->name, file)
                : starts_with(label->module, "[JIT") && is_runtime_stub(label->name);
}

static bool is_corrected(struct catalog *catalog, const char *pattern, label_id id)
{
    struct matcher *matcher = catalog_matcher(catalog, pattern);
    const struct label *label = catalog_describe(catalog, id);
    const char *file = may_hold_own_code(catalog, id) ? source_path_of(catalog, id) : NULL;
    return matcher_fits(matcher, label->module) ||
           matcher_fits(matcher, bare_name_of(label->name).text) ||
           (file && matcher_fits(matcher, file));
}

bool is_own_label(struct catalog *catalog, const struct scope *scope, label_id id)
{
    if (catalog_describe(catalog, id)->flags & (LABEL_WAIT | LABEL_GROUP))
        return true;
    for (size_t i = scope->correction_count; i--;)
        if (is_corrected(catalog, scope->corrections[i].pattern, id))
            return scope->corrections[i].is_own;
    uint32_t *flags = &catalog->current->labels.list.items[id].flags;
    if (!(*flags & LABEL_LIBRARY_KNOWN))
        *flags |= LABEL_LIBRARY_KNOWN | (judge_library(catalog, id) ? LABEL_LIBRARY : 0);
    return !(*flags & LABEL_LIBRARY);
}
