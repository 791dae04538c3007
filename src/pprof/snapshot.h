/* snapshot.h - what the writer and the reader of snapshots agree on, beside snapshot.proto. */
#ifndef PROFTUI_PPROF_SNAPSHOT_H
#define PROFTUI_PPROF_SNAPSHOT_H

#include <snapshot.pb-c.h>

#include "model/profile.h"

/* Field 1000 of pprof's Profile, which holds bytes. The first is the magic and then the version, in
 * one byte. Each later one is the CRC-32 of a Part, lowest byte first, and then that Part. */
#define SNAPSHOT_TAG "\xc2\x3e"
#define SNAPSHOT_MAGIC "proftui snapshot"
#define SNAPSHOT_HEAD SNAPSHOT_TAG "\x11" SNAPSHOT_MAGIC
enum { SNAPSHOT_VERSION = 1, CHECKSUM_SIZE = 4, LARGEST_PART = 16 << 20 };

/* The start of 2020, from which a live run's clock counts, in nanoseconds since 1970. */
#define SNAPSHOT_EPOCH UINT64_C(1577836800000000000)

/* In the order of Part.entries_before. */
enum numbered_table {
    TABLE_STRINGS,
    TABLE_ORIGINS,
    TABLE_METRICS,
    TABLE_THREADS,
    TABLE_TYPES,
    TABLE_MODULES,
    TABLE_INLINED_CALLS,
    TABLE_FUNCTIONS,
    TABLE_FRAMES,
    TABLE_STACKS,
    TABLE_SERIES,
    TABLE_ARCS,
    TABLE_COUNT
};

/* Each list gives the model's value for a stored number, so the model's enums are free to change.
 */
// clang-format off
static const unsigned stored_units[] = {
    [SNAPSHOT__UNIT__COUNT] = UNIT_COUNT,
    [SNAPSHOT__UNIT__NANOSECONDS] = UNIT_SECONDS,
    [SNAPSHOT__UNIT__BYTES] = UNIT_BYTES,
    [SNAPSHOT__UNIT__MILLIONTHS] = UNIT_FRACTIONAL};
static const unsigned stored_shapes[] = {
    [SNAPSHOT__METRIC__SHAPE__STACKS] = SHAPE_STACKS,
    [SNAPSHOT__METRIC__SHAPE__ARCS] = SHAPE_ARCS};
static const unsigned stored_tallies[] = {
    [SNAPSHOT__METRIC__TALLY__NOTHING] = TALLY_NONE,
    [SNAPSHOT__METRIC__TALLY__SAMPLES] = TALLY_SAMPLES,
    [SNAPSHOT__METRIC__TALLY__CALLS] = TALLY_CALLS,
    [SNAPSHOT__METRIC__TALLY__VALUES] = TALLY_VALUES};
static const unsigned stored_thread_states[] = {
    [SNAPSHOT__SERIES__STATE__RUNNING] = THREAD_RUNNING,
    [SNAPSHOT__SERIES__STATE__ASLEEP] = THREAD_ASLEEP,
    [SNAPSHOT__SERIES__STATE__WAITING_CPU] = WAITING_CPU,
    [SNAPSHOT__SERIES__STATE__WAITING_LOCK] = WAITING_LOCK,
    [SNAPSHOT__SERIES__STATE__WAITING_SLEEP] = WAITING_SLEEP,
    [SNAPSHOT__SERIES__STATE__WAITING_DISK] = WAITING_DISK,
    [SNAPSHOT__SERIES__STATE__WAITING_PIPE] = WAITING_PIPE,
    [SNAPSHOT__SERIES__STATE__WAITING_NETWORK] = WAITING_NETWORK,
    [SNAPSHOT__SERIES__STATE__WAITING_POLL] = WAITING_POLL,
    [SNAPSHOT__SERIES__STATE__WAITING_CHILD] = WAITING_CHILD,
    [SNAPSHOT__SERIES__STATE__WAITING_OTHER] = WAITING_OTHER,
    [SNAPSHOT__SERIES__STATE__WAITING_CONDITION] = WAITING_CONDITION,
    [SNAPSHOT__SERIES__STATE__WAITING_JOIN] = WAITING_JOIN};
static const unsigned stored_root_strengths[] = {
    [SNAPSHOT__ROOT__STRENGTH__LASTING] = ROOT_LASTING,
    [SNAPSHOT__ROOT__STRENGTH__PASSING] = ROOT_PASSING,
    [SNAPSHOT__ROOT__STRENGTH__WEAK] = ROOT_WEAK};
static const unsigned stored_fact_kinds[] = {
    [SNAPSHOT__FACT__KIND__TEXT] = FACT_TEXT,
    [SNAPSHOT__FACT__KIND__AMOUNT] = FACT_AMOUNT,
    [SNAPSHOT__FACT__KIND__ID] = FACT_ID,
    [SNAPSHOT__FACT__KIND__LIST] = FACT_LIST};
static const unsigned stored_command_states[] = {
    [SNAPSHOT__COMMAND__STATE__RUNNING] = COMMAND_RUNNING,
    [SNAPSHOT__COMMAND__STATE__EXITED] = COMMAND_EXITED,
    [SNAPSHOT__COMMAND__STATE__KILLED] = COMMAND_KILLED};
// clang-format on

_Static_assert(COUNT_OF(stored_thread_states) == THREAD_STATE_COUNT, "add it to snapshot.proto");
_Static_assert(COUNT_OF(stored_root_strengths) == ROOT_STRENGTH_COUNT, "add it to snapshot.proto");

static inline unsigned place_in_list(const unsigned *list, size_t count, unsigned value)
{
    unsigned place = 0;
    while (place + 1 < count && list[place] != value)
        place++;
    return place;
}

#define TO_STORED(list, value) place_in_list(list, COUNT_OF(list), value)
/* A number from a later release counts as `otherwise`. */
#define FROM_STORED(list, number, otherwise) \
    ((size_t)(number) < COUNT_OF(list) ? (list)[number] : (otherwise))

#endif
