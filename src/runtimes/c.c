/* C, and the languages that share its compilers: C++, Fortran and Ada. */
#include "model/runtime.h"

const struct runtime_traits c_runtime = {
    .name = "C",
    .modules = STRINGS("libc.so", "libc-", "libc.musl", "ld-linux", "ld-musl", "ld-2.", "libm.so",
                       "libm-", "libpthread", "libdl", "librt", "libstdc++", "libc++", "libgcc_s",
                       "libgfortran", "libgomp", "libgnat", "libgnarl", "libjemalloc",
                       "libtcmalloc", "libmimalloc", "libheaptrack_"),
    .namespaces = STRINGS("std::", "__gnu_cxx::", "__cxxabiv1::", "__cxa_", "operator new",
                          "operator delete", "_Unwind_", "ada.", "gnat.", "interfaces.", "system.",
                          "__gnat_", "_gfortran", "zmalloc", "zcalloc", "zrealloc", "__libc_",
                          "_dl_", "_int_", "__mem", "__str", "_IO_"),
    .sources = STRINGS("/usr/include/", "/usr/local/include/", "/include/c++/", "/lib/gcc/",
                       "/lib/clang/", "/usr/lib/", "/sysdeps/"),
    .collector = STRINGS("GC_"), /* Boehm's */
};
