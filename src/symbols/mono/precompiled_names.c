#include "symbols/mono/precompiled_names.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/source/debug_info.h"

static void read_names(struct precompiled_names *names, Dwarf *dwarf)
{
    Dwarf_CU *unit;
    Dwarf_Die root, die;
    if (!dwarf || dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, &root, NULL) != 0)
        return;
    for (int end = dwarf_child(&root, &die); !end; end = dwarf_siblingof(&die, &die)) {
        Dwarf_Addr start;
        if (dwarf_tag(&die) == DW_TAG_subprogram && dwarf_lowpc(&die, &start) == 0) {
            idmap_put(&names->index, start, (uint32_t)names->list.count);
            ARRAY_PUSH(names->list, dwarf_diename(&die));
        }
    }
}

const char *precompiled_name(struct precompiled_names *names, struct binary *binary,
                             uint64_t address)
{
    if (names->binary != binary) {
        precompiled_names_free(names);
        names->binary = binary;
        read_names(names, binary_dwarf(binary));
    }
    const uint32_t at = idmap_get(&names->index, address);
    return at == NO_ID ? NULL : names->list.items[at];
}

void precompiled_names_free(struct precompiled_names *names)
{
    ARRAY_FREE(names->list);
    idmap_free(&names->index);
}
