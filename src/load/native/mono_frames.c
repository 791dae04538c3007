#include "load/native/mono_frames.h"

#include "base/system.h"
#include "symbols/mono/assemblies.h"
#include "symbols/mono/method_names.h"

bool is_precompiled_assembly(const char *name)
{
    return ends_with(name, ".dll.so") || ends_with(name, ".exe.so");
}

/* With a `variant` of 0, the compiler's own name keeps the bodies of async overloads apart. */
static function_id intern_method(struct profile *profile, module_id module, const char *name,
                                 const char *file, uint64_t variant)
{
    char *written = mono_name_as_written(name);
    const function_id id = profile_function_in(profile, module, written ? written : name, file,
                                               written && !variant ? hash_string(name) : variant);
    free(written);
    if (mono_name_is_glue(name))
        profile->functions.items[id].flags |= FUNCTION_WRAPPER;
    return id;
}

function_id mono_function(struct profile *profile, module_id module, const char *name,
                          const char *file)
{
    return intern_method(profile, module, name, file, 0);
}

static bool describe(struct images *images, const struct image *compiled, uint64_t address,
                     struct mono_method *method)
{
    const struct jit_symbol *entry = jit_lookup(compiled->mono_methods, address, 0);
    if (entry && !images->assemblies)
        images->assemblies = assemblies_new();
    return entry && assemblies_describe(images->assemblies, entry, address, compiled->root, method);
}

static const char *source_path(struct profile *profile, const char *path)
{
    path = profile_string(profile, path);
    if (path)
        idmap_put(&profile->sources.named_by_debug_data, (uintptr_t)path, 0);
    return path;
}

static enum mono_naming name_compiled(struct images *images, const struct image *image,
                                      uint64_t address, struct frame *frame)
{
    struct profile *profile = images->context->profile;
    const struct jit_symbol *code = jit_lookup(image->jit, address, 0);
    /* Only trampolines and their like belong to no type. */
    if (code && !strchr(code->name, ':') && image->program &&
        image->program->runtime == RUNTIME_MONO) {
        *frame = (struct frame){.function = profile_function(profile, image->module, code->name)};
        profile->functions.items[frame->function].flags |= FUNCTION_WRAPPER;
        return MONO_NAMED_FOR_NOW;
    }
    struct mono_method method;
    /* A dynamic method is in no assembly, whatever class Mono files it under. */
    if (!code || starts_with(code->name, "(wrapper dynamic-method)") ||
        !describe(images, image, address, &method) || !*method.assembly)
        return NOT_MONO;
    const module_id module = profile_module(profile, base_name(method.assembly), method.assembly);
    *frame = (struct frame){
        mono_function(profile, module, code->name, source_path(profile, method.definition.file)),
        method.place.line, source_path(profile, method.place.file), 0};
    profile->functions.items[frame->function].line = method.definition.line;
    return MONO_NAMED;
}

/* Mono tells of a method when it first looks it up. For one that is only called directly, the
 * file's own debug data has the name without the parameters. */
static enum mono_naming name_precompiled(struct images *images, struct image *image,
                                         uint64_t position, struct frame *frame)
{
    struct profile *profile = images->context->profile;
    uint64_t address;
    const struct symbol *symbol =
        image->binary && binary_address_of_offset(image->binary, position, &address)
            ? binary_symbol(image->binary, address)
            : NULL;
    if (!symbol)
        return NOT_MONO;
    struct mono_method method;
    const char *told = NULL;
    for (size_t i = 0; !told && i < image->uses.count; i++) {
        const struct mono_use use = image->uses.items[i];
        if (!jit_lookup(use.compiled->mono_methods, position - use.shift, 0))
            images->has_new_methods |= jit_refresh(use.compiled->mono_methods);
        if (describe(images, use.compiled, position - use.shift, &method) && *method.name)
            told = method.name;
    }
    if (!told)
        method = (struct mono_method){0};
    const bool is_stub = starts_with(symbol->name, "plt_");
    const char *name = told || is_stub ? told
                                       : precompiled_name(&image->precompiled_names, image->binary,
                                                          symbol->address);

    char *assembly = copy_string_n(image->name, strlen(image->name) - strlen(".so"));
    const module_id module = profile_module(profile, assembly, binary_path(image->binary));
    free(assembly);
    profile->modules.items[module].binary = image->binary;
    *frame = (struct frame){.function = intern_method(profile, module, name ? name : symbol->name,
                                                      source_path(profile, method.definition.file),
                                                      symbol->address),
                            .line = method.place.line,
                            .file = source_path(profile, method.place.file),
                            .address = address};
    struct function *function = &profile->functions.items[frame->function];
    function->address = symbol->address;
    function->size = symbol->size;
    function->line = method.definition.line;
    if (!name && (is_stub || starts_with(symbol->name, "wrapper_")))
        function->flags |= FUNCTION_WRAPPER;
    return told ? MONO_NAMED : MONO_NAMED_FOR_NOW;
}

enum mono_naming mono_name_frame(struct images *images, struct image *image, uint64_t position,
                                 struct frame *frame)
{
    if (!image->mono_methods && !image->uses.count)
        return NOT_MONO;
    images_bind(images, image);
    return image->mono_methods ? name_compiled(images, image, position, frame)
                               : name_precompiled(images, image, position, frame);
}
