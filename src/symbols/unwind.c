#include "symbols/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/source/debug_info.h"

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
                                              .code_mask = (UINT64_C(1) << 48) - 1};

enum { LONGEST_EXPRESSION = 32 };

enum recipe_kind {
    FROM_REGISTER,   /* `source` plus `offset` */
    SAVED_IN_FRAME,  /* in memory, at the frame address plus `offset` */
    COMPUTED,        /* the result of `length` operations, from number `offset` */
    SAVED_AT_RESULT, /* in memory, at that result */
};

/* How to get one value of the caller. */
struct recipe {
    int32_t offset;
    uint8_t kind, target, source, length;
};

struct operation {
    uint8_t code;
    uint64_t first, second;
};

struct unwind_rule {
    struct recipe frame_address;
    uint32_t first_recipe;
    uint8_t recipe_count, return_register;
    bool is_root, is_signal;
};

struct unwinder {
    ARRAY(struct unwind_rule) rules;
    ARRAY(struct recipe) recipes;
    ARRAY(struct operation) operations;
};

struct unwinder *unwinder_new(void)
{
    struct unwinder *unwinder = allocate_zeroed(1, sizeof *unwinder);
    ARRAY_EXTEND(unwinder->rules, UNWIND_BY_FRAME_POINTER + 1);
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    ARRAY_FREE(unwinder->rules);
    ARRAY_FREE(unwinder->recipes);
    ARRAY_FREE(unwinder->operations);
    free(unwinder);
}

/* ---- Making rules ---- */

static Dwarf_Frame *find_frame(struct binary *binary, uint64_t address)
{
    Dwarf_Frame *frame;
    binary->eh_frame = binary->eh_frame ? binary->eh_frame : dwarf_getcfi_elf(binary->elf);
    if (dwarf_cfi_addrframe(binary->eh_frame, address, &frame) == 0)
        return frame;
    /* Opening the debug information is too slow to do for each gap on the off chance. */
    if ((!binary->eh_frame || binary->has_debug_frame) &&
        dwarf_cfi_addrframe(dwarf_getcfi(binary_dwarf(binary)), address, &frame) == 0)
        return frame;
    return NULL;
}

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

static bool make_rule(struct unwinder *unwinder, const struct unwind_machine *machine,
                      Dwarf_Frame *frame, struct unwind_rule *rule)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    *rule = (struct unwind_rule){.first_recipe = (uint32_t)unwinder->recipes.count};
    const int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->is_signal);
    if (return_register < 0 || return_register >= machine->register_count ||
        dwarf_frame_cfa(frame, &ops, &count) != 0 ||
        !make_recipe(unwinder, ops, count, false, &rule->frame_address))
        return false;
    rule->return_register = (uint8_t)return_register;
    for (uint8_t number = 0; number < machine->register_count; number++) {
        struct recipe recipe;
        if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
            return false;
        /* libdw calls some untouched registers undefined, so believe it of this one alone. */
        if (number == return_register && !count && ops)
            rule->is_root = true;
        if ((number == machine->sp && is_frame_address(ops, count)) ||
            !make_recipe(unwinder, ops, count, true, &recipe))
            continue;
        recipe.target = number;
        ARRAY_PUSH(unwinder->recipes, recipe);
        rule->recipe_count++;
    }
    return true;
}

unwind_rule_id unwinder_rule(struct unwinder *unwinder, const struct unwind_machine *machine,
                             struct binary *binary, uint64_t address)
{
    if (!binary_elf(binary) || binary_layout(binary).machine != machine->elf_machine)
        return UNWIND_BY_FRAME_POINTER;
    Dwarf_Frame *frame = find_frame(binary, address);
    struct unwind_rule rule;
    const bool made = frame && make_rule(unwinder, machine, frame, &rule);
    free(frame);
    if (!made)
        return UNWIND_BY_FRAME_POINTER;
    ARRAY_PUSH(unwinder->rules, rule);
    return (unwind_rule_id)unwinder->rules.count - 1;
}

/* ---- Applying them ---- */

static inline bool read_stack(const struct unwind_state *state, uint64_t address, uint64_t *value)
{
    struct cursor stack = state->stack;
    cursor_seek(&stack, address - state->stack_address);
    *value = cursor_u64(&stack);
    return !stack.failed;
}

static bool operand_of(const struct operation *op, const struct unwind_state *state,
                       uint64_t frame_address, uint64_t *value)
{
    if (op->code >= DW_OP_lit0 && op->code <= DW_OP_lit31)
        *value = op->code - DW_OP_lit0;
    else if (op->code >= DW_OP_const1u && op->code <= DW_OP_consts)
        *value = op->first;
    else if (op->code >= DW_OP_breg0 && op->code <= DW_OP_breg31)
        *value = state->registers[op->code - DW_OP_breg0] + op->first;
    else if (op->code == DW_OP_bregx && op->first < UNWIND_REGISTERS)
        *value = state->registers[op->first] + op->second;
    else if (op->code == DW_OP_call_frame_cfa)
        *value = frame_address;
    else
        return false;
    return true;
}

static bool combine(uint8_t code, uint64_t *left, uint64_t right)
{
    switch (code) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

/* Knows what PLT stubs, signal frames and functions that realign the stack use. */
static bool evaluate(const struct operation *ops, size_t count, const struct unwind_state *state,
                     uint64_t frame_address, uint64_t *result)
{
    uint64_t values[LONGEST_EXPRESSION];
    size_t depth = 0;
    for (const struct operation *op = ops; op < ops + count; op++) {
        if (operand_of(op, state, frame_address, &values[depth]))
            depth++;
        else if (depth >= 2 && combine(op->code, &values[depth - 2], values[depth - 1]))
            depth--;
        else if (depth && op->code == DW_OP_plus_uconst)
            values[depth - 1] += op->first;
        else if (!depth || op->code != DW_OP_deref ||
                 !read_stack(state, values[depth - 1], &values[depth - 1]))
            return false;
    }
    *result = depth ? values[depth - 1] : 0;
    return depth;
}

static inline bool follow_recipe(const struct unwinder *unwinder, const struct recipe *recipe,
                                 const struct unwind_state *state, uint64_t frame_address,
                                 uint64_t *value)
{
    if (recipe->kind == SAVED_IN_FRAME)
        return read_stack(state, frame_address + (uint64_t)recipe->offset, value);
    if (recipe->kind == FROM_REGISTER) {
        *value = state->registers[recipe->source] + (uint64_t)recipe->offset;
        return true;
    }
    return recipe->length &&
           evaluate(&unwinder->operations.items[recipe->offset], recipe->length, state,
                    frame_address, value) &&
           (recipe->kind == COMPUTED || read_stack(state, *value, value));
}

/* On both machines the frame pointer leads to the caller's, followed by the return address. */
static enum unwind_result follow_frame_pointer(struct unwind_state *state)
{
    const struct unwind_machine *machine = state->machine;
    const uint64_t record = state->registers[machine->frame_pointer];
    uint64_t caller_record, return_address;
    if (!record)
        return UNWIND_ROOT;
    if (record < state->registers[machine->sp] || !read_stack(state, record, &caller_record) ||
        !read_stack(state, record + 8, &return_address))
        return UNWIND_LOST;
    state->registers[machine->frame_pointer] = caller_record;
    state->registers[machine->sp] = record + 16;
    state->registers[machine->pc] = return_address & machine->code_mask;
    state->exact = false;
    return return_address ? UNWIND_CALLER : UNWIND_ROOT;
}

bool unwinder_returns_by_register(const struct unwinder *unwinder, unwind_rule_id id)
{
    const struct unwind_rule *rule = &unwinder->rules.items[id];
    for (size_t i = 0; i < rule->recipe_count; i++)
        if (unwinder->recipes.items[rule->first_recipe + i].target == rule->return_register)
            return false;
    return id != UNWIND_BY_FRAME_POINTER && !rule->is_root;
}

enum unwind_result unwinder_step(const struct unwinder *unwinder, unwind_rule_id id,
                                 struct unwind_state *state)
{
    if (id == UNWIND_BY_FRAME_POINTER)
        return follow_frame_pointer(state);
    const struct unwind_machine *machine = state->machine;
    const struct unwind_rule *rule = &unwinder->rules.items[id];
    uint64_t *registers = state->registers;
    uint64_t frame_address, values[UNWIND_REGISTERS];
    if (rule->is_root)
        return UNWIND_ROOT;
    if (!follow_recipe(unwinder, &rule->frame_address, state, 0, &frame_address))
        return UNWIND_LOST;

    for (size_t i = 0; i < rule->recipe_count; i++) {
        const struct recipe *recipe = &unwinder->recipes.items[rule->first_recipe + i];
        if (follow_recipe(unwinder, recipe, state, frame_address, &values[i]))
            continue;
        if (recipe->target == rule->return_register)
            return UNWIND_LOST;
        /* In an epilogue the rule still names a slot that has been popped into the register. */
        values[i] = registers[recipe->target];
    }
    const uint64_t old_pc = registers[machine->pc], old_sp = registers[machine->sp];
    registers[machine->sp] = frame_address;
    for (size_t i = 0; i < rule->recipe_count; i++)
        registers[unwinder->recipes.items[rule->first_recipe + i].target] = values[i];
    registers[machine->pc] = registers[rule->return_register] & machine->code_mask;
    state->exact = rule->is_signal;
    if (!registers[machine->pc])
        return UNWIND_ROOT;
    return registers[machine->pc] != old_pc || registers[machine->sp] > old_sp ? UNWIND_CALLER
                                                                               : UNWIND_LOST;
}
