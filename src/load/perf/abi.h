/* abi.h - the numbers of perf.data that <linux/perf_event.h> lacks, or gained only lately. */
#ifndef PROFTUI_PERF_ABI_H
#define PROFTUI_PERF_ABI_H

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "load/input.h"

/* "PERFILE2", as a number in the writer's byte order. */
#define PERF_MAGIC UINT64_C(0x32454c4946524550)
#define NATIVE_ORDER \
    (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? BIG_ENDIAN_ORDER : LITTLE_ENDIAN_ORDER)

enum {
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    RECORD_HEADER_SIZE = 8,
    LARGEST_RECORD = UINT16_MAX,
    SECTION_SIZE = 16, /* an offset and a size */
    FEATURE_BITS = 256,
};

/* The records that perf itself makes. */
enum {
    RECORD_ATTR = 64,
    RECORD_EVENT_TYPE = 65,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_STAT = 76,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
};

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_MODEL = 8,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_STAT = 19,
    FEATURE_FOLDER = 24,
};

enum {
    MISC_BUILD_ID_SIZE = 1 << 15,
    MISC_LOST_TO_FILTER = 1 << 15,
    BRANCH_HAS_COUNTERS = 1 << 19,
    READ_HAS_LOST = 1 << 4,
    EVENT_UPDATE_NAME = 2,
    SOFTWARE_BPF_OUTPUT = 10,
    RECORD_DEFERRED_CHAIN = 22,
};

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
/* perf stamps the waits that it adds up from here on, only to put them last. */
#define SUMMED_WAITS_TIME (UINT64_MAX << 32)

struct perf_record {
    uint32_t type;
    uint16_t misc;
    struct cursor body; /* over the whole record, just past its header */
};

/* `data` holds at least a header. The body's size is the one that the header claims. */
static inline struct perf_record perf_record_at(const uint8_t *data, enum byte_order order)
{
    struct perf_record record = {.body = cursor_over(data, RECORD_HEADER_SIZE, order)};
    record.type = cursor_u32(&record.body);
    record.misc = cursor_u16(&record.body);
    record.body.size = cursor_u16(&record.body);
    return record;
}

#endif
