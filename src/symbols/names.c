#include "symbols/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <setjmp.h>
#include <string.h>

/* Debian has it in a folder, and most others do not. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "base/pool.h"
#include "symbols/ada_names.h"

#define DIGITS "0123456789"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define SYMBOL_CHARACTERS DIGITS UPPER_CASE LOWER_CASE "_.$"

/* The decoders' use of the stack grows with the name. A longer one is shown as it is. */
enum { LONGEST_MANGLED_NAME = 8192, MOST_D_BACK_REFERENCES = 28 };

static const struct suffix {
    const char *word;
    bool needs_number, is_clone;
} suffixes[] = {
    {".constprop", true, true}, {".isra", true, true},         {".part", true, true},
    {".cold", false, true},     {".clone", true, true},        {".specialized", true, true},
    {".lto_priv", true, false}, {".localalias", false, false}, {".llvm", true, false},
    {".__uniq", true, false},
};

/* Moves past one suffix, if `*text` starts with one. */
static const struct suffix *take_suffix(const char **text)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (!starts_with(*text, suffixes[i].word))
            continue;
        const char *const word_end = *text + strlen(suffixes[i].word), *end = word_end;
        while (end[0] == '.' && isdigit((unsigned char)end[1]))
            end += 1 + strspn(end + 1, DIGITS);
        if ((end == word_end && suffixes[i].needs_number) || (*end && *end != '.' && *end != ']'))
            continue;
        *text = end;
        return &suffixes[i];
    }
    return NULL;
}

/* Finds the run of suffixes that ends the name: ".part.0", or once decoded " [clone .part.0]". */
static size_t find_suffixes(const char *raw, bool *is_clone)
{
    static const char opening[] = " [clone ";
    const size_t opening_length = sizeof opening - 1;
    for (const char *dot = *raw ? strchr(raw + 1, '.') : NULL; dot; dot = strchr(dot, '.')) {
        const bool is_decoded = (size_t)(dot - raw) > opening_length &&
                                memcmp(dot - opening_length, opening, opening_length) == 0;
        const char *end = dot;
        *is_clone = false;
        for (const struct suffix *suffix; (suffix = take_suffix(&end));) {
            *is_clone |= suffix->is_clone;
            if (is_decoded && *end == ']')
                end += starts_with(end + 1, opening) ? 1 + opening_length : 1;
        }
        if (!*end)
            return (size_t)(dot - raw) - (is_decoded ? opening_length : 0);
        dot = end > dot ? end : dot + 1;
    }
    *is_clone = false;
    return strlen(raw);
}

size_t length_without_clone_suffix(const char *raw)
{
    bool is_clone;
    return find_suffixes(raw, &is_clone);
}

bool is_clone_name(const char *raw)
{
    bool is_clone;
    find_suffixes(raw, &is_clone);
    return is_clone;
}

bool is_mapping_symbol(const char *name)
{
    /* ARM and RISC-V mark where code and data alternate: $a, $d, $t, $x, $x.12, $xrv64i2p0. */
    return name[0] == '$' && name[1] && strchr("adtx", name[1]) &&
           (!name[2] || name[2] == '.' || starts_with(name + 1, "xrv"));
}

bool is_symbol_named(const char *name, const char *wanted)
{
    const size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 &&
           (!name[length] || (name[length] == '@' && strcmp(name + length, "@plt") != 0));
}

/* The length of `name` without a last `separator` that only digits follow. */
static size_t length_without_number(const char *name, size_t length, char separator)
{
    size_t end = length;
    while (end && isdigit((unsigned char)name[end - 1]))
        end--;
    return end > 1 && end < length && name[end - 1] == separator ? end - 1 : length;
}

/* ---- C++, Rust and D ---- */

/* A short name can refer back to itself until it decodes to gigabytes, so we jump out. */
struct decoding {
    struct text *text;
    jmp_buf too_long;
};

static void add_decoded(const char *piece, size_t length, void *context)
{
    struct decoding *decoding = context;
    if (decoding->text->length + length > LONGEST_NAME)
        longjmp(decoding->too_long, 1);
    if (length) /* an empty piece can be NULL */
        text_add_n(decoding->text, piece, length);
}

static bool decode_rust_or_cpp(const char *name, struct text *text)
{
    struct decoding decoding = {.text = text};
    if (setjmp(decoding.too_long))
        return false;
    /* Rust first, since its older names are valid C++ too. */
    if (rust_demangle_callback(name, DMGL_PARAMS, add_decoded, &decoding))
        return true;
    text_clear(text);
    /* libiberty's own limit refuses any name over 1,024 bytes, which templates often pass. */
    return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      add_decoded, &decoding);
}

/* Frees `decoded`. */
static bool add_unless_null(char *decoded, struct text *text)
{
    const bool worked = decoded != NULL;
    if (worked)
        text_add(text, decoded);
    free(decoded);
    return worked;
}

/* In newer Rust names, "FG" or "DG" and a number in base 62 count lifetimes, and libiberty goes
 * through them one by one: billions, in a damaged name. Those letters also turn up in identifiers
 * and hashes. So before a long number the G gives way to a letter that counts nothing, and is put
 * back in the result. */
static bool decode_rust_v0(const char *name, struct text *text)
{
    enum { MOST_COUNT_DIGITS = 3 };
    const char *spare = "HJVWZ";
    while (*spare && (strstr(name, ((const char[]){'F', *spare, '\0'})) ||
                      strstr(name, ((const char[]){'D', *spare, '\0'}))))
        spare++;
    char *safe = copy_string(name);
    for (char *mark = safe + 1; (mark = strchr(mark, 'G')); mark++)
        if (strchr("FD", mark[-1]) &&
            strspn(mark + 1, DIGITS UPPER_CASE LOWER_CASE) > MOST_COUNT_DIGITS)
            *mark = (char)(*spare ? *spare : '?');
    const bool worked = decode_rust_or_cpp(safe, text);
    for (size_t i = 1; worked && i < text->length; i++)
        if (text->data[i] == *spare && strchr("FD", text->data[i - 1]))
            text->data[i] = 'G';
    free(safe);
    return worked;
}

/* Tools that take an older Rust name for C++ leave "a..B$LT$T$GT$::c::h0123456789abcdef". It is
 * mangled again, with any hash, and then decoded properly. */
static bool decode_half_decoded_rust(char *name, struct text *text)
{
    enum { HASH_DIGITS = 16, ENDING_LENGTH = sizeof "::h" - 1 + HASH_DIGITS };
    size_t length = strlen(name);
    const bool has_hash = length > ENDING_LENGTH &&
                          starts_with(name + length - ENDING_LENGTH, "::h") &&
                          strspn(name + length - HASH_DIGITS, DIGITS "abcdef") == HASH_DIGITS;
    if (has_hash)
        name[length -= ENDING_LENGTH] = '\0';
    const char *escape = strchr(name, '$');
    if (!escape || length > LONGEST_MANGLED_NAME ||
        (!has_hash && !strstr(escape, "$LT$") && !strstr(escape, "$u7b$") &&
         !strstr(escape, "$u20$")))
        return false;
    struct text mangled = {0};
    text_add(&mangled, "_ZN");
    for (const char *part = name, *end = name; *end; part = *end ? end + 2 : end) {
        end = strstr(part, "::") ? strstr(part, "::") : name + length;
        text_format(&mangled, "%d%.*s", (int)(end - part), (int)(end - part), part);
    }
    text_add(&mangled, "17h0123456789abcdefE");
    char *decoded = rust_demangle(mangled.data, 0);
    text_free(&mangled);
    return add_unless_null(decoded, text);
}

/* D's decoder cannot be stopped, and each back reference can multiply what it writes. */
static bool decode_d(const char *name, struct text *text)
{
    size_t references = 0;
    for (const char *at = name; *at; at++)
        references += *at == 'Q';
    return references <= MOST_D_BACK_REFERENCES &&
           add_unless_null(dlang_demangle(name, DMGL_PARAMS), text);
}

/* ---- Fortran ---- */

static bool decode_fortran_module(const char *name, struct text *text)
{
    static const char separator[] = "_MOD_";
    const char *middle = starts_with(name, "__") ? strstr(name + 2, separator) : NULL;
    if (!middle || !islower((unsigned char)name[2]) || !middle[strlen(separator)])
        return false;
    text_format(text, "%.*s::%s", (int)(middle - name - 2), name + 2, middle + strlen(separator));
    return true;
}

/* An external procedure ends in an underscore, and a contained one in a number. */
static bool decode_fortran(const char *name, struct text *text)
{
    const size_t length = strlen(name);
    text_add_n(text, name,
               ends_with(name, "_") ? length - 1 : length_without_number(name, length, '.'));
    return true;
}

/* ---- OCaml ---- */

/* Operators are spelled "$2b", or "$$2b" where the separator is itself "$". */
static size_t ocaml_escape_length(const char *text, char *character)
{
    const size_t dollars = strspn(text, "$");
    const char *code = text + dollars;
    if (!dollars || dollars > 2 || code[0] < '2' || code[0] > '7' ||
        !isxdigit((unsigned char)code[1]))
        return 0;
    *character = (char)strtol((const char[]){code[0], code[1], '\0'}, NULL, 16);
    return dollars + 2;
}

static bool decode_ocaml(const char *name, struct text *text)
{
    const char *at = name + strlen("caml");
    if (!starts_with(name, "caml") || !isupper((unsigned char)*at))
        return false;
    const char *end = name + length_without_number(name, strlen(name), '_');
    bool has_module = false;
    while (at < end) {
        char character = *at;
        size_t length = ocaml_escape_length(at, &character);
        if (!length && (*at == '.' || *at == '$' || starts_with(at, "__"))) {
            character = '.';
            length = *at == '_' ? 2 : 1;
            has_module = true;
        }
        text_add_n(text, &character, 1);
        at += length ? length : 1;
    }
    /* Only their stamps tell anonymous functions apart. */
    if (ends_with(text_string(text), ".fun"))
        text_add(text, end);
    return has_module;
}

/* ---- Any language ---- */

bool name_may_be_in(const char *raw, enum language language)
{
    if (!islower((unsigned char)*raw))
        return language == LANGUAGE_ADA && starts_with(raw, "_ada_");
    if (language == LANGUAGE_ADA)
        return strstr(raw, "__") != NULL;
    const size_t length =
        ends_with(raw, "@plt") ? strcspn(raw, "@") : length_without_clone_suffix(raw);
    return language == LANGUAGE_FORTRAN &&
           (raw[length - 1] == '_' || length_without_number(raw, length, '.') < length);
}

static bool decode(char *name, enum language language, struct text *text)
{
    if ((strchr(name, ':') || strstr(name, "$LT$")) && !starts_with(name, "_Z"))
        return decode_half_decoded_rust(name, text);
    if (language == LANGUAGE_OTHER && *name != '_' && !starts_with(name, "caml"))
        return false;
    const size_t length = strlen(name);
    if (length > LONGEST_MANGLED_NAME || strspn(name, SYMBOL_CHARACTERS) != length)
        return false;
    if (name_may_be_in(name, language))
        return language == LANGUAGE_ADA ? decode_ada(name, text) : decode_fortran(name, text);
    if (starts_with(name, "_D"))
        return decode_d(name, text);
    if (starts_with(name, "_R"))
        return decode_rust_v0(name, text);
    if (starts_with(name, "_Z") || starts_with(name, "_GLOBAL_")) {
        /* LLVM numbers the static functions that it merges into one file. */
        char *dot = strrchr(name, '.');
        const bool is_numbered = dot && dot == strchr(name, '.') &&
                                 name + length_without_number(name, length, '.') == dot;
        if (is_numbered)
            *dot = '\0';
        const bool worked = decode_rust_or_cpp(name, text);
        if (is_numbered)
            *dot = '.';
        return worked;
    }
    return decode_fortran_module(name, text) || decode_ocaml(name, text);
}

/* Where "@plt", "@@GLIBC_2.17" or stdcall's "@12" starts; otherwise the end. */
static const char *find_decoration(const char *raw)
{
    const char *at = strchr(raw, '@');
    if (!at || at == raw)
        return raw + strlen(raw);
    const char *word = at + 1 + (at[1] == '@');
    const bool is_version = (at[1] == '@' || strspn(word, UPPER_CASE) > 1) &&
                            !word[strspn(word, SYMBOL_CHARACTERS "@")];
    const bool is_argument_size = *word && !word[strspn(word, DIGITS)];
    return is_version || is_argument_size || strcmp(at, "@plt") == 0 ? at : raw + strlen(raw);
}

char *readable_name_in(const char *raw, enum language language)
{
    if (language == LANGUAGE_OTHER && *raw != '_' && !starts_with(raw, "caml") &&
        !strpbrk(raw, ".:$@"))
        return copy_string(raw);
    /* Only Go puts a path or a receiver in a name. */
    if (language == LANGUAGE_GO ||
        (ends_with(raw, ".cold") &&
         (strstr(raw, ".(*") || (strchr(raw, '/') && !strchr(raw, '(')))))
        return copy_string(raw);
    const char *decoration = find_decoration(raw);
    char *name = copy_string_n(raw, (size_t)(decoration - raw));
    name[length_without_clone_suffix(name)] = '\0';
    struct text decoded = {0};
    if (decode(name, language, &decoded) && decoded.length) {
        free(name);
        name = copy_string(decoded.data);
    }
    text_free(&decoded);
    if (!ends_with(decoration, "@plt"))
        return name;
    char *stub = format_string("%s@plt", name);
    free(name);
    return stub;
}

char *readable_name(const char *raw)
{
    return readable_name_in(raw, LANGUAGE_OTHER);
}

char *unnamed_function_name(const char *module, uint64_t address)
{
    return format_string("%s+0x%" PRIx64, module, address);
}
