/* GNAT's names: scopes joined by "__", in lower case. Whatever is in capitals is the compiler's.
 *
 * libiberty's decoder gives up on blocks, finalizers and anything nested, and can overrun. */
#include "symbols/ada_names.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"

#define DIGITS "0123456789"
#define IDENTIFIER_CHARACTERS "abcdefghijklmnopqrstuvwxyz_" DIGITS

struct translation {
    const char *code, *meaning;
};

static const struct translation operators[] = {
    {"abs", "abs"},  {"and", "and"},    {"mod", "mod"},  {"not", "not"},  {"or", "or"},
    {"rem", "rem"},  {"xor", "xor"},    {"eq", "="},     {"ne", "/="},    {"lt", "<"},
    {"le", "<="},    {"gt", ">"},       {"ge", ">="},    {"add", "+"},    {"subtract", "-"},
    {"concat", "&"}, {"multiply", "*"}, {"divide", "/"}, {"expon", "**"}, {NULL, NULL}};

/* A task's body, and both forms of a protected subprogram, go by the plain name. */
static const struct translation suffixes[] = {{"", ""},
                                              {"B", ""},
                                              {"N", ""},
                                              {"P", ""},
                                              {"DA", ".Adjust"},
                                              {"DF", ".Finalize"},
                                              {"DI", ".Initialize"},
                                              {"SR", "'Read"},
                                              {"SW", "'Write"},
                                              {"SI", "'Input"},
                                              {"SO", "'Output"},
                                              {"PI", "'Put_Image"},
                                              {"IP", "'Init"},
                                              {"BIP", "'Init"},
                                              {"FD", "'Finalize_Address"},
                                              {"CFD", "'Finalize_Address"},
                                              {"EQ", ".\"=\""},
                                              {"_elabb", "'Elab_Body"},
                                              {"_elabs", "'Elab_Spec"},
                                              {"_assign", ".\":=\""},
                                              {NULL, NULL}};

static const char *translate(const struct translation *table, const char *code)
{
    while (table->code && strcmp(table->code, code) != 0)
        table++;
    return table->meaning;
}

static void add_suffix(const char *code, struct text *text)
{
    if (code[0] == '_' &&
        (code[1] == 'E' || code[1] == 'B')) { /* an entry's body, or its barrier */
        text_add(text, code[1] == 'B' ? "'Barrier" : "");
        return;
    }
    /* These mark the type of a task or a protected object, and then its record. */
    code += starts_with(code, "TK") || starts_with(code, "PT") ? 2 : *code == 'T';
    code += *code == 'V';
    const char *meaning = translate(suffixes, code);
    code += *code == '_';
    if (meaning)
        text_add(text, meaning);
    else
        text_format(text, "'%c%s", *code ? toupper((unsigned char)*code) : '_',
                    code + (*code != '\0'));
}

static bool add_scope(char *scope, bool is_last, struct text *text)
{
    char *in_body = strrchr(scope, 'X');
    if (in_body && !in_body[1 + strspn(in_body + 1, "bn")])
        *in_body = '\0';
    const char *dot = text->length ? "." : "";
    if (isdigit((unsigned char)*scope)) /* numbers the overloads */
        return true;
    if (*scope == 'O' && translate(operators, scope + 1)) {
        text_format(text, "%s\"%s\"", dot, translate(operators, scope + 1));
    } else if (isupper((unsigned char)*scope) && strpbrk(scope, DIGITS)) { /* a block or a loop */
        if (is_last)
            text_format(text, "%s%s", dot, scope);
    } else if (*scope == '_') {
        add_suffix(scope, text);
    } else {
        scope += *scope == 'T'; /* a type with no name of its own */
        size_t length = strspn(scope, IDENTIFIER_CHARACTERS);
        if (!length)
            return false;
        length -= scope[length - 1] == '_' && scope[length];
        text_format(text, "%s%.*s", dot, (int)length, scope);
        add_suffix(scope + length, text);
    }
    return true;
}

bool decode_ada(const char *name, struct text *text)
{
    name += starts_with(name, "_ada_") ? strlen("_ada_") : 0;
    char *copy = copy_string_n(name, strcspn(name, ".$")); /* nested subprograms are numbered */
    bool worked = true;
    for (char *scope = copy, *end = copy; end && worked; scope = end ? end + 2 : NULL) {
        if ((end = strstr(scope, "__")))
            *end = '\0';
        worked = add_scope(scope, !end || isdigit((unsigned char)end[2]), text);
    }
    free(copy);
    return worked;
}
