/* parts.h - gathering a snapshot's entries into parts, each with its checksum. */
#ifndef PROFTUI_SNAPSHOT_PARTS_H
#define PROFTUI_SNAPSHOT_PARTS_H

#include "pprof/snapshot.h"
#include "report/arguments.h"
#include "report/pprof_writer.h"

/* The most entries in one message of columns. */
enum { COLUMN_LENGTH = 1 << 14 };

/* Start with `file` and `profile` set. */
struct part_writer {
    struct pprof_writer *file;
    const struct profile *profile;
    ARRAY(uint8_t) pending;
    uint32_t counts[TABLE_COUNT]; /* of the entries that have been put */
    struct pool strings;
    struct argument_filter arguments;
};

/* Adds some entries to the present part. */
void put_entries(struct part_writer *writer, const Snapshot__Part *entries);
/* The same for one message of a repeated field, and of a single one, which ends the part. */
#define PUT_ENTRY(writer, field, message)                                               \
    put_entries(writer,                                                                 \
                &(Snapshot__Part){PROTOBUF_C_MESSAGE_INIT(&snapshot__part__descriptor), \
                                  .n_##field = 1, .field = (__typeof__(message)[]){message}})
#define PUT_ONLY(writer, field, message)                                                         \
    (put_entries(writer, &(Snapshot__Part){PROTOBUF_C_MESSAGE_INIT(&snapshot__part__descriptor), \
                                           .field = (message)}),                                 \
     end_part(writer))
/* Damage loses one part, so each table ends its own. */
void end_part(struct part_writer *writer);
void part_writer_free(struct part_writer *writer);

/* Returns its number, which for NULL is 0. */
uint32_t put_string(struct part_writer *writer, const char *text);
ProtobufCBinaryData bytes_of(const char *text);
/* From the profile's timeline. */
uint64_t since_start(const struct part_writer *writer, uint64_t time);

/* In the order in which they are written. The model's ids are the stored numbers less one. */
void put_code(struct part_writer *writer);
void put_costs(struct part_writer *writer);
void put_traced(struct part_writer *writer);
void put_shots(struct part_writer *writer);

#endif
