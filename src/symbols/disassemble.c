#include "symbols/disassemble.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>

#include "base/system.h"
#include "symbols/parts.h"

enum { MOST_OUTPUT_BYTES = 64 * 1024 * 1024 };

/* As Debian names them. */
static const char *cross_objdump(const struct binary_layout *layout)
{
    const bool is_little = layout->byte_order == LITTLE_ENDIAN_ORDER;
    switch (layout->machine) {
    case EM_X86_64:
    case EM_386:
        return "x86_64-linux-gnu-objdump";
    case EM_AARCH64:
        return "aarch64-linux-gnu-objdump";
    case EM_ARM:
        return "arm-linux-gnueabihf-objdump";
    case EM_PPC:
        return "powerpc-linux-gnu-objdump";
    case EM_PPC64:
        return is_little ? "powerpc64le-linux-gnu-objdump" : "powerpc64-linux-gnu-objdump";
    case EM_RISCV:
        return "riscv64-linux-gnu-objdump";
    case EM_S390:
        return "s390x-linux-gnu-objdump";
    default:
        return "objdump";
    }
}

/* Instruction lines are "  401136:\tpush   %rbp". */
static void parse_listing(struct disassembly *result, uint64_t start, uint64_t end)
{
    char *rest = result->storage.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *text;
        const uint64_t address = strtoull(line, &text, 16);
        if (text == line || *text != ':' || (text[1] != '\t' && text[1] != ' ') ||
            address < start || address >= end)
            continue;
        text += 1 + strspn(text + 1, " \t");
        for (char *tab = text; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        ARRAY_PUSH(result->instructions, (struct instruction){address, text});
    }
}

/* False if there is no such program. */
static bool run_objdump(const char *tool, const char *path, uint64_t start, uint64_t end,
                        struct disassembly *result)
{
    char *from = format_string("--start-address=0x%" PRIx64, start);
    char *to = format_string("--stop-address=0x%" PRIx64, end);
    /* objdump reads options from any argument that starts with "@" or "-". */
    char *file = format_string("%s%s", *path == '/' ? "" : "./", path);
    const char *const arguments[] = {tool, "-d", "-z", "-C", "--no-show-raw-insn",
                                     from, to,   file, NULL};
    text_clear(&result->storage);
    const int status = run_program(arguments, MOST_OUTPUT_BYTES, &result->storage, NULL);
    const bool exists = status >= 0 || errno != ENOENT;
    if (status == 0)
        parse_listing(result, start, end);
    free(from);
    free(to);
    free(file);
    return exists;
}

bool disassemble(struct binary *binary, uint64_t start, uint64_t end, struct disassembly *result,
                 struct error *error)
{
    const char *path = binary->path;
    struct stat status;
    if (binary->fd < 0)
        return fail(error, "%s: there is no executable file to disassemble.", path);
    if (stat(path, &status) != 0 || !binary_is_file(binary, &status))
        return fail(error, "%s: changed after it was opened. Profile the new build.", path);
    const char *const tools[] = {"objdump", cross_objdump(&binary->layout), "llvm-objdump"};
    bool any_exists = false;
    for (size_t i = 0; i < COUNT_OF(tools) && !result->instructions.count; i++)
        any_exists |= run_objdump(tools[i], path, start, end, result);
    if (result->instructions.count)
        return true;
    if (!any_exists)
        return fail(error, "%s: disassembly needs objdump. Install binutils.", path);
    return fail(error,
                "%s: objdump found no instructions at 0x%" PRIx64 ". If the program is for "
                "another machine, install %s or binutils-multiarch.",
                path, start, tools[1]);
}

void disassembly_free(struct disassembly *disassembly)
{
    ARRAY_FREE(disassembly->instructions);
    text_free(&disassembly->storage);
}
