#include "model/runtime.h"

const struct runtime_traits ocaml_runtime = {
    .name = "OCaml",
    .symbols = STRINGS("caml_call_gc"),
    .namespaces = STRINGS("Stdlib", "Camlinternal", "caml_"),
    .sources = STRINGS("/.opam/"),
    .collector = STRINGS("caml_oldify", "caml_empty_minor_heap", "caml_minor_collection",
                         "caml_major_collection", "caml_darken", "caml_compact", "caml_call_gc",
                         "caml_garbage_collection", "caml_gc_", "caml_alloc_shr",
                         "caml_page_table_lookup", "mark_slice", "do_some_marking", "sweep_slice",
                         "oldify_", "pool_sweep", "bf_", "nf_allocate", "nf_merge_block"),
};

/* It differs in running on stacks of its own, which takes other advice. */
const struct runtime_traits ocaml_5_runtime = {
    .name = "OCaml 5",
    .symbols = STRINGS("caml_runstack"),
};
