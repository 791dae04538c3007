/* debug_info.h - what DWARF says of a binary's source, beyond what binary.h asks. */
#ifndef PROFTUI_DEBUG_INFO_H
#define PROFTUI_DEBUG_INFO_H

#include <elfutils/libdw.h>

#include "symbols/names.h"
#include "symbols/table/table.h"

/* libdw's handle, or NULL. The first call reads every debug section, which can be slow. */
struct Dwarf *binary_dwarf(struct binary *binary);
/* `guess` where the debug information does not say. */
enum language debug_info_language(struct binary *binary, uint64_t address, enum language guess);
/* The source's name for the function at `address`, or NULL. */
const char *debug_info_function_name(struct binary *binary, uint64_t address);
/* The entry that all copies of the function at `address` refer to. False if there is none. */
bool function_die(struct binary *binary, uint64_t address, Dwarf_Die *die);
void debug_info_free(struct debug_info *info);

#endif
