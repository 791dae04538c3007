#include "load/gmon/traits.h"

#include <string.h>

static bool mentions_any(struct binary *binary, const char *const *names)
{
    while (*names && !binary_mentions(binary, *names))
        names++;
    return *names;
}

#define MENTIONS(binary, ...) mentions_any(binary, (const char *const[]){__VA_ARGS__, NULL})

/* Each search reads every symbol, so this spares most of them. */
static bool needs(struct binary *binary, const char *word)
{
    size_t count;
    const char *const *libraries = binary_needed_libraries(binary, &count);
    while (count && !strstr(libraries[count - 1], word))
        count--;
    return count;
}

static const struct toolchain *toolchain_of(struct binary *binary)
{
    static const struct toolchain gcc = {"-static", "--coverage -fprofile-update=atomic"};
    static const struct toolchain gnat = {
        "-largs -static", "-cargs --coverage -fprofile-update=atomic -largs --coverage"};
    static const struct toolchain ocaml = {"-ccopt -static", NULL};
    return MENTIONS(binary, "caml_program") ? &ocaml : MENTIONS(binary, "adainit") ? &gnat : &gcc;
}

/* Directly, or through the shared runtime of C++, OpenMP or Ada's tasks. MinGW's start-up code
 * mentions CreateThread in every program, so that tells nothing. */
static bool starts_threads(struct binary *binary)
{
    return needs(binary, "libgomp") || needs(binary, "libomp") || needs(binary, "libgnarl") ||
           needs(binary, "libtbb") || MENTIONS(binary, "pthread_create", "thrd_create") ||
           (needs(binary, "libstdc++") &&
            MENTIONS(binary, "_ZNSt6thread4joinEv", "_ZNSt6thread6detachEv",
                     "_ZNSt6thread6_StateD2Ev"));
}

struct gmon_traits gmon_traits_of(struct binary *binary)
{
    return (struct gmon_traits){
        .toolchain = toolchain_of(binary),
        .starts_threads = starts_threads(binary),
        .uses_mpi = (needs(binary, "mpi") || binary_layout(binary).is_static) &&
                    MENTIONS(binary, "MPI_Init", "MPI_Init_thread", "mpi_init_", "mpi_init_thread_",
                             "mpi_init_f08_", "mpi_init_thread_f08_")};
}
