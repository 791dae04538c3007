/* name_parts.h - what a function's readable name says, in any language: its bare name and package.
 */
#ifndef PROFTUI_NAME_PARTS_H
#define PROFTUI_NAME_PARTS_H

#include <stdint.h>

#include "base/alloc.h"
#include "query/pattern.h"

enum { BARE_NAME_SIZE = 256 };

struct bare_name {
    char text[BARE_NAME_SIZE];
};

/* "std::vector::push_back" of "void std::vector<int>::push_back(int)", and "geo::Mesh::fmt" of
 * "<geo::Mesh as core::fmt::Debug>::fmt". */
struct bare_name bare_name_of(const char *name);
/* The outermost namespace, crate, package or module, which the caller frees; or NULL. */
char *package_of(const char *name);

/* The kernel enters by these wherever a thread happens to be, so nothing there called them. */
bool is_interrupt(const char *name);

bool matches_outside_brackets(struct pattern *pattern, const char *name);
/* How well the letters, in order, fit the name: 0 if they do not, and otherwise higher for better.
 */
uint32_t fuzzy_score(const char *letters, const char *name);

#endif
