#include "load/script_frames.h"

#include "base/system.h"
#include "load/named_frames.h"
#include "load/scan.h"

/* The parenthesis that the name's last one closes, after a blank; or NULL. */
static const char *last_parenthesis(struct line name)
{
    size_t depth = 1;
    if (!take_suffix(&name, ")"))
        return NULL;
    for (size_t at = name.length; at-- > 2;) {
        depth += name.text[at] == ')';
        if (name.text[at] == '(' && !--depth)
            return name.text[at - 1] == ' ' ? &name.text[at] : NULL;
    }
    return NULL;
}

/* "svc.py", or Python's "<string>" and "<frozen os>". An address such as 10.0.0.1 is none. */
static bool is_file_name(struct line file)
{
    const char *dot = memrchr(file.text, '.', file.length), *end = file.text + file.length;
    if (file.length > 2 && *file.text == '<' && end[-1] == '>')
        return true;
    const char *slash = memrchr(file.text, '/', file.length);
    return (dot && dot + 1 < end && !is_digit(dot[1])) || (slash && slash + 1 < end);
}

/* A script's file is its module. A package's own file is known by its folder. */
static module_id module_of_script(struct profile *profile, const char *file)
{
    if (!file)
        return NO_MODULE;
    const char *name = starts_with(file, "node:") || !*base_name(file) ? file : base_name(file);
    if (name > file &&
        (starts_with(name, "__init__.") || starts_with(name, "index.") || *name == '[')) {
        const char *slash = memrchr(file, '/', (size_t)(name - 1 - file));
        name = slash ? slash + 1 : file;
    }
    return profile_module(profile, name, file);
}

frame_id script_frame(struct profile *profile, const char *name, const char *file, uint64_t line)
{
    return named_frame(
        profile, (struct named_place){module_of_script(profile, file), name, file, line, false});
}

frame_id frame_of_placed_name(struct profile *profile, module_id module, const char *name)
{
    const size_t length = strlen(name);
    const char *open = last_parenthesis((struct line){name, length});
    if (!open)
        return profile_named_frame(profile, module, name);
    const struct line place = {open + 1, (size_t)(name + length - open) - 2};
    const char *colon = memrchr(place.text, ':', place.length);
    struct line file = place, ending = place;
    uint64_t line = 0;
    if (colon && is_decimal(line_after(place, (size_t)(colon + 1 - place.text)), &line))
        file = line_before(place, colon);
    /* py-spy leaves out a line that it does not know. */
    if (file.length < place.length
            ? !is_file_name(file)
            : !take_suffix(&ending, ".py") && !take_prefix(&ending, "<frozen "))
        return profile_named_frame(profile, module, name);
    return script_frame(profile, profile_string_n(profile, name, (size_t)(open - name) - 1),
                        profile_string_n(profile, file.text, file.length), line);
}

function_id function_defined_at(struct profile *profile, const char *name, const char *file,
                                uint32_t line, uint32_t column)
{
    const function_id id = profile_function_in(profile, module_of_script(profile, file), name, file,
                                               (uint64_t)line << 32 | column);
    profile->functions.items[id].line = file ? line : 0;
    return id;
}

function_id built_in_function(struct profile *profile, const char *name)
{
    return profile_function(profile, profile_module(profile, "[built-in]", ""), name);
}
