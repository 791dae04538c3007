/* recording.h - what one gmon.out holds, in any of its layouts, before any address has a name. */
#ifndef PROFTUI_GMON_RECORDING_H
#define PROFTUI_GMON_RECORDING_H

#include <stdio.h>

#include "base/cursor.h"
#include "load/loader.h"

#define GMON_MAGIC "gmon"

enum gmon_style { GMON_GNU, GMON_BSD, GMON_OLD_BSD };
enum gmon_tag { GMON_TAG_HISTOGRAM, GMON_TAG_ARC, GMON_TAG_BLOCKS };
enum { GMON_VERSION = 1, GMON_HEADER_SIZE = 20, GMON_UNIT_SIZE = 15, GMON_USUAL_RATE = 100 };

struct gmon_layout {
    enum gmon_style style;
    enum byte_order order;
    size_t word; /* 4 or 8 */
};

struct gmon_histogram {
    uint64_t low, high; /* low < high */
    uint32_t bin_count; /* not 0 */
    uint32_t rate;      /* samples to the unit; not 0 */
    char unit[GMON_UNIT_SIZE + 1];
};

/* A bin that has samples. */
struct gmon_bin {
    uint32_t histogram, index;
    uint64_t count;
    uint64_t earlier; /* in a live process, its samples that were added before these */
};

struct gmon_arc {
    uint64_t from; /* the caller's return address, rounded down to two words */
    uint64_t self; /* in the callee, just after its call to mcount */
    uint64_t count;
};

/* Start with all zeros. */
struct gmon_recording {
    struct gmon_layout layout;
    ARRAY(struct gmon_histogram) histograms;
    uint64_t low, high; /* around every histogram; both 0 with none */
    ARRAY(struct gmon_bin) bins;
    ARRAY(struct gmon_arc) arcs;
    uint64_t damaged_records, first_damage;
    bool is_cut;

    bool has_header;
    uint32_t bins_left;
    uint64_t bytes_to_skip;
};

enum probe gmon_probe(struct bytes head);
/* Reads some more. Fails only on the header. */
enum step gmon_read(struct gmon_recording *recording, struct input *input, struct error *error);
/* Reads all of a regular file. */
bool gmon_read_whole(struct gmon_recording *recording, struct input *input, struct error *error);
/* Takes `bias` off every address. */
void gmon_shift(struct gmon_recording *recording, uint64_t bias);
/* The first address of a bin. `index` may be the bin count. */
uint64_t gmon_bin_start(const struct gmon_histogram *histogram, uint32_t index);
/* The stream keeps any error. */
void gmon_write(const struct gmon_recording *recording, FILE *out);
void gmon_recording_free(struct gmon_recording *recording);

#endif
