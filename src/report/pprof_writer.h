/* pprof_writer.h - a gzipped pprof file, an entry at a time.
 *
 * Protocol buffers that follow each other read as one, so each entry is written as a profile of its
 * own and nothing large is held in memory. The caller checks the stream. */
#ifndef PROFTUI_PPROF_WRITER_H
#define PROFTUI_PPROF_WRITER_H

#define ZLIB_CONST
#include <pprof.pb-c.h>
#include <stdio.h>
#include <zlib.h>

#include "base/figures.h"
#include "base/pool.h"

struct pprof_writer {
    FILE *out;
    z_stream gzip;
    ARRAY(uint8_t) pending;
    struct pool strings, measures;
    struct idmap measure_of_metric, mapping_of_text, functions, locations;
    struct idmap namesake_counts, namesake_numbers; /* by module and name; by identity */
};

struct pprof_header {
    const char *metric; /* the measure that it opens on */
    enum unit unit;
    uint64_t period;          /* what one sample of that is worth */
    uint64_t start, duration; /* in nanoseconds; the first since 1970 */
    const char *comment;      /* or NULL */
};

/* A place in a function. */
struct pprof_line {
    const char *name;
    uint64_t identity; /* tells namesakes apart */
    const char *file;  /* or NULL */
    uint32_t number, first_line;
};

/* `level` is zlib's. */
void pprof_begin(struct pprof_writer *writer, FILE *out, int level);
void pprof_end(struct pprof_writer *writer);
void pprof_put_bytes(struct pprof_writer *writer, const void *bytes, size_t size);

/* The measures come first, then the header. */
void pprof_put_measure(struct pprof_writer *writer, const char *metric, enum unit unit);
void pprof_put_header(struct pprof_writer *writer, struct pprof_header header);
/* Returns its id. pprof takes the first mapping for the program. */
uint32_t pprof_put_mapping(struct pprof_writer *writer, const char *module);
/* Returns its id, which equal ones share. `lines` are a function and those inlined into it,
 * outermost first. */
uint32_t pprof_put_location(struct pprof_writer *writer, const char *module,
                            const struct pprof_line *lines, size_t count);
/* `locations` are innermost first, and there is a value for each measure. */
void pprof_put_sample(struct pprof_writer *writer, const uint64_t *locations, size_t depth,
                      const int64_t *values);

#endif
