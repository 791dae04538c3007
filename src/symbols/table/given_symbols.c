/* Symbols that come from the caller or from a file of the user's, and not from the binary. */
#include <elf.h>
#include <errno.h>

#include "base/system.h"
#include "symbols/names.h"
#include "symbols/symbol_text.h"
#include "symbols/table/table.h"

enum { MOST_SYMBOL_TEXT_BYTES = 1024 * 1024 * 1024, DIGITS_IN_32_BITS = 8 };

struct binary *binaries_from_symbols(struct binaries *binaries, const char *name,
                                     const struct symbol *symbols, size_t count)
{
    struct binary *binary = binary_new(binaries, name);
    ARRAY_PUSH(binaries->all, binary);
    struct symbol_table table = {.is_given = true, .last_alias_wins = true};
    ARRAY_RESERVE(table.raw, count);
    for (size_t i = 0; i < count; i++) {
        struct raw_symbol raw = {.symbol = symbols[i], .is_code = true, .is_function = true};
        raw.symbol.name = arena_string(&binary->arena, raw.symbol.name);
        ARRAY_PUSH(table.raw, raw);
    }
    symbol_table_set(binary, table);
    return binary;
}

/* Text does not tell functions from the labels that share their addresses, so these go by name. */
static bool is_known_label(const char *name)
{
    return ends_with(name, "code_begin") || ends_with(name, "code_end") ||
           strcmp(name + strspn(name, "_"), "etext") == 0;
}

static void take_list(struct binary *binary, const struct symbol_list *list)
{
    struct symbol_table table = {.is_given = true};
    const bool has_underscores = binary->layout.is_pe && binary->layout.machine == EM_386;
    ARRAY_EACH (listed, list->symbols) {
        const char *name = listed->symbol.name;
        if (is_mapping_symbol(name) || starts_with(name, ".text") || listed->type == 'a' ||
            listed->type == 'A' || listed->type == 'N')
            continue;
        struct raw_symbol raw = {.symbol = listed->symbol,
                                 .binding = listed->type == 'T'   ? BINDING_GLOBAL
                                            : listed->type == 't' ? BINDING_LOCAL
                                                                  : BINDING_WEAK,
                                 .is_code = listed_symbol_is_code(listed),
                                 .is_function = !is_known_label(name)};
        raw.symbol.name = arena_string(&binary->arena, name + (has_underscores && *name == '_'));
        if (binary->layout.machine == EM_ARM && raw.is_code)
            raw.symbol.address &= ~UINT64_C(1);
        ARRAY_PUSH(table.raw, raw);
    }
    symbol_table_set(binary, table);
    if (!binary->layout.has_file)
        binary->layout.word_size = list->address_digits > DIGITS_IN_32_BITS ? 8 : 4;
}

static struct binary *read_text(struct binaries *binaries, struct binary *binary, const char *path,
                                struct text *content, struct error *error)
{
    struct symbol_list list = {0};
    if (content->length)
        symbol_text_parse(content->data, content->length, &list);
    bool has_code = false, has_addresses = false;
    ARRAY_EACH (listed, list.symbols) {
        has_code |= listed_symbol_is_code(listed);
        has_addresses |= listed->symbol.address != 0;
    }
    if (!has_code)
        fail(error,
             "%s: lists no functions as \"ADDRESS TYPE NAME\". "
             "Write it with: nm UNSTRIPPED-PROGRAM > FILE",
             path);
    else if (!has_addresses)
        fail(error, "%s: every address is zero. Copy /proc/kallsyms as root.", path);
    else
        take_list(binary = binary ? binary : binaries_from_symbols(binaries, path, NULL, 0), &list);
    ARRAY_FREE(list.symbols);
    return has_code && has_addresses ? binary : NULL;
}

static struct binary *take_file(struct binary *binary, struct binary *source, struct error *error)
{
    if (!source->has_full_symbols) {
        fail(error, "%s: has no symbols. Name a copy that was not stripped.", source->path);
        return NULL;
    }
    if (!binary || binary == source)
        return source;
    if (binary->layout.is_pe != source->layout.is_pe ||
        binary->layout.code_section_end != source->layout.code_section_end ||
        (binary->build_id.size && !build_id_equal(&binary->build_id, &source->build_id))) {
        fail(error, "%s: is from another build than %s. Name the symbols of that very build.",
             source->path, binary->path);
        return NULL;
    }
    symbol_table_free(binary);
    binary->debug_file = source;
    binary->looked_for_debug_file = true;
    return binary;
}

struct binary *binaries_read_symbols(struct binaries *binaries, struct binary *binary,
                                     const char *path, struct error *error)
{
    struct error unused;
    struct binary *source = binaries_open(binaries, path, &unused);
    if (source)
        return take_file(binary, source, error);
    struct text content = {0};
    if (read_regular(path, MOST_SYMBOL_TEXT_BYTES, &content)) {
        binary = read_text(binaries, binary, path, &content, error);
    } else {
        fail(error, "%s: %s. Name a file that holds the output of nm.", path,
             errno == ENOTSUP ? "not a regular file" : strerror(errno));
        binary = NULL;
    }
    text_free(&content);
    return binary;
}
