#include "model/runtime.h"

#include "base/text.h"

// clang-format off
static const char *const runtime_modules[] = {
    "libc.so", "libc-", "libc.musl", "ld-linux", "ld-musl", "ld-2.", "libm.so", "libm-", "libpthread", "libdl", "librt",
    "libstdc++", "libc++", "libgcc_s", "libgfortran", "libgomp", "libgnat", "libgnarl", "libstd-",
    "libjemalloc", "libtcmalloc", "libmimalloc", "libheaptrack_", "mscorlib", NULL};
// clang-format on

bool is_runtime_module(const char *name)
{
    const char *const *start = runtime_modules;
    while (*start && !starts_with(name, *start))
        start++;
    return *start;
}
