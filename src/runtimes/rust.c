#include "model/runtime.h"

const struct runtime_traits rust_runtime = {
    .name = "Rust",
    .symbols = STRINGS("rust_eh_personality"),
    .modules = STRINGS("libstd-"),
    .namespaces = STRINGS("core::", "alloc::", "hashbrown::", "__rust", "__rdl_", "__rg_"),
    .sources = STRINGS("/rustc/", "/rust/deps/", "/usr/src/rustc", "cargo/registry/", "cargo/git/"),
};
