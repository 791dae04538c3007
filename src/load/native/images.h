/* images.h - the things that a recording maps, and where each one's symbols come from.
 *
 * An image is bound to its symbols when it is first hit. A pipe or a growing file can bring the
 * build id after that; the image is then unbound, and its frames are named again. */
#ifndef PROFTUI_NATIVE_IMAGES_H
#define PROFTUI_NATIVE_IMAGES_H

#include "load/advice.h"
#include "load/loader.h"
#include "load/native/tasks.h"
#include "symbols/jit.h"
#include "symbols/kernel.h"
#include "symbols/mono/precompiled_names.h"

enum image_kind {
    IMAGE_FILE,
    IMAGE_VDSO,
    IMAGE_JIT,
    IMAGE_KERNEL,
    IMAGE_KERNEL_MODULE,
    IMAGE_BPF, /* one function, named by the path */
};

/* A process that maps a precompiled assembly. */
struct mono_use {
    struct image *compiled; /* its JIT code */
    uint64_t shift;         /* of that mapping */
};

/* A position in an image is an offset in a file or the vdso, and in the others an address. */
struct image {
    enum image_kind kind;
    const char *path, *name; /* from profile_string */
    struct build_id id;
    bool id_from_mapping;
    int32_t pid;                 /* of the first process to map it */
    uint64_t start, end, offset; /* of that mapping */

    bool bound;
    bool renamed; /* its frames may now have other functions */
    module_id module;
    struct binary *binary; /* may be NULL */
    uint64_t shift;        /* from a position to the address, unless the binary has segments */
    enum binary_miss miss;
    struct jit *jit;
    struct jit *mono_methods; /* with `jit`: see symbols/mono/assemblies.h */
    const char *root;         /* with `jit`: what goes before its process's paths */
    ARRAY(struct mono_use) uses;
    struct precompiled_names precompiled_names;
    struct idmap function_of_symbol;

    struct idmap frame_of_key;
    uint64_t program_samples; /* in the processes that run it */
    enum runtime runtime;     /* of those */
    struct image *program;    /* that compiled it, if it is JIT code; may be NULL */
};

/* Where a recording comes from. */
struct native_source {
    const char *name;
    bool live;         /* its processes run here and now */
    bool may_be_old;   /* and has no build ids: only --exe and --symfs vouch for a file */
    uid_t owner;       /* whose JIT maps to trust */
    uint64_t modified; /* when the recording ended, or 0 */
};

struct images {
    struct load_context *context;
    struct native_source source;
    ARRAY(struct image *) list;
    struct idtable index;
    ARRAY(struct build_id) listed_ids;
    struct idmap id_of_path;
    struct image *first_program;
    bool has_jit_dump;
    bool has_new_methods;          /* of a Mono, since the last refresh */
    struct assemblies *assemblies; /* or NULL */

    struct binary *listed; /* of --symbols, unless those are a kernel's */
    struct kernel_identity identity;
    struct kernel *kernel;
};

/* After executable_open_given. */
void images_init(struct images *images, struct load_context *context, struct native_source source);
void images_free(struct images *images);

/* Frees the text, and returns its copy from profile_string. */
const char *images_keep(const struct images *images, char *text);

/* What was mapped, as a line of /proc/PID/maps has it. The build id is optional. */
struct mapped {
    const char *path;
    bool in_kernel;
    int32_t pid; /* or UNKNOWN_NUMBER */
    uint64_t start, end, offset;
    struct build_id id;
};

/* Its image is NULL if it holds no code. */
struct mapping images_mapping(struct images *images, const struct mapped *mapped);
struct image *images_lone_function(struct images *images, const char *module, const char *name);
/* From the table of build ids. */
void images_learn_id(struct images *images, const char *path, bool in_kernel,
                     const struct build_id *id);
/* Marks the images whose symbols have changed as `renamed`. False if there are none. */
bool images_refresh(struct images *images);
/* Finds the image's symbols and module, unless it has them. */
void images_bind(struct images *images, struct image *image);

/* The function at a position, and the address in its module's binary, or 0. */
function_id images_function(struct images *images, struct image *image, uint64_t position,
                            uint64_t time, uint64_t *address);
/* Whether a signal handler returns to this position, which then follows no call. */
bool image_is_signal_return(const struct image *image, uint64_t position);

/* Whether the recording maps this binary. */
bool images_include(const struct images *images, const struct binary *binary);
/* Holds --exe and --symbols against what is mapped. False if the recording is refused, which takes
 * an `error`: see executable_misfits. */
bool images_check_given(struct images *images, struct error *error);

#endif
