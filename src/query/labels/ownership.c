#include "query/labels/ownership.h"

#include <string.h>

#include "model/runtime.h"
#include "query/labels/name_parts.h"

// clang-format off
/* The start of a bare name. */
static const char *const runtime_names[] = {
    "std::", "__gnu_cxx::", "__cxxabiv1::", "__cxa_", "operator new", "operator delete", "_Unwind_",
    "core::", "alloc::", "hashbrown::", "__rust", "__rdl_", "__rg_",
    "runtime.", "runtime/", "internal/", "Stdlib", "Camlinternal", "caml_",
    "ada.", "gnat.", "interfaces.", "system.", "__gnat_", "_gfortran",
    "string:", "object:", "char:", "byte:", "int:", "uint:", "long:", "ulong:", "double:", "single:", "Interop:", "Interop/",
    "System.", "Microsoft.", "java.", "jdk.", "sun.", "Ljava/", "Ljdk/", "Lsun/",
    "Perl_safesys", "zmalloc", "zcalloc", "zrealloc", "PyMem_", "_PyMem_",
    "__libc_", "_dl_", "_int_", "__mem", "__str", "_IO_", NULL};
static const char *const runtime_functions[] = {
    "_start", "start_thread", "clone", "clone3", "malloc", "calloc", "realloc", "free", "memcpy", "memmove", "memset",
    "xmalloc", "xcalloc", "xrealloc", "xstrdup", "g_malloc", "g_malloc0", "g_realloc", "g_strdup",
    "CRYPTO_malloc", "CRYPTO_zalloc", "PyObject_Malloc", "_PyObject_Malloc", "_PyObject_Realloc",
    "mcount", "_mcount", "__mcount_internal", NULL};
/* These are looked for anywhere in a path. */
static const char *const library_folders[] = {
    "/usr/lib/", "/usr/lib64/", "/lib/x86_64", "/lib/aarch64", "/lib64/", "/nix/store/", "site-packages/", "/node_modules/", "conda", "/.rustup/", NULL};
static const char *const library_sources[] = {
    "/usr/include/", "/usr/local/include/", "/include/c++/", "/lib/gcc/", "/lib/clang/", "/usr/lib/", "/usr/share/go", "/usr/local/go/", "/pkg/mod/",
    "/rustc/", "/rust/deps/", "/usr/src/rustc", "cargo/registry/", "cargo/git/", "/.opam/", "site-packages/", "/node_modules/", "/sysdeps/", NULL};
// clang-format on

static bool equals(const char *text, const char *other)
{
    return strcmp(text, other) == 0;
}

static bool holds(const char *text, const char *part)
{
    return strstr(text, part);
}

static bool fits_any(const char *text, bool (*fits)(const char *, const char *),
                     const char *const *list)
{
    while (*list && !fits(text, *list))
        list++;
    return *list;
}

bool is_library_source(const char *path)
{
    return fits_any(path, holds, library_sources);
}

/* What only the base has is judged by the base, whose catalog this then is. NO_ID for any other. */
static function_id function_in_base(const struct catalog *catalog, label_id id)
{
    return catalog_describe(catalog, id)->flags & LABEL_STAND_IN
               ? idmap_get(&catalog->counterparts.functions, id)
               : NO_ID;
}

static const char *module_path_of(const struct catalog *catalog, label_id id)
{
    const function_id function = function_in_base(catalog, id);
    if (function != NO_ID)
        return catalog->profile->modules.items[catalog->profile->functions.items[function].module]
            .path;
    return catalog->current->profile->modules.items[catalog_describe(catalog, id)->home].path;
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

/* A program is the user's wherever it is installed, since it is what they came to see. */
bool may_hold_own_code(const struct catalog *catalog, label_id id)
{
    const struct label *label = catalog_describe(catalog, id);
    if (*label->module == '[')
        return starts_with(label->module, "[JIT");
    const bool is_library = strstr(label->module, ".so") || ends_with(label->module, ".dll");
    return !is_runtime_module(label->module) &&
           !(is_library && fits_any(module_path_of(catalog, id), holds, library_folders));
}

bool is_runtime_label(struct catalog *catalog, label_id id)
{
    struct label *label = &catalog->current->labels.list.items[id];
    if (!(label->flags & LABEL_RUNTIME_KNOWN)) {
        const struct bare_name bare = bare_name_of(label->name);
        const bool is_runtime =
            is_runtime_module(label->module) || fits_any(bare.text, starts_with, runtime_names) ||
            fits_any(bare.text, equals, runtime_functions) || ends_with(label->name, "@plt");
        label->flags |= LABEL_RUNTIME_KNOWN | (is_runtime ? LABEL_RUNTIME : 0);
    }
    return label->flags & LABEL_RUNTIME;
}

static bool judge_library(struct catalog *catalog, label_id id)
{
    if (!may_hold_own_code(catalog, id) || is_runtime_label(catalog, id) ||
        equals(catalog_describe(catalog, id)->name, TRUNCATED_NAME))
        return true;
    char *package = package_of(catalog_describe(catalog, id)->name);
    const bool is_collector = package && *package == '[';
    free(package);
    const char *file = source_path_of(catalog, id);
    return is_collector || (file && is_library_source(file));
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
