#include "agent/library/heap/frame_rule.h"

#include <dwarf.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#if defined(__x86_64__)
enum { FP_REGISTER = 6, SP_REGISTER = 7 };
#else
enum { FP_REGISTER = 29, SP_REGISTER = 31 };
#endif

enum { MOST_REMEMBERED = 8, OPERAND_MASK = 0x3f, FORMAT_MASK = 0x0f, RELATION_MASK = 0x70 };

/* ---- Finding the table ---- */

struct object_search {
    uintptr_t address;
    struct loaded_object found;
};

/* The start of glibc's struct dl_find_object, which older headers lack. */
struct found_object {
    uint64_t flags;
    uintptr_t start, end;
    const struct link_map *link_map;
    const uint8_t *index;
    uint64_t reserved[7];
};

/* From glibc 2.35. Unlike dl_iterate_phdr it takes no lock, which a fork could leave held. */
__attribute__((weak)) int find_object(uintptr_t, struct found_object *) __asm__("_dl_find_object");

static int try_object(struct dl_phdr_info *info, size_t size, void *wanted)
{
    (void)size;
    struct object_search *search = wanted;
    struct loaded_object object = {.bias = info->dlpi_addr, .name = info->dlpi_name};
    bool holds_it = false;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        const uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            object.index = (const uint8_t *)start;
        if (segment->p_type != PT_LOAD)
            continue;
        object.start = object.start ? object.start : start;
        holds_it |= search->address - start < segment->p_memsz;
    }
    if (holds_it)
        search->found = object;
    return holds_it;
}

struct loaded_object object_at(uintptr_t address)
{
    struct object_search search = {.address = address};
    struct found_object found;
    if (!find_object)
        dl_iterate_phdr(try_object, &search);
    else if (find_object(address, &found) == 0)
        return (struct loaded_object){found.start, found.link_map->l_addr, found.link_map->l_name,
                                      found.index};
    return search.found;
}

/* The last entry that starts at or below the address. Every linker writes this one layout. */
static const uint8_t *search_index(const uint8_t *index, uintptr_t address)
{
    if (!index || index[0] != 1 || (index[1] & FORMAT_MASK) != DW_EH_PE_sdata4 ||
        index[2] != DW_EH_PE_udata4 || index[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return NULL;
    const uint32_t *count = (const void *)(index + 8);
    const struct {
        int32_t start, entry;
    } *rows = (const void *)(count + 1);
    uint32_t low = 0;
    for (uint32_t high = *count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if ((uintptr_t)(index + rows[middle].start) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? index + rows[low - 1].entry : NULL;
}

/* ---- Reading it. It is trusted, as it is by the program's own exceptions. ---- */

static uint64_t read_fixed(const uint8_t **at, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)(*at)[i] << 8 * i;
    *at += size;
    return value;
}

static int64_t read_leb128(const uint8_t **at, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift % 64;
        shift += 7;
    } while (byte & 0x80);
    return (int64_t)(is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value);
}

static uintptr_t read_pointer(const uint8_t **at, uint8_t encoding)
{
    const uintptr_t base = (encoding & RELATION_MASK) == DW_EH_PE_pcrel ? (uintptr_t)*at : 0;
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_sdata4:
        return base + (uintptr_t)(int32_t)read_fixed(at, 4);
    case DW_EH_PE_udata4:
        return base + read_fixed(at, 4);
    default:
        return base + read_fixed(at, 8);
    }
}

/* Returns its start. */
static const uint8_t *skip_block(const uint8_t **at)
{
    const int64_t size = read_leb128(at, false);
    *at += size;
    return *at - size;
}

/* What a CIE says of its functions. */
struct common_entry {
    int64_t code_unit, data_unit, return_register;
    uint8_t encoding;
    bool has_augmentation, is_signal;
    const uint8_t *program, *end;
};

static struct common_entry read_common_entry(const uint8_t *at)
{
    struct common_entry common = {0};
    const uint64_t length = read_fixed(&at, 4);
    common.end = at + length;
    const uint8_t version = at[4];
    const char *letters = (const char *)at + 5;
    for (at += 5; *at++;)
        continue;
    common.code_unit = read_leb128(&at, false);
    common.data_unit = read_leb128(&at, true);
    common.return_register = version == 1 ? *at++ : read_leb128(&at, false);
    common.has_augmentation = *letters == 'z';
    const uint8_t *data = common.has_augmentation ? skip_block(&at) : NULL;
    for (; data && *letters; letters++) {
        const uint8_t encoding =
            *letters == 'R' || *letters == 'L' || *letters == 'P' ? *data++ : 0;
        if (*letters == 'R')
            common.encoding = encoding;
        else if (*letters == 'P')
            read_pointer(&data, encoding);
        common.is_signal |= *letters == 'S';
    }
    common.program = at;
    return common;
}

/* ---- Running its program ---- */

struct table_row {
    struct frame_rule rule;
    bool is_outermost;
};

struct table_run {
    const struct common_entry *common;
    uintptr_t location;
    struct table_row row, first, remembered[MOST_REMEMBERED];
    size_t depth;
};

static void set_saved(struct table_run *run, int64_t which, int64_t offset)
{
    if (which == FP_REGISTER) {
        run->row.rule.fp_offset = (int32_t)offset;
    } else if (which == run->common->return_register) {
        run->row.rule.return_offset = (int32_t)offset;
        run->row.is_outermost = false;
    }
}

static void restore(struct table_run *run, int64_t which)
{
    const struct frame_rule *first = &run->first.rule;
    set_saved(run, which, which == FP_REGISTER ? first->fp_offset : first->return_offset);
}

static void set_base_register(struct table_run *run, int64_t which)
{
    run->row.rule.kind = which == SP_REGISTER   ? FRAME_FROM_SP
                         : which == FP_REGISTER ? FRAME_FROM_FP
                                                : FRAME_UNKNOWN;
}

/* GCC writes this one expression for a function that aligns its stack. */
static void set_base_expression(struct table_run *run, const uint8_t **at)
{
    const uint8_t *expression = skip_block(at);
    run->row.rule.kind = FRAME_UNKNOWN;
    if (*expression++ != DW_OP_breg0 + FP_REGISTER)
        return;
    run->row.rule.base_offset = (int32_t)read_leb128(&expression, true);
    if (expression + 1 == *at && *expression == DW_OP_deref)
        run->row.rule.kind = FRAME_REALIGNED;
}

/* One whose first operand is a register. False if it is none of those. */
static bool run_register_instruction(struct table_run *run, uint8_t code, const uint8_t **at)
{
    const int64_t which = read_leb128(at, false), unit = run->common->data_unit;
    switch (code) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_saved(run, which, read_leb128(at, code == DW_CFA_offset_extended_sf) * unit);
        return true;
    case DW_CFA_restore_extended:
        restore(run, which);
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        run->row.rule.base_offset =
            (int32_t)(code == DW_CFA_def_cfa ? read_leb128(at, false)
                                             : read_leb128(at, true) * unit);
        set_base_register(run, which);
        return true;
    case DW_CFA_def_cfa_register:
        set_base_register(run, which);
        return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        read_leb128(at, false);
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        skip_block(at);
        break;
    case DW_CFA_same_value:
    case DW_CFA_undefined:
        break;
    default:
        return false;
    }
    set_saved(run, which, 0);
    run->row.is_outermost |= code == DW_CFA_undefined && which == run->common->return_register;
    return true;
}

static bool run_instruction(struct table_run *run, const uint8_t **at)
{
    const uint8_t byte = *(*at)++, operand = byte & OPERAND_MASK;
    const uint64_t code_unit = (uint64_t)run->common->code_unit;
    switch (byte > OPERAND_MASK ? byte - operand : byte) {
    case DW_CFA_advance_loc:
        run->location += operand * code_unit;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        run->location += read_fixed(at, (size_t)1 << (byte - DW_CFA_advance_loc1)) * code_unit;
        return true;
    case DW_CFA_offset:
        set_saved(run, operand, read_leb128(at, false) * run->common->data_unit);
        return true;
    case DW_CFA_restore:
        restore(run, operand);
        return true;
    case DW_CFA_def_cfa_offset:
        run->row.rule.base_offset = (int32_t)read_leb128(at, false);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        run->row.rule.base_offset = (int32_t)(read_leb128(at, true) * run->common->data_unit);
        return true;
    case DW_CFA_def_cfa_expression:
        set_base_expression(run, at);
        return true;
    case DW_CFA_remember_state:
        if (run->depth == MOST_REMEMBERED)
            return false;
        run->remembered[run->depth++] = run->row;
        return true;
    case DW_CFA_restore_state:
        if (!run->depth)
            return false;
        run->row = run->remembered[--run->depth];
        return true;
    case DW_CFA_GNU_args_size:
        read_leb128(at, false);
        return true;
    case DW_CFA_GNU_window_save: /* AArch64's mark of a signed return address */
    case DW_CFA_nop:
        return true;
    default:
        return run_register_instruction(run, byte, at);
    }
}

static bool run_until(struct table_run *run, const uint8_t *at, const uint8_t *end,
                      uintptr_t address)
{
    while (at < end && run->location <= address)
        if (!run_instruction(run, &at))
            return false;
    return true;
}

#if defined(__aarch64__)
/* Handlers return to the vdso, whose table leaves that code out: mov x8, #139; svc 0. */
static bool is_signal_return(uintptr_t address, const struct loaded_object *object)
{
    const uint32_t *code = (const void *)(address + 1);
    return object->start && object->start == getauxval(AT_SYSINFO_EHDR) && address % 4 == 3 &&
           code[0] == 0xd2801168 && code[1] == 0xd4000001;
}
#endif

struct frame_rule frame_rule_at(uintptr_t address, const struct loaded_object *object)
{
    static const struct frame_rule unlisted = {FRAME_UNLISTED, 16, -16, -8};
#if defined(__aarch64__)
    if (is_signal_return(address, object))
        return (struct frame_rule){.kind = FRAME_OF_SIGNAL};
#endif
    const uint8_t *at = search_index(object->index, address);
    if (!at)
        return unlisted;
    const uint64_t length = read_fixed(&at, 4);
    const uint8_t *const body = at, *const end = at + length;
    const struct common_entry common = read_common_entry(body - read_fixed(&at, 4));
    struct table_run run = {.common = &common, .location = read_pointer(&at, common.encoding)};
    if (address - run.location >= read_pointer(&at, common.encoding & FORMAT_MASK))
        return unlisted;
    if (common.is_signal)
        return (struct frame_rule){.kind = FRAME_OF_SIGNAL};
    if (common.has_augmentation)
        skip_block(&at);
    const bool has_begun = run_until(&run, common.program, common.end, address);
    run.first = run.row;
    if (!has_begun || !run_until(&run, at, end, address))
        return (struct frame_rule){.kind = FRAME_UNKNOWN};
    return run.row.is_outermost ? (struct frame_rule){.kind = FRAME_OUTERMOST} : run.row.rule;
}
