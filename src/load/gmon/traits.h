/* traits.h - what an executable's symbols tell about its profile, and about the advice that fits.
 */
#ifndef PROFTUI_GMON_TRAITS_H
#define PROFTUI_GMON_TRAITS_H

#include "symbols/binary.h"

/* Options as the program that builds it spells them. */
struct toolchain {
    const char *static_link;
    const char *atomic_counts; /* NULL if it counts no calls */
};

struct gmon_traits {
    const struct toolchain *toolchain;
    bool starts_threads, uses_mpi;
};

struct gmon_traits gmon_traits_of(struct binary *binary);

#endif
