/* hook.h - standing in front of a function of libc. */
#ifndef PROFTUI_MONO_AGENT_HOOK_H
#define PROFTUI_MONO_AGENT_HOOK_H

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>

#define HOOK __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

/* The program that exec.c carries the library to. Java's library shares that file. */
bool is_wanted_program(const char *path);

static inline void *next_function(void *_Atomic *known, const char *name)
{
    if (!*known)
        *known = dlsym(RTLD_NEXT, name);
    return *known;
}

/* The function that the hook hides. */
#define NEXT(name)                                        \
    __extension__({                                       \
        static void *_Atomic known;                       \
        (__typeof__(name) *)next_function(&known, #name); \
    })

#endif
