/* Prints what src/symbols makes of a binary, for comparing with nm, addr2line and objdump.
 *
 *     symbol_probe [-r SYMFS] [-i BUILD-ID] [-S SYMBOLS] FILE COMMAND
 *
 * The commands are layout, symbols, unnamed, marks, inlined, lines, and code FROM TO.
 *
 * With -r or -i, FILE is a recorded path. "lines" reads addresses from standard input. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "symbols/disassemble.h"

static void print_layout(struct binary *binary)
{
    const struct binary_layout layout = binary_layout(binary);
    uint64_t main_address = 0;
    binary_symbol_address(binary, "main", &main_address);
    printf("path\t%s\nmachine\t%u\nword\t%u\nbig\t%d\npe\t%d\npie\t%d\nstatic\t%d\n",
           binary_path(binary), layout.machine, layout.word_size,
           layout.byte_order == BIG_ENDIAN_ORDER, layout.is_pe, layout.is_pie, layout.is_static);
    printf("entry\t%" PRIx64 "\nlowest\t%" PRIx64 "\ncode_end\t%" PRIx64 "\nmain\t%" PRIx64 "\n",
           layout.entry, layout.lowest_address, layout.code_section_end, main_address);
    printf("stripped\t%d\nmentions_puts\t%d\n", binary_is_stripped(binary),
           binary_mentions(binary, "puts"));
    size_t count;
    const char *const *needed = binary_needed_libraries(binary, &count);
    printf("needed\t");
    for (size_t i = 0; i < count; i++)
        printf("%s ", needed[i]);
    printf("\n");
}

static void print_symbols(struct binary *binary)
{
    size_t count;
    const struct symbol *symbols = binary_symbols(binary, &count);
    for (size_t i = 0; i < count; i++) {
        char *name = binary_symbol_name(binary, &symbols[i]);
        printf("%" PRIx64 "\t%" PRIx64 "\t%s\t%s\t%" PRIx64 "\n", symbols[i].address,
               symbols[i].size, symbols[i].name, name,
               binary_symbol_owner(binary, &symbols[i])->address);
        free(name);
    }
}

static void print_marks(struct binary *binary)
{
    size_t count;
    const struct symbol *symbols = binary_symbols(binary, &count);
    for (size_t i = 0; i < count; i++) {
        const struct namesake_mark mark = binary_namesake_mark(binary, &symbols[i]);
        printf("%s\t%s\t%" PRIu64 "\t%d\n", symbols[i].name, mark.file ? mark.file : "",
               mark.variant, mark.has_namesakes);
    }
}

static void print_unnamed(struct binary *binary)
{
    const struct binary_layout layout = binary_layout(binary);
    for (uint64_t address = layout.code_start; address < layout.code_section_end; address++) {
        const struct symbol *symbol = binary_function(binary, address);
        if (!symbol || !symbol->is_unnamed || symbol->address != address)
            continue;
        char *name = binary_symbol_name(binary, symbol);
        printf("%s\t%" PRIx64 "\n", name, symbol->size);
        free(name);
    }
}

static void print_place(struct source_place place)
{
    printf("%s:%" PRIu32, place.file ? place.file : "??", place.line);
}

static void print_lines(struct binary *binary)
{
    for (char text[32]; fgets(text, sizeof text, stdin);) {
        const uint64_t address = strtoull(text, NULL, 16);
        print_place(binary_line(binary, address));
        printf("\t");
        print_place(binary_function_place(binary, address));
        struct inlined_call calls[64];
        const size_t count = binary_inlined_calls(binary, address, calls, COUNT_OF(calls));
        for (size_t i = 0; i < count; i++) {
            printf("\t%s\t", calls[i].name);
            print_place(calls[i].call_site);
        }
        printf("\n");
    }
}

/* For each byte of code that is inlined: its function, and what is innermost there. */
static void print_inlined(struct binary *binary)
{
    const struct binary_layout layout = binary_layout(binary);
    for (uint64_t address = layout.code_start; address < layout.code_section_end; address++) {
        struct inlined_call calls[64];
        const size_t count = binary_inlined_calls(binary, address, calls, COUNT_OF(calls));
        const struct symbol *host = binary_symbol(binary, address);
        if (!count || !host)
            continue;
        const struct inlined_call *call = &calls[count - 1];
        printf("%s\t%s\t", host->name, call->name);
        print_place(call->definition);
        printf("\t%" PRIx64 "\n", call->out_of_line ? call->out_of_line->address : 0);
    }
}

static bool print_code(struct binary *binary, char **range, struct error *error)
{
    const uint64_t start = strtoull(range[0], NULL, 16), end = strtoull(range[1], NULL, 16);
    disassemble(binary, start, end); /* so that what is printed is the answer that was kept */
    const struct disassembly code = disassemble(binary, start, end);
    ARRAY_EACH (instruction, code)
        printf("%" PRIx64 "\t%s\n", instruction->address, instruction->text);
    return !code.failure || fail(error, "%s", code.failure);
}

static struct binary *find(struct binaries *binaries, const char *path, const char *hex,
                           struct error *error)
{
    struct build_id id = {0};
    for (; hex && hex[0] && hex[1] && id.size < LONGEST_BUILD_ID; hex += 2)
        id.bytes[id.size++] = (uint8_t)strtoul((const char[]){hex[0], hex[1], '\0'}, NULL, 16);
    enum binary_miss miss;
    struct binary *binary = binaries_find(binaries, path, &id, &miss);
    fail(error, "%s", miss == BINARY_DIFFERS ? "differs" : "absent");
    return binary;
}

int main(int count, char **arguments)
{
    const char *symfs = NULL, *id = NULL, *symbols = NULL;
    for (int option; (option = getopt(count, arguments, "r:i:S:")) != -1;)
        *(option == 'r' ? &symfs : option == 'i' ? &id : &symbols) = optarg;
    if (count - optind < 2)
        return 2;
    const char *path = arguments[optind], *command = arguments[optind + 1];
    struct binaries *binaries = binaries_new(symfs);
    struct error error;
    struct binary *binary =
        symfs || id ? find(binaries, path, id, &error) : binaries_open(binaries, path, &error);
    if (symbols && (binary || !*path))
        binary = binaries_read_symbols(binaries, binary, symbols, &error);
    bool worked = binary != NULL;
    if (worked && strcmp(command, "layout") == 0)
        print_layout(binary);
    else if (worked && strcmp(command, "symbols") == 0)
        print_symbols(binary);
    else if (worked && strcmp(command, "unnamed") == 0)
        print_unnamed(binary);
    else if (worked && strcmp(command, "marks") == 0)
        print_marks(binary);
    else if (worked && strcmp(command, "inlined") == 0)
        print_inlined(binary);
    else if (worked && strcmp(command, "lines") == 0)
        print_lines(binary);
    else if (worked && count - optind == 4)
        worked = print_code(binary, arguments + optind + 2, &error);
    if (!worked)
        fprintf(stderr, "%s\n", error.text);
    binaries_free(binaries);
    return !worked;
}
