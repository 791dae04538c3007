/* redirect.h - leading calls to our hooks without exporting their names.
 *
 * A name that we export is found by everyone. It would take the place of a plug-in's own
 * `operator new`, and tell a program that tests for `mallocx` that it has jemalloc. And a library
 * that is loaded with RTLD_DEEPBIND would still go round it. So the allocator's own symbols are
 * changed to point to the hooks, once, as the process starts. Whoever would have found the
 * allocator's function now finds ours, and nobody else does. */
#ifndef PROFTUI_AGENT_REDIRECT_H
#define PROFTUI_AGENT_REDIRECT_H

#include "agent/library/agent.h"

struct redirection {
    const char *name;
    any_function *hook;
    any_function **real; /* if that is NULL, it is set to the library's function of this name */
};

/* Redirects those functions of the library at that address, under all their names. Where a page
 * cannot be made writable, calls go where they went before. */
void redirect_library(uintptr_t address, const struct redirection *list, size_t count);

#endif
