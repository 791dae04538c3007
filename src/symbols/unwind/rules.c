/* From the tables of a binary, or of JIT code, to the rule for an address. */
#include "symbols/unwind/rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/file/go_table.h"

const struct unwind_machine unwind_x86_64 = {.elf_machine = EM_X86_64,
                                             .register_count = 17,
                                             .pc = 16,
                                             .sp = 7,
                                             .frame_pointer = 6,
                                             .code_mask = UINT64_MAX};
const struct unwind_machine unwind_aarch64 = {.elf_machine = EM_AARCH64,
                                              .register_count = 33,
                                              .pc = 32,
                                              .sp = 31,
                                              .frame_pointer = 29,
                                              .link_register = 30,
                                              .code_mask = (UINT64_C(1) << 48) - 1};

/* What signal handlers return to, and where the kernel has put each register above it. */
static const struct signal_return {
    uint16_t elf_machine;
    uint8_t code[10], code_size;
    int32_t context_offset;
    uint8_t order[UNWIND_REGISTERS];
} signal_returns[] = {
    {EM_X86_64,
     "\x48\xc7\xc0\x0f\0\0\0\x0f\x05",
     9,
     40,
     {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16}},
    {EM_AARCH64, "\x68\x11\x80\xd2\x01\0\0\xd4", 8, 312, {0,  1,  2,  3,  4,  5,  6,  7,  8,
                                                          9,  10, 11, 12, 13, 14, 15, 16, 17,
                                                          18, 19, 20, 21, 22, 23, 24, 25, 26,
                                                          27, 28, 29, 30, 31, 32}},
};

enum { LONGEST_ENTRY_CODE = 96, JIT_CODE_ADDRESS = 0x1000 };

struct unwinder *unwinder_new(void)
{
    struct unwinder *unwinder = allocate_zeroed(1, sizeof *unwinder);
    ARRAY_EXTEND(unwinder->rules, UNWIND_WITHOUT_TABLE + 1);
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    ARRAY_FREE(unwinder->rules);
    ARRAY_FREE(unwinder->recipes);
    ARRAY_FREE(unwinder->operations);
    idmap_free(&unwinder->rule_of_code);
    idmap_free(&unwinder->judgements);
    ARRAY_FREE(unwinder->leaf_callers);
    idmap_free(&unwinder->leaf_caller_of_pair);
    free(unwinder);
}

const struct recipe *recipe_for(const struct unwinder *unwinder, const struct unwind_rule *rule,
                                unsigned number)
{
    for (size_t i = 0; i < rule->recipe_count; i++)
        if (unwinder->recipes.items[rule->first_recipe + i].target == number)
            return &unwinder->recipes.items[rule->first_recipe + i];
    return NULL;
}

/* ---- From libdw's frames ---- */

static bool fits_offset(uint64_t number)
{
    return (int64_t)number >= INT32_MIN && (int64_t)number <= INT32_MAX;
}

/* `is_place`: the operations give an address, unless they say otherwise. */
static bool make_recipe(struct unwinder *unwinder, const Dwarf_Op *ops, size_t count, bool is_place,
                        struct recipe *recipe)
{
    if (!count || count > LONGEST_EXPRESSION || unwinder->operations.count > INT32_MAX)
        return false;
    if (count == 1 && ops[0].number < UNWIND_REGISTERS && fits_offset(ops[0].number2) &&
        ops[0].atom == (is_place ? DW_OP_regx : DW_OP_bregx)) {
        *recipe = (struct recipe){.kind = FROM_REGISTER,
                                  .source = (uint8_t)ops[0].number,
                                  .offset = is_place ? 0 : (int32_t)ops[0].number2};
    } else if (is_place && count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
               ops[1].atom == DW_OP_plus_uconst && fits_offset(ops[1].number)) {
        *recipe = (struct recipe){.kind = SAVED_IN_FRAME, .offset = (int32_t)ops[1].number};
    } else {
        const bool says_value = ops[count - 1].atom == DW_OP_stack_value;
        *recipe = (struct recipe){.kind = is_place && !says_value ? SAVED_AT_RESULT : COMPUTED,
                                  .offset = (int32_t)unwinder->operations.count,
                                  .length = (uint8_t)(count - says_value)};
        for (size_t i = 0; i < recipe->length; i++)
            ARRAY_PUSH(unwinder->operations,
                       (struct operation){ops[i].atom, ops[i].number, ops[i].number2});
    }
    return true;
}

static bool is_frame_address(const Dwarf_Op *ops, size_t count)
{
    return count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_stack_value;
}

static uint64_t registers_used(const struct unwinder *unwinder, const struct recipe *recipe)
{
    uint64_t used = recipe->kind == FROM_REGISTER ? register_bit(recipe->source) : 0;
    for (size_t i = 0; i < recipe->length; i++) {
        const struct operation *op = &unwinder->operations.items[(size_t)recipe->offset + i];
        if (op->code >= DW_OP_breg0 && op->code <= DW_OP_breg31)
            used |= register_bit(op->code - DW_OP_breg0);
    }
    return used;
}

static void find_short_cut(const struct unwinder *unwinder, struct unwind_rule *rule)
{
    bool is_plain = rule->kind == BY_TABLE && rule->frame_address.kind == FROM_REGISTER;
    for (size_t i = 0; i < rule->recipe_count; i++) {
        const struct recipe *recipe = &unwinder->recipes.items[rule->first_recipe + i];
        is_plain &= recipe->kind == SAVED_IN_FRAME && recipe->offset <= -(int32_t)sizeof(uint64_t);
        rule->saved_registers |= register_bit(recipe->target);
        rule->saved_bytes = MAXIMUM(rule->saved_bytes, -(uint32_t)recipe->offset);
    }
    rule->saved_bytes *= is_plain;
}

/* Leaves the rule as it is unless the table covers the address. */
static bool read_table(struct unwinder *unwinder, const struct unwind_machine *machine,
                       Dwarf_CFI *table, uint64_t address, struct unwind_rule *result)
{
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(table, address, &frame) != 0)
        return false;
    Dwarf_Op room[3], *ops;
    size_t count;
    bool is_signal;
    const int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    struct unwind_rule rule = {.code = result->code,
                               .first_recipe = (uint32_t)unwinder->recipes.count,
                               .return_register = (uint8_t)return_register,
                               .kind = is_signal ? SIGNAL_RETURN : BY_TABLE};
    bool worked = return_register >= 0 && return_register < machine->register_count &&
                  dwarf_frame_cfa(frame, &ops, &count) == 0 &&
                  make_recipe(unwinder, ops, count, false, &rule.frame_address);
    for (uint8_t number = 0; worked && number < machine->register_count; number++) {
        struct recipe recipe;
        worked = dwarf_frame_register(frame, number, room, &ops, &count) == 0;
        /* libdw calls some untouched registers undefined, so believe it of this one alone. */
        if (worked && number == return_register && !count && ops)
            rule.kind = NO_CALLER;
        if (!worked || (number == machine->sp && is_frame_address(ops, count)) ||
            !make_recipe(unwinder, ops, count, true, &recipe))
            continue;
        recipe.target = number;
        ARRAY_PUSH(unwinder->recipes, recipe);
        rule.recipe_count++;
    }
    free(frame);
    if (!worked)
        return false;
    const struct recipe *returning = recipe_for(unwinder, &rule, rule.return_register);
    if (rule.kind != NO_CALLER)
        rule.needs =
            registers_used(unwinder, &rule.frame_address) |
            (returning ? registers_used(unwinder, returning) : register_bit(rule.return_register));
    find_short_cut(unwinder, &rule);
    *result = rule;
    return true;
}

static Dwarf_CFI *debug_frame_of(struct binary *binary)
{
    struct binary *file = binary->has_debug_frame ? binary : binary_debug_file(binary);
    if (file && file->has_debug_frame && !file->frames_dwarf)
        file->frames_dwarf = elf_file_dwarf(file);
    return file ? dwarf_getcfi(file->frames_dwarf) : NULL;
}

/* ---- From Go's table ---- */

/* On x86-64 the return address lies above the frame, whose top word is the caller's frame pointer.
 * On AArch64 it is the frame's lowest word, or with no frame it is still in its register. */
static bool read_go_table(struct unwinder *unwinder, const struct unwind_machine *machine,
                          struct unwind_rule *rule)
{
    enum { WORD = 8, LARGEST_FRAME = 1 << 30 };
    struct go_frame frame;
    if (!go_frame_at(rule->code.binary, rule->code.address, &frame) || frame.size > LARGEST_FRAME)
        return false;
    /* The runtime stops at its signal handler, but we can go on to what that interrupted. */
    if (frame.is_outermost && !strstr(frame.function, "sigtramp")) {
        rule->kind = NO_CALLER;
        return true;
    }
    /* What these call starts on an empty stack, and never returns to them. */
    rule->is_planted = frame.switches_stacks && (strcmp(frame.function, "runtime.clone") == 0 ||
                                                 strcmp(frame.function, "runtime.mcall") == 0 ||
                                                 strcmp(frame.function, "runtime.morestack") == 0);
    rule->switches_stacks = frame.switches_stacks;
    if (frame.switches_stacks)
        return true;
    const bool is_x86 = !machine->link_register;
    const int32_t size = (int32_t)frame.size;
    *rule = (struct unwind_rule){
        .code = rule->code,
        .kind = BY_TABLE,
        .needs =
            register_bit(machine->sp) | (is_x86 || size ? 0 : register_bit(machine->link_register)),
        .frame_address = {size + (is_x86 ? WORD : 0), FROM_REGISTER, .source = machine->sp},
        .first_recipe = (uint32_t)unwinder->recipes.count,
        .return_register = is_x86 ? machine->pc : machine->link_register};
    if (is_x86 || size)
        ARRAY_PUSH(unwinder->recipes, (struct recipe){is_x86 ? -WORD : -size, SAVED_IN_FRAME,
                                                      .target = rule->return_register});
    if (is_x86 && size)
        ARRAY_PUSH(unwinder->recipes,
                   (struct recipe){-2 * WORD, SAVED_IN_FRAME, .target = machine->frame_pointer});
    rule->recipe_count = (uint8_t)(unwinder->recipes.count - rule->first_recipe);
    find_short_cut(unwinder, rule);
    return true;
}

/* ---- From code that is known by sight ---- */

/* musl's, Go's and that of AArch64's vdso have no table. */
static void recognise_signal_return(struct unwinder *unwinder, const struct unwind_machine *machine,
                                    struct unwind_rule *rule)
{
    const struct signal_return *known =
        &signal_returns[signal_returns[0].elf_machine != machine->elf_machine];
    /* As a return address it has been moved back by one, as if into a call. */
    uint8_t bytes[sizeof known->code + 1];
    if (!binary_read(rule->code.binary, rule->code.address, bytes, known->code_size + 1U) ||
        !memmem(bytes, known->code_size + 1U, known->code, known->code_size))
        return;
    *rule = (struct unwind_rule){.code = rule->code,
                                 .kind = SIGNAL_RETURN,
                                 .frame_address = {.kind = FROM_REGISTER, .source = machine->sp},
                                 .first_recipe = (uint32_t)unwinder->recipes.count,
                                 .recipe_count = machine->register_count,
                                 .return_register = machine->pc};
    for (int32_t i = 0; i < machine->register_count; i++)
        ARRAY_PUSH(unwinder->recipes, (struct recipe){.kind = SAVED_IN_FRAME,
                                                      .target = known->order[i],
                                                      .offset = known->context_offset + 8 * i});
}

/* The dynamic loader starts in a few instructions that have no table, and two labels. */
static bool is_entry_code(struct unwind_code code)
{
    if (code.address - code.binary->layout.entry >= LONGEST_ENTRY_CODE)
        return false;
    const struct symbol *symbol = binary_symbol(code.binary, code.address);
    return !symbol || strstr(symbol->name, "_start");
}

static struct unwind_rule make_rule(struct unwinder *unwinder, const struct unwind_machine *machine,
                                    struct unwind_code code)
{
    struct unwind_rule rule = {.code = code, .kind = NO_TABLE};
    if (!code.binary->eh_frame)
        code.binary->eh_frame = dwarf_getcfi_elf(binary_elf(code.binary));
    if (!read_table(unwinder, machine, code.binary->eh_frame, code.address, &rule) &&
        !read_go_table(unwinder, machine, &rule))
        read_table(unwinder, machine, debug_frame_of(code.binary), code.address, &rule);
    if (rule.kind == NO_TABLE || rule.kind == SIGNAL_RETURN || has_go_table(code.binary))
        recognise_signal_return(unwinder, machine, &rule);
    if (rule.kind == NO_TABLE && is_entry_code(code))
        rule.kind = NO_CALLER;
    if (rule.kind == NO_TABLE && machine->link_register &&
        binary_is_stub(code.binary, code.address))
        rule = (struct unwind_rule){.code = code,
                                    .kind = BY_TABLE,
                                    .needs = register_bit(machine->link_register),
                                    .frame_address = {.kind = FROM_REGISTER, .source = machine->sp},
                                    .return_register = machine->link_register};
    rule.is_planted |= rule.kind != SIGNAL_RETURN && is_planted_return(code);
    return rule;
}

unwind_rule_id unwinder_rule(struct unwinder *unwinder, const struct unwind_machine *machine,
                             struct binary *binary, uint64_t address)
{
    if (!binary->elf || binary->layout.machine != machine->elf_machine)
        return UNWIND_WITHOUT_TABLE;
    const uint64_t key = hash_pair((uintptr_t)binary, address);
    unwind_rule_id id = idmap_get(&unwinder->rule_of_code, key);
    if (id == NO_ID) {
        const struct unwind_rule rule =
            make_rule(unwinder, machine, (struct unwind_code){binary, address});
        id = (unwind_rule_id)unwinder->rules.count;
        ARRAY_PUSH(unwinder->rules, rule);
        idmap_put(&unwinder->rule_of_code, key, id);
    }
    return id;
}

unwind_rule_id unwinder_jit_rule(struct unwinder *unwinder, const struct unwind_machine *machine,
                                 const struct jit_symbol *code, uint64_t address)
{
    if (!code || !code->eh_frame_size)
        return UNWIND_WITHOUT_TABLE;
    /* The table's offsets take it to follow the code, at a multiple of eight. */
    const struct wrapped_section section = {
        ".eh_frame", JIT_CODE_ADDRESS + (code->end - code->start + 7) / 8 * 8, code->eh_frame,
        code->eh_frame_size};
    struct arena arena = {0};
    Elf *elf = elf_wrap(&arena, machine->elf_machine, &section, 1);
    Dwarf_CFI *table = dwarf_getcfi_elf(elf);
    struct unwind_rule rule = {0};
    const bool worked =
        read_table(unwinder, machine, table, JIT_CODE_ADDRESS + address - code->start, &rule);
    dwarf_cfi_end(table);
    elf_end(elf);
    arena_free(&arena);
    if (!worked)
        return UNWIND_WITHOUT_TABLE;
    ARRAY_PUSH(unwinder->rules, rule);
    return (unwind_rule_id)unwinder->rules.count - 1;
}

bool unwinder_has_table(const struct unwinder *unwinder, unwind_rule_id id)
{
    return unwinder->rules.items[id].kind != NO_TABLE;
}

bool unwinder_returns_by_register(const struct unwinder *unwinder, unwind_rule_id id)
{
    const struct unwind_rule *rule = &unwinder->rules.items[id];
    return rule->kind == BY_TABLE && !recipe_for(unwinder, rule, rule->return_register);
}

bool unwinder_starts_coroutine(struct binary *binary, uint64_t address)
{
    return binary->elf && is_planted_return((struct unwind_code){binary, address});
}

bool unwinder_switches_stacks(struct binary *binary, uint64_t address)
{
    struct go_frame frame;
    return go_frame_at(binary, address, &frame) && frame.switches_stacks;
}
