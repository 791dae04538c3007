#include "load/gmon/uncounted.h"

#include <elf.h>

#include "base/system.h"

enum { OPERAND = 4, LONGEST_SETUP = 64, LONGEST_FUNCTION = 1 << 24 };
enum { LEA = 0x8d, MOVE_TO_REGISTER = 0xb8, CALL = 0xe8, JUMP = 0xe9 };

struct scan {
    struct gmon_program *program;
    bool *is_called; /* by function */
    ARRAY(uint8_t) code;
    uint64_t start;
};

static uint32_t operand_at(const struct scan *scan, size_t at)
{
    struct cursor c = cursor_over(scan->code.items + at, OPERAND, LITTLE_ENDIAN_ORDER);
    return cursor_u32(&c);
}

static uint64_t relative_target(const struct scan *scan, size_t at)
{
    return scan->start + at + OPERAND + (uint64_t)(int64_t)(int32_t)operand_at(scan, at);
}

/* NULL unless one starts there. */
static const struct symbol *symbol_at(const struct scan *scan, uint64_t address)
{
    const struct gmon_program *program = scan->program;
    if (address < program->symbols[0].address ||
        address > program->symbols[program->symbol_count - 1].address)
        return NULL;
    const struct symbol *symbol = binary_symbol(program->binary, address);
    return symbol && symbol->address == address ? symbol : NULL;
}

/* NO_ID for one that has neither calls nor samples. */
static function_id known_function(const struct scan *scan, const struct symbol *symbol)
{
    return symbol ? scan->program->function_of_symbol[symbol - scan->program->symbols] - 1 : NO_ID;
}

static bool is_uncounted(const struct scan *scan, const struct symbol *callee)
{
    if (!callee || gmon_is_overhead(callee->name) || starts_with(callee->name, "mcount@"))
        return false;
    const function_id id = known_function(scan, callee);
    if (id != NO_ID)
        return !scan->is_called[id];
    return binary_layout(scan->program->binary).is_static || ends_with(callee->name, "@plt");
}

static bool goes_through_table(const uint8_t *code)
{
    return code[0] == 0xff && (code[1] == 0x15 || code[1] == 0x25);
}

/* NULL unless a direct call or jump to a function starts there. */
static const struct symbol *callee_at(const struct scan *scan, size_t at)
{
    const uint8_t opcode = scan->code.items[at];
    return opcode == CALL || opcode == JUMP ? symbol_at(scan, relative_target(scan, at + 1)) : NULL;
}

static bool next_call_is_uncounted(const struct scan *scan, size_t from)
{
    for (size_t at = from; at + OPERAND < scan->code.count && at < from + LONGEST_SETUP; at++) {
        const struct symbol *callee = callee_at(scan, at);
        if (callee || goes_through_table(scan->code.items + at))
            return !callee || is_uncounted(scan, callee);
    }
    return false;
}

/* `end` is that of the instruction which takes the address. */
static void take_pointer(const struct scan *scan, uint64_t address, size_t end)
{
    const function_id id = known_function(scan, symbol_at(scan, address));
    if (id != NO_ID && next_call_is_uncounted(scan, end))
        scan->program->profile->functions.items[id].flags |= FUNCTION_CALLBACK;
}

static void find_pointers(const struct scan *scan, bool is_at_fixed_address)
{
    const uint8_t *code = scan->code.items, *end = code + scan->code.count - OPERAND - 1;
    for (const uint8_t *at = code; (at = memchr(at, LEA, (size_t)(end - at))); at++)
        if ((at[1] & 0xc7) == 5)
            take_pointer(scan, relative_target(scan, (size_t)(at - code) + 2),
                         (size_t)(at - code) + 2 + OPERAND);
    for (const uint8_t *at = code; is_at_fixed_address && at <= end; at++)
        if ((*at & 0xf8) == MOVE_TO_REGISTER)
            take_pointer(scan, operand_at(scan, (size_t)(at - code) + 1),
                         (size_t)(at - code) + 1 + OPERAND);
}

static bool calls_uncounted(const struct scan *scan)
{
    const uint8_t *code = scan->code.items;
    size_t through_table = 0; /* of which one is to mcount */
    for (size_t at = 0; at + OPERAND < scan->code.count; at++) {
        through_table += goes_through_table(code + at);
        if (is_uncounted(scan, callee_at(scan, at)))
            return true;
    }
    return through_table > 1;
}

static bool read_code(struct scan *scan, const struct symbol *symbol)
{
    if (symbol->size <= OPERAND || symbol->size > LONGEST_FUNCTION)
        return false;
    ARRAY_RESERVE(scan->code, (size_t)symbol->size);
    scan->code.count = (size_t)symbol->size;
    scan->start = symbol->address;
    return binary_read(scan->program->binary, symbol->address, scan->code.items, scan->code.count);
}

/* Unless something besides main ran with no caller, it does not matter who calls libraries. */
static bool has_uncalled_functions(const struct scan *scan)
{
    const struct gmon_program *program = scan->program;
    for (size_t i = 0; i < program->symbol_count; i++) {
        const function_id id = known_function(scan, &program->symbols[i]);
        if (id != NO_ID && !scan->is_called[id] && strcmp(program->symbols[i].name, "main") != 0)
            return true;
    }
    return false;
}

void gmon_mark_uncounted_calls(struct gmon_program *program)
{
    struct profile *profile = program->profile;
    const struct binary_layout layout = binary_layout(program->binary);
    if (layout.machine != EM_X86_64 || !layout.has_file || layout.is_pe ||
        program->arcs_marked == program->arcs.count)
        return;
    program->arcs_marked = program->arcs.count;
    struct scan scan = {program,
                        .is_called = allocate_zeroed(profile->functions.count, sizeof(bool))};
    ARRAY_EACH (arc, program->arcs)
        scan.is_called[arc->callee] = true;
    const bool reads_calls = has_uncalled_functions(&scan);
    ARRAY_EACH (function, profile->functions)
        if (function->module == program->module)
            function->flags =
                (function->flags & ~(uint32_t)(FUNCTION_CALLBACK | FUNCTION_CALLS_COUNTED)) |
                (reads_calls ? FUNCTION_CALLS_COUNTED : 0);
    for (size_t i = 0; i < program->symbol_count; i++) {
        const function_id id = known_function(&scan, &program->symbols[i]);
        const bool has_code = id != NO_ID && read_code(&scan, &program->symbols[i]);
        if (has_code)
            find_pointers(&scan, layout.lowest_address != 0);
        if (id != NO_ID && reads_calls && (!has_code || calls_uncounted(&scan)))
            profile->functions.items[id].flags &= ~(uint32_t)FUNCTION_CALLS_COUNTED;
    }
    free(scan.is_called);
    ARRAY_FREE(scan.code);
}
