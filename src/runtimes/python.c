#include "model/runtime.h"

const struct runtime_traits python_runtime = {
    .name = "Python",
    .programs = STRINGS("python", "python[23]", "python[23].[0-9]*"),
    .libraries = STRINGS("libpython[23]*"),
    .symbols = STRINGS("PyObject_Malloc", "Py_BytesMain", "Py_Main"),
    .heap_remedy = "For its objects, set PYTHONMALLOC=malloc, or use tracemalloc.",
    .namespaces = STRINGS("PyMem_", "_PyMem_"),
    .sources =
        STRINGS("site-packages/", "dist-packages/", "/lib/python3", "/lib64/python3", "<frozen "),
    .collector = STRINGS("gc_collect", "visit_decref", "visit_reachable"),
};
