/* runtime.h - what is known of each language's runtime, for live runs and files alike.
 *
 * Each has a file or folder in src/runtimes that defines its traits, and a row in the table there.
 * Other code asks the traits. */
#ifndef PROFTUI_MODEL_RUNTIME_H
#define PROFTUI_MODEL_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum runtime {
    RUNTIME_UNKNOWN,
    RUNTIME_C, /* or any language whose compiler takes GCC's flags */
    RUNTIME_GO,
    RUNTIME_OCAML_5,
    RUNTIME_OCAML,
    RUNTIME_RUST,
    RUNTIME_DOTNET,
    RUNTIME_JAVA,
    RUNTIME_MONO,
    RUNTIME_NODE,
    RUNTIME_PYTHON,
    RUNTIME_PERL,
    RUNTIME_PHP,
    RUNTIME_RUBY,
    RUNTIME_COUNT
};

#define EACH_RUNTIME(id) for (enum runtime id = RUNTIME_C; (id) < RUNTIME_COUNT; (id)++)

/* A list that ends in NULL. NULL is an empty one. */
typedef const char *const *string_list;
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct runtime_launcher;

/* What the name of compiled code tells. The caller frees the strings. `file` may be NULL. */
struct compiled_name {
    char *name, *file;
    uint32_t line, column; /* where the function starts */
};

/* Only the name is required. Patterns are fnmatch's. */
struct runtime_traits {
    const char *name;

    /* Recognising it. */
    string_list programs;  /* patterns for the name of a program that is the runtime */
    string_list libraries; /* patterns for the name of a library that is */
    string_list symbols;   /* a program that is the runtime, or has it built in, mentions one */
    const char *section;   /* or has this */

    /* Naming its code. */
    const struct runtime_launcher *launcher; /* see live/runtimes/launcher.h */
    /* False unless it is one of this runtime's names that hold a place. */
    bool (*read_compiled_name)(const char *text, struct compiled_name *found);

    /* What cannot be seen. These are sentences for notes. */
    const char *line_caveat; /* for the functions that `read_compiled_name` placed */
    const char *wall_caveat;
    const char *own_profiler; /* set if only its interpreter is seen: what to use */
    const char *heap_remedy;  /* set if malloc never sees its objects: what does */

    /* Its own frames, besides all those of its programs and libraries. */
    string_list modules;    /* the starts of the names of the libraries that come with it */
    string_list namespaces; /* the starts of its functions' bare names */
    string_list sources;    /* parts of the paths of its own and its packages' source files */
    string_list collector;  /* the starts of the names of its garbage collector's functions */
    string_list stubs;      /* patterns for the names of the code that it compiles for itself */
    bool (*is_library_function)(const char *name, const char *file); /* where those cannot tell */

    /* Its housekeeping, whose waits are waits for work. */
    string_list housekeeping_threads;   /* patterns for their names, which Linux cuts to 15 bytes */
    string_list housekeeping_functions; /* the starts of the names of those that it waits under */
};

/* RUNTIME_UNKNOWN has empty traits. */
extern const struct runtime_traits *const runtime_table[RUNTIME_COUNT];

/* Whether any string of the list is a start of the text, a part of it, or a pattern for it. */
bool starts_with_any(const char *text, string_list starts);
bool contains_any(const char *text, string_list parts);
bool matches_any(const char *text, string_list patterns);

/* These take a module's name, not its path. */
/* The runtime that a program or library of this name is. */
enum runtime runtime_of_file(const char *name);
/* A library that comes with a language, or allocates for it. */
bool is_runtime_module(const char *name);

bool is_runtime_name(const char *bare_name);
bool is_library_source(const char *path);
bool is_garbage_collector(const char *name);
/* For code in a JIT compiler's memory. */
bool is_runtime_stub(const char *name);
bool is_library_function(const char *name, const char *file);

#endif
