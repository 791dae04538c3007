#include "symbols/disassemble.h"

#include <elf.h>
#include <inttypes.h>

#include "base/cancel.h"
#include "base/system.h"
#include "symbols/file/file.h"

enum { MOST_OUTPUT_BYTES = 64 * 1024 * 1024, NO_SUCH_COMMAND = 127 };

/* As Debian names them. */
static const struct {
    uint16_t machine;
    const char *tools[2]; /* by byte order */
} cross_tools[] = {
    {EM_X86_64, {"x86_64-linux-gnu-objdump"}},
    {EM_386, {"x86_64-linux-gnu-objdump"}},
    {EM_AARCH64, {"aarch64-linux-gnu-objdump"}},
    {EM_ARM, {"arm-linux-gnueabihf-objdump"}},
    {EM_RISCV, {"riscv64-linux-gnu-objdump"}},
    {EM_PPC, {NULL, "powerpc-linux-gnu-objdump"}},
    {EM_PPC64, {"powerpc64le-linux-gnu-objdump", "powerpc64-linux-gnu-objdump"}},
    {EM_S390, {NULL, "s390x-linux-gnu-objdump"}},
};

/* Instruction lines are "  401136:\tpush   %rbp". */
static void parse_listing(struct arena *arena, char *rest, struct disassembly *result)
{
    ARRAY(struct instruction) found = {0};
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *text;
        const uint64_t address = strtoull(line, &text, 16);
        if (text == line || *text != ':' || (text[1] != '\t' && text[1] != ' ') ||
            address < result->start || address >= result->end)
            continue;
        text += 1 + strspn(text + 1, " \t");
        for (char *tab = text; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        ARRAY_PUSH(found, (struct instruction){address, arena_string(arena, text)});
    }
    const size_t size = found.count * sizeof *found.items;
    result->items = size ? memcpy(arena_take(arena, size), found.items, size) : NULL;
    result->count = found.count;
    ARRAY_FREE(found);
}

/* Returns why there are no instructions, or NULL. */
static const char *run_objdump(struct binary *binary, struct disassembly *result)
{
    struct arena *arena = &binary->arena;
    struct stat status;
    if (binary->fd < 0)
        return "there is no executable file to disassemble.";
    if (stat(binary->path, &status) != 0 || !binary_is_file(binary, &status))
        return "changed after it was opened. Profile the new build.";
    const char *tools[] = {"objdump", NULL, "llvm-objdump"};
    for (size_t i = 0; i < COUNT_OF(cross_tools); i++)
        if (cross_tools[i].machine == binary->layout.machine)
            tools[1] = cross_tools[i].tools[binary->layout.byte_order];
    const char *from = arena_format(arena, "--start-address=0x%" PRIx64, result->start);
    const char *to = arena_format(arena, "--stop-address=0x%" PRIx64, result->end);
    /* objdump reads options from any argument that starts with "@" or "-". */
    const char *file = arena_format(arena, "%s%s", *binary->path == '/' ? "" : "./", binary->path);
    bool any_exists = false;
    for (size_t i = 0; i < COUNT_OF(tools) && !result->count && !is_cancelled(); i++) {
        if (!tools[i])
            continue;
        /* Some builds of each would ask a server for debug files. */
        const char *const arguments[] = {"/usr/bin/env", "-u", "DEBUGINFOD_URLS",    tools[i], "-d",
                                         "-z",           "-C", "--no-show-raw-insn", from,     to,
                                         file,           NULL};
        struct text output = {0};
        const int outcome = run_program(arguments, MOST_OUTPUT_BYTES, &output, NULL);
        any_exists |= outcome != NO_SUCH_COMMAND;
        if (outcome == 0)
            parse_listing(arena, output.data, result);
        text_free(&output);
    }
    if (!any_exists)
        return "disassembly needs objdump. Install binutils.";
    return result->count ? NULL
                         : arena_format(arena,
                                        "objdump found no instructions at 0x%" PRIx64
                                        ". If the program is for "
                                        "another machine, install %s or binutils-multiarch.",
                                        result->start, tools[1] ? tools[1] : "its objdump");
}

struct disassembly disassemble(struct binary *binary, uint64_t start, uint64_t end)
{
    for (const struct disassembly *known = binary->disassemblies; known; known = known->next)
        if (known->start == start && known->end == end)
            return *known;
    struct disassembly result = {.start = start, .end = end, .next = binary->disassemblies};
    const char *failure = run_objdump(binary, &result);
    if (failure && is_cancelled())
        return (struct disassembly){.failure = "The disassembly was cancelled."};
    result.failure = failure ? arena_format(&binary->arena, "%s: %s", binary->path, failure) : NULL;
    binary->disassemblies =
        memcpy(arena_take(&binary->arena, sizeof result), &result, sizeof result);
    return result;
}
