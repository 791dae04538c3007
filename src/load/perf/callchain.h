/* callchain.h - the frames of one sample: from its call chain, its branch records or its stack. */
#ifndef PROFTUI_PERF_CALLCHAIN_H
#define PROFTUI_PERF_CALLCHAIN_H

#include "load/native/native.h"
#include "load/perf/events.h"

/* Makes them the stack in hand, with at least one frame. Returns the user's return addresses that
 * follow those frames, which are cheaper to take many samples at a time. */
struct cursor callchain_read(struct native *native, const struct space *user,
                             struct perf_event *event, const struct perf_sample *sample,
                             bool is_powerpc);
/* Puts the registers of perf's mask in DWARF's order. NULL if they are of no machine that we can
 * unwind. */
const struct unwind_machine *callchain_load_registers(uint64_t mask, struct cursor values,
                                                      uint64_t *registers);
/* Whether the sample's user frames are to follow under this cookie. */
bool callchain_is_deferred(const struct perf_sample *sample, uint64_t *cookie);

#endif
