#include "tests/fuzz/harness.h"

#include <endian.h>
#include <zlib.h>

#include "load/leb128.h"
#include "pprof/snapshot.h"

extern const struct format snapshot_format;

/* Otherwise no changed part would get past its checksum. */
static void mend_checksums(uint8_t *data, size_t size)
{
    struct cursor cursor = cursor_over(data, size, LITTLE_ENDIAN_ORDER);
    cursor_take(&cursor, strlen(SNAPSHOT_HEAD) + 1);
    while (!cursor.failed) {
        const uint64_t tag = cursor_leb(&cursor, false), length = cursor_leb(&cursor, false);
        uint8_t *field = data + cursor.pos;
        cursor_take(&cursor, tag & 7 ? length : 0);
        if (tag & 7 && !cursor.failed && length >= CHECKSUM_SIZE) {
            const uint32_t checksum =
                htole32((uint32_t)crc32_z(0, field + CHECKSUM_SIZE, length - CHECKSUM_SIZE));
            memcpy(field, &checksum, sizeof checksum);
        }
    }
}

/* One input in eight stays as it is, so that damaged parts are met too. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uint8_t *mended = copy_bytes(data, size);
    if (hash_bytes(data, size) % 8)
        mend_checksums(mended, size);
    fuzz_format(&snapshot_format, (struct load_options){0}, mended, size);
    free(mended);
    return 0;
}
