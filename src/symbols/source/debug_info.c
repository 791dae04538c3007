/* Source lines and inlined calls, from DWARF, or where that says nothing, from Go's own table.
 *
 * libdw's own look-ups need .debug_aranges, which clang leaves out, and walk a unit's whole tree
 * for each address. So units are indexed here by their ranges, and a unit's functions likewise
 * when it is first asked about. */
#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "base/pool.h"
#include "base/text.h"
#include "symbols/file/go_table.h"
#include "symbols/source/debug_info.h"

struct range {
    uint64_t start, end;
    uint32_t owner;     /* a unit or a copy */
    uint32_t enclosing; /* a range, or NO_ID */
};

typedef ARRAY(struct range) range_index;

/* A function's code, or one inlined copy of a function. */
struct function_copy {
    Dwarf_Die die;
    uint32_t caller;           /* the copy into which it is inlined, or NO_ID */
    struct inlined_call *call; /* NULL until asked for */
};

struct unit {
    Dwarf_Die die;
    bool is_indexed;
    ARRAY(struct function_copy) copies;
    range_index ranges;
    struct idmap ordinary_copies; /* from a function's origin to its copy that is not inlined */
};

struct debug_info {
    Dwarf *dwarf, *shared;
    Elf *pe_image;
    bool is_indexed;
    ARRAY(struct unit) units;
    range_index ranges;
    struct pool strings;
    struct idmap path_ids; /* from the address of libdw's name for a file to one of `strings` */
};

/* ---- Opening ---- */

static struct binary *file_with_dwarf(struct binary *binary)
{
    struct binary *file = binary->has_dwarf ? binary : binary_debug_file(binary);
    return file && file->has_dwarf ? file : NULL;
}

bool binary_has_debug_info(struct binary *binary)
{
    return binary->stored ? binary->stored->traits.has_debug_info
                          : file_with_dwarf(binary) || has_go_table(binary);
}

/* Left to itself, libdw would open and map whatever path the file names. */
static bool attach_shared_part(struct debug_info *info, struct binary *file)
{
    const char *name;
    const void *id_bytes;
    const ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &id_bytes);
    if (id_size <= 0)
        return true;
    const struct build_id id = build_id_of(id_bytes, (size_t)id_size);
    struct binary *shared = binary_shared_debug_file(file, name, &id);
    info->shared = shared ? elf_file_dwarf(shared) : NULL;
    if (info->shared)
        dwarf_setalt(info->dwarf, info->shared);
    return info->shared != NULL;
}

struct Dwarf *binary_dwarf(struct binary *binary)
{
    if (binary->debug_info)
        return binary->debug_info->dwarf;
    struct debug_info *info = binary->debug_info = allocate_zeroed(1, sizeof *info);
    struct binary *file = file_with_dwarf(binary);
    info->pe_image = file && !file->elf ? pe_dwarf_image(file) : NULL;
    info->dwarf = file && file->elf ? elf_file_dwarf(file)
                                    : dwarf_begin_elf(info->pe_image, DWARF_C_READ, NULL);
    if (info->dwarf && !attach_shared_part(info, file)) {
        dwarf_end(info->dwarf);
        info->dwarf = NULL;
    }
    return info->dwarf;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    ARRAY_EACH (unit, info->units) {
        ARRAY_FREE(unit->copies);
        ARRAY_FREE(unit->ranges);
        idmap_free(&unit->ordinary_copies);
    }
    ARRAY_FREE(info->units);
    ARRAY_FREE(info->ranges);
    pool_free(&info->strings);
    idmap_free(&info->path_ids);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared);
    elf_end(info->pe_image);
    free(info);
}

/* ---- Ranges ---- */

/* Returns whether there were any. Code that the linker dropped is left at or near address 0. */
static bool add_ranges(const struct binary *binary, range_index *index, Dwarf_Die *die,
                       size_t owner)
{
    const size_t before = index->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start < end && start >= binary->layout.code_start &&
            start < binary->layout.code_section_end)
            ARRAY_PUSH(*index, (struct range){start, end, (uint32_t)owner, NO_ID});
    return index->count > before;
}

static int compare_outer_first(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->owner, b->owner);
}

/* The innermost range that holds `address`, from `at` outwards. */
static uint32_t holder_from(const range_index *index, uint32_t at, uint64_t address)
{
    while (at != NO_ID && index->items[at].end <= address)
        at = index->items[at].enclosing;
    return at;
}

static void nest_ranges(range_index *index)
{
    ARRAY_SORT(*index, compare_outer_first);
    for (uint32_t i = 1; i < index->count; i++)
        index->items[i].enclosing = holder_from(index, i - 1, index->items[i].start);
}

static uint32_t innermost_owner(const range_index *index, uint64_t address)
{
    const size_t low = count_starting_by(index->items, index->count, sizeof *index->items, address);
    const uint32_t at = low ? holder_from(index, (uint32_t)low - 1, address) : NO_ID;
    return at == NO_ID ? NO_ID : index->items[at].owner;
}

/* ---- Units and copies ---- */

static struct unit *unit_at(struct binary *binary, uint64_t address)
{
    if (!binary_dwarf(binary))
        return NULL;
    struct debug_info *info = binary->debug_info;
    if (!info->is_indexed) {
        info->is_indexed = true;
        Dwarf_Die die;
        for (Dwarf_CU *cu = NULL;
             dwarf_get_units(info->dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;)
            if (add_ranges(binary, &info->ranges, &die, info->units.count))
                ARRAY_PUSH(info->units, (struct unit){.die = die});
        nest_ranges(&info->ranges);
    }
    const uint32_t id = innermost_owner(&info->ranges, address);
    return id == NO_ID ? NULL : &info->units.items[id];
}

/* The same for every copy of a function, inlined or not. */
static Dwarf_Die origin_of(Dwarf_Die die)
{
    enum { LONGEST_CHAIN = 8 };
    Dwarf_Attribute link;
    for (int i = 0; i < LONGEST_CHAIN && dwarf_attr(&die, DW_AT_abstract_origin, &link); i++)
        dwarf_formref_die(&link, &die);
    return die;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number : 0;
}

/* As the linker would have it, where that is given. */
static const char *raw_name_of(Dwarf_Die *die)
{
    static const unsigned sources[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    const char *raw = NULL;
    for (size_t i = 0; i < COUNT_OF(sources) && !raw; i++)
        raw = string_attribute(die, sources[i]);
    return raw ? raw : "[unknown]";
}

/* gcc may split a function and then inline the second part in the first. That is no call, and is
 * told from recursion by its place, which is the function's own name. */
static bool is_rejoined_part(Dwarf_Die *die, Dwarf_Die *caller)
{
    if (number_attribute(die, DW_AT_call_line) != number_attribute(die, DW_AT_decl_line) ||
        number_attribute(die, DW_AT_call_column) != number_attribute(die, DW_AT_decl_column))
        return false;
    Dwarf_Die inner = origin_of(*die), outer = origin_of(*caller);
    /* After link-time optimisation, the two parts can have their origins in different units. */
    return inner.cu == outer.cu ? inner.addr == outer.addr
                                : strcmp(raw_name_of(&inner), raw_name_of(&outer)) == 0;
}

static void index_copies(const struct binary *binary, struct unit *unit)
{
    struct visit {
        Dwarf_Die die;
        uint32_t within;
    };
    ARRAY(struct visit) pending = {0};
    struct visit next = {.within = NO_ID};
    if (dwarf_child(&unit->die, &next.die) == 0)
        ARRAY_PUSH(pending, next);
    /* Entries follow one another in the file. Holding them to that ends any loop in a bad one. */
    const char *furthest = unit->die.addr;
    while (pending.count) {
        struct visit visit = pending.items[--pending.count];
        if ((const char *)visit.die.addr <= furthest)
            continue;
        furthest = visit.die.addr;
        next.within = visit.within;
        if (dwarf_siblingof(&visit.die, &next.die) == 0)
            ARRAY_PUSH(pending, next);
        const int tag = dwarf_tag(&visit.die);
        const bool is_inlined =
            tag == DW_TAG_inlined_subroutine && visit.within != NO_ID &&
            !is_rejoined_part(&visit.die, &unit->copies.items[visit.within].die);
        if (tag == DW_TAG_subprogram)
            next.within = NO_ID;
        if ((is_inlined || tag == DW_TAG_subprogram) &&
            add_ranges(binary, &unit->ranges, &visit.die, unit->copies.count)) {
            ARRAY_PUSH(unit->copies, (struct function_copy){visit.die, next.within, NULL});
            next.within = (uint32_t)unit->copies.count - 1;
            if (!is_inlined)
                idmap_put(&unit->ordinary_copies, (uintptr_t)origin_of(visit.die).addr,
                          next.within);
        }
        if (dwarf_child(&visit.die, &next.die) == 0)
            ARRAY_PUSH(pending, next);
    }
    ARRAY_FREE(pending);
    nest_ranges(&unit->ranges);
    unit->is_indexed = true;
}

static struct function_copy *innermost_copy(const struct binary *binary, struct unit *unit,
                                            uint64_t address)
{
    if (!unit)
        return NULL;
    if (!unit->is_indexed)
        index_copies(binary, unit);
    const uint32_t id = innermost_owner(&unit->ranges, address);
    return id == NO_ID ? NULL : &unit->copies.items[id];
}

static struct function_copy *outermost_copy(const struct binary *binary, struct unit *unit,
                                            uint64_t address)
{
    struct function_copy *copy = innermost_copy(binary, unit, address);
    while (copy && copy->caller != NO_ID)
        copy = &unit->copies.items[copy->caller];
    return copy;
}

bool function_die(struct binary *binary, uint64_t address, Dwarf_Die *die)
{
    const struct function_copy *copy = outermost_copy(binary, unit_at(binary, address), address);
    if (copy)
        *die = origin_of(copy->die);
    return copy;
}

bool binary_was_inlined(struct binary *binary, uint64_t address)
{
    const struct symbol *symbol = binary_symbol(binary, address);
    Dwarf_Die function;
    if (!function_die(binary, address, &function))
        return symbol && has_split_part(binary, symbol->name);
    ARRAY_EACH (copy, unit_at(binary, address)->copies)
        if (copy->caller != NO_ID && origin_of(copy->die).addr == function.addr)
            return true;
    /* A function of a header's may have been inlined only in other units. */
    return number_attribute(&function, DW_AT_inline) == DW_INL_declared_inlined;
}

/* ---- Places ---- */

static const char *full_path(struct debug_info *info, struct unit *unit, const char *file)
{
    uint32_t id = idmap_get(&info->path_ids, (uintptr_t)file);
    if (id == NO_ID) {
        Dwarf_Attribute attribute;
        const char *folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
        /* libdw has joined some names to the folder already, even where that is relative. */
        const bool is_whole = *file == '/' || !folder || !*folder ||
                              (starts_with(file, folder) && file[strlen(folder)] == '/');
        char *path = is_whole ? copy_string(file) : format_string("%s/%s", folder, file);
        /* So that a header has one name, however it was included. */
        char *plain = *path == '/' && strstr(path, "./") ? realpath(path, NULL) : NULL;
        id = pool_id(&info->strings, plain ? plain : path, strlen(plain ? plain : path));
        idmap_put(&info->path_ids, (uintptr_t)file, id);
        free(plain);
        free(path);
    }
    return info->strings.entries.items[id].text;
}

static struct source_place place_of(struct debug_info *info, struct unit *unit, const char *file,
                                    uint64_t line)
{
    if (!file || !line || line > INT32_MAX)
        return (struct source_place){0};
    return (struct source_place){full_path(info, unit, file), (uint32_t)line};
}

/* dwarf_decl_file would take file 0, which is clang's main file in DWARF 5, for no file. */
static struct source_place attribute_place(struct debug_info *info, struct unit *unit,
                                           Dwarf_Die *die, unsigned file_name, unsigned line_name)
{
    Dwarf_Attribute file_attribute, line_attribute;
    Dwarf_Word file, line;
    Dwarf_Die holder;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr_integrate(die, file_name, &file_attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr_integrate(die, line_name, &line_attribute), &line) != 0 ||
        !dwarf_cu_die(file_attribute.cu, &holder, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&holder, &files, NULL) != 0)
        return (struct source_place){0};
    return place_of(info, unit, dwarf_filesrc(files, (size_t)file, NULL, NULL), line);
}

struct source_place binary_line(struct binary *binary, uint64_t address)
{
    if (binary->stored)
        return stored_line_at(binary->stored, address).place;
    struct unit *unit = unit_at(binary, address);
    if (!unit)
        return go_line(binary, address);
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct source_place){0};
    return place_of(binary->debug_info, unit, dwarf_linesrc(row, NULL, NULL), (uint64_t)line);
}

struct source_place binary_function_place(struct binary *binary, uint64_t address)
{
    if (binary->stored)
        return stored_function_place(binary->stored, address);
    struct unit *unit = unit_at(binary, address);
    if (!unit)
        return go_function_place(binary, address);
    struct function_copy *copy = outermost_copy(binary, unit, address);
    struct source_place place = {0};
    if (copy)
        place =
            attribute_place(binary->debug_info, unit, &copy->die, DW_AT_decl_file, DW_AT_decl_line);
    /* Assembly, OCaml and split debug information have lines, but describe no functions. */
    const struct symbol *symbol = place.file ? NULL : binary_symbol(binary, address);
    return symbol ? binary_line(binary, symbol->address) : place;
}

/* ---- Names ---- */

static enum language language_of_unit(struct unit *unit)
{
    switch (dwarf_srclang(&unit->die)) {
    case DW_LANG_Go:
        return LANGUAGE_GO;
    case DW_LANG_Ada83:
    case DW_LANG_Ada95:
        return LANGUAGE_ADA;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
        return LANGUAGE_FORTRAN;
    default:
        return LANGUAGE_OTHER;
    }
}

enum language debug_info_language(struct binary *binary, uint64_t address, enum language guess)
{
    struct unit *unit = unit_at(binary, address);
    /* The units that link-time optimisation makes mix languages, and say C. */
    const char *name = unit ? dwarf_diename(&unit->die) : NULL;
    return name && strcmp(name, "<artificial>") != 0 ? language_of_unit(unit) : guess;
}

const char *debug_info_function_name(struct binary *binary, uint64_t address)
{
    struct function_copy *copy = outermost_copy(binary, unit_at(binary, address), address);
    return copy ? string_attribute(&copy->die, DW_AT_name) : NULL;
}

/* ---- Inlined calls ---- */

static const struct symbol *ordinary_copy(struct binary *binary, struct unit *unit, Dwarf_Die *die,
                                          const char *name, struct source_place definition)
{
    const struct symbol *symbol;
    const uint32_t id = idmap_get(&unit->ordinary_copies, (uintptr_t)origin_of(*die).addr);
    Dwarf_Addr base, start, end;
    if (id != NO_ID && dwarf_ranges(&unit->copies.items[id].die, 0, &base, &start, &end) > 0 &&
        (symbol = binary_symbol(binary, start)))
        return binary_symbol_owner(binary, symbol);
    const bool is_external = dwarf_hasattr_integrate(die, DW_AT_external);
    for (uint32_t at = NO_ID; (symbol = next_namesake(binary, name, &at));) {
        if (is_external && !binary_namesake_mark(binary, symbol).file)
            return symbol;
        const struct source_place place = binary_function_place(binary, symbol->address);
        if (place.file && place.file == definition.file && place.line == definition.line)
            return symbol;
    }
    return NULL;
}

static struct inlined_call *describe_call(struct binary *binary, struct unit *unit, Dwarf_Die *die)
{
    struct debug_info *info = binary->debug_info;
    const char *raw = raw_name_of(die);
    char *name = readable_name_in(raw, language_of_unit(unit));
    struct inlined_call call = {
        .name = pool_intern(&info->strings, name, strlen(name)),
        .call_site = attribute_place(info, unit, die, DW_AT_call_file, DW_AT_call_line),
        .definition = attribute_place(info, unit, die, DW_AT_decl_file, DW_AT_decl_line)};
    call.out_of_line = ordinary_copy(binary, unit, die, raw, call.definition);
    /* gcc gives a static C++ function no linkage name, so only its symbol has that. */
    call.is_split = has_split_part(binary, call.out_of_line ? call.out_of_line->name : raw);
    free(name);
    return memcpy(arena_take(&binary->arena, sizeof call), &call, sizeof call);
}

static size_t inlined_go_calls(struct binary *binary, uint64_t address, struct inlined_call *calls,
                               size_t most)
{
    const size_t count = go_inlined_calls(binary, address, calls, most);
    for (size_t i = 0; i < count; i++) {
        uint32_t at = NO_ID;
        calls[i].out_of_line = next_namesake(binary, calls[i].name, &at);
    }
    return count;
}

size_t binary_inlined_calls(struct binary *binary, uint64_t address, struct inlined_call *calls,
                            size_t most)
{
    if (binary->stored) {
        const struct stored_line line = stored_line_at(binary->stored, address);
        for (size_t i = 0; i < MINIMUM(line.call_count, most); i++)
            calls[i] = line.calls[i];
        return MINIMUM(line.call_count, most);
    }
    struct unit *unit = unit_at(binary, address);
    if (!unit)
        return inlined_go_calls(binary, address, calls, most);
    struct function_copy *innermost = innermost_copy(binary, unit, address), *copy;
    size_t depth = 0;
    for (copy = innermost; copy && copy->caller != NO_ID; depth++)
        copy = &unit->copies.items[copy->caller];
    copy = innermost;
    for (size_t level = depth; level--; copy = &unit->copies.items[copy->caller])
        if (level < most) {
            copy->call = copy->call ? copy->call : describe_call(binary, unit, &copy->die);
            calls[level] = *copy->call;
        }
    return MINIMUM(depth, most);
}
