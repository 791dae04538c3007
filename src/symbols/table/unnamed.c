/* The functions of stripped code, which the entries of .eh_frame still bound. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/sort.h"
#include "symbols/table/table.h"

enum { FORMAT_BITS = 0x0f, BASE_BITS = 0x70 };

/* Only the formats of a fixed size, since linkers must be able to patch them. */
static uint64_t read_encoded(struct cursor *c, unsigned encoding, size_t word_size)
{
    switch (encoding & FORMAT_BITS) {
    case DW_EH_PE_absptr:
        return cursor_word(c, word_size);
    case DW_EH_PE_udata4:
        return cursor_u32(c);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int64_t)(int32_t)cursor_u32(c);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(c);
    default:
        c->failed = true;
        return 0;
    }
}

/* Each letter of the augmentation describes one field of its data. R is the one wanted. */
static unsigned address_encoding(const Dwarf_CIE *common, size_t word_size)
{
    struct cursor data = {.data = common->augmentation_data,
                          .size = common->augmentation_data_size};
    for (const char *letter = common->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return cursor_u8(&data);
        if (*letter == 'L')
            cursor_u8(&data);
        if (*letter == 'P')
            read_encoded(&data, cursor_u8(&data), word_size);
    }
    return DW_EH_PE_absptr;
}

static void list_unnamed(struct binary *binary, struct symbol_table *table)
{
    const struct binary_layout *layout = &binary->layout;
    Elf_Scn *section = elf_section_named(binary_elf(binary), ".eh_frame");
    Elf_Data *data = elf_rawdata(section, NULL);
    GElf_Shdr header;
    if (!data || !data->d_buf || !gelf_getshdr(section, &header))
        return;
    const unsigned char *identity = (const unsigned char *)elf_getident(binary->elf, NULL);
    ARRAY(struct symbol) found = {0};
    struct idmap encodings = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next; dwarf_next_cfi(identity, data, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            idmap_put(&encodings, at, address_encoding(&entry.cie, layout->word_size));
            continue;
        }
        const uint32_t encoding = idmap_get(&encodings, entry.fde.CIE_pointer);
        struct cursor c = cursor_over(entry.fde.start, (size_t)(entry.fde.end - entry.fde.start),
                                      layout->byte_order);
        uint64_t start = read_encoded(&c, encoding, layout->word_size);
        const uint64_t size = read_encoded(&c, encoding, layout->word_size);
        if ((encoding & BASE_BITS) == DW_EH_PE_pcrel)
            start += header.sh_addr + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
        if (!c.failed && size && start >= layout->code_start && start < layout->code_section_end &&
            size <= layout->code_section_end - start)
            ARRAY_PUSH(found, (struct symbol){start, size, "", true});
    }
    idmap_free(&encodings);
    struct keyed *order = reallocate(NULL, found.count, sizeof *order);
    for (uint32_t i = 0; i < found.count; i++)
        order[i] = (struct keyed){found.items[i].address, i};
    sort_by_key(order, found.count);
    struct symbol *sorted =
        found.count ? arena_take(&binary->arena, found.count * sizeof *sorted) : NULL;
    for (size_t i = 0; i < found.count; i++)
        sorted[i] = found.items[order[i].index];
    table->unnamed = sorted;
    free(order);
    table->unnamed_count = found.count;
    ARRAY_FREE(found);
}

const struct symbol *binary_function(struct binary *binary, uint64_t address)
{
    const struct symbol *symbol = binary_symbol(binary, address);
    struct symbol_table *table = binary->table;
    if (symbol || !binary->elf)
        return symbol;
    if (!table->looked_for_unnamed)
        list_unnamed(binary, table);
    table->looked_for_unnamed = true;
    return symbol_holding(table->unnamed, table->unnamed_count, address);
}
