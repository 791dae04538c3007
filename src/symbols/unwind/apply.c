/* Applying a rule: from one frame's registers to its caller's. */
#include <dwarf.h>

#include "symbols/unwind/rules.h"

static bool read_process(struct unwinder *unwinder, struct unwind_state *state, uint64_t address,
                         uint64_t *value)
{
    const uint64_t page = address - address % MEMORY_PAGE_BYTES;
    if (!state->read_memory || address % sizeof *value)
        return false;
    if (!state->has_page || unwinder->page_address != page) {
        state->has_page =
            state->read_memory(state->process, page, unwinder->page, sizeof unwinder->page);
        unwinder->page_address = state->has_page ? page : UINT64_MAX;
    }
    memcpy(value, unwinder->page + (address - page), sizeof *value);
    return state->has_page;
}

bool read_stack(struct unwinder *unwinder, struct unwind_state *state, uint64_t address,
                uint64_t *value)
{
    struct cursor stack = state->stack;
    cursor_seek(&stack, address - state->stack_address);
    *value = cursor_u64(&stack);
    return !stack.failed || read_process(unwinder, state, address, value);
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
static bool evaluate(struct unwinder *unwinder, const struct operation *ops, size_t count,
                     struct unwind_state *state, uint64_t frame_address, uint64_t *result)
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
                 !read_stack(unwinder, state, values[depth - 1], &values[depth - 1]))
            return false;
    }
    *result = depth ? values[depth - 1] : 0;
    return depth;
}

static inline bool follow_recipe(struct unwinder *unwinder, const struct recipe *recipe,
                                 struct unwind_state *state, uint64_t frame_address,
                                 uint64_t *value)
{
    if (recipe->kind == SAVED_IN_FRAME)
        return read_stack(unwinder, state, frame_address + (uint64_t)recipe->offset, value);
    if (recipe->kind == FROM_REGISTER) {
        *value = state->registers[recipe->source] + (uint64_t)recipe->offset;
        return true;
    }
    return recipe->length &&
           evaluate(unwinder, &unwinder->operations.items[recipe->offset], recipe->length, state,
                    frame_address, value) &&
           (recipe->kind == COMPUTED || read_stack(unwinder, state, *value, value));
}

enum unwind_result apply_rule(struct unwinder *unwinder, const struct unwind_rule *rule,
                              struct unwind_state *state)
{
    const struct unwind_machine *machine = state->machine;
    uint64_t *registers = state->registers;
    uint64_t frame_address, restored = register_bit(machine->sp), values[UNWIND_REGISTERS];
    if (rule->kind == NO_CALLER)
        return UNWIND_ROOT;
    if (!follow_recipe(unwinder, &rule->frame_address, state, 0, &frame_address))
        return UNWIND_LOST;

    for (size_t i = 0; i < rule->recipe_count; i++) {
        const struct recipe *recipe = &unwinder->recipes.items[rule->first_recipe + i];
        if (follow_recipe(unwinder, recipe, state, frame_address, &values[i])) {
            restored |= register_bit(recipe->target);
            continue;
        }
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
    state->exact = rule->kind == SIGNAL_RETURN;
    state->by_frame_pointer = false;
    state->unknown_registers &= ~restored;
    if (!registers[machine->pc])
        return UNWIND_ROOT;
    return registers[machine->pc] != old_pc || registers[machine->sp] > old_sp ? UNWIND_CALLER
                                                                               : UNWIND_LOST;
}
