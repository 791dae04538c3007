/* One step to the caller: by the table if it can be, else by a register or a search of the stack.
 *
 * A stack is littered with the return addresses of calls that have ended. So one counts only if the
 * call before it could have led here, and the frames beyond it hold together. */
#include "symbols/unwind/rules.h"

enum {
    WORD = 8,
    FRAMES_CHECKED = 128,
    LARGEST_FRAME = 1 << 20,
    LARGEST_HAND_WRITTEN_FRAME = 4096,
    LARGEST_TABLE_ERROR = 128,
    /* On AArch64, gcc saves the return address at the bottom of a frame, above only arguments. */
    HIGHEST_RETURN_SLOT = 512,
    /* Searching further in JIT code would skip the frames of methods that have no tables. */
    LARGEST_TRAMPOLINE_FRAME = 2 * WORD,
};

static bool can_apply(const struct unwind_rule *rule, const struct unwind_state *state)
{
    return rule->kind != NO_TABLE && !(rule->needs & state->unknown_registers);
}

/* NO_ID if no code is mapped there. */
static unwind_rule_id rule_before(struct unwinder *unwinder, const struct unwind_state *state,
                                  uint64_t return_address)
{
    struct unwind_code code;
    const uint64_t address = (return_address & state->machine->code_mask) - 1;
    if (!state->find_code || !state->find_code(state->mappings, address, &code))
        return NO_ID;
    return code.binary ? unwinder_rule(unwinder, state->machine, code.binary, code.address)
                       : UNWIND_WITHOUT_TABLE;
}

static enum call_fit fit_of(struct unwinder *unwinder, const struct unwind_state *state,
                            uint64_t return_address, unwind_rule_id callee)
{
    const unwind_rule_id site = rule_before(unwinder, state, return_address);
    return site == NO_ID ? FITS_NOT : call_fit(unwinder, site, callee);
}

enum proof { DISPROVED, UNPROVED, PROVED };

/* Whether `state` can be the caller of `callee`, going by the frames beyond it. A dead chain of
 * calls runs into overwritten memory, or into the return address that is really being looked for.
 */
static enum proof prove_caller(struct unwinder *unwinder, unwind_rule_id callee,
                               struct unwind_state state)
{
    const uint64_t *pc = &state.registers[state.machine->pc];
    unwind_rule_id id = rule_before(unwinder, &state, *pc);
    for (size_t depth = 0; depth < FRAMES_CHECKED; depth++) {
        const struct unwind_rule *rule = &unwinder->rules.items[id];
        if (rule->kind == NO_CALLER || rule->kind == SIGNAL_RETURN)
            return PROVED;
        if (!can_apply(rule, &state))
            return UNPROVED;
        const enum unwind_result result = apply_rule(unwinder, rule, &state);
        if (result != UNWIND_CALLER)
            return result == UNWIND_LOST ? UNPROVED : DISPROVED;
        const unwind_rule_id site = rule_before(unwinder, &state, *pc);
        const enum call_fit fit = site == NO_ID ? FITS_NOT : call_fit(unwinder, site, id);
        if (fit == FITS_NOT || (fit == FITS_POORLY && call_fit(unwinder, site, callee) > fit))
            return DISPROVED;
        id = site;
    }
    return PROVED;
}

static void return_to(struct unwind_state *state, uint64_t return_address, uint64_t sp)
{
    state->registers[state->machine->pc] = return_address & state->machine->code_mask;
    state->registers[state->machine->sp] = sp;
    state->exact = state->by_frame_pointer = false;
}

/* The step, given that the return address is stored at `slot`. */
static bool step_over(struct unwinder *unwinder, unwind_rule_id id, struct unwind_state *state,
                      uint64_t slot)
{
    const struct unwind_rule *rule = &unwinder->rules.items[id];
    const struct recipe *saved = recipe_for(unwinder, rule, rule->return_register);
    if (saved && saved->kind == SAVED_IN_FRAME && rule->frame_address.kind == FROM_REGISTER) {
        const struct recipe *base = &rule->frame_address;
        state->registers[base->source] = slot - (uint64_t)saved->offset - (uint64_t)base->offset;
        return apply_rule(unwinder, rule, state) == UNWIND_CALLER;
    }
    uint64_t return_address;
    if (!read_stack(unwinder, state, slot, &return_address))
        return false;
    /* A frame that is only its return address, or that and padding, has saved no register. */
    if (slot - state->registers[state->machine->sp] >= (rule->code.binary ? WORD : 2 * WORD))
        state->unknown_registers = unwind_all_but_sp_and_pc(state->machine);
    return_to(state, return_address, slot + WORD);
    return true;
}

/* Takes the first return address in the `size` bytes from `start` that can be this frame's.
 * One that cannot be proved gives way to a direct call of this function not far above it. */
static bool search_stack(struct unwinder *unwinder, unwind_rule_id id, struct unwind_state *state,
                         uint64_t start, uint64_t size, bool only_known_code)
{
    const struct unwind_state callee = *state;
    bool found = false;
    uint64_t word;
    for (uint64_t at = 0; at < size && read_stack(unwinder, state, start + at, &word); at += WORD) {
        const unwind_rule_id site = rule_before(unwinder, state, word);
        const enum call_fit fit = site == NO_ID ? FITS_NOT : call_fit(unwinder, site, id);
        if (fit == FITS_NOT || (fit == FITS_POORLY && at) || (found && fit != FITS_SURELY) ||
            (site == UNWIND_WITHOUT_TABLE && (at || id == UNWIND_WITHOUT_TABLE)) ||
            (only_known_code && fit != FITS_SURELY && unwinder->rules.items[site].kind == NO_TABLE))
            continue;
        struct unwind_state caller = callee;
        const enum proof proof = step_over(unwinder, id, &caller, start + at)
                                     ? prove_caller(unwinder, id, caller)
                                     : DISPROVED;
        if (proof == DISPROVED)
            continue;
        *state = caller;
        if (proof == PROVED || fit == FITS_SURELY)
            return true;
        found = true;
        size = MINIMUM(size, at + LARGEST_HAND_WRITTEN_FRAME);
    }
    return found;
}

/* ---- A table that needs a register which is not known ---- */

static uint64_t address_of(const struct unwinder *unwinder, unwind_rule_id id)
{
    return unwinder->rules.items[id].code.address;
}

/* The step from a leaf, given that its caller's return address is `slot` bytes above its frame. */
static bool step_below_return(struct unwinder *unwinder, unwind_rule_id id,
                              struct unwind_state *state, int64_t slot)
{
    const struct unwind_machine *machine = state->machine;
    const struct unwind_rule leaf = unwinder->rules.items[id];
    uint64_t *pc = &state->registers[machine->pc], word;
    if (!read_stack(unwinder, state,
                    state->registers[machine->sp] + (uint64_t)(leaf.frame_address.offset + slot),
                    &word))
        return false;
    const unwind_rule_id outer = rule_before(unwinder, state, word);
    if (outer == NO_ID || outer == UNWIND_WITHOUT_TABLE)
        return false;
    const struct leaf_caller caller = caller_of_leaf(unwinder, outer, id);
    if (caller.site == NO_ID || return_slot(unwinder, caller.site) != slot)
        return false;
    const uint64_t load_bias = unwinder->rules.items[caller.site].code.binary == leaf.code.binary
                                   ? *pc - leaf.code.address
                                   : (word & machine->code_mask) - 1 - address_of(unwinder, outer);
    state->registers[machine->link_register] = load_bias + address_of(unwinder, caller.site) + 1;
    if (apply_rule(unwinder, &leaf, state) != UNWIND_CALLER ||
        rule_before(unwinder, state, *pc) != caller.site ||
        prove_caller(unwinder, id, *state) == DISPROVED)
        return false;
    if (caller.entry == NO_ID)
        return true;
    /* Which of its calls it is in is not known, so it is shown as it was on entry. */
    if (apply_rule(unwinder, &unwinder->rules.items[caller.site], state) != UNWIND_CALLER)
        return false;
    *pc = load_bias + address_of(unwinder, caller.entry);
    state->exact = true;
    return true;
}

static bool step_without_link(struct unwinder *unwinder, unwind_rule_id id,
                              struct unwind_state *state)
{
    const struct unwind_rule leaf = unwinder->rules.items[id];
    if (!state->exact || !leaf.code.binary || leaf.frame_address.kind != FROM_REGISTER ||
        leaf.frame_address.source != state->machine->sp)
        return false;
    for (int64_t slot = 0; slot <= HIGHEST_RETURN_SLOT; slot += WORD) {
        struct unwind_state caller = *state;
        if (step_below_return(unwinder, id, &caller, slot)) {
            *state = caller;
            return true;
        }
    }
    return false;
}

static bool step_without_register(struct unwinder *unwinder, unwind_rule_id id,
                                  struct unwind_state *state)
{
    const struct unwind_machine *machine = state->machine;
    const struct unwind_rule *rule = &unwinder->rules.items[id];
    if (machine->link_register && !recipe_for(unwinder, rule, rule->return_register))
        return step_without_link(unwinder, id, state);
    if (state->unknown_registers & register_bit(machine->sp))
        return recipe_for(unwinder, rule, machine->frame_pointer) &&
               step_over(unwinder, id, state, state->registers[machine->frame_pointer] + WORD);
    /* Skipping what the prologue took passes over whatever was left in the local variables. */
    uint64_t least = prologue_of(unwinder, id).local_bytes;
    for (size_t i = 0; i < rule->recipe_count && !machine->link_register; i++) {
        const struct recipe *recipe = &unwinder->recipes.items[rule->first_recipe + i];
        least +=
            recipe->kind == SAVED_IN_FRAME && recipe->target != rule->return_register ? WORD : 0;
    }
    return search_stack(unwinder, id, state, state->registers[machine->sp] + least, LARGEST_FRAME,
                        false);
}

/* ---- Code with no table ---- */

static bool is_planted(struct unwinder *unwinder, const struct unwind_state *state,
                       uint64_t return_address)
{
    const unwind_rule_id site = rule_before(unwinder, state, return_address);
    return site != NO_ID && unwinder->rules.items[site].is_planted;
}

/* On both machines the frame pointer leads to the caller's, followed by the return address. */
static bool follow_frame_pointer(struct unwinder *unwinder, unwind_rule_id id,
                                 struct unwind_state *state)
{
    const struct unwind_machine *machine = state->machine;
    const uint64_t record = state->registers[machine->frame_pointer];
    uint64_t caller_record, return_address;
    if (record < state->registers[machine->sp] ||
        !read_stack(unwinder, state, record, &caller_record) ||
        !read_stack(unwinder, state, record + WORD, &return_address) ||
        (return_address && state->find_code &&
         fit_of(unwinder, state, return_address, id) == FITS_NOT &&
         !is_planted(unwinder, state, return_address)))
        return false;
    return_to(state, return_address, record + 2 * WORD);
    state->registers[machine->frame_pointer] = caller_record;
    state->by_frame_pointer = true;
    /* AArch64 may keep the record anywhere in the frame, so there it is only a lower bound. */
    state->unknown_registers =
        (unwind_all_but_sp_and_pc(machine) & ~register_bit(machine->frame_pointer)) |
        (machine->link_register ? register_bit(machine->sp) : 0);
    return true;
}

/* A sleeping thread's link register is not known, so there a function that has neither saved it nor
 * a table ends the stack. */
static bool follow_link_register(struct unwinder *unwinder, unwind_rule_id id,
                                 struct unwind_state *state)
{
    const struct unwind_machine *machine = state->machine;
    const uint64_t link = state->registers[machine->link_register];
    /* Once the function has made a call of its own, the register points into it. */
    if (!state->exact || state->unknown_registers & register_bit(machine->link_register) ||
        id == UNWIND_WITHOUT_TABLE || fit_of(unwinder, state, link, id) == FITS_NOT ||
        is_same_function(unwinder, rule_before(unwinder, state, link), id))
        return false;
    return_to(state, link, state->registers[machine->sp]);
    return true;
}

static bool step_without_table(struct unwinder *unwinder, unwind_rule_id id,
                               struct unwind_state *state)
{
    const struct unwind_machine *machine = state->machine;
    if (unwinder->rules.items[id].switches_stacks)
        return follow_frame_pointer(unwinder, id, state);
    if (machine->link_register)
        return follow_link_register(unwinder, id, state) ||
               follow_frame_pointer(unwinder, id, state);
    const uint64_t sp = state->registers[machine->sp];
    if (id == UNWIND_WITHOUT_TABLE)
        return follow_frame_pointer(unwinder, id, state) ||
               search_stack(unwinder, id, state, sp, LARGEST_TRAMPOLINE_FRAME, true);
    struct unwind_state caller = *state;
    if (!follow_frame_pointer(unwinder, id, &caller))
        return search_stack(unwinder, id, state, sp, LARGEST_HAND_WRITTEN_FRAME, false);
    /* Code that makes no frame leaves its caller's pointer there, and following it skips that. */
    const uint64_t below_record = state->registers[machine->frame_pointer] - sp;
    if (prologue_of(unwinder, id).sets_frame_pointer ||
        !search_stack(unwinder, id, state, sp, MINIMUM(below_record, LARGEST_HAND_WRITTEN_FRAME),
                      true))
        *state = caller;
    return true;
}

enum unwind_result unwinder_step(struct unwinder *unwinder, unwind_rule_id id,
                                 struct unwind_state *state)
{
    const struct unwind_rule *rule = &unwinder->rules.items[id];
    if (rule->is_planted && !state->exact)
        return UNWIND_ROOT;
    if (can_apply(rule, state))
        return apply_rule(unwinder, rule, state);
    const bool has_table = rule->kind != NO_TABLE;
    if (!has_table && state->by_frame_pointer && !state->registers[state->machine->frame_pointer])
        return UNWIND_ROOT;
    if (!(has_table ? step_without_register(unwinder, id, state)
                    : step_without_table(unwinder, id, state)))
        return UNWIND_LOST;
    return state->registers[state->machine->pc] ? UNWIND_CALLER : UNWIND_ROOT;
}

bool unwinder_look_further(struct unwinder *unwinder, unwind_rule_id id, struct unwind_state *state)
{
    const struct unwind_machine *machine = state->machine;
    struct unwind_state caller = *state;
    if (unwinder->rules.items[id].kind != BY_TABLE || machine->link_register ||
        !search_stack(unwinder, id, &caller, state->registers[machine->sp], LARGEST_TABLE_ERROR,
                      true))
        return false;
    const unwind_rule_id site = rule_before(unwinder, &caller, caller.registers[machine->pc]);
    /* A caller in another binary would more likely mean that a mapping between them was lost. */
    if (unwinder->rules.items[site].code.binary != unwinder->rules.items[id].code.binary)
        return false;
    *state = caller;
    return true;
}
