#include "model/runtime.h"

extern const struct runtime_traits c_runtime, dotnet_runtime, go_runtime, java_runtime,
    mono_runtime, node_runtime, ocaml_runtime, ocaml_5_runtime, perl_runtime, php_runtime,
    python_runtime, ruby_runtime, rust_runtime;

const struct runtime_traits *const runtime_table[RUNTIME_COUNT] = {
    [RUNTIME_UNKNOWN] = &(const struct runtime_traits){.name = ""},
    [RUNTIME_C] = &c_runtime,
    [RUNTIME_GO] = &go_runtime,
    [RUNTIME_OCAML_5] = &ocaml_5_runtime,
    [RUNTIME_OCAML] = &ocaml_runtime,
    [RUNTIME_RUST] = &rust_runtime,
    [RUNTIME_DOTNET] = &dotnet_runtime,
    [RUNTIME_JAVA] = &java_runtime,
    [RUNTIME_MONO] = &mono_runtime,
    [RUNTIME_NODE] = &node_runtime,
    [RUNTIME_PYTHON] = &python_runtime,
    [RUNTIME_PERL] = &perl_runtime,
    [RUNTIME_PHP] = &php_runtime,
    [RUNTIME_RUBY] = &ruby_runtime,
};
