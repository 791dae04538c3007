/* The names of the parts are those of Go's runtime/symtab.go. */
#include "symbols/file/go_table.h"

#include <gelf.h>

#define MAGIC_SINCE_1_18 0xfffffff0
#define MAGIC_SINCE_1_20 0xfffffff1
#define NO_DATA UINT32_MAX

enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3, FLAG_TOP_FRAME = 1, FLAG_SP_WRITE = 2 };
/* Words of the moduledata. New releases put more of them before `gofunc`. */
enum { MODULE_MAX_PC = 21, MODULE_TEXT = 22, FIRST_GOFUNC = 38, MODULE_WORDS = 48 };
enum { DEEPEST_INLINING = 256, TREES_CHECKED = 32, FUNCTAB_ENTRY = 8 };

struct go_table {
    struct binary *binary;
    struct cursor bytes; /* from the header to the end of its section; a NUL follows */
    uint64_t address;
    uint8_t instruction_size;
    bool has_start_lines;
    uint64_t function_count; /* 0 if the binary has no table that can be read */
    uint64_t funcnametab, cutab, filetab, pctab, functab; /* offsets in `bytes` */
    uint64_t text, gofunc;                                /* addresses; the second may be 0 */
};

struct go_function {
    uint32_t entry, size; /* from `text` */
    uint32_t name, pcsp, pcfile, pcln, unit, start_line;
    uint32_t inline_indexes, inline_tree;
    uint8_t flags;
};

struct inline_node {
    uint32_t name, parent_pc, start_line;
};

/* ---- Its parts ---- */

static struct cursor cursor_at(const struct go_table *table, uint64_t part, uint64_t offset)
{
    struct cursor c = table->bytes;
    cursor_seek(&c, part);
    cursor_take(&c, offset);
    return c;
}

static uint32_t u32_at(const struct go_table *table, uint64_t part, uint64_t index)
{
    struct cursor c = cursor_at(table, part, index * sizeof(uint32_t));
    return cursor_u32(&c);
}

/* NULL unless a string starts there. */
static const char *string_at(const struct go_table *table, uint64_t part, uint32_t offset)
{
    struct cursor c = cursor_at(table, part, offset);
    const char *text = (const char *)cursor_take(&c, 1);
    return text && *text && (!offset || !text[-1]) ? text : NULL;
}

static uint32_t entry_of(const struct go_table *table, uint64_t index)
{
    return u32_at(table, table->functab, 2 * index);
}

static bool read_function(const struct go_table *table, uint64_t index, struct go_function *found)
{
    struct cursor c =
        cursor_at(table, table->functab, u32_at(table, table->functab, 2 * index + 1));
    *found = (struct go_function){.entry = cursor_u32(&c), .inline_tree = NO_DATA};
    found->name = cursor_u32(&c);
    cursor_u64(&c); /* args and deferreturn */
    found->pcsp = cursor_u32(&c);
    found->pcfile = cursor_u32(&c);
    found->pcln = cursor_u32(&c);
    const uint64_t pcdata_count = cursor_u32(&c);
    found->unit = cursor_u32(&c);
    found->start_line = table->has_start_lines ? cursor_u32(&c) : 0;
    cursor_u8(&c); /* funcID */
    found->flags = cursor_u8(&c);
    cursor_u8(&c);
    if (cursor_u8(&c) > FUNCDATA_INLINE_TREE && pcdata_count > PCDATA_INLINE_INDEX) {
        found->inline_indexes = u32_at(table, c.pos, PCDATA_INLINE_INDEX);
        found->inline_tree = u32_at(table, c.pos, pcdata_count + FUNCDATA_INLINE_TREE);
    }
    const uint32_t end = entry_of(table, index + 1);
    found->size = end - found->entry;
    return !c.failed && found->entry == entry_of(table, index) && found->entry < end;
}

static uint32_t read_varint(struct cursor *c)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        const uint8_t byte = cursor_u8(c);
        value |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    c->failed = true;
    return 0;
}

/* A pc-value table is pairs: a change of the value, which starts at -1, and for how many
 * instructions it then holds. Negative where there is none. */
static int32_t value_at(const struct go_table *table, uint32_t values, uint32_t pc)
{
    struct cursor c = cursor_at(table, table->pctab, values);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; values;) {
        const uint32_t change = read_varint(&c), length = read_varint(&c);
        if (c.failed || (!change && (end || !length)))
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += (uint64_t)length * table->instruction_size;
        if (pc < end)
            return (int32_t)value;
    }
    return -1;
}

static bool read_inline_node(const struct go_table *table, const struct go_function *function,
                             int32_t index, struct inline_node *node)
{
    uint8_t bytes[20];
    const size_t size = table->has_start_lines ? 16 : 20;
    if (index < 0 || !table->gofunc || function->inline_tree == NO_DATA ||
        !binary_read(table->binary, table->gofunc + function->inline_tree + (uint64_t)index * size,
                     bytes, size))
        return false;
    struct cursor c = {.data = bytes, .size = size, .swap = table->bytes.swap};
    cursor_seek(&c, table->has_start_lines ? 4 : 12);
    node->name = cursor_u32(&c);
    node->parent_pc = cursor_u32(&c);
    node->start_line = cursor_u32(&c);
    return string_at(table, table->funcnametab, node->name) && node->parent_pc < function->size;
}

/* ---- Finding it ---- */

/* Empty if there is no such section. The caller frees its data, after which comes a NUL. */
static struct cursor read_section(struct binary *binary, const char *name, uint64_t *address)
{
    ARRAY_EACH (section, binary->sections) {
        if (strcmp(section->name, name) != 0 || section->size > binary->layout.file_size)
            continue;
        const size_t size = (size_t)section->size;
        uint8_t *bytes = allocate_zeroed(size + 1, 1);
        *address = section->address;
        return cursor_over(bytes, binary_read(binary, *address, bytes, size) ? size : 0,
                           binary->layout.byte_order);
    }
    return (struct cursor){0};
}

static bool read_header(struct go_table *table)
{
    const size_t word = table->binary->layout.word_size;
    struct cursor c = table->bytes;
    const uint32_t magic = cursor_u32(&c);
    if ((magic != MAGIC_SINCE_1_18 && magic != MAGIC_SINCE_1_20) || cursor_u16(&c))
        return false;
    table->has_start_lines = magic == MAGIC_SINCE_1_20;
    table->instruction_size = cursor_u8(&c);
    const uint8_t pointer_size = cursor_u8(&c);
    table->function_count = cursor_word(&c, word);
    cursor_take(&c, 2 * word); /* nfiles, and textStart, which Go 1.26 leaves 0 */
    table->funcnametab = cursor_word(&c, word);
    table->cutab = cursor_word(&c, word);
    table->filetab = cursor_word(&c, word);
    table->pctab = cursor_word(&c, word);
    table->functab = cursor_word(&c, word);
    return !c.failed && pointer_size == word && table->instruction_size &&
           table->functab < c.size &&
           table->function_count < (c.size - table->functab) / FUNCTAB_ENTRY;
}

/* A C linker merges the table of a PIE into a larger section. */
static bool find_header(struct go_table *table)
{
    static const char *const names[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    struct binary *binary = table->binary;
    bool is_found = false;
    for (size_t i = 0; i < COUNT_OF(names) && !is_found; i++) {
        uint64_t start = 0;
        const struct cursor section = read_section(binary, names[i], &start);
        for (size_t at = 0; at < section.size && !is_found; at += binary->layout.word_size) {
            table->bytes =
                cursor_over(section.data + at, section.size - at, binary->layout.byte_order);
            table->address = start + at;
            is_found = read_header(table);
        }
        if (is_found)
            table->bytes.data = memcpy(arena_take(&binary->arena, table->bytes.size + 1),
                                       table->bytes.data, table->bytes.size + 1);
        free((void *)section.data);
    }
    return is_found;
}

/* lld leaves the pointers of a PIE 0 in the file, and has their values only in its relocations. */
static void relocate(struct binary *binary, struct cursor section, uint64_t start)
{
    Elf_Data *data = elf_getdata(elf_section_named(binary_elf(binary), ".rela.dyn"), NULL);
    GElf_Rela entry;
    if (section.swap || section.size < sizeof entry.r_addend ||
        binary->layout.word_size != sizeof entry.r_addend)
        return;
    for (int i = 0; gelf_getrela(data, i, &entry); i++)
        if (!GELF_R_SYM(entry.r_info) &&
            entry.r_offset - start <= section.size - sizeof entry.r_addend)
            memcpy((uint8_t *)section.data + (entry.r_offset - start), &entry.r_addend,
                   sizeof entry.r_addend);
}

/* The moduledata starts with pointers to the header and to the names. */
static bool find_module(const struct go_table *table, uint64_t words[MODULE_WORDS])
{
    static const char *const names[] = {".go.module", ".noptrdata"};
    const size_t word = table->binary->layout.word_size;
    bool is_found = false;
    for (size_t i = 0; i < COUNT_OF(names) && !is_found; i++) {
        uint64_t start = 0;
        struct cursor section = read_section(table->binary, names[i], &start);
        relocate(table->binary, section, start);
        while (cursor_left(&section) >= word && !is_found) {
            struct cursor module = section;
            if (cursor_word(&section, word) != table->address)
                continue;
            for (size_t at = 0; at < MODULE_WORDS; at++)
                words[at] = cursor_word(&module, word);
            is_found = words[1] == table->address + table->funcnametab;
        }
        free((void *)section.data);
    }
    return is_found;
}

/* Whether `gofunc` leads to trees that name functions. Zeros would name the first. */
static bool has_inline_trees(const struct go_table *table)
{
    bool has_name = false;
    struct go_function function;
    for (uint64_t i = 0, checked = 0; i < table->function_count && checked < TREES_CHECKED; i++) {
        struct inline_node node;
        if (!read_function(table, i, &function) || function.inline_tree == NO_DATA)
            continue;
        if (!read_inline_node(table, &function, 0, &node))
            return false;
        has_name |= node.name != 0;
        checked++;
    }
    return has_name;
}

static bool open_table(struct go_table *table)
{
    uint64_t module[MODULE_WORDS];
    if (!binary_has_section(table->binary, ".go.buildinfo") || !find_header(table) ||
        !find_module(table, module))
        return false;
    table->text = module[MODULE_TEXT];
    for (size_t at = FIRST_GOFUNC; at < MODULE_WORDS && !table->gofunc; at++) {
        table->gofunc = module[at];
        table->gofunc = has_inline_trees(table) ? module[at] : 0;
    }
    /* Otherwise the code is in several sections, and an offset does not give the address. */
    return module[MODULE_MAX_PC] - (table->text + entry_of(table, table->function_count)) <= 1;
}

static const struct go_table *table_of(struct binary *binary)
{
    if (!binary->go_table) {
        struct go_table table = {.binary = binary};
        if (!open_table(&table))
            table.function_count = 0;
        binary->go_table = memcpy(arena_take(&binary->arena, sizeof table), &table, sizeof table);
    }
    return binary->go_table;
}

/* ---- Questions ---- */

bool has_go_table(struct binary *binary)
{
    return table_of(binary)->function_count;
}

void go_list_functions(struct binary *binary, raw_symbols *list)
{
    const struct go_table *table = table_of(binary);
    struct go_function function;
    for (uint64_t i = 0; i < table->function_count; i++) {
        const char *name = read_function(table, i, &function)
                               ? string_at(table, table->funcnametab, function.name)
                               : NULL;
        const struct raw_symbol raw = {
            .symbol = {table->text + function.entry, function.size, .name = name},
            .binding = BINDING_GLOBAL,
            .is_code = true,
            .is_function = true};
        if (name)
            ARRAY_PUSH(*list, raw);
    }
}

/* `pc` is from the function's entry. */
static bool find_function(const struct go_table *table, uint64_t address,
                          struct go_function *function, uint32_t *pc)
{
    const uint64_t offset = address - table->text;
    uint64_t after = 0;
    for (uint64_t count = table->function_count; count; count /= 2)
        after += entry_of(table, after + count / 2) <= offset ? count - count / 2 : 0;
    if (!after || !read_function(table, after - 1, function))
        return false;
    *pc = (uint32_t)(offset - function->entry);
    return offset - function->entry < function->size;
}

static struct source_place place_at(const struct go_table *table,
                                    const struct go_function *function, uint32_t pc)
{
    const int32_t file = value_at(table, function->pcfile, pc),
                  line = value_at(table, function->pcln, pc);
    if (file < 0 || line <= 0)
        return (struct source_place){0};
    struct cursor c = cursor_at(table, table->cutab,
                                ((uint64_t)function->unit + (uint64_t)file) * sizeof(uint32_t));
    const char *path = string_at(table, table->filetab, cursor_u32(&c));
    return path && !c.failed ? (struct source_place){path, (uint32_t)line}
                             : (struct source_place){0};
}

struct source_place go_line(struct binary *binary, uint64_t address)
{
    const struct go_table *table = table_of(binary);
    struct go_function function;
    uint32_t pc;
    return find_function(table, address, &function, &pc) ? place_at(table, &function, pc)
                                                         : (struct source_place){0};
}

size_t go_inlined_calls(struct binary *binary, uint64_t address, struct inlined_call *calls,
                        size_t most)
{
    const struct go_table *table = table_of(binary);
    struct go_function function;
    uint32_t pc;
    if (!find_function(table, address, &function, &pc))
        return 0;
    struct inlined_call inner_first[DEEPEST_INLINING];
    struct inline_node node;
    size_t depth = 0;
    /* A caller comes before its callees in the tree, which ends any loop in a bad one. */
    for (int32_t index, callee = INT32_MAX;
         depth < DEEPEST_INLINING &&
         (index = value_at(table, function.inline_indexes, pc)) < callee &&
         read_inline_node(table, &function, index, &node);
         callee = index, pc = node.parent_pc)
        inner_first[depth++] = (struct inlined_call){
            .name = string_at(table, table->funcnametab, node.name),
            .call_site = place_at(table, &function, node.parent_pc),
            .definition = {place_at(table, &function, pc).file, node.start_line}};
    for (size_t i = 0; i < MINIMUM(depth, most); i++)
        calls[i] = inner_first[depth - 1 - i];
    return MINIMUM(depth, most);
}

struct source_place go_function_place(struct binary *binary, uint64_t address)
{
    const struct go_table *table = table_of(binary);
    struct go_function function;
    uint32_t pc;
    if (!find_function(table, address, &function, &pc))
        return (struct source_place){0};
    /* A function with no prologue can start with inlined code. */
    struct inlined_call first;
    struct source_place place = go_inlined_calls(binary, address - pc, &first, 1)
                                    ? first.call_site
                                    : place_at(table, &function, 0);
    place.line = place.file && function.start_line ? function.start_line : place.line;
    return place;
}

bool go_frame_at(struct binary *binary, uint64_t address, struct go_frame *frame)
{
    const struct go_table *table = table_of(binary);
    struct go_function function;
    uint32_t pc;
    if (!find_function(table, address, &function, &pc))
        return false;
    const int32_t size = value_at(table, function.pcsp, pc);
    *frame = (struct go_frame){string_at(table, table->funcnametab, function.name), (uint32_t)size,
                               function.flags & FLAG_TOP_FRAME, function.flags & FLAG_SP_WRITE};
    return size >= 0 && frame->function;
}
