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

/* The usual case, which is worth a way of its own: every value is in the copy of the stack. */
static inline bool restore_from_copy(const struct unwinder *unwinder,
                                     const struct unwind_rule *rule, struct unwind_state *state)
{
    const uint64_t frame_address =
        state->registers[rule->frame_address.source] + (uint64_t)rule->frame_address.offset;
    const uint64_t depth = frame_address - state->stack_address;
    if (!rule->saved_bytes || depth < rule->saved_bytes || depth > state->stack.size ||
        state->stack.swap)
        return false;
    const uint8_t *frame = state->stack.data + depth;
    const struct recipe *recipe = &unwinder->recipes.items[rule->first_recipe],
                        *end = recipe + rule->recipe_count;
    state->registers[state->machine->sp] = frame_address;
    for (; recipe < end; recipe++)
        memcpy(&state->registers[recipe->target], frame + recipe->offset, sizeof(uint64_t));
    state->unknown_registers &= ~rule->saved_registers;
    return true;
}

static bool restore_by_recipes(struct unwinder *unwinder, const struct unwind_rule *rule,
                               struct unwind_state *state)
{
    uint64_t frame_address, restored = 0, values[UNWIND_REGISTERS];
    if (!follow_recipe(unwinder, &rule->frame_address, state, 0, &frame_address))
        return false;
    /* In an epilogue the rule still names a slot that has been popped into its register. */
    for (size_t i = 0; i < rule->recipe_count; i++) {
        const struct recipe *recipe = &unwinder->recipes.items[rule->first_recipe + i];
        if (follow_recipe(unwinder, recipe, state, frame_address, &values[recipe->target]))
            restored |= register_bit(recipe->target);
        else if (recipe->target == rule->return_register)
            return false;
    }
    state->registers[state->machine->sp] = frame_address;
    for (unsigned number = 0; restored >> number; number++)
        if (restored & register_bit(number))
            state->registers[number] = values[number];
    state->unknown_registers &= ~restored;
    return true;
}

enum unwind_result apply_rule(struct unwinder *unwinder, const struct unwind_rule *rule,
                              struct unwind_state *state)
{
    const struct unwind_machine *machine = state->machine;
    uint64_t *pc = &state->registers[machine->pc];
    const uint64_t old_pc = *pc, old_sp = state->registers[machine->sp];
    if (!restore_from_copy(unwinder, rule, state)) {
        if (rule->kind == NO_CALLER)
            return UNWIND_ROOT;
        if (!restore_by_recipes(unwinder, rule, state))
            return UNWIND_LOST;
    }
    *pc = state->registers[rule->return_register] & machine->code_mask;
    state->exact = rule->kind == SIGNAL_RETURN;
    state->by_frame_pointer = false;
    state->unknown_registers &= ~register_bit(machine->sp);
    if (!*pc)
        return UNWIND_ROOT;
    return *pc != old_pc || state->registers[machine->sp] > old_sp ? UNWIND_CALLER : UNWIND_LOST;
}
