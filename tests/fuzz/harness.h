/* harness.h - what the fuzz targets share. */
#ifndef PROFTUI_FUZZ_HARNESS_H
#define PROFTUI_FUZZ_HARNESS_H

#include "load/loader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* If the format's probe accepts the bytes, loads them and asks the profile for its views, plain
 * and filtered, alone and against a base: its own start, or its snapshot. Returns 0. */
int fuzz_format(const struct format *format, struct load_options options, const uint8_t *data,
                size_t size);

#endif
