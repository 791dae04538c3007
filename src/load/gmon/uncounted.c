#include "load/gmon/uncounted.h"

#include <string.h>

#include "base/text.h"
#include "load/gmon/callbacks.h"
#include "load/gmon/references.h"

/* How a function may have been entered with no arc to show for it. */
enum entry {
    ENTRY_KNOWN_OUTSIDE = 1 << 0, /* its name or address could reach code that counts no calls */
    ENTRY_POSSIBLE = 1 << 1,
    ENTRY_LIKELY = 1 << 2,
    ENTRY_PASSED = 1 << 3,     /* by name */
    ENTRY_BY_RUNTIME = 1 << 4, /* which explains it without any other library */
    ENTRY_BY_LIBRARY = 1 << 5, /* another library may have its name or address too */
};

struct marking {
    struct gmon_program *program;
    struct callback_search *search;
    uint8_t handovers; /* of the code that may have run */
    bool *is_called;   /* by function */
    uint8_t *entries;  /* by symbol */
};

/* NO_ID for one that has neither calls nor samples. */
static function_id known_function(const struct marking *marking, size_t symbol)
{
    return marking->program->function_of_symbol[symbol] - 1;
}

static bool is_main(const struct marking *marking, size_t symbol)
{
    return strcmp(marking->program->symbols[symbol].name, "main") == 0;
}

static uint16_t pointer_uses(const struct marking *marking, size_t symbol)
{
    return callback_search_pointer_uses(marking->search, marking->program->binary,
                                        (uint32_t)symbol);
}

/* A brief callback leaves neither an arc nor a sample, and can still hand over another. */
static void find_handovers(struct marking *marking)
{
    const struct callback_search *search = marking->search;
    const bool is_static = binary_layout(marking->program->binary).is_static;
    for (size_t i = 0; i < marking->program->symbol_count; i++) {
        const uint8_t entry = marking->entries[i];
        if (known_function(marking, i) == NO_ID && !(entry & ENTRY_POSSIBLE) &&
            search->uses[i] & USE_COUNTS_CALLS)
            continue;
        marking->handovers |= search->handovers[i];
        /* Its tail call through a pointer returns to the library. */
        if (entry & (is_static ? ENTRY_PASSED : ENTRY_POSSIBLE) &&
            pointer_uses(marking, i) & USE_JUMPS_BY_POINTER)
            marking->handovers |= HANDOVER_POINTERS | (entry & ENTRY_PASSED ? HANDOVER_CERTAIN : 0);
        for (uint32_t t = search->first_transfer[i]; t < search->first_transfer[i + 1]; t++) {
            const struct transfer to = search->transfers.items[t];
            if (to.kind == TRANSFER_PASS)
                marking->entries[to.symbol] |=
                    ENTRY_POSSIBLE | ENTRY_LIKELY | ENTRY_PASSED |
                    (to.receiver == SURELY_TO_RUNTIME ? ENTRY_BY_RUNTIME : 0);
        }
    }
}

/* Whether its address seems to be for a library, since the program itself never used it. That says
 * nothing of a C++ method, whose address is in its class's table in any case. */
static bool has_unused_address(const struct marking *marking, size_t symbol)
{
    const struct gmon_program *program = marking->program;
    const function_id id = known_function(marking, symbol);
    return id != NO_ID && !starts_with(program->symbols[symbol].name, "_Z") &&
           (id >= program->is_called_indirectly.count || !program->is_called_indirectly.items[id]);
}

static uint8_t entry_of(const struct marking *marking, size_t symbol)
{
    const uint16_t use = marking->search->uses[symbol];
    const uint8_t handovers = marking->handovers;
    const bool is_taken = use & USE_ADDRESS_TAKEN, is_unused = is_taken &&
                                                               !(use & USE_NAMES_ITSELF) &&
                                                               has_unused_address(marking, symbol);
    if (!is_taken && !(use & (USE_BY_RUNTIME | USE_EXPORTED)))
        return 0;
    if (use & USE_BY_RUNTIME)
        return ENTRY_KNOWN_OUTSIDE | ENTRY_POSSIBLE | ENTRY_LIKELY | ENTRY_BY_RUNTIME;
    if ((is_taken && handovers & HANDOVER_CERTAIN) || (is_unused && handovers & HANDOVER_POINTERS))
        return ENTRY_KNOWN_OUTSIDE | ENTRY_POSSIBLE | ENTRY_LIKELY;
    /* libstdc++ uses the program's copy of a template that both have. */
    const bool is_of_library = starts_with(marking->program->symbols[symbol].name, "_ZNSt");
    if ((is_taken && handovers & HANDOVER_POINTERS) ||
        (use & USE_EXPORTED && (handovers & HANDOVER_EXPORTS || is_of_library)))
        return ENTRY_KNOWN_OUTSIDE | ENTRY_POSSIBLE;
    return ENTRY_KNOWN_OUTSIDE;
}

static bool is_within_reach_of_libraries(const struct marking *marking, size_t symbol)
{
    const uint16_t use = marking->search->uses[symbol];
    /* The runtime's own code takes the address of main, and its tables hold the constructors'. */
    return !is_main(marking, symbol) && (use & (USE_EXPORTED | USE_ADDRESS_ESCAPES) ||
                                         (use & USE_ADDRESS_IN_DATA && !(use & USE_BY_RUNTIME)));
}

/* A tail call has its caller's return address, so one from a callback is not counted either. */
static void follow_jumps(struct marking *marking)
{
    const struct callback_search *search = marking->search;
    ARRAY(uint32_t) pending = {0};
    for (uint32_t i = 0; i < marking->program->symbol_count; i++)
        if (marking->entries[i])
            ARRAY_PUSH(pending, i);
    while (pending.count) {
        const uint32_t from = pending.items[--pending.count];
        for (uint32_t i = search->first_transfer[from]; i < search->first_transfer[from + 1]; i++) {
            const struct transfer to = search->transfers.items[i];
            if (to.kind == TRANSFER_JUMP && to.symbol != NO_SYMBOL &&
                marking->entries[from] & ~marking->entries[to.symbol]) {
                marking->entries[to.symbol] |= marking->entries[from];
                ARRAY_PUSH(pending, to.symbol);
            }
        }
    }
    ARRAY_FREE(pending);
}

/* Each round can only add to the marks, so their sum tells when they have settled. */
static void find_entries(struct marking *marking)
{
    marking->handovers = marking->search->program_handovers;
    for (uint64_t sum = 0, before = UINT64_MAX; sum != before;) {
        before = sum;
        find_handovers(marking);
        for (size_t i = 0; i < marking->program->symbol_count; i++)
            marking->entries[i] |=
                entry_of(marking, i) |
                (is_within_reach_of_libraries(marking, i) ? ENTRY_BY_LIBRARY : 0);
        follow_jumps(marking);
        sum = marking->handovers;
        for (size_t i = 0; i < marking->program->symbol_count; i++)
            sum += marking->entries[i];
    }
}

/* A function that ran, and that only the program can have called, should have an arc. It has none
 * if the file was cut between two, or a library's threads raced. */
static bool has_lost_arcs(const struct marking *marking)
{
    for (size_t i = 0; i < marking->program->symbol_count; i++) {
        const function_id id = known_function(marking, i);
        if (id != NO_ID && !marking->is_called[id] && !marking->entries[i] &&
            marking->search->uses[i] & USE_COUNTS_CALLS &&
            !strchr(marking->program->symbols[i].name, '.'))
            return true;
    }
    return false;
}

static bool calls_uncounted(const struct marking *marking, size_t symbol)
{
    const struct callback_search *search = marking->search;
    for (uint32_t i = search->first_transfer[symbol]; i < search->first_transfer[symbol + 1]; i++) {
        const uint32_t callee = search->transfers.items[i].symbol;
        if (search->transfers.items[i].kind == TRANSFER_PASS)
            continue;
        if (callee == NO_SYMBOL)
            return true;
        const function_id id = known_function(marking, callee);
        if (id != NO_ID ? !marking->is_called[id] : !(search->uses[callee] & USE_COUNTS_CALLS))
            return true;
    }
    /* A pointer may lead to a library. That matters only if one may call back at will. */
    return marking->handovers & HANDOVER_POINTERS &&
           pointer_uses(marking, symbol) & (USE_CALLS_BY_POINTER | USE_JUMPS_BY_POINTER);
}

static void mark_by_code(struct gmon_program *program)
{
    struct function *functions = program->profile->functions.items;
    if (!program->callbacks)
        program->callbacks = callback_search_new(program->binary);
    struct marking marking = {program, program->callbacks,
                              .is_called =
                                  allocate_zeroed(program->profile->functions.count, sizeof(bool)),
                              .entries = allocate_zeroed(program->symbol_count, sizeof(uint8_t))};
    ARRAY_EACH (arc, program->arcs)
        marking.is_called[arc->callee] = true;
    find_entries(&marking);
    const bool lacks_arcs = marking.handovers & HANDOVER_COUNTING || has_lost_arcs(&marking);
    for (size_t i = 0; i < program->symbol_count; i++) {
        const function_id id = known_function(&marking, i);
        if (id == NO_ID)
            continue;
        if (lacks_arcs || marking.handovers & HANDOVER_HANDLERS || calls_uncounted(&marking, i))
            functions[id].flags &= ~(uint32_t)FUNCTION_CALLS_COUNTED;
        if (marking.entries[i] & ENTRY_LIKELY && !is_main(&marking, i))
            functions[id].flags |= FUNCTION_CALLBACK;
        if ((marking.entries[i] & ENTRY_POSSIBLE && !is_main(&marking, i)) || lacks_arcs)
            functions[id].flags |= FUNCTION_POSSIBLE_CALLBACK;
        if (marking.entries[i] & ENTRY_POSSIBLE && marking.handovers & HANDOVER_EXPORTS &&
            (marking.entries[i] & ENTRY_BY_LIBRARY || !(marking.entries[i] & ENTRY_BY_RUNTIME)))
            functions[id].flags |= FUNCTION_MAY_INTERRUPT;
    }
    free(marking.entries);
    free(marking.is_called);
}

/* By a library, or by a signal. Firmware has neither, and a list of its symbols shows that. */
static bool may_be_called_unseen(struct binary *binary)
{
    const struct binary_layout layout = binary_layout(binary);
    return layout.has_file
               ? layout.is_pe || !layout.is_static || binary_mentions(binary, "sigaction")
               : binary_mentions(binary, "_start") || binary_mentions(binary, "mainCRTStartup");
}

/* Code with no symbol is not searched. */
static bool calls_unnamed_code(const struct gmon_program *program)
{
    const function_id unnamed = program->function_of_symbol[program->symbol_count] - 1;
    for (size_t i = 0; unnamed != NO_ID && i < program->arcs.count; i++)
        if (program->arcs.items[i].callee == unnamed)
            return true;
    return false;
}

void gmon_mark_uncounted_calls(struct gmon_program *program)
{
    enum {
        MARKS = FUNCTION_CALLBACK | FUNCTION_POSSIBLE_CALLBACK | FUNCTION_MAY_INTERRUPT |
                FUNCTION_CALLS_COUNTED
    };
    const size_t progress = program->arcs.count + program->profile->functions.count;
    if (!program->arcs.count || program->marked_progress == progress)
        return;
    program->marked_progress = progress;
    const bool is_readable =
        references_can_be_found(program->binary) && !calls_unnamed_code(program);
    const uint32_t marks = is_readable                             ? FUNCTION_CALLS_COUNTED
                           : may_be_called_unseen(program->binary) ? FUNCTION_POSSIBLE_CALLBACK
                                                                   : 0;
    for (size_t i = 0; i < program->symbol_count; i++) {
        const function_id known = program->function_of_symbol[i];
        struct function *function = known ? &program->profile->functions.items[known - 1] : NULL;
        if (function)
            function->flags = (function->flags & ~(uint32_t)MARKS) | marks;
    }
    if (is_readable)
        mark_by_code(program);
}
