#include "symbols/mono/method_names.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { DEEPEST_NESTING = 8 };

/* "<Main>b__0_1<int>": the member that it was written in, what it is, and type arguments. */
struct made_up {
    char *member, *kind;
    const char *type_arguments;
};

/* The first `mark` outside angle brackets, or NULL. */
static char *find_outside_brackets(char *text, const char *mark)
{
    for (int depth = 0; *text; text++) {
        depth -= *text == '>';
        if (!depth && starts_with(text, mark))
            return text;
        depth += *text == '<';
    }
    return NULL;
}

/* Ends `text` at the mark, and returns what follows that; or NULL. */
static char *cut_at(char *text, const char *mark)
{
    char *at = find_outside_brackets(text, mark);
    if (at)
        *at = '\0';
    return at ? at + strlen(mark) : NULL;
}

/* It overwrites the name. The member is NULL if that is an ordinary one. */
static struct made_up take_apart(char *name)
{
    char *kind = *name == '<' ? cut_at(name, ">") : NULL;
    if (!kind)
        return (struct made_up){NULL, name, ""};
    return (struct made_up){name + 1, kind, kind + strcspn(kind, "<")};
}

static int length_of_number(const char *number)
{
    return (int)strspn(number, "0123456789ABCDEF_");
}

/* Adds ".lambda0" or ".Local". False for anything else. */
static bool add_inner_function(struct text *text, const char *kind)
{
    if (starts_with(kind, "b__") || starts_with(kind, "m__"))
        text_format(text, ".lambda%.*s", length_of_number(kind + 3), kind + 3);
    else if (starts_with(kind, "g__"))
        text_format(text, ".%.*s", (int)strcspn(kind + 3, "|<"), kind + 3);
    else
        return false;
    return true;
}

/* The member may be made up itself, as an async lambda's is. */
static void add_member(struct text *text, char *member)
{
    const char *kinds[DEEPEST_NESTING];
    size_t count = 0;
    for (struct made_up part; count < DEEPEST_NESTING && (part = take_apart(member)).member;) {
        kinds[count++] = part.kind;
        member = part.member;
    }
    text_add(text, member);
    while (count)
        add_inner_function(text, kinds[--count]);
}

/* Roslyn names the two alike. */
static const char *state_machine_of(const char *kind)
{
    if (starts_with(kind, "c__async"))
        return "async";
    if (starts_with(kind, "c__Iterator"))
        return "iterator";
    return *kind == 'd' && strchr("_`<", kind[1]) ? "async or iterator" : NULL;
}

static bool add_method(struct text *text, struct made_up type, struct made_up method,
                       const char *parameters)
{
    const bool type_tells = type.member && *type.member;
    if (!method.member) {
        const char *machine = type_tells ? state_machine_of(type.kind) : NULL;
        if (!machine)
            return false;
        add_member(text, type.member);
        const char *dot = strrchr(method.kind, '.'); /* after an interface's name */
        if (strcmp(method.kind, "MoveNext") == 0)
            text_format(text, "%s (%s)", type.type_arguments, machine);
        else
            text_format(text, "%s.%s (%s", type.type_arguments, dot ? dot + 1 : method.kind,
                        parameters ? parameters : "...)");
        return true;
    }
    if (!*method.member && !type_tells)
        return false;
    add_member(text, *method.member ? method.member : type.member);
    if (!add_inner_function(text, method.kind))
        return false;
    /* mcs counts the lambdas of each closure from 0. */
    if (!*method.member) {
        const char *closure = type.kind + strcspn(type.kind, "0123456789");
        text_format(text, "_%.*s", length_of_number(closure), closure);
    }
    text_format(text, "%s%s%s%s", type.type_arguments, method.type_arguments,
                parameters ? " (" : "", parameters ? parameters : "");
    return true;
}

char *mono_name_as_written(const char *name)
{
    if (*name == '(' || (!strstr(name, "/<") && !strstr(name, ":<")))
        return NULL;
    char *owner = copy_string(name), *method = cut_at(owner, ":");
    struct text text = {0};
    if (method) {
        const char *parameters = cut_at(method, " (");
        char *type = find_outside_brackets(owner, "/<");
        if (type)
            *type++ = '\0';
        for (char *inner; type && (inner = cut_at(type, "/"));)
            type = inner;
        text_format(&text, "%s:", owner);
        if (!add_method(&text, type ? take_apart(type) : (struct made_up){NULL, owner, ""},
                        take_apart(method), parameters))
            text_free(&text);
    }
    free(owner);
    return text.data;
}

bool mono_name_is_glue(const char *name)
{
    return starts_with(name, "(wrapper ") && !starts_with(name, "(wrapper dynamic-method)");
}
