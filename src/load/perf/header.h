/* header.h - the parts of a perf.data that surround its records: events before, features after.
 *
 * A pipe cannot be read twice, so the functions that return a part_state peek at it. They must be
 * called when the stream stands before the part. */
#ifndef PROFTUI_PERF_HEADER_H
#define PROFTUI_PERF_HEADER_H

#include "load/perf/decoder.h"

struct file_section {
    uint64_t offset, size;
};

struct perf_header {
    enum byte_order order;
    bool is_piped; /* then the records follow at once, and describe themselves */
    uint64_t attr_stride;
    struct file_section attrs, data; /* the size of the data is 0 until perf finishes */
    uint64_t features[FEATURE_BITS / 64];
};

enum part_state {
    PART_READ,
    PART_SHORT, /* the input does not reach its end, or not yet */
    PART_DAMAGED,
};

/* Of any version and either byte order. */
bool perf_has_magic(struct bytes head);
bool perf_is_version_1(struct bytes head);
enum part_state perf_header_parse(struct bytes head, struct perf_header *header);
bool perf_header_has(const struct perf_header *header, unsigned feature);

enum part_state perf_read_events(struct input *input, const struct perf_header *header,
                                 struct perf_decoder *decoder);
/* Reads those that it can, whatever it returns. */
enum part_state perf_read_features(struct input *input, const struct perf_header *header,
                                   struct perf_decoder *decoder);

#endif
