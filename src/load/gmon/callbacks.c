#include "load/gmon/callbacks.h"

#include <string.h>

#include "base/table.h"
#include "base/text.h"
#include "load/gmon/program.h"
#include "load/gmon/references.h"

enum { LONGEST_SETUP = 64, LONGEST_PROLOGUE = 96, WORD = 8, DATA_CHUNK = 1 << 16 };

/* Lists of names. One that ends in * is a prefix. These are given a function as an argument: */
static const char takers_of_functions[] =
    " atexit at_quick_exit on_exit __cxa_atexit __cxa_thread_atexit qsort qsort_r bsearch lfind "
    "lsearch tsearch tfind tdelete twalk twalk_r tdestroy ftw ftw64 nftw nftw64 pthread_create "
    "thrd_create pthread_once call_once clone makecontext dl_iterate_phdr ";
static const char takers_of_handlers[] = " signal sigset sysv_signal __sysv_signal bsd_signal ";
/* These may be given one, or a structure that holds some. */
static const char takers_of_structures[] =
    " scandir* glob glob64 fts_open fts64_open fopencookie argp_parse _obstack_begin* tss_create "
    "pthread_key_create __register_atfork timer_create mq_notify aio_* lio_listio* getaddrinfo_a "
    "register_printf_* _ZSt15set_new_handler* ";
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
    LOADS_LIBRARY
};

struct scan {
    struct callback_search *search;
    struct binary *binary;
    const struct symbol *symbols;
    size_t symbol_count;
    struct idmap symbol_at; /* by address */
    bool *is_stub;          /* by symbol: it leads into a library */
    uint8_t *takers;        /* by symbol */
    size_t imported_takers, stubs_of_takers;
    struct references references;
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

static enum taker taker_named(const char *name)
{
    return is_among(takers_of_functions, name, "@")    ? TAKES_FUNCTION
           : is_among(takers_of_handlers, name, "@")   ? TAKES_HANDLER
           : is_among(" sigaction ", name, "@")        ? TAKES_ACTION
           : is_among(takers_of_structures, name, "@") ? TAKES_STRUCTURE
           : is_among(" dlopen dlmopen ", name, "@")   ? LOADS_LIBRARY
                                                       : NO_TAKER;
}

static void add_use(struct scan *scan, uint64_t address, enum symbol_use use)
{
    const uint32_t symbol = idmap_get(&scan->symbol_at, address);
    if (symbol != NO_ID)
        scan->search->uses[symbol] |= (uint8_t)use;
}

/* ---- Imports and exports ---- */

static void take_dynamic_function(void *state, const char *name, uint64_t address)
{
    struct scan *scan = state;
    if (address)
        add_use(scan, address,
                is_among(called_by_runtime, name, "") ? USE_BY_RUNTIME : USE_EXPORTED);
    else if (is_among(cxx_base_classes, name, ""))
        scan->search->program_handovers |= HANDOVER_POINTERS;
    else /* Every -pg program imports __cxa_atexit. */
        scan->imported_takers += taker_named(name) && strcmp(name, "__cxa_atexit") != 0;
}

static void read_linkage(struct scan *scan)
{
    size_t count;
    const char *const *libraries = binary_needed_libraries(scan->binary, &count);
    for (size_t i = 0; i < count; i++)
        if (!is_among(runtime_libraries, libraries[i], "."))
            scan->search->program_handovers |= HANDOVER_POINTERS | HANDOVER_EXPORTS;
    binary_visit_dynamic_functions(scan->binary, take_dynamic_function, scan);
    /* Under -fno-plt the calls to them cannot be told from others. */
    if (scan->imported_takers > scan->stubs_of_takers)
        scan->search->program_handovers |= HANDOVER_POINTERS | HANDOVER_HANDLERS | HANDOVER_EXPORTS;
}

/* ---- Data ---- */

/* A pointer is in its own place, or else in its relocation. */
static void read_data(struct scan *scan, const struct binary_section *section)
{
    const struct binary_layout layout = binary_layout(scan->binary);
    const enum symbol_use use =
        ends_with(section->name, "_array") ? USE_BY_RUNTIME : USE_ADDRESS_TAKEN;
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

/* sigemptyset and its kin come between a handler's address and sigaction. */
static bool may_keep_pointer(const struct scan *scan, uint32_t stub)
{
    const char *name = scan->symbols[stub].name;
    return scan->takers[stub] || is_among(" sig* __cxa_throw* _ZSt* ", name, "") ||
           (scan->search->program_handovers && !is_mcount(scan, stub));
}

/* Whether the first call after the reference goes to a library, which may keep it. */
static bool precedes_library_call(const struct scan *scan, const struct reference *taken)
{
    const struct reference *end = scan->references.list.items + scan->references.list.count;
    for (const struct reference *next = taken + 1;
         next < end && next->offset < taken->offset + LONGEST_SETUP; next++) {
        if (next->kind == REFERENCE_TABLE_CALL)
            return true;
        const uint32_t callee = idmap_get(&scan->symbol_at, next->target);
        if ((next->kind == REFERENCE_CALL || next->kind == REFERENCE_JUMP) && callee != NO_ID)
            return scan->is_stub[callee] && may_keep_pointer(scan, callee);
    }
    return false;
}

/* What a function has named since its last call, and before. */
struct arguments {
    bool has_function, has_no_handler;
    bool had_function; /* for an earlier call to a library, as when a structure is being filled */
};

static uint8_t handover_to(enum taker taker, struct arguments given)
{
    if (taker == LOADS_LIBRARY)
        return HANDOVER_POINTERS | HANDOVER_EXPORTS;
    if (taker == NO_TAKER || (taker == TAKES_HANDLER && given.has_no_handler))
        return 0;
    if (given.has_function || (taker == TAKES_ACTION && given.had_function))
        return taker == TAKES_FUNCTION ? HANDOVER_NAMED : 0;
    return taker == TAKES_FUNCTION    ? HANDOVER_POINTERS | HANDOVER_CERTAIN
           : taker == TAKES_STRUCTURE ? HANDOVER_POINTERS
                                      : HANDOVER_POINTERS | HANDOVER_HANDLERS;
}

static void take_address(struct scan *scan, uint32_t symbol, const struct reference *reference,
                         uint32_t target, struct arguments *given)
{
    scan->search->uses[target] |= USE_ADDRESS_TAKEN | (target == symbol ? USE_NAMES_ITSELF : 0);
    if (precedes_library_call(scan, reference)) {
        ARRAY_PUSH(scan->search->transfers, (struct transfer){target, TRANSFER_PASS});
        given->has_function = given->had_function = true;
    }
}

static void read_code(struct scan *scan, uint32_t symbol)
{
    struct callback_search *search = scan->search;
    struct arguments given = {0};
    bool is_first_call = true;
    if (!references_find(&scan->references, scan->binary, &scan->symbols[symbol]))
        ARRAY_PUSH(search->transfers, (struct transfer){.symbol = NO_SYMBOL});
    ARRAY_EACH (reference, scan->references.list) {
        given.has_no_handler |= reference->kind == REFERENCE_NO_HANDLER;
        const bool is_through_table = reference->kind == REFERENCE_TABLE_CALL;
        const uint32_t target =
            reference->target ? idmap_get(&scan->symbol_at, reference->target) : NO_SYMBOL;
        if (!is_through_table && target == NO_SYMBOL)
            continue;
        if (reference->kind == REFERENCE_ADDRESS) {
            take_address(scan, symbol, reference, target, &given);
            continue;
        }
        if (is_first_call && (is_through_table ? reference->offset < LONGEST_PROLOGUE
                                               : scan->is_stub[target] && is_mcount(scan, target)))
            search->uses[symbol] |= USE_COUNTS_CALLS;
        else
            ARRAY_PUSH(search->transfers,
                       (struct transfer){target, reference->kind == REFERENCE_JUMP
                                                     ? TRANSFER_JUMP
                                                     : TRANSFER_CALL});
        is_first_call &= reference->kind == REFERENCE_JUMP;
        if (!is_through_table)
            search->handovers[symbol] |= handover_to(scan->takers[target], given);
        given.has_function = given.has_no_handler = false;
    }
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
    if (!(scan->is_stub[symbol] = is_stub(name)))
        return;
    scan->takers[symbol] = (uint8_t)taker_named(name);
    scan->stubs_of_takers +=
        scan->takers[symbol] && ends_with(name, "@plt") && !starts_with(name, "__cxa_atexit@");
}

struct callback_search *callback_search_new(struct binary *binary)
{
    struct callback_search *search = allocate_zeroed(1, sizeof *search);
    struct scan scan = {search, .binary = binary};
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
    references_free(&scan.references);
    idmap_free(&scan.symbol_at);
    free(scan.is_stub);
    free(scan.takers);
    return search;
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
