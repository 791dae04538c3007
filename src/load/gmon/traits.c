#include "load/gmon/traits.h"

static bool mentions_any(struct binary *binary, const char *const *names)
{
    while (*names && !binary_mentions(binary, *names))
        names++;
    return *names;
}

#define MENTIONS(binary, ...) mentions_any(binary, (const char *const[]){__VA_ARGS__, NULL})

static const struct toolchain *toolchain_of(struct binary *binary)
{
    static const struct toolchain gcc = {"-static", "--coverage -fprofile-update=atomic"};
    static const struct toolchain gnat = {
        "-largs -static", "-cargs --coverage -fprofile-update=atomic -largs --coverage"};
    static const struct toolchain ocaml = {"-ccopt -static", NULL};
    return MENTIONS(binary, "caml_program") ? &ocaml : MENTIONS(binary, "adainit") ? &gnat : &gcc;
}

/* Directly, or through C++, OpenMP or Ada's tasks. MinGW's start-up code mentions CreateThread in
 * every program, so that tells nothing. */
static bool starts_threads(struct binary *binary)
{
    return MENTIONS(binary, "pthread_create", "thrd_create", "GOMP_parallel", "GOMP_parallel_start",
                    "GOMP_parallel_sections", "GOMP_parallel_loop_nonmonotonic_dynamic",
                    "GOMP_parallel_loop_nonmonotonic_guided",
                    "GOMP_parallel_loop_maybe_nonmonotonic_runtime", "__kmpc_fork_call",
                    "_ZNSt6thread4joinEv", "_ZNSt6thread6detachEv",
                    "system__tasking__stages__create_task");
}

struct gmon_traits gmon_traits_of(struct binary *binary)
{
    return (struct gmon_traits){.toolchain = toolchain_of(binary),
                                .starts_threads = starts_threads(binary),
                                .uses_mpi = MENTIONS(binary, "MPI_Init", "MPI_Init_thread",
                                                     "mpi_init_", "mpi_init_thread_",
                                                     "mpi_init_f08_", "mpi_init_thread_f08_")};
}
