/* wire.h - a protocol buffer has no magic number and no end mark: telling pprof's by its shape. */
#ifndef PROFTUI_PPROF_WIRE_H
#define PROFTUI_PPROF_WIRE_H

#include "load/loader.h"

enum probe pprof_probe(struct bytes head);
/* How many bytes at the start are whole fields of a profile. */
size_t pprof_whole_length(struct bytes file);

#endif
