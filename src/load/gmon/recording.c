#include "load/gmon/recording.h"

#include <ctype.h>

#include "base/system.h"

enum {
    SHARED_OBJECT_VERSION = 0x1ffff,
    BSD_VERSION = 0x51879,
    BSD_SPARE_BYTES = 12,
    LONGEST_RECORD_HEAD = 1 + 8 + 8 + 4 + 4 + GMON_UNIT_SIZE + 1,
    PROFIL_SCALE_ONE = 65536,
};

static const enum byte_order orders[] = {LITTLE_ENDIAN_ORDER, BIG_ENDIAN_ORDER};

static size_t arc_size(struct gmon_layout layout)
{
    return 2 * layout.word + (layout.style == GMON_GNU ? 1 + 4 : layout.word);
}

/* ---- Headers ---- */

static bool is_sound(const struct gmon_histogram *histogram)
{
    return histogram->low < histogram->high && histogram->bin_count && histogram->rate &&
           histogram->rate <= SECOND;
}

static bool take_gnu_histogram(struct cursor *c, size_t word, struct gmon_histogram *histogram)
{
    *histogram = (struct gmon_histogram){.low = cursor_word(c, word)};
    histogram->high = cursor_word(c, word);
    histogram->bin_count = cursor_u32(c);
    histogram->rate = cursor_u32(c);
    cursor_copy(c, histogram->unit, GMON_UNIT_SIZE);
    cursor_u8(c);
    return is_sound(histogram) && isalpha((unsigned char)histogram->unit[0]);
}

/* Where the width is 8, glibc's count of blocks is twice as wide as gprof's. */
static uint64_t take_size_of_blocks(struct cursor *c, struct gmon_layout layout)
{
    const uint32_t first = cursor_u32(c);
    struct cursor wide = *c;
    const uint32_t second = cursor_u32(&wide);
    const bool is_big = layout.order == BIG_ENDIAN_ORDER;
    const bool is_wide = layout.word == 8 && !wide.failed && !(is_big ? first : second);
    if (is_wide)
        *c = wide;
    return (uint64_t)(is_wide && is_big ? second : first) * 2 * layout.word;
}

/* The file does not give its word size, so this rates how well its start reads with one. */
static size_t rate_gnu_layout(struct bytes head, struct gmon_layout layout)
{
    struct cursor c = cursor_over(head.data, head.size, layout.order);
    cursor_seek(&c, GMON_HEADER_SIZE);
    size_t good = 0;
    for (; cursor_left(&c) && !c.failed; good = c.failed ? good : c.pos) {
        struct gmon_histogram histogram;
        const uint8_t tag = cursor_u8(&c);
        if (tag == GMON_TAG_HISTOGRAM)
            return take_gnu_histogram(&c, layout.word, &histogram) ? SIZE_MAX : good;
        if (tag > GMON_TAG_BLOCKS)
            break;
        cursor_take(&c,
                    tag == GMON_TAG_ARC ? arc_size(layout) - 1 : take_size_of_blocks(&c, layout));
    }
    return good;
}

static bool has_gnu_version(struct bytes head, enum byte_order order, uint32_t version)
{
    struct cursor c = cursor_over(head.data, head.size, order);
    cursor_seek(&c, 4);
    return cursor_u32(&c) == version;
}

static bool take_bsd_header(struct cursor *c, struct gmon_layout layout,
                            struct gmon_histogram *histogram)
{
    *histogram = (struct gmon_histogram){.low = cursor_word(c, layout.word), .unit = "seconds"};
    histogram->high = cursor_word(c, layout.word);
    const uint32_t size_with_bins = cursor_u32(c);
    if (layout.style == GMON_BSD) {
        if (cursor_u32(c) != BSD_VERSION)
            return false;
        histogram->rate = cursor_u32(c);
        cursor_take(c, BSD_SPARE_BYTES);
    }
    if (c->failed || size_with_bins < c->pos)
        return false;
    histogram->rate = histogram->rate ? histogram->rate : GMON_USUAL_RATE;
    histogram->bin_count = (uint32_t)((size_with_bins - c->pos) / 2);
    if (layout.style == GMON_BSD)
        return is_sound(histogram);
    /* The old header has no mark but that its bins are 2, 4 or 8 bytes wide. */
    const uint64_t range = histogram->high - histogram->low;
    for (uint64_t width = 2; width <= 8 && range >= 256; width *= 2)
        if (range / width + 4 - histogram->bin_count <= 8)
            return is_sound(histogram);
    return false;
}

/* Returns the header's size, or 0. */
static size_t find_bsd_header(struct bytes head, struct gmon_layout *layout,
                              struct gmon_histogram *histogram)
{
    for (enum gmon_style style = GMON_BSD; style <= GMON_OLD_BSD; style++)
        for (size_t word = 8; word >= 4; word -= 4)
            for (size_t i = 0; i < COUNT_OF(orders); i++) {
                struct cursor c = cursor_over(head.data, head.size, orders[i]);
                *layout = (struct gmon_layout){style, orders[i], word};
                if (take_bsd_header(&c, *layout, histogram))
                    return c.pos;
            }
    return 0;
}

enum probe gmon_probe(struct bytes head)
{
    /* Text can start with the same four letters, but has no zero byte in the version. */
    if (bytes_start_with(head, GMON_MAGIC))
        return head.size == 4 || head.data[4] == GMON_VERSION ||
                       memchr(head.data, 0, MINIMUM(head.size, 8))
                   ? PROBE_YES
                   : PROBE_NO;
    struct gmon_layout layout;
    struct gmon_histogram histogram;
    if (!find_bsd_header(head, &layout, &histogram))
        return PROBE_NO;
    return layout.style == GMON_BSD ? PROBE_YES : PROBE_MAYBE;
}

static void begin_histogram(struct gmon_recording *recording, struct gmon_histogram histogram)
{
    const bool is_first = !recording->histograms.count;
    recording->low = is_first ? histogram.low : MINIMUM(recording->low, histogram.low);
    recording->high = MAXIMUM(recording->high, histogram.high);
    recording->bins_left = histogram.bin_count;
    ARRAY_PUSH(recording->histograms, histogram);
}

static bool read_header(struct gmon_recording *recording, struct input *input, struct bytes head,
                        struct error *error)
{
    const char *name = input_name(input);
    struct gmon_histogram histogram;
    if (!bytes_start_with(head, GMON_MAGIC)) {
        const size_t size = find_bsd_header(head, &recording->layout, &histogram);
        if (!size)
            return fail(error, "%s: its header is damaged. Run the program again.", name);
        begin_histogram(recording, histogram);
        input_skip(input, size);
        return true;
    }
    if (head.size < GMON_HEADER_SIZE)
        return fail(error,
                    "%s: the file ends inside its header. The program was stopped while it wrote "
                    "it, or the disk is full: run it again.",
                    name);
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (has_gnu_version(head, orders[i], SHARED_OBJECT_VERSION))
            return fail(error,
                        "%s: this is an LD_PROFILE profile of a shared library, which only sprof "
                        "reads. To see inside libraries, run `proftui -- COMMAND`.",
                        name);
        if (!has_gnu_version(head, orders[i], GMON_VERSION))
            continue;
        const struct gmon_layout narrow = {GMON_GNU, orders[i], 4}, wide = {GMON_GNU, orders[i], 8};
        recording->layout =
            rate_gnu_layout(head, narrow) > rate_gnu_layout(head, wide) ? narrow : wide;
        input_skip(input, GMON_HEADER_SIZE);
        return true;
    }
    return fail(error,
                "%s: its header is damaged, or of a gmon version other than 1. Copy it again in "
                "binary mode, or run the program again.",
                name);
}

/* ---- Records ---- */

static void take_bins(struct gmon_recording *recording, struct cursor *c)
{
    static const uint8_t nothing[256];
    const uint32_t histogram = (uint32_t)recording->histograms.count - 1;
    uint32_t index = ARRAY_LAST(recording->histograms).bin_count - recording->bins_left;
    uint32_t left = (uint32_t)MINIMUM(recording->bins_left, cursor_left(c) / 2);
    recording->bins_left -= left;
    while (left) {
        const uint32_t run = (uint32_t)MINIMUM(left, sizeof nothing / 2);
        if (memcmp(c->data + c->pos, nothing, (size_t)run * 2) == 0)
            cursor_take(c, (size_t)run * 2);
        else
            for (uint32_t i = 0; i < run; i++) {
                const uint16_t count = cursor_u16(c);
                if (count)
                    ARRAY_PUSH(recording->bins, (struct gmon_bin){histogram, index + i, count, 0});
            }
        index += run;
        left -= run;
    }
}

static void count_damage(struct gmon_recording *recording, uint64_t offset)
{
    if (!recording->damaged_records++)
        recording->first_damage = offset;
}

/* Takes every whole arc up to the next record of another kind. `offset` is that of the cursor. */
__attribute__((always_inline)) static inline void take_arcs_in(struct gmon_layout layout,
                                                               struct gmon_recording *recording,
                                                               struct cursor *c, uint64_t offset)
{
    const bool is_tagged = layout.style == GMON_GNU;
    const uint64_t low = recording->low, last_from = recording->high - low - 1;
    const size_t size = arc_size(layout);
    const uint8_t *at = c->data + c->pos;
    size_t left = cursor_left(c) / size;
    ARRAY_RESERVE(recording->arcs, recording->arcs.count + left);
    struct gmon_arc *out = recording->arcs.items + recording->arcs.count;
    for (; left && (!is_tagged || *at == GMON_TAG_ARC); left--, at += size) {
        struct cursor arc = cursor_over(at + is_tagged, size - is_tagged, layout.order);
        const uint64_t from = cursor_word(&arc, layout.word), self = cursor_word(&arc, layout.word);
        const uint64_t count = is_tagged ? cursor_u32(&arc) : cursor_word(&arc, layout.word);
        /* mcount ignores callers outside the range. With no histogram, this passes any. */
        if (from - low <= last_from)
            *out++ = (struct gmon_arc){from, self, count};
        else
            count_damage(recording, offset + (size_t)(at - c->data));
    }
    recording->arcs.count = (size_t)(out - recording->arcs.items);
    c->pos = (size_t)(at - c->data);
}

/* The usual layout gets a copy of its own, from which the compiler drops every test. */
static void take_arcs(struct gmon_recording *recording, struct cursor *c, uint64_t offset)
{
    const struct gmon_layout usual = {GMON_GNU, LITTLE_ENDIAN_ORDER, 8}, layout = recording->layout;
    if (layout.style == usual.style && layout.order == usual.order && layout.word == usual.word)
        take_arcs_in(usual, recording, c, offset);
    else
        take_arcs_in(layout, recording, c, offset);
}

/* Leaves the cursor where it is if the record is not all there. */
static void take_other_record(struct gmon_recording *recording, struct cursor *cursor,
                              uint64_t offset)
{
    struct cursor c = *cursor;
    struct gmon_histogram histogram;
    const uint8_t tag = cursor_u8(&c);
    if (tag == GMON_TAG_BLOCKS) {
        recording->bytes_to_skip = take_size_of_blocks(&c, recording->layout);
    } else if (tag == GMON_TAG_HISTOGRAM &&
               take_gnu_histogram(&c, recording->layout.word, &histogram) && !c.failed) {
        begin_histogram(recording, histogram);
    } else if (!c.failed) {
        /* Most records are arcs, so the next sound one is likely to be that far on. */
        count_damage(recording, offset + cursor->pos);
        cursor_take(cursor, MINIMUM(arc_size(recording->layout), cursor_left(cursor)));
        return;
    }
    if (!c.failed)
        *cursor = c;
}

static size_t take_records(struct gmon_recording *recording, struct bytes bytes, uint64_t offset,
                           bool is_last)
{
    struct cursor c = cursor_over(bytes.data, bytes.size, recording->layout.order);
    for (size_t before = SIZE_MAX; c.pos != before && cursor_left(&c);) {
        before = c.pos;
        if (recording->bins_left) {
            take_bins(recording, &c);
        } else if (recording->bytes_to_skip) {
            cursor_take(&c, MINIMUM(recording->bytes_to_skip, cursor_left(&c)));
            recording->bytes_to_skip -= c.pos - before;
        } else if (recording->layout.style != GMON_GNU || c.data[c.pos] == GMON_TAG_ARC) {
            take_arcs(recording, &c, offset);
        } else if (is_last || cursor_left(&c) >= LONGEST_RECORD_HEAD) {
            take_other_record(recording, &c, offset);
        }
    }
    return c.pos;
}

/* Arcs fill the rest of a file, so their array need not grow by doubling. */
static void expect_arcs(struct gmon_recording *recording, const struct input *input)
{
    enum { MOST_EXPECTED = 1 << 22 };
    const uint64_t size = (uint64_t)input_status(input)->st_size;
    const uint64_t left = (size - MINIMUM(size, input_offset(input))) / arc_size(recording->layout);
    ARRAY_RESERVE(recording->arcs, (size_t)MINIMUM(recording->arcs.count + left, MOST_EXPECTED));
}

enum step gmon_read(struct gmon_recording *recording, struct input *input, struct error *error)
{
    const size_t wanted = recording->has_header ? LONGEST_RECORD_HEAD : PROBE_SIZE;
    struct bytes bytes = input_peek(input, wanted);
    const bool is_last = bytes.size < wanted;
    if (is_last && !input_ended(input))
        return STEP_WAITING;
    if (!recording->has_header) {
        bytes.size = MINIMUM(bytes.size, PROBE_SIZE);
        recording->has_header = read_header(recording, input, bytes, error);
        return recording->has_header ? STEP_MORE : STEP_FAILED;
    }
    const size_t taken = take_records(recording, bytes, input_offset(input), is_last);
    input_skip(input, taken);
    if (recording->arcs.count)
        expect_arcs(recording, input);
    if (!is_last)
        return STEP_MORE;
    recording->is_cut = taken < bytes.size || recording->bins_left || recording->bytes_to_skip;
    return STEP_DONE;
}

bool gmon_read_whole(struct gmon_recording *recording, struct input *input, struct error *error)
{
    enum step step;
    while ((step = gmon_read(recording, input, error)) == STEP_MORE)
        continue;
    return step == STEP_DONE;
}

/* ---- Addresses ---- */

void gmon_shift(struct gmon_recording *recording, uint64_t bias)
{
    if (!bias)
        return;
    recording->low -= bias;
    recording->high -= bias;
    ARRAY_EACH (histogram, recording->histograms) {
        histogram->low -= bias;
        histogram->high -= bias;
    }
    ARRAY_EACH (arc, recording->arcs) {
        arc->from -= bias;
        arc->self -= bias;
    }
}

uint64_t gmon_bin_start(const struct gmon_histogram *histogram, uint32_t index)
{
    const uint64_t range = histogram->high - histogram->low, bins = histogram->bin_count;
    if (range / 2 + 8 - 2 * bins > 16 || 2 * bins >= range)
        return histogram->low + range / bins * index + range % bins * index / bins;
    /* libc hands profil(3) a scale worked out in single precision, and its rounding moves the later
     * bins by several bytes from where an even division puts them. */
    const uint64_t scale = (uint64_t)((float)(2 * bins) / (float)range * (float)PROFIL_SCALE_ONE);
    return histogram->low + 2 * (((uint64_t)index * PROFIL_SCALE_ONE + scale - 1) / scale);
}

void gmon_recording_free(struct gmon_recording *recording)
{
    ARRAY_FREE(recording->histograms);
    ARRAY_FREE(recording->bins);
    ARRAY_FREE(recording->arcs);
}
