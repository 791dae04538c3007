/* The set of open binaries. */
#include <elfutils/libdw.h>
#include <unistd.h>

#include "symbols/source/debug_info.h"

struct binaries *binaries_new(const char *symfs)
{
    elf_version(EV_CURRENT);
    struct binaries *binaries = allocate_zeroed(1, sizeof *binaries);
    const char *home = getenv("HOME"), *cache = getenv("PERF_BUILDID_DIR");
    binaries->shared_fd = binaries->empty_fd = -1;
    binaries->symfs = symfs && *symfs ? copy_string(symfs) : NULL;
    binaries->cache_folder = cache  ? copy_string(cache)
                             : home ? format_string("%s/.debug", home)
                                    : NULL;
    return binaries;
}

void binaries_free(struct binaries *binaries)
{
    if (!binaries)
        return;
    /* First, since one binary's debug information reads another's file. */
    ARRAY_EACH (binary, binaries->all) {
        debug_info_free((*binary)->debug_info);
        symbol_table_free(*binary);
        dwarf_cfi_end((*binary)->eh_frame);
        dwarf_end((*binary)->frames_dwarf);
    }
    ARRAY_EACH (binary, binaries->all)
        binary_free(*binary);
    ARRAY_FREE(binaries->all);
    if (binaries->shared_fd >= 0) {
        close(binaries->shared_fd);
        close(binaries->empty_fd);
    }
    free(binaries->symfs);
    free(binaries->cache_folder);
    free(binaries);
}

void binaries_fetch_with(struct binaries *binaries, struct fetcher *fetcher, bool waits)
{
    binaries->fetcher = fetcher;
    binaries->awaits_fetches = waits;
}

bool binary_take_fetched(struct binary *binary)
{
    if (!binary_fetched_debug_file(binary))
        return false;
    if (binary->table && !binary->table->is_given)
        symbol_table_free(binary);
    /* It had none, so nothing points into this. */
    if (!binary->has_dwarf) {
        debug_info_free(binary->debug_info);
        binary->debug_info = NULL;
    }
    return true;
}
