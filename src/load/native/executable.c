#include "load/native/executable.h"

#include "base/system.h"

static bool blame_executable(struct error *error)
{
    error->kind = ERROR_EXECUTABLE;
    return false;
}

bool executable_open_given(struct load_context *context, struct error *error)
{
    struct given_files *given = &context->given;
    const char *executable = context->options.executable, *symbols = context->options.symbols;
    if (executable && !given->executable) {
        load_depends_on(context, executable);
        given->executable = binaries_open(context->binaries, executable, error);
        if (!given->executable)
            return blame_executable(error);
        char *real = realpath(executable, NULL);
        given->real_name = profile_string(context->profile, base_name(real ? real : executable));
        free(real);
    }
    if (symbols && !given->symbols) {
        load_depends_on(context, symbols);
        given->symbols = binaries_read_symbols(context->binaries, NULL, symbols, error);
    }
    return !symbols || given->symbols || blame_executable(error);
}

bool executable_has_name(const struct load_context *context, const char *name)
{
    return context->given.executable && (strcmp(name, context->given.real_name) == 0 ||
                                         strcmp(name, base_name(context->options.executable)) == 0);
}

bool executable_give_symbols(struct load_context *context, struct binary *program,
                             struct error *error)
{
    struct given_files *given = &context->given;
    ARRAY_EACH (named, given->programs)
        if (*named == program)
            return true;
    if (given->symbols &&
        !binaries_read_symbols(context->binaries, program, context->options.symbols, error))
        return blame_executable(error);
    ARRAY_PUSH(given->programs, program);
    return true;
}

enum misfit_verdict executable_misfits(struct load_context *context, const struct binary *binary,
                                       const char *input, const char *reason, struct error *error)
{
    const char *path = binary_path(binary);
    const bool is_forced = context->options.force;
    if (error) {
        fail(error,
             "%s: it was not recorded from %s, because %s. Name the executable that ran, or run "
             "this one again; --force uses it anyway.",
             input, path, reason);
        blame_executable(error);
    }
    if (error && !is_forced && !context->options.header_suffices)
        return MISFIT_REFUSED;
    note_set(&context->profile->notes, NOTE_STALE_BINARY, path,
             "%s does not match the profile, so %s. That is because %s. Name the executable that "
             "ran, or run this one again.",
             base_name(path), is_forced ? "any names from it may be wrong" : "it is not used",
             reason);
    return is_forced ? MISFIT_FORCED : MISFIT_SET_ASIDE;
}

bool executable_check_names(struct load_context *context, struct error *error)
{
    const struct origin *origin = profile_origin(context->profile);
    bool names_any = origin->executable;
    if (!context->given.executable ||
        (names_any && executable_has_name(context, base_name(origin->executable))))
        return true;
    ARRAY_EACH (module, context->profile->modules) {
        if (executable_has_name(context, module->name))
            return true;
        names_any |= module->path && strchr(module->path, '/');
    }
    return !names_any || executable_misfits(context, context->given.executable, origin->name,
                                            "the profile has no program or library of that name",
                                            error) != MISFIT_REFUSED;
}
