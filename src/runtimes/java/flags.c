#include "runtimes/java/flags.h"

#include <string.h>

#include "live/procfs.h"
#include "live/python/exports.h"
#include "live/python/remote.h"

enum { MOST_ENTRIES = 1 << 14 };

struct hotspot {
    struct python_memory memory;
    struct export_table exports;
};

static uint64_t word_at(const struct hotspot *vm, uint64_t address)
{
    return python_word(&vm->memory, address, 0);
}

static uint64_t exported(const struct hotspot *vm, const char *name)
{
    return word_at(vm, exports_find(&vm->memory, &vm->exports, name));
}

/* Whether the pointer at that address leads to the text. */
static bool points_to(const struct hotspot *vm, uint64_t address, const char *text)
{
    const uint64_t start = word_at(vm, address);
    char byte = 1;
    for (size_t i = 0; byte; i++)
        if (!python_read(&vm->memory, start + i, &byte, 1) || byte != text[i])
            return false;
    return true;
}

/* A column of the row that describes a field of JVMFlag, or 0. */
static uint64_t about_field(const struct hotspot *vm, const char *field, const char *column)
{
    const uint64_t stride = exported(vm, "gHotSpotVMStructEntryArrayStride"),
                   type = exported(vm, "gHotSpotVMStructEntryTypeNameOffset"),
                   name = exported(vm, "gHotSpotVMStructEntryFieldNameOffset");
    uint64_t row = exported(vm, "gHotSpotVMStructs");
    for (size_t i = 0; i < MOST_ENTRIES && word_at(vm, row + type); i++, row += stride)
        if (points_to(vm, row + type, "JVMFlag") && points_to(vm, row + name, field))
            return word_at(vm, row + exported(vm, column));
    return 0;
}

static uint64_t size_of_flag(const struct hotspot *vm)
{
    const uint64_t stride = exported(vm, "gHotSpotVMTypeEntryArrayStride"),
                   type = exported(vm, "gHotSpotVMTypeEntryTypeNameOffset");
    uint64_t row = exported(vm, "gHotSpotVMTypes");
    for (size_t i = 0; i < MOST_ENTRIES && word_at(vm, row + type); i++, row += stride)
        if (points_to(vm, row + type, "JVMFlag"))
            return word_at(vm, row + exported(vm, "gHotSpotVMTypeEntrySizeOffset"));
    return 0;
}

static enum java_flag find_flag(const struct hotspot *vm, const char *wanted)
{
    static const char offset[] = "gHotSpotVMStructEntryOffsetOffset",
                      address[] = "gHotSpotVMStructEntryAddressOffset";
    const uint64_t size = size_of_flag(vm), name = about_field(vm, "_name", offset),
                   value = about_field(vm, "_addr", offset),
                   count = word_at(vm, about_field(vm, "numFlags", address));
    uint64_t flag = word_at(vm, about_field(vm, "flags", address));
    uint8_t is_on;
    for (size_t i = 0; name != value && i < MINIMUM(count, MOST_ENTRIES); i++, flag += size)
        if (points_to(vm, flag + name, wanted) &&
            python_read(&vm->memory, word_at(vm, flag + value), &is_on, 1))
            return is_on ? JAVA_FLAG_ON : JAVA_FLAG_OFF;
    return JAVA_FLAG_UNKNOWN;
}

enum java_flag java_read_flag(pid_t pid, const char *name)
{
    struct remote_memory *remote = allocate_zeroed(1, sizeof *remote);
    struct hotspot vm = {.memory = {.read = remote_read, .source = remote}};
    struct text maps = {0};
    struct region region;
    bool is_found = false;
    remote_begin(remote, pid);
    procfs_read(pid, "maps", &maps);
    for (char *rest = maps.data; rest && !is_found && procfs_next_region(&rest, &region);)
        is_found = !region.offset && strstr(region.path, "/libjvm.so") &&
                   exports_open(&vm.memory, region.start, &vm.exports);
    const enum java_flag flag = is_found ? find_flag(&vm, name) : JAVA_FLAG_UNKNOWN;
    text_free(&maps);
    free(remote);
    return flag;
}
