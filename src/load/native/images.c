#include "load/native/images.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "base/system.h"
#include "load/named_frames.h"
#include "load/native/executable.h"
#include "load/native/functions.h"
#include "load/native/mono_frames.h"
#include "mono_agent/protocol.h"
#include "symbols/mono/assemblies.h"

#define DELETED_MARK " (deleted)"

enum { LARGEST_STATUS = 1 << 16 };
/* How many processes are asked for the names in a precompiled assembly. */
enum { MOST_USES = 64 };

void images_init(struct images *images, struct load_context *context, struct native_source source)
{
    *images = (struct images){
        .context = context, .source = source, .identity = {.presume_running = source.live}};
    struct binary *listed = context->given.symbols;
    uint64_t address;
    if (listed && (binary_symbol_address(listed, "_stext", &address) ||
                   binary_symbol_address(listed, "start_kernel", &address)))
        images->identity.listing = context->options.symbols;
    else
        images->listed = listed;
}

void images_free(struct images *images)
{
    ARRAY_EACH (entry, images->list) {
        jit_free((*entry)->jit);
        jit_free((*entry)->mono_methods);
        ARRAY_FREE((*entry)->uses);
        precompiled_names_free(&(*entry)->precompiled_names);
        idmap_free(&(*entry)->function_of_symbol);
        idmap_free(&(*entry)->frame_of_key);
        free(*entry);
    }
    ARRAY_FREE(images->list);
    ARRAY_FREE(images->listed_ids);
    idtable_free(&images->index);
    idmap_free(&images->id_of_path);
    assemblies_free(images->assemblies);
    kernel_free(images->kernel);
}

/* ---- Recognising what is mapped ---- */

const char *images_keep(const struct images *images, char *text)
{
    const char *kept = profile_string(images->context->profile, text);
    free(text);
    return kept;
}

static const struct build_id *listed_id(const struct images *images, const char *path)
{
    const uint32_t at = idmap_get(&images->id_of_path, (uintptr_t)path);
    return at == NO_ID ? NULL : &images->listed_ids.items[at];
}

static struct image *intern(struct images *images, enum image_kind kind, const char *path,
                            const char *name, const struct mapped *mapped)
{
    struct profile *profile = images->context->profile;
    path = profile_string(profile, path);
    const uint64_t hash = hash_pair((uintptr_t)path, hash_bytes(mapped->id.bytes, mapped->id.size));
    struct id_search search = idtable_search(&images->index, hash);
    for (uint32_t at; (at = idtable_next(&images->index, &search)) != NO_ID;) {
        struct image *known = images->list.items[at];
        if (known->path == path && known->kind == kind &&
            (mapped->id.size ? build_id_equal(&known->id, &mapped->id) : !known->id_from_mapping))
            return known;
    }
    const struct build_id *listed = listed_id(images, path);
    struct image *image = allocate(sizeof *image);
    *image = (struct image){.kind = kind,
                            .path = path,
                            .name = profile_string(profile, name),
                            .id = listed && !mapped->id.size ? *listed : mapped->id,
                            .id_from_mapping = mapped->id.size,
                            .pid = mapped->pid,
                            .start = mapped->start,
                            .end = mapped->end,
                            .offset = mapped->offset};
    idtable_add(&images->index, hash, (uint32_t)images->list.count);
    ARRAY_PUSH(images->list, image);
    return image;
}

static struct image *kernel_image(struct images *images, const struct mapped *mapped)
{
    if (!starts_with(mapped->path, KERNEL_NAME))
        return intern(images, IMAGE_KERNEL_MODULE, mapped->path,
                      mapped_file_name(images->context->profile, mapped->path), mapped);
    images->identity.anchor =
        profile_string(images->context->profile, mapped->path + strlen(KERNEL_NAME));
    images->identity.anchor_address = mapped->offset;
    images->identity.end = mapped->end;
    if (mapped->id.size)
        images->identity.id = mapped->id;
    return intern(images, IMAGE_KERNEL, KERNEL_NAME, KERNEL_NAME, mapped);
}

static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon", "[heap]", "/dev/zero", "/anon_hugepage",
                                           "[stack", "/SYSV",  "[anon",     "/memfd:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(path, prefixes[i]))
            return true;
    return false;
}

/* The pid by which a running process knows itself. */
static long innermost_pid(int32_t pid)
{
    struct text status = {0};
    char *path = format_string("/proc/%" PRId32 "/status", pid);
    read_regular(path, LARGEST_STATUS, &status);
    long innermost = pid;
    char *at = status.length ? strstr(status.data, "\nNSpid:") : NULL;
    for (at = at ? strchr(at, ':') + 1 : NULL; at && *at == '\t';)
        innermost = strtol(at, &at, 10);
    free(path);
    text_free(&status);
    return innermost;
}

/* A running process may have a /tmp of its own, or be in a container. The caller frees it. */
static char *root_of(const struct images *images, int32_t pid)
{
    char *theirs = format_string("/proc/%" PRId32 "/ns/mnt", pid);
    struct stat own, other;
    const bool is_apart = images->source.live && stat("/proc/self/ns/mnt", &own) == 0 &&
                          stat(theirs, &other) == 0 && own.st_ino != other.st_ino;
    free(theirs);
    const char *symfs = images->context->options.symfs;
    return is_apart ? format_string("/proc/%" PRId32 "/root", pid)
                    : copy_string(symfs ? symfs : "");
}

static void add_jit_file(struct images *images, struct image *image, enum jit_file_kind kind,
                         const char *path)
{
    char *root = root_of(images, image->pid);
    jit_add_file(image->jit, kind, images_keep(images, format_string("%s%s", root, path)));
    free(root);
}

static struct jit *open_map(struct images *images, const struct image *image, const char *prefix)
{
    /* --save keeps a map beside the recording, which outranks that of a later process. */
    char *folder = folder_of(images->source.name);
    char *path = format_string("%s/%s%" PRId32 ".map", folder, prefix, image->pid);
    if (images->source.live || access(path, F_OK) != 0) {
        free(path);
        path = format_string("%s/tmp/%s%ld.map", image->root, prefix,
                             images->source.live ? innermost_pid(image->pid) : image->pid);
    }
    struct jit *jit = jit_new(images->source.owner);
    jit_add_file(jit, JIT_MAP, path);
    free(path);
    free(folder);
    return jit;
}

static struct image *jit_image(struct images *images, int32_t pid)
{
    const char *name = images_keep(images, format_string("[JIT] tid %" PRId32, pid));
    const char *map = images_keep(images, format_string("/tmp/perf-%" PRId32 ".map", pid));
    struct image *image = intern(images, IMAGE_JIT, map, name, &(struct mapped){.pid = pid});
    if (image->jit)
        return image;
    image->root = images_keep(images, root_of(images, pid));
    image->jit = open_map(images, image, "perf-");
    image->mono_methods = open_map(images, image, MONO_MAP_PREFIX);
    return image;
}

static struct image *image_of(struct images *images, const struct mapped *mapped)
{
    const char *path = mapped->path, *base = base_name(path);
    if (mapped->in_kernel)
        return kernel_image(images, mapped);
    const bool has_process = mapped->pid != UNKNOWN_NUMBER;
    /* A program that runs from a memfd has a build id. */
    if (has_process && is_anonymous(path) && !mapped->id.size)
        return jit_image(images, mapped->pid);
    if (has_process && starts_with(base, "jit-") && ends_with(base, ".dump")) {
        add_jit_file(images, jit_image(images, mapped->pid), JIT_DUMP, path);
        images->has_jit_dump = true;
        return NULL;
    }
    /* A 32-bit process has a vdso of its own, which is never ours. */
    if (strcmp(path, VDSO_NAME) == 0)
        return intern(images, IMAGE_VDSO, mapped->end <= UINT32_MAX ? "[vdso32]" : path, path,
                      mapped);
    const size_t length = strlen(base) - (ends_with(base, DELETED_MARK) ? strlen(DELETED_MARK) : 0);
    return intern(images, IMAGE_FILE, path, images_keep(images, copy_string_n(base, length)),
                  mapped);
}

struct mapping images_mapping(struct images *images, const struct mapped *mapped)
{
    struct mapping mapping = {mapped->start, mapped->end, 0, image_of(images, mapped)};
    if (mapping.image && mapping.image->kind == IMAGE_VDSO)
        mapping.shift = -mapped->start;
    if (mapping.image && mapping.image->kind == IMAGE_FILE)
        mapping.shift = mapped->offset - mapped->start;
    if (mapping.image && mapping.image->kind == IMAGE_FILE &&
        is_precompiled_assembly(mapping.image->name) && mapping.image->uses.count < MOST_USES)
        ARRAY_PUSH(mapping.image->uses,
                   (struct mono_use){jit_image(images, mapped->pid), mapping.shift});
    return mapping;
}

struct image *images_lone_function(struct images *images, const char *module, const char *name)
{
    return intern(images, IMAGE_BPF, name, module, &(struct mapped){0});
}

void images_learn_id(struct images *images, const char *path, bool in_kernel,
                     const struct build_id *id)
{
    /* The kernel is listed under the path of its vmlinux if perf found one. */
    if (in_kernel && (starts_with(path, KERNEL_NAME) || starts_with(base_name(path), "vmlinu"))) {
        path = KERNEL_NAME;
        images->identity.id = *id;
    }
    path = profile_string(images->context->profile, path);
    const struct build_id *known = listed_id(images, path);
    if (!id->size || (known && build_id_equal(known, id)))
        return;
    idmap_put(&images->id_of_path, (uintptr_t)path, (uint32_t)images->listed_ids.count);
    ARRAY_PUSH(images->listed_ids, *id);
}

/* ---- Finding symbols ---- */

static bool is_build_of(const struct images *images, const struct image *image,
                        const struct binary *binary)
{
    const char *name = base_name(binary_path(binary));
    if (image->id.size)
        return build_id_equal(&image->id, binary_build_id(binary));
    if (image->kind == IMAGE_KERNEL)
        return starts_with(name, "vmlinu");
    /* Some writers of pprof give the program no path. */
    return strcmp(image->name, name) == 0 || (image == images->first_program && !*image->name) ||
           (binary == images->context->given.executable &&
            executable_has_name(images->context, image->name));
}

bool images_include(const struct images *images, const struct binary *binary)
{
    ARRAY_EACH (id, images->listed_ids)
        if (build_id_equal(id, binary_build_id(binary)))
            return true;
    ARRAY_EACH (entry, images->list)
        if (is_build_of(images, *entry, binary))
            return true;
    return false;
}

/* One that is forced stands for its namesake if there is one, and otherwise for the program. */
static bool is_given_executable(const struct images *images, const struct image *image)
{
    const struct load_context *context = images->context;
    if (!context->given.executable || is_build_of(images, image, context->given.executable))
        return context->given.executable;
    if (!context->options.force || images_include(images, context->given.executable))
        return false;
    ARRAY_EACH (entry, images->list)
        if (executable_has_name(context, (*entry)->name))
            return (*entry)->name == image->name;
    return image == images->first_program;
}

bool images_check_given(struct images *images, struct error *error)
{
    struct load_context *context = images->context;
    const struct binary *given = context->given.executable;
    const struct image *program = images->first_program;
    if (error && images->listed && program && program->binary &&
        program->binary != images->listed &&
        !executable_give_symbols(context, program->binary, error))
        return false;
    if (!given)
        return true;
    if (!images->list.count || images_include(images, given)) {
        /* A live run can start the program after all. */
        if (images->source.live)
            note_withdraw(&context->profile->notes, NOTE_STALE_BINARY, binary_path(given));
        return true;
    }
    const char *reason = images_keep(
        images, format_string("it matches no program or library in this recording%s%s",
                              program ? ", which is of " : "", program ? program->path : ""));
    return executable_misfits(context, given, images->source.name, reason, error) != MISFIT_REFUSED;
}

/* Where /proc shows a running process's file, if that is not the one which we see at its path: it
 * is in a container, or was deleted. The caller frees it. */
static char *path_through_process(const struct image *image)
{
    char *path, target[PATH_MAX] = "";
    struct stat ours, theirs;
    if (ends_with(image->path, DELETED_MARK)) {
        path = format_string("/proc/%" PRId32 "/exe", image->pid);
        if (readlink(path, target, sizeof target - 1) > 0 && strcmp(target, image->path) == 0)
            return path;
        free(path);
        return format_string("/proc/%" PRId32 "/map_files/%" PRIx64 "-%" PRIx64, image->pid,
                             image->start, image->end);
    }
    path = format_string("/proc/%" PRId32 "/root%s", image->pid, image->path);
    if (stat(path, &theirs) == 0 && (stat(image->path, &ours) != 0 ||
                                     ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino))
        return path;
    free(path);
    return NULL;
}

static struct binary *find_recorded(struct images *images, struct image *image)
{
    struct load_context *context = images->context;
    struct binary *binary = binaries_find(context->binaries, image->path, &image->id, &image->miss);
    /* What is now at the path of a deleted file is another, unless something vouches for it. */
    if (binary || !ends_with(image->path, DELETED_MARK) ||
        (!image->id.size && !context->options.symfs))
        return binary;
    const char *path =
        profile_string_n(context->profile, image->path, strlen(image->path) - strlen(DELETED_MARK));
    return binaries_find(context->binaries, path, &image->id, &image->miss);
}

static struct binary *find_file(struct images *images, struct image *image)
{
    struct binaries *binaries = images->context->binaries;
    if (is_given_executable(images, image))
        return images->context->given.executable;
    if (images->source.may_be_old && !images->context->options.symfs)
        return NULL;
    struct error ignored;
    char *path = images->source.live ? path_through_process(image) : NULL;
    struct binary *binary = path ? binaries_open(binaries, path, &ignored) : NULL;
    free(path);
    if (binary && (!image->id.size || is_build_of(images, image, binary)))
        return binary;
    return find_recorded(images, image);
}

/* --symbols names the functions of the program. */
static void use_listed_symbols(struct images *images, struct image *image)
{
    struct error told_later;
    if (image->binary) {
        executable_give_symbols(images->context, image->binary, &told_later);
        return;
    }
    /* With no file to ask, go by GNU ld: in a PIE an address equals its offset. */
    size_t count;
    const struct symbol *symbols = binary_symbols(images->listed, &count);
    if (count && symbols[count - 1].address >= image->start)
        image->shift = image->start - image->offset;
    image->binary = images->listed;
    image->miss = BINARY_FOUND;
}

static void bind_kernel_part(struct images *images, struct image *image)
{
    if (!images->kernel)
        images->kernel = kernel_open(images->context->binaries, &images->identity);
    const struct given_files *given = &images->context->given;
    struct binary *vmlinux =
        images->identity.listing && binary_elf(given->symbols) ? given->symbols : NULL;
    if (given->executable && is_build_of(images, image, given->executable))
        vmlinux = given->executable;
    const struct kernel_part part = image->kind == IMAGE_KERNEL
                                        ? kernel_core(images->kernel, vmlinux)
                                        : kernel_module(images->kernel, image->name, image->start);
    image->binary = part.binary;
    image->shift = part.shift;
}

void images_bind(struct images *images, struct image *image)
{
    struct profile *profile = images->context->profile;
    if (image->bound)
        return;
    image->bound = true;
    image->binary = NULL;
    image->shift = 0;
    image->miss = BINARY_FOUND;
    idmap_free(&image->function_of_symbol);
    if (image->kind == IMAGE_FILE) {
        image->binary = find_file(images, image);
        if (images->listed && image == images->first_program)
            use_listed_symbols(images, image);
    } else if (image->kind == IMAGE_VDSO && (image->id.size || image->end > UINT32_MAX)) {
        image->binary = kernel_vdso(images->context->binaries, &images->identity, &image->id);
    } else if (image->kind == IMAGE_KERNEL || image->kind == IMAGE_KERNEL_MODULE) {
        bind_kernel_part(images, image);
    } else if (image->kind == IMAGE_JIT) {
        jit_refresh(image->jit);
        images->has_new_methods |= jit_refresh(image->mono_methods);
    }
    /* As native_module has it, but a copy in perf's cache keeps the name that was recorded. */
    const char *path = image->binary ? binary_path(image->binary) : image->path;
    image->module = profile_module(profile, image->name, image->kind == IMAGE_BPF ? "" : path);
    struct module *module = &profile->modules.items[image->module];
    if (!image->binary)
        return;
    module->binary = image->binary;
    /* Anyone's program may be called "node". */
    const struct runtime_traits *namesake = runtime_table[module->runtime];
    if (namesake->symbols && matches_any(module->name, namesake->programs) &&
        !binary_has_runtime(image->binary, module->runtime))
        module->runtime = RUNTIME_UNKNOWN;
}

static bool needs_binding_again(const struct image *image)
{
    return !image->binary || !build_id_equal(&image->id, binary_build_id(image->binary));
}

bool images_refresh(struct images *images)
{
    bool any = false, has_fetched = false;
    ARRAY_EACH (entry, images->list) {
        struct image *image = *entry;
        const struct build_id *id = image->id.size ? NULL : listed_id(images, image->path);
        image->renamed = image->bound && image->jit && jit_refresh(image->jit);
        if (image->bound && image->jit && jit_refresh(image->mono_methods))
            images->has_new_methods = true;
        if (id) {
            image->id = *id;
            image->renamed = image->bound && needs_binding_again(image);
            image->bound &= !image->renamed;
        }
        has_fetched |= image->bound && image->binary && binary_take_fetched(image->binary);
        if (image->renamed && image->kind == IMAGE_KERNEL) {
            kernel_free(images->kernel);
            images->kernel = NULL;
        }
    }
    /* Several images can share a binary, and only the first is told. */
    ARRAY_EACH (entry, images->list) {
        struct image *image = *entry;
        const bool has_methods = images->has_new_methods && (image->jit || image->uses.count);
        image->renamed |= image->bound && (has_fetched || has_methods);
        any |= image->renamed;
    }
    images->has_new_methods = false;
    return any;
}

/* ---- Naming positions ---- */

static const struct symbol *symbol_at(const struct image *image, uint64_t position,
                                      uint64_t *address)
{
    *address = 0;
    if (!image->binary)
        return NULL;
    if (image->kind == IMAGE_KERNEL || !binary_elf(image->binary))
        *address = position + image->shift;
    else if (!binary_address_of_offset(image->binary, position, address))
        return NULL;
    return binary_function(image->binary, *address);
}

function_id images_function(struct images *images, struct image *image, uint64_t position,
                            uint64_t time, uint64_t *address)
{
    struct profile *profile = images->context->profile;
    images_bind(images, image);
    const struct symbol *symbol = symbol_at(image, position, address);
    const struct jit_symbol *compiled = image->jit ? jit_lookup(image->jit, position, time) : NULL;
    const function_id placed =
        compiled ? placed_function(profile, image->module, compiled->name) : NO_ID;
    if (placed != NO_ID)
        return placed;
    if (compiled)
        return mono_function(profile, image->module, compiled->name, NULL);
    if (image->kind == IMAGE_BPF)
        return profile_function(profile, image->module, image->path);
    function_id function = idmap_get(&image->function_of_symbol, (uintptr_t)symbol);
    if (function == NO_ID) {
        /* Two lists of one kernel's symbols share a module. */
        if (symbol)
            profile->modules.items[image->module].binary = image->binary;
        function = native_function(profile, image->module, symbol);
        idmap_put(&image->function_of_symbol, (uintptr_t)symbol, function);
    }
    return function;
}

bool image_is_signal_return(const struct image *image, uint64_t position)
{
    uint64_t address;
    const struct symbol *symbol = symbol_at(image, position, &address);
    return symbol && symbol->address == address &&
           (starts_with(symbol->name, "__restore") || ends_with(symbol->name, "sigreturn"));
}
