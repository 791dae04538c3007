/* locations.h - a pprof profile's strings, mappings, functions and locations, as frames. */
#ifndef PROFTUI_PPROF_LOCATIONS_H
#define PROFTUI_PPROF_LOCATIONS_H

#include <pprof.pb-c.h>

#include "load/native/native.h"

struct locations;

/* Both must outlast the result. */
RETURNS_MEMORY struct locations *locations_new(struct native *native,
                                               const Pprof__Profile *message);
void locations_free(struct locations *locations);

/* From profile_string; "" if there is no such string. */
const char *locations_text(struct locations *locations, int64_t position);
/* Adds a location's frames to the stack in hand. False, with an unknown one, for a missing id. */
bool locations_extend(struct locations *locations, uint64_t id);

#endif
