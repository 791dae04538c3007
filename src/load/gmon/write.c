/* A recording in the GNU layout. Counts too large for their fields take several records, which
 * gprof and we both add up. */
#include "load/gmon/recording.h"

static void put(FILE *out, struct gmon_layout layout, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        putc_unlocked((uint8_t)(value >> 8 * (layout.order == BIG_ENDIAN_ORDER ? size - 1 - i : i)),
                      out);
}

/* Writes what the bins hold beyond `written`, and returns whether any holds more still. */
static bool put_histogram(FILE *out, const struct gmon_recording *recording, uint32_t id,
                          uint64_t written)
{
    const struct gmon_layout layout = recording->layout;
    const struct gmon_histogram *histogram = &recording->histograms.items[id];
    uint16_t *counts = allocate_zeroed(histogram->bin_count, sizeof *counts);
    bool has_more = false;
    ARRAY_EACH (bin, recording->bins)
        if (bin->histogram == id && bin->count > written) {
            counts[bin->index] = (uint16_t)MINIMUM(bin->count - written, UINT16_MAX);
            has_more |= bin->count - written > UINT16_MAX;
        }
    put(out, layout, GMON_TAG_HISTOGRAM, 1);
    put(out, layout, histogram->low, layout.word);
    put(out, layout, histogram->high, layout.word);
    put(out, layout, histogram->bin_count, 4);
    put(out, layout, histogram->rate, 4);
    fwrite(histogram->unit, 1, GMON_UNIT_SIZE, out);
    put(out, layout, (uint8_t)histogram->unit[0], 1);
    for (uint32_t i = 0; i < histogram->bin_count; i++)
        put(out, layout, counts[i], 2);
    free(counts);
    return has_more;
}

void gmon_write(const struct gmon_recording *recording, FILE *out)
{
    const struct gmon_layout layout = recording->layout;
    fputs(GMON_MAGIC, out);
    put(out, layout, GMON_VERSION, 4);
    for (size_t at = 8; at < GMON_HEADER_SIZE; at++)
        put(out, layout, 0, 1);
    for (uint32_t id = 0; id < recording->histograms.count; id++)
        for (uint64_t written = 0; put_histogram(out, recording, id, written);)
            written += UINT16_MAX;
    ARRAY_EACH (arc, recording->arcs)
        for (uint64_t left = arc->count; left; left -= MINIMUM(left, UINT32_MAX)) {
            put(out, layout, GMON_TAG_ARC, 1);
            put(out, layout, arc->from, layout.word);
            put(out, layout, arc->self, layout.word);
            put(out, layout, MINIMUM(left, UINT32_MAX), 4);
        }
}
