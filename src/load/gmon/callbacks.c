#include "load/gmon/callbacks.h"

#include <gelf.h>
#include <string.h>

#include "base/table.h"
#include "base/text.h"
#include "load/gmon/arguments.h"
#include "load/gmon/program.h"
#include "load/gmon/references.h"

enum { LONGEST_SETUP = 64, LONGEST_PROLOGUE = 96, WORD = 8, DATA_CHUNK = 1 << 16 };

/* Lists of names. One that ends in * is a prefix. These are given a function, by its place among
 * their arguments: */
static const char *const takers_of_functions[] = {
    " atexit at_quick_exit on_exit __cxa_atexit __cxa_thread_atexit* clone dl_iterate_phdr "
    "_Unwind_Backtrace _ZSt15set_new_handler* _ZSt13set_terminate* ",
    " twalk twalk_r tdestroy ftw ftw64 nftw nftw64 thrd_create pthread_once call_once makecontext "
    "tss_create pthread_key_create ",
    " tsearch tfind tdelete pthread_create ", " qsort qsort_r ", " bsearch lfind lsearch "};
static const char takers_of_handlers[] =
    " signal sigset ssignal sysv_signal __sysv_signal bsd_signal __bsd_signal ";
static const char takers_of_actions[] = " sigaction __sigaction ";
enum { HANDLER_ARGUMENT = 1 };
/* These come between the setting of a handler in its structure and sigaction. */
static const char harmless_to_actions[] =
    " sigemptyset sigfillset sigaddset sigdelset sigaction __sigaction signal memset ";
/* These may be given one, or a structure that holds some. */
static const char takers_of_structures[] =
    " scandir* glob glob64 fts_open fts64_open fopencookie argp_parse _obstack_begin* "
    "__register_atfork timer_create mq_notify aio_* lio_listio* getaddrinfo_a "
    "register_printf_* ";
/* A class that derives from one of these has its base's methods in its table. */
static const char cxx_base_classes[] =
    " _ZNSt15basic_streambuf* _ZNSt3__115basic_streambuf* _ZNSt6thread6_State* _ZNSt6locale5facet* "
    "_ZNSt3pmr15memory_resource* ";
static const char called_by_runtime[] =
    " malloc calloc realloc free memalign posix_memalign aligned_alloc _Znw* _Zna* _Zdl* _Zda* ";
static const char runtime_libraries[] =
    " libc libm libmvec libpthread libdl librt libutil libresolv ld-* libstdc++ libc++ libc++abi "
    "libgcc_s ";

enum taker {
    NO_TAKER,
    TAKES_FUNCTION,
    TAKES_HANDLER,
    TAKES_ACTION,
    TAKES_STRUCTURE,
    LOADS_LIBRARY,
    CONTROLS_COUNTING,
};

struct scan {
    struct callback_search *search;
    struct binary *binary;
    const struct symbol *symbols;
    size_t symbol_count;
    struct idmap symbol_at; /* by address */
    bool *is_stub;          /* by symbol: it leads into a library */
    uint8_t *takers;        /* by symbol */
    bool is_static, has_side_entries;
    struct references references;
    struct instructions code;
    struct argument_context context;
};

/* Whether the list has the name, up to any of the characters `ends`. */
static bool is_among(const char *list, const char *name, const char *ends)
{
    const size_t length = strcspn(name, ends);
    for (const char *at = list + 1; *at; at = strchr(at, ' ') + 1) {
        const size_t listed = strcspn(at, "* ");
        if ((at[listed] == '*' || listed == length) && strncmp(at, name, listed) == 0)
            return true;
    }
    return false;
}

/* Past the lists, if it is in none. */
static unsigned place_of_function(const char *taker)
{
    unsigned place = 0;
    while (place < COUNT_OF(takers_of_functions) &&
           !is_among(takers_of_functions[place], taker, "@"))
        place++;
    return place;
}

static enum taker taker_named(const char *name)
{
    return place_of_function(name) < COUNT_OF(takers_of_functions) ? TAKES_FUNCTION
           : is_among(takers_of_handlers, name, "@")               ? TAKES_HANDLER
           : is_among(takers_of_actions, name, "@")                ? TAKES_ACTION
           : is_among(takers_of_structures, name, "@")             ? TAKES_STRUCTURE
           : is_among(" dlopen dlmopen dlsym dlvsym ", name, "@")  ? LOADS_LIBRARY
           : is_among(" moncontrol __moncontrol ", name, "@")      ? CONTROLS_COUNTING
                                                                   : NO_TAKER;
}

/* What a call to it may hand over, if nothing is known of its arguments. */
static uint8_t handover_to(enum taker taker)
{
    static const uint8_t handovers[] = {[TAKES_FUNCTION] = HANDOVER_POINTERS,
                                        [TAKES_HANDLER] = HANDOVER_POINTERS | HANDOVER_HANDLERS,
                                        [TAKES_ACTION] = HANDOVER_POINTERS | HANDOVER_HANDLERS,
                                        [TAKES_STRUCTURE] = HANDOVER_POINTERS,
                                        [LOADS_LIBRARY] = HANDOVER_POINTERS | HANDOVER_EXPORTS,
                                        [CONTROLS_COUNTING] = HANDOVER_COUNTING};
    return handovers[taker];
}

static void add_use(struct scan *scan, uint64_t address, uint16_t use)
{
    const uint32_t symbol = idmap_get(&scan->symbol_at, address);
    if (symbol != NO_ID)
        scan->search->uses[symbol] |= use;
}

/* ---- Imports and exports ---- */

static void take_dynamic_function(void *state, const char *name, uint64_t address)
{
    struct scan *scan = state;
    if (address)
        add_use(scan, address,
                USE_EXPORTED | (is_among(called_by_runtime, name, "") ? USE_BY_RUNTIME : 0));
    else if (is_among(cxx_base_classes, name, ""))
        scan->search->program_handovers |= HANDOVER_POINTERS;
}

/* A library's function that has a relocation besides its stub's may be called from anywhere: its
 * address is taken, or the program was built with -fno-plt. */
static void read_relocations(struct scan *scan)
{
    Elf *elf = binary_elf(scan->binary);
    GElf_Shdr header, table_header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Scn *table = elf_getscn(elf, header.sh_link);
        if (!table || !gelf_getshdr(table, &table_header) || table_header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *entries = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
        GElf_Rela entry;
        GElf_Sym symbol;
        for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
            const uint64_t type = GELF_R_TYPE(entry.r_info);
            if (type == R_X86_64_JUMP_SLOT || type == R_AARCH64_JUMP_SLOT ||
                !GELF_R_SYM(entry.r_info) ||
                !gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol))
                continue;
            const char *name = elf_strptr(elf, table_header.sh_link, symbol.st_name);
            scan->search->program_handovers |= name ? handover_to(taker_named(name)) : 0;
        }
    }
}

static void read_linkage(struct scan *scan)
{
    size_t count;
    const char *const *libraries = binary_needed_libraries(scan->binary, &count);
    for (size_t i = 0; i < count; i++)
        if (!is_among(runtime_libraries, libraries[i], "."))
            scan->search->program_handovers |= HANDOVER_POINTERS | HANDOVER_EXPORTS;
    binary_visit_dynamic_functions(scan->binary, take_dynamic_function, scan);
    read_relocations(scan);
}

/* ---- Data ---- */

/* A pointer is in its own place, or else in its relocation. */
static void read_data(struct scan *scan, const struct binary_section *section)
{
    const struct binary_layout layout = binary_layout(scan->binary);
    const uint16_t use = ends_with(section->name, "_array")
                             ? USE_BY_RUNTIME
                             : USE_ADDRESS_TAKEN | USE_ADDRESS_IN_DATA;
    uint8_t *bytes = allocate(DATA_CHUNK);
    for (uint64_t at = -section->address % WORD; at < section->size; at += DATA_CHUNK) {
        const size_t size = (size_t)MINIMUM(section->size - at, DATA_CHUNK);
        if (!binary_read(scan->binary, section->address + at, bytes, size))
            break;
        struct cursor words = cursor_over(bytes, size, LITTLE_ENDIAN_ORDER);
        while (cursor_left(&words) >= WORD) {
            const uint64_t word = cursor_u64(&words);
            if (word >= layout.code_start && word < layout.code_section_end)
                add_use(scan, word, use);
        }
    }
    free(bytes);
}

static void read_sections(struct scan *scan)
{
    static const char no_pointers[] =
        " .dynsym .dynstr .dynamic .hash .gnu.hash .eh_frame .eh_frame_hdr .gcc_except_table .bss "
        ".got.plt ";
    size_t count;
    const struct binary_section *sections = binary_sections(scan->binary, &count);
    for (size_t i = 0; i < count; i++)
        if (!sections[i].is_code && !is_among(no_pointers, sections[i].name, ""))
            read_data(scan, &sections[i]);
}

/* ---- Code ---- */

static bool is_mcount(const struct scan *scan, uint32_t callee)
{
    const char *name = scan->symbols[callee].name;
    return gmon_is_overhead(name) || is_among(" mcount _mcount __fentry__ ", name, "@");
}

static bool may_keep_pointer(const struct scan *scan, uint32_t stub)
{
    const char *name = scan->symbols[stub].name;
    return scan->takers[stub] || is_among(" sig* __cxa_throw* _ZSt* ", name, "") ||
           (scan->search->program_handovers && !is_mcount(scan, stub));
}

/* Who seems to get the address, judging by the first call after it is taken. */
static enum receiver likely_receiver(const struct scan *scan, const struct reference *taken)
{
    const struct reference *end = scan->references.list.items + scan->references.list.count;
    for (const struct reference *next = taken + 1;
         next < end && next->offset < taken->offset + LONGEST_SETUP; next++) {
        if (next->kind == REFERENCE_TABLE_CALL)
            return LIKELY_TO_LIBRARY;
        const uint32_t callee = idmap_get(&scan->symbol_at, next->target);
        if ((next->kind != REFERENCE_CALL && next->kind != REFERENCE_JUMP) || callee == NO_ID)
            continue;
        return scan->is_stub[callee] && may_keep_pointer(scan, callee) ? LIKELY_TO_LIBRARY
                                                                       : NO_RECEIVER;
    }
    return NO_RECEIVER;
}

static void take_address(struct scan *scan, uint32_t symbol, const struct reference *reference,
                         uint32_t target)
{
    scan->search->uses[target] |= USE_ADDRESS_TAKEN | (target == symbol ? USE_NAMES_ITSELF : 0);
    const enum receiver receiver = scan->is_static ? NO_RECEIVER : likely_receiver(scan, reference);
    if (receiver)
        ARRAY_PUSH(scan->search->transfers, (struct transfer){target, TRANSFER_PASS, receiver});
}

/* Adds the functions that the call passes, if its code proves which. Returns what else it may. */
static uint8_t read_handover(struct scan *scan, struct arguments *arguments, uint64_t call,
                             uint32_t callee)
{
    const enum taker taker = scan->takers[callee];
    const unsigned place =
        taker == TAKES_FUNCTION ? place_of_function(scan->symbols[callee].name) : HANDLER_ARGUMENT;
    struct choices choices;
    if (taker > TAKES_ACTION)
        return handover_to(taker);
    if (!arguments_choices(arguments, call, place, taker == TAKES_ACTION, &choices))
        return handover_to(taker) | (taker == TAKES_FUNCTION ? HANDOVER_CERTAIN : 0);
    uint8_t handovers = 0;
    for (size_t i = 0; i < choices.count; i++) {
        const uint32_t passed = idmap_get(&scan->symbol_at, choices.addresses[i]);
        /* std::call_once passes a function of the library, which calls one of the program. */
        if (passed == NO_ID || is_among(" __once_proxy ", scan->symbols[passed].name, "@")) {
            handovers |= handover_to(taker);
            continue;
        }
        ARRAY_PUSH(scan->search->transfers,
                   (struct transfer){passed, TRANSFER_PASS, SURELY_TO_RUNTIME});
    }
    return handovers;
}

/* The compiler moves a function's unlikely code to NAME.cold, which jumps back. */
static void find_side_entries(struct scan *scan)
{
    for (uint32_t i = 0; i < scan->symbol_count; i++) {
        const struct symbol *symbol = &scan->symbols[i];
        const char *suffix = strchr(symbol->name, '.');
        if (!suffix || !strstr(suffix, ".cold"))
            continue;
        instructions_decode(&scan->code, scan->binary, symbol);
        ARRAY_EACH (operation, scan->code.list)
            if (operation->target && operation->target - symbol->address >= symbol->size)
                idmap_put(&scan->context.side_entries, operation->target, 0);
    }
    scan->has_side_entries = true;
}

static bool surely_passes(const struct callback_search *search, uint32_t symbol, uint32_t passed)
{
    for (size_t i = search->first_transfer[symbol]; i < search->transfers.count; i++)
        if (search->transfers.items[i].symbol == passed &&
            search->transfers.items[i].receiver == SURELY_TO_RUNTIME)
            return true;
    return false;
}

/* Of the addresses that the symbol takes. `arguments` is NULL if it gives the runtime none. */
static void find_escapes(struct scan *scan, uint32_t symbol, struct arguments *arguments,
                         bool trusts_frame)
{
    ARRAY_EACH (reference, scan->references.list) {
        if (reference->kind != REFERENCE_ADDRESS)
            continue;
        const uint64_t place = scan->symbols[symbol].address + reference->offset;
        const uint32_t taken = idmap_get(&scan->symbol_at, reference->target);
        if (taken != NO_ID &&
            (!arguments || !surely_passes(scan->search, symbol, taken) ||
             arguments_let_escape(arguments, place, reference->target, trusts_frame)))
            scan->search->uses[taken] |= USE_ADDRESS_ESCAPES;
    }
}

static void read_handovers(struct scan *scan, uint32_t symbol)
{
    if (!scan->has_side_entries)
        find_side_entries(scan);
    instructions_decode(&scan->code, scan->binary, &scan->symbols[symbol]);
    /* The jumps from a function into its cold part are not listed. */
    const struct instructions none = {0};
    struct arguments *arguments = arguments_new(
        &scan->context, strstr(scan->symbols[symbol].name, ".cold") ? &none : &scan->code);
    bool sets_action = false;
    ARRAY_EACH (reference, scan->references.list) {
        const uint32_t callee = idmap_get(&scan->symbol_at, reference->target);
        const uint64_t call = scan->symbols[symbol].address + reference->offset;
        if ((reference->kind != REFERENCE_CALL && reference->kind != REFERENCE_JUMP) ||
            callee == NO_ID || !scan->takers[callee])
            continue;
        scan->search->handovers[symbol] |= read_handover(scan, arguments, call, callee);
        sets_action |= scan->takers[callee] == TAKES_ACTION;
    }
    /* An action's handler has to be in the frame. */
    find_escapes(scan, symbol, arguments, sets_action);
    arguments_free(arguments);
}

static bool is_instruction(struct scan *scan, uint32_t symbol, const struct reference *reference)
{
    const struct symbol *function = &scan->symbols[symbol];
    return !instructions_decode(&scan->code, scan->binary, function) ||
           instructions_find(&scan->code, function->address + reference->offset) != SIZE_MAX;
}

static void read_code(struct scan *scan, uint32_t symbol)
{
    struct callback_search *search = scan->search;
    bool is_first_call = true, calls_taker = false;
    if (!references_find(&scan->references, scan->binary, &scan->symbols[symbol]))
        ARRAY_PUSH(search->transfers, (struct transfer){.symbol = NO_SYMBOL});
    ARRAY_EACH (reference, scan->references.list) {
        const bool is_through_table = reference->kind == REFERENCE_TABLE_CALL;
        const uint32_t target =
            reference->target ? idmap_get(&scan->symbol_at, reference->target) : NO_SYMBOL;
        if (!is_through_table && target == NO_SYMBOL)
            continue;
        if (reference->kind == REFERENCE_ADDRESS) {
            take_address(scan, symbol, reference, target);
            continue;
        }
        if (reference->kind == REFERENCE_SHORT_BRANCH) {
            if (is_instruction(scan, symbol, reference))
                ARRAY_PUSH(search->transfers, (struct transfer){target, .kind = TRANSFER_JUMP});
            continue;
        }
        if (is_first_call && (is_through_table ? reference->offset < LONGEST_PROLOGUE
                                               : scan->is_stub[target] && is_mcount(scan, target)))
            search->uses[symbol] |= USE_COUNTS_CALLS;
        else
            ARRAY_PUSH(search->transfers,
                       (struct transfer){target, .kind = reference->kind == REFERENCE_JUMP
                                                             ? TRANSFER_JUMP
                                                             : TRANSFER_CALL});
        is_first_call &= reference->kind == REFERENCE_JUMP;
        calls_taker |= !is_through_table && scan->takers[target];
    }
    /* A static program's libc has such calls too, for the profile's own sake. */
    if (calls_taker && (!scan->is_static || search->uses[symbol] & USE_COUNTS_CALLS))
        read_handovers(scan, symbol);
    else
        find_escapes(scan, symbol, NULL, false);
}

/* The linker copies atexit into the executable, where it only calls libc. */
static bool is_stub(const char *name)
{
    return ends_with(name, "@plt") || strcmp(name, "atexit") == 0 ||
           strcmp(name, "at_quick_exit") == 0 || gmon_is_overhead(name);
}

static void list_symbol(struct scan *scan, uint32_t symbol)
{
    const char *name = scan->symbols[symbol].name;
    idmap_put(&scan->symbol_at, scan->symbols[symbol].address, symbol);
    scan->search->uses[symbol] = strcmp(name, "main") == 0 ? USE_BY_RUNTIME : 0;
    scan->is_stub[symbol] = is_stub(name);
    if (!scan->is_stub[symbol] && !(scan->is_static && strchr("_bms", *name)))
        return;
    if (is_among(harmless_to_actions, name, "@"))
        idmap_put(&scan->context.harmless_callees, scan->symbols[symbol].address, 0);
    /* A static program counts the calls from libc. On x86-64 a signal handler returns there too,
     * and elsewhere to code of the kernel's. */
    const enum taker taker = taker_named(name);
    if (!scan->is_static || taker == CONTROLS_COUNTING ||
        (handover_to(taker) & HANDOVER_HANDLERS &&
         binary_layout(scan->binary).machine != EM_X86_64))
        scan->takers[symbol] = (uint8_t)taker;
    if (scan->takers[symbol])
        idmap_put(&scan->context.takers, scan->symbols[symbol].address, 0);
}

struct callback_search *callback_search_new(struct binary *binary)
{
    struct callback_search *search = allocate_zeroed(1, sizeof *search);
    struct scan scan = {
        search, .binary = binary, .is_static = binary_layout(binary).is_static,
        .context = {binary, .has_exceptions = binary_has_section(binary, ".gcc_except_table")}};
    scan.symbols = binary_symbols(binary, &scan.symbol_count);
    scan.is_stub = allocate_zeroed(scan.symbol_count, sizeof *scan.is_stub);
    scan.takers = allocate_zeroed(scan.symbol_count, sizeof *scan.takers);
    search->uses = allocate_zeroed(scan.symbol_count, sizeof *search->uses);
    search->handovers = allocate_zeroed(scan.symbol_count, sizeof *search->handovers);
    search->first_transfer = allocate_zeroed(scan.symbol_count + 1, sizeof(uint32_t));
    for (uint32_t i = 0; i < scan.symbol_count; i++)
        list_symbol(&scan, i);
    read_linkage(&scan);
    read_sections(&scan);
    for (uint32_t i = 0; i < scan.symbol_count; i++) {
        /* That one hands over only the function that writes the file. */
        if (!scan.is_stub[i] && strcmp(scan.symbols[i].name, "__gmon_start__") != 0)
            read_code(&scan, i);
        search->first_transfer[i + 1] = (uint32_t)search->transfers.count;
    }
    /* At a fixed address, a pointer to a library's function is one to its stub. */
    for (uint32_t i = 0; i < scan.symbol_count; i++)
        if (search->uses[i] & (USE_ADDRESS_TAKEN | USE_EXPORTED))
            search->program_handovers |= handover_to(scan.takers[i]);
    references_free(&scan.references);
    ARRAY_FREE(scan.code.list);
    idmap_free(&scan.context.side_entries);
    idmap_free(&scan.context.takers);
    idmap_free(&scan.context.harmless_callees);
    idmap_free(&scan.symbol_at);
    free(scan.is_stub);
    free(scan.takers);
    return search;
}

uint16_t callback_search_pointer_uses(struct callback_search *search, struct binary *binary,
                                      uint32_t symbol)
{
    uint16_t *uses = &search->uses[symbol];
    if (*uses & USE_IS_DECODED)
        return *uses;
    *uses |= USE_IS_DECODED;
    const struct symbol *function = &binary_symbols(binary, &(size_t){0})[symbol];
    /* The pointers of stubs and of the start-up code lead only to libraries. */
    if (is_stub(function->name) || ends_with(function->name, "register_tm_clones"))
        return *uses;
    struct instructions code = {0};
    if (!instructions_decode(&code, binary, function))
        *uses |= USE_CALLS_BY_POINTER | USE_JUMPS_BY_POINTER;
    bool may_be_mcount = *uses & USE_COUNTS_CALLS;
    ARRAY_EACH (operation, code.list) {
        const bool calls = operation->control == CONTROL_CALLS;
        *uses |= operation->control == CONTROL_JUMPS_BY_POINTER  ? USE_JUMPS_BY_POINTER
                 : calls && !operation->target && !may_be_mcount ? USE_CALLS_BY_POINTER
                                                                 : 0;
        may_be_mcount &= !calls;
    }
    ARRAY_FREE(code.list);
    return *uses;
}

void callback_search_free(struct callback_search *search)
{
    if (!search)
        return;
    ARRAY_FREE(search->transfers);
    free(search->first_transfer);
    free(search->uses);
    free(search->handovers);
    free(search);
}
