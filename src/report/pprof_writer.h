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
    struct pool strings;
    struct idmap mapping_of_text;
};

/* `level` is zlib's. */
void pprof_begin(struct pprof_writer *writer, FILE *out, int level);
void pprof_end(struct pprof_writer *writer);

void pprof_put(struct pprof_writer *writer, const Pprof__Profile *part);
void pprof_put_bytes(struct pprof_writer *writer, const void *bytes, size_t size);
/* Returns its position among the strings. The first must be "". */
int64_t pprof_put_text(struct pprof_writer *writer, const char *untrusted);
void pprof_put_measure(struct pprof_writer *writer, const char *name, enum unit unit);
/* Returns its id. pprof takes the first mapping for the program. */
uint32_t pprof_put_mapping(struct pprof_writer *writer, const char *module);

#endif
