/* Unwinds what tests/programs/symbols/stacks.c wrote, and prints each function and how it ended.
 *
 *     unwind_probe STATIC-PROGRAM DUMP [asleep|tables]
 *
 * "asleep" keeps only the stack pointer and program counter, and reads the stack by callback.
 * "tables" allows no search of the stack. */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/system.h"
#include "symbols/unwind.h"

static bool find_code(void *binary, uint64_t address, struct unwind_code *code)
{
    *code = (struct unwind_code){binary, address};
    return address >= binary_layout(binary).code_start &&
           address < binary_layout(binary).code_section_end;
}

static bool read_memory(void *process, uint64_t address, void *out, size_t size)
{
    const struct unwind_state *copy = process;
    bool any = false;
    for (size_t i = 0; i < size; i++) {
        const uint64_t at = address + i - copy->stack_address;
        any |= at < copy->stack.size;
        ((uint8_t *)out)[i] = at < copy->stack.size ? copy->stack.data[at] : 0;
    }
    return any;
}

static void print_stack(struct binary *binary, struct unwind_state state)
{
    struct unwinder *unwinder = unwinder_new();
    const uint64_t *pc = &state.registers[state.machine->pc];
    enum unwind_result result = UNWIND_CALLER;
    for (int depth = 0; result == UNWIND_CALLER && depth < 100; depth++) {
        const uint64_t address = *pc - !state.exact;
        const struct symbol *symbol = binary_symbol(binary, address);
        printf("%s\n", symbol ? symbol->name : "?");
        const unwind_rule_id rule = unwinder_rule(unwinder, state.machine, binary, address);
        struct unwind_code code;
        result = unwinder_step(unwinder, rule, &state);
        if (result == UNWIND_CALLER && !find_code(binary, *pc, &code) &&
            !unwinder_look_further(unwinder, rule, &state))
            result = UNWIND_LOST;
    }
    puts(result == UNWIND_ROOT ? "root" : "lost");
    unwinder_free(unwinder);
}

int main(int count, char **arguments)
{
    struct binaries *binaries = binaries_new(NULL);
    struct error error;
    struct text dump = {0};
    struct binary *binary = count > 2 ? binaries_open(binaries, arguments[1], &error) : NULL;
    if (!binary || !read_regular(arguments[2], SIZE_MAX, &dump))
        exit(2);
    const struct unwind_machine *machine =
        binary_layout(binary).machine == EM_AARCH64 ? &unwind_aarch64 : &unwind_x86_64;
    struct unwind_state copy = {
        .machine = machine, .exact = true, .find_code = find_code, .mappings = binary};
    struct cursor c = cursor_over(dump.data, dump.length, LITTLE_ENDIAN_ORDER);
    cursor_copy(&c, copy.registers, sizeof copy.registers);
    copy.stack = cursor_over(c.data + c.pos, cursor_left(&c), LITTLE_ENDIAN_ORDER);
    copy.stack_address = copy.registers[machine->sp];

    struct unwind_state asleep = {.machine = machine,
                                  .exact = true,
                                  .unknown_registers = unwind_all_but_sp_and_pc(machine),
                                  .read_memory = read_memory,
                                  .process = &copy,
                                  .find_code = find_code,
                                  .mappings = binary};
    asleep.registers[machine->sp] = copy.registers[machine->sp];
    asleep.registers[machine->pc] = copy.registers[machine->pc];
    const char *mode = count > 3 ? arguments[3] : "";
    if (strcmp(mode, "tables") == 0)
        copy.find_code = NULL;
    print_stack(binary, strcmp(mode, "asleep") == 0 ? asleep : copy);
    text_free(&dump);
    binaries_free(binaries);
    return 0;
}
