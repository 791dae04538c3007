/* inflater.h - gzip, zstd and xz streams, decoded a piece at a time. */
#ifndef PROFTUI_INFLATER_H
#define PROFTUI_INFLATER_H

#include "load/input.h"

enum { COMPRESSION_MAGIC_SIZE = 4 };

struct inflater;

/* NULL when a stream that starts like this is not compressed. */
struct inflater *inflater_for(struct bytes head);
void inflater_free(struct inflater *inflater);

/* Takes from the front of `packed` and returns how much it wrote. Sets `fault` on damage, and on
 * growth beyond any real profile's. */
size_t inflater_run(struct inflater *inflater, struct bytes *packed, uint8_t *out, size_t room,
                    const char **fault);
/* Whether the stream may end here. */
bool inflater_is_complete(const struct inflater *inflater);

#endif
