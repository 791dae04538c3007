#include "load/gmon/arguments.h"

#include <elf.h>

enum { WORD = 8, KEPT_WORDS = 8, MOST_INSTRUCTIONS = 1 << 15, MOST_CASES = 1 << 12 };
/* Compiled code settles in a few. This ends the work on code that is made not to. */
enum { MOST_PASSES = 64 };
/* The registers that an instruction which is understood can write. */
enum { MOST_WRITTEN = 3 };
enum { LONGEST_INSTRUCTION = 15 };

struct value {
    enum { ANYTHING, NUMBER, IN_FRAME, ONE_OF } kind;
    /* IN_FRAME: from the stack pointer at entry. ONE_OF: a bit for each of `named` that it can be.
     * ANYTHING: the same, but it can be something else too. */
    uint64_t number;
};

struct frame_word {
    uint64_t offset;
    struct value value;
};

/* Before an instruction. All zeros knows nothing. */
struct state {
    struct value registers[REGISTER_COUNT];
    struct frame_word words[KEPT_WORDS];
    bool is_reached, has_changed;
};

struct arguments {
    const struct argument_context *context;
    const struct instructions *code;
    struct binary_layout layout;
    struct state *states; /* NULL if the code cannot be followed */
    struct choices named;
    ARRAY(size_t) cases;        /* the instructions that a switch may lead to */
    uint64_t escapes, in_frame; /* a bit for each of `named` */
    bool knows_escapes;
};

static bool is_code(const struct arguments *arguments, uint64_t address)
{
    return address >= arguments->layout.code_start && address < arguments->layout.code_section_end;
}

/* ---- Values ---- */

static struct value as_choice(struct arguments *arguments, struct value value)
{
    struct choices *named = &arguments->named;
    if (value.kind != NUMBER)
        return value.kind == IN_FRAME ? (struct value){.kind = ANYTHING} : value;
    if (!is_code(arguments, value.number))
        return (struct value){ONE_OF, 0};
    size_t at = 0;
    while (at < named->count && named->addresses[at] != value.number)
        at++;
    if (at == MOST_CHOICES)
        return (struct value){.kind = ANYTHING};
    named->addresses[at] = value.number;
    named->count = MAXIMUM(named->count, at + 1);
    return (struct value){ONE_OF, UINT64_C(1) << at};
}

static bool is_same(struct value a, struct value b)
{
    return a.kind == b.kind && a.number == b.number;
}

static struct value either(struct arguments *arguments, struct value a, struct value b)
{
    if (is_same(a, b))
        return a;
    a = as_choice(arguments, a);
    b = as_choice(arguments, b);
    return (struct value){a.kind == ONE_OF && b.kind == ONE_OF ? ONE_OF : ANYTHING,
                          a.number | b.number};
}

static struct value sum_of(const struct state *state, uint8_t source, uint64_t number)
{
    const struct value value = source < REGISTER_COUNT
                                   ? state->registers[source]
                                   : (struct value){source == NO_REGISTER ? NUMBER : ANYTHING, 0};
    if (value.kind == NUMBER || value.kind == IN_FRAME)
        return (struct value){value.kind, value.number + number};
    return number ? (struct value){.kind = ANYTHING} : value;
}

/* ---- One instruction ---- */

static struct value load(const struct state *state, struct value place)
{
    for (size_t i = 0; place.kind == IN_FRAME && i < KEPT_WORDS; i++)
        if (state->words[i].value.kind != ANYTHING && state->words[i].offset == place.number)
            return state->words[i].value;
    return (struct value){.kind = ANYTHING};
}

/* A fixed address is not in the frame, and an unknown one may be anywhere in it. */
static void store(struct state *state, struct value place, size_t size, struct value value)
{
    struct frame_word *spare = state->words;
    for (size_t i = 0; place.kind != NUMBER && i < KEPT_WORDS; i++) {
        struct frame_word *word = &state->words[i];
        if (place.kind != IN_FRAME || word->offset - place.number + WORD - 1 < size + WORD - 1)
            word->value = (struct value){.kind = ANYTHING};
        spare = word->value.kind == ANYTHING ? word : spare;
    }
    if (place.kind == IN_FRAME && size == WORD && value.kind != ANYTHING)
        *spare = (struct frame_word){place.number, value};
}

static void apply(struct arguments *arguments, const struct decoded_instruction *operation,
                  struct state *state)
{
    const struct value value = sum_of(state, operation->source, operation->number),
                       place = sum_of(state, operation->base, operation->offset);
    uint32_t overwritten = operation->overwritten;
    if (operation->effect == EFFECT_STORES)
        store(state, place, operation->size, value);
    else if (operation->effect == EFFECT_FILLS)
        store(state,
              value.kind == NUMBER && value.number <= UINT32_MAX ? place
                                                                 : (struct value){.kind = ANYTHING},
              value.number * operation->size, (struct value){.kind = ANYTHING});
    else if (operation->effect != EFFECT_NONE)
        state->registers[operation->destination] =
            operation->effect == EFFECT_SETS ? value
            : operation->effect == EFFECT_LOADS
                ? load(state, place)
                : either(arguments, value,
                         sum_of(state, operation->alternative, operation->offset));
    if (operation->base_change)
        state->registers[operation->base] = sum_of(state, operation->base, operation->base_change);
    if (operation->control == CONTROL_CALLS) {
        overwritten = arguments->code->convention->overwritten_by_calls;
        if (idmap_get(&arguments->context->harmless_callees, operation->target) == NO_ID)
            store(state, (struct value){.kind = ANYTHING}, 0, value);
        /* What follows a call that never returns may be where another's exception lands. */
        for (size_t i = 0; arguments->context->has_exceptions && i < REGISTER_COUNT; i++)
            overwritten |= (uint32_t)(state->registers[i].kind != IN_FRAME) << i;
    }
    /* An instruction that is not understood may as well leave a register alone. */
    const bool is_unsure =
        operation->control != CONTROL_CALLS && __builtin_popcount(overwritten) > MOST_WRITTEN;
    for (; overwritten; overwritten &= overwritten - 1) {
        struct value *known = &state->registers[__builtin_ctz(overwritten)];
        *known = (struct value){ANYTHING, is_unsure ? as_choice(arguments, *known).number : 0};
    }
}

/* ---- The function ---- */

static bool widen(struct arguments *arguments, struct value *known, struct value other)
{
    const struct value before = *known;
    *known = either(arguments, before, other);
    return !is_same(before, *known);
}

static void merge(struct arguments *arguments, struct state *state, const struct state *from)
{
    if (!state->is_reached) {
        *state = *from;
        state->is_reached = state->has_changed = true;
        return;
    }
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        state->has_changed |= widen(arguments, &state->registers[i], from->registers[i]);
    for (struct frame_word *word = state->words; word < state->words + KEPT_WORDS; word++)
        state->has_changed |=
            widen(arguments, &word->value, load(from, (struct value){IN_FRAME, word->offset}));
}

static void flow_to(struct arguments *arguments, size_t at, const struct state *from)
{
    if (at < arguments->code->list.count)
        merge(arguments, &arguments->states[at], from);
}

/* An exception enters code that nothing jumps to. Padding is such code too, but does nothing. False
 * if there is no more. */
static bool reach_landing_pads(struct arguments *arguments)
{
    bool has_any = false;
    for (size_t at = 0; at < arguments->code->list.count; at++) {
        const struct decoded_instruction *operation = &arguments->code->list.items[at];
        if (!arguments->states[at].is_reached &&
            (operation->control || operation->effect || operation->overwritten)) {
            flow_to(arguments, at, &(struct state){0});
            has_any = true;
        }
    }
    return has_any;
}

/* False if nothing had changed. */
static bool make_pass(struct arguments *arguments)
{
    const struct instructions *code = arguments->code;
    struct state switched = {0};
    bool has_changed = false;
    for (size_t at = 0; at < code->list.count; at++) {
        const struct decoded_instruction *operation = &code->list.items[at];
        if (!arguments->states[at].has_changed)
            continue;
        has_changed = true;
        arguments->states[at].has_changed = false;
        struct state state = arguments->states[at];
        apply(arguments, operation, &state);
        if (operation->control <= CONTROL_BRANCHES)
            flow_to(arguments, at + 1, &state);
        if (operation->control == CONTROL_BRANCHES || operation->control == CONTROL_JUMPS)
            flow_to(arguments, instructions_find(code, operation->target), &state);
        if (operation->control == CONTROL_SWITCHES)
            merge(arguments, &switched, &state);
    }
    for (size_t i = 0; switched.is_reached && i < arguments->cases.count; i++)
        flow_to(arguments, arguments->cases.items[i], &switched);
    return has_changed;
}

/* A table holds addresses, or else distances of four bytes from its start. Its end is not known,
 * so whatever follows and reads as a case counts too. */
static bool add_cases(struct arguments *arguments, uint64_t table, bool is_relative)
{
    const size_t size = is_relative ? 4 : WORD;
    uint8_t entry[WORD] = {0};
    for (uint64_t at = table; binary_read(arguments->context->binary, at, entry, size);
         at += size) {
        const uint64_t target = is_relative ? table + sign_extend(word_at(entry), 32)
                                            : word_at(entry) | (uint64_t)word_at(entry + 4) << 32;
        if (!is_code(arguments, target))
            break;
        ARRAY_PUSH(arguments->cases, instructions_find(arguments->code, target));
        if (arguments->cases.count > MOST_CASES)
            return false;
    }
    return true;
}

/* False unless every jump's targets are known. AArch64's tables have too many forms. */
static bool find_cases(struct arguments *arguments)
{
    bool has_relative_table = false;
    ARRAY_EACH (operation, arguments->code->list) {
        if (operation->control == CONTROL_JUMPS_BY_POINTER)
            return false;
        if (operation->control != CONTROL_SWITCHES)
            continue;
        has_relative_table |= !operation->target;
        if (arguments->layout.machine != EM_X86_64 ||
            (operation->target && !add_cases(arguments, operation->target, false)))
            return false;
    }
    if (!has_relative_table)
        return true;
    ARRAY_EACH (operation, arguments->code->list)
        if (operation->effect == EFFECT_SETS && operation->source == NO_REGISTER &&
            operation->number > arguments->layout.lowest_address &&
            !is_code(arguments, operation->number) &&
            !add_cases(arguments, operation->number, true))
            return false;
    return arguments->cases.count > 0;
}

struct arguments *arguments_new(const struct argument_context *context,
                                const struct instructions *code)
{
    struct arguments *arguments = allocate(sizeof *arguments);
    *arguments = (struct arguments){context, code, .layout = binary_layout(context->binary)};
    if (!code->list.count || code->list.count > MOST_INSTRUCTIONS || !find_cases(arguments))
        return arguments;
    arguments->states = allocate_zeroed(code->list.count, sizeof *arguments->states);
    struct state start = {0};
    for (size_t at = 1; at < code->list.count; at++)
        if (idmap_get(&context->side_entries, code->list.items[at].address) != NO_ID)
            flow_to(arguments, at, &start);
    start.registers[code->convention->stack_pointer].kind = IN_FRAME;
    flow_to(arguments, 0, &start);
    for (size_t passes = 0; passes < MOST_PASSES; passes++) {
        if (!make_pass(arguments) && !reach_landing_pads(arguments))
            return arguments;
    }
    free(arguments->states);
    arguments->states = NULL;
    return arguments;
}

void arguments_free(struct arguments *arguments)
{
    ARRAY_FREE(arguments->cases);
    free(arguments->states);
    free(arguments);
}

bool arguments_choices(struct arguments *arguments, uint64_t call, unsigned argument,
                       bool is_pointed_to, struct choices *choices)
{
    const size_t at = instructions_find(arguments->code, call);
    if (!arguments->states || at == SIZE_MAX)
        return false;
    const struct state *state = &arguments->states[at];
    struct value value = state->registers[arguments->code->convention->arguments[argument]];
    if (is_pointed_to && !is_same(value, (struct value){NUMBER, 0}))
        value = load(state, value);
    value = as_choice(arguments, value);
    choices->count = 0;
    for (uint64_t bits = value.number; bits; bits &= bits - 1)
        choices->addresses[choices->count++] = arguments->named.addresses[__builtin_ctzll(bits)];
    return value.kind == ONE_OF;
}

/* A bit for each register from which the instruction may give an address away. */
static uint32_t exposed_registers(const struct arguments *arguments,
                                  const struct decoded_instruction *operation)
{
    if (operation->control == CONTROL_GOES_ON || operation->control == CONTROL_SWITCHES ||
        (operation->control != CONTROL_CALLS &&
         instructions_find(arguments->code, operation->target) != SIZE_MAX))
        return 0;
    const uint32_t scratch = arguments->code->convention->overwritten_by_calls;
    const bool is_runtime =
        idmap_get(&arguments->context->takers, operation->target) != NO_ID ||
        idmap_get(&arguments->context->harmless_callees, operation->target) != NO_ID;
    /* The others are not followed to where an exception lands, or into a cold part. */
    const bool loses_others =
        arguments->context->has_exceptions || operation->control == CONTROL_BRANCHES;
    return (is_runtime ? 0 : scratch) | (loses_others ? ~scratch : 0);
}

static void find_escapes(struct arguments *arguments)
{
    for (size_t at = 0; at < arguments->code->list.count; at++) {
        const struct decoded_instruction *operation = &arguments->code->list.items[at];
        const struct state *state = &arguments->states[at];
        const bool is_in_frame = sum_of(state, operation->base, 0).kind == IN_FRAME;
        if (operation->effect == EFFECT_STORES)
            *(is_in_frame ? &arguments->in_frame : &arguments->escapes) |=
                as_choice(arguments, sum_of(state, operation->source, operation->number)).number;
        uint32_t bits = operation->copied | exposed_registers(arguments, operation);
        for (; bits; bits &= bits - 1)
            arguments->escapes |=
                as_choice(arguments, state->registers[__builtin_ctz(bits)]).number;
    }
    arguments->knows_escapes = true;
}

/* Whether the instruction around that byte is known to make that number. */
static bool yields(const struct arguments *arguments, uint64_t byte, uint64_t number)
{
    size_t at = SIZE_MAX;
    for (uint64_t back = 0; at == SIZE_MAX && back < LONGEST_INSTRUCTION; back++)
        at = instructions_find(arguments->code, byte - back);
    if (at == SIZE_MAX)
        return false;
    const struct decoded_instruction *operation = &arguments->code->list.items[at];
    return (operation->effect == EFFECT_SETS || operation->effect == EFFECT_STORES) &&
           is_same(sum_of(&arguments->states[at], operation->source, operation->number),
                   (struct value){NUMBER, number});
}

bool arguments_let_escape(struct arguments *arguments, uint64_t taken_at, uint64_t address,
                          bool trusts_frame)
{
    if (!arguments->states || !yields(arguments, taken_at, address))
        return true;
    if (!arguments->knows_escapes)
        find_escapes(arguments);
    return (arguments->escapes | (trusts_frame ? 0 : arguments->in_frame)) &
           as_choice(arguments, (struct value){NUMBER, address}).number;
}
