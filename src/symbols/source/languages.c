/* A symbol's readable name, which can depend on the language that it was written in. */
#include "base/system.h"
#include "symbols/source/debug_info.h"

static void look_for_languages(struct symbol_table *table)
{
    table->looked_for_languages = true;
    ARRAY_EACH (raw, table->raw) {
        const char *name = raw->symbol.name;
        if (name[0] == 'a' || name[0] == 'M' || (name[0] == '_' && name[1] != 'Z')) {
            table->has_ada |= starts_with(name, "__gnat_") || strcmp(name, "adainit") == 0;
            table->has_fortran |= starts_with(name, "_gfortran_") || strstr(name, "_MOD_") ||
                                  strcmp(name, "MAIN__") == 0;
        }
    }
}

/* Debug information is asked only about a doubtful name in a program that has such a language. */
static enum language language_of(struct binary *binary, const struct symbol *symbol)
{
    if (is_go_function(binary->table, symbol))
        return LANGUAGE_GO;
    const bool may_be_ada = name_may_be_in(symbol->name, LANGUAGE_ADA);
    const bool may_be_fortran = name_may_be_in(symbol->name, LANGUAGE_FORTRAN);
    if (!may_be_ada && !may_be_fortran)
        return LANGUAGE_OTHER;
    if (!binary->table->looked_for_languages)
        look_for_languages(binary->table);
    enum language language = may_be_ada && binary->table->has_ada           ? LANGUAGE_ADA
                             : may_be_fortran && binary->table->has_fortran ? LANGUAGE_FORTRAN
                                                                            : LANGUAGE_OTHER;
    return language == LANGUAGE_OTHER ? language
                                      : debug_info_language(binary, symbol->address, language);
}

char *binary_symbol_name(struct binary *binary, const struct symbol *symbol)
{
    if (binary->stored)
        return copy_string(as_stored(symbol)->readable_name);
    if (symbol->is_unnamed)
        return unnamed_function_name(base_name(binary->installed_path), symbol->address);
    const char *program = strcmp(symbol->name, "MAIN__") == 0
                              ? debug_info_function_name(binary, symbol->address)
                              : NULL;
    return program ? copy_string(program)
                   : readable_name_in(symbol->name, language_of(binary, symbol));
}
