/* Every sample file in pieces, compressed, cut short, changed and shrinking. */
#include <dirent.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/system.h"
#include "load/reader.h"
#include "query/query.h"
#include "report/report.h"

#include <cmocka.h>

enum { CUTS = 50, CHANGES = 200, LARGEST_SAMPLE = 4 << 20 };

struct sample {
    char *name, *symbols;
    struct text bytes;
};

static ARRAY(struct sample) samples;

struct outcome {
    bool shown, has_note;
    uint64_t total;
    char *tree;
};

static uint64_t chance(void)
{
    static uint64_t state;
    return hash_number(++state);
}

static struct load_context *context_for(const struct sample *sample)
{
    return load_context_new((struct load_options){.symbols = sample->symbols, .keeps_trace = true});
}

/* Frees the context. */
static struct outcome outcome_of(struct load_context *context, enum step step)
{
    struct outcome outcome = {0};
    size_t size;
    FILE *out = open_memstream(&outcome.tree, &size);
    struct query_cache *cache = query_cache_new(context->profile);
    for (enum view view = VIEW_FLAT; step == STEP_DONE && view < VIEW_COUNT; view++) {
        const struct request request = {.view = view,
                                        .tree = {.all_open = true, .least_share = 0.01},
                                        .detail.timeline_columns = 40};
        struct answer *answer = run_query(cache, NULL, &request);
        if (view == VIEW_FLAT) {
            outcome.shown = !answer->refusal;
            outcome.has_note = note_find(&answer->notes, NOTE_TRUNCATED) ||
                               note_find(&answer->notes, NOTE_DAMAGED);
            outcome.total = outcome.shown ? answer->metric.total : 0;
        }
        if (!answer->refusal && (view == VIEW_FLAT || view == VIEW_TREE))
            write_tsv_report(out, answer);
        answer_free(answer);
    }
    fclose(out);
    query_cache_free(cache);
    load_context_free(context);
    return outcome;
}

static enum step run_out(struct reader *reader)
{
    struct error error;
    enum step step;
    while ((step = reader_step(reader, &error)) == STEP_MORE)
        continue;
    return step;
}

static int file_of(const void *data, size_t size)
{
    const int fd = memfd_create("sample", 0);
    assert_int_equal(write(fd, data, size), size);
    return fd;
}

static struct outcome load(const struct sample *sample, const void *data, size_t size)
{
    struct load_context *context = context_for(sample);
    struct reader *reader =
        reader_open(context, input_from_fd(file_of(data, size), "sample"), NULL);
    const enum step step = run_out(reader);
    assert_int_not_equal(step, STEP_WAITING);
    reader_close(reader);
    return outcome_of(context, step);
}

static struct outcome load_whole(const struct sample *sample)
{
    const struct outcome whole = load(sample, sample->bytes.data, sample->bytes.length);
    if (!whole.shown)
        fail_msg("%s does not open", sample->name);
    return whole;
}

static void expect_same(const struct sample *sample, struct outcome outcome)
{
    struct outcome whole = load_whole(sample);
    if (strcmp(whole.tree, outcome.tree) != 0 || whole.has_note != outcome.has_note)
        fail_msg("%s differs:\n%s\n%s", sample->name, whole.tree, outcome.tree);
    free(whole.tree);
    free(outcome.tree);
}

static void a_pipe_in_random_pieces_equals_the_file(void **state)
{
    (void)state;
    ARRAY_EACH (sample, samples) {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        struct load_context *context = context_for(sample);
        struct reader *reader = reader_open(context, input_from_fd(ends[0], "sample"), NULL);
        enum step step = STEP_WAITING;
        for (size_t at = 0, piece; at < sample->bytes.length && step == STEP_WAITING; at += piece) {
            piece = 1 + chance() % (at < 64 ? 3 : 700);
            piece = MINIMUM(piece, sample->bytes.length - at);
            assert_int_equal(write(ends[1], sample->bytes.data + at, piece), piece);
            if ((step = run_out(reader)) == STEP_WAITING)
                reader_settle(reader, SETTLE_PROGRESS);
        }
        close(ends[1]);
        step = step == STEP_WAITING ? run_out(reader) : step;
        reader_close(reader);
        expect_same(sample, outcome_of(context, step));
    }
}

static void compressed_equals_plain(void **state)
{
    (void)state;
    uint8_t *packed = allocate(LARGEST_SAMPLE);
    ARRAY_EACH (sample, samples) {
        const struct text *bytes = &sample->bytes;
        expect_same(sample,
                    load(sample, packed,
                         ZSTD_compress(packed, LARGEST_SAMPLE, bytes->data, bytes->length, 1)));
        const int fd = memfd_create("packed", 0);
        gzFile gzip = gzdopen(dup(fd), "w");
        gzwrite(gzip, bytes->data, (unsigned)bytes->length);
        gzclose(gzip);
        const size_t size = (size_t)pread(fd, packed, LARGEST_SAMPLE, 0);
        close(fd);
        expect_same(sample, load(sample, packed, size));

        struct outcome cut = load(sample, packed, size - 4);
        assert_true(cut.shown && cut.has_note);
        free(cut.tree);
    }
    free(packed);
}

/* A cut between two records of a format with no end mark looks like a whole file. */
static void cuts_show_what_is_complete_with_a_note(void **state)
{
    (void)state;
    ARRAY_EACH (sample, samples) {
        struct outcome whole = load_whole(sample);
        int shown = 0, noted = 0;
        for (size_t i = 1; i <= CUTS; i++) {
            struct outcome cut =
                load(sample, sample->bytes.data, sample->bytes.length * i / (CUTS + 1));
            shown += cut.shown;
            noted += cut.shown && cut.has_note;
            free(cut.tree);
        }
        if (!shown || noted * 2 <= shown)
            fail_msg("%s: %d cuts were shown, %d of them with a note", sample->name, shown, noted);
        free(whole.tree);
    }
}

static void changed_bytes_neither_crash_nor_hide_everything(void **state)
{
    (void)state;
    ARRAY_EACH (sample, samples) {
        int shown = 0;
        for (int i = 0; i < CHANGES; i++) {
            uint8_t *bytes = copy_bytes(sample->bytes.data, sample->bytes.length);
            bytes[chance() % sample->bytes.length] ^= (uint8_t)(1 + chance() % 255);
            struct outcome changed = load(sample, bytes, sample->bytes.length);
            shown += changed.shown;
            free(changed.tree);
            free(bytes);
        }
        if (shown < CHANGES / 2)
            fail_msg("%s: only %d changed files were shown", sample->name, shown);
    }
}

static void a_file_that_shrinks_in_mid_load_is_a_cut_file(void **state)
{
    (void)state;
    struct text text = {0};
    for (int i = 0; i < 200000; i++)
        text_add(&text, "main;work 1\n");
    const int fd = file_of(text.data, text.length);
    struct load_context *context = load_context_new((struct load_options){0});
    struct reader *reader = reader_open(context, input_from_fd(fd, "sample"), NULL);
    struct error error;
    assert_int_equal(reader_step(reader, &error), STEP_MORE);
    assert_int_equal(ftruncate(fd, 100000 * 12 + 5), 0);
    const enum step step = run_out(reader);
    reader_close(reader);
    struct outcome outcome = outcome_of(context, step);
    assert_int_equal(outcome.total, 100000);
    assert_true(outcome.has_note);
    free(outcome.tree);
    text_free(&text);
}

static int read_samples(void **state)
{
    (void)state;
    struct dirent **entries;
    const int count = scandir("data/samples", &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (name[0] != '.' && !ends_with(name, ".syms")) {
            struct sample sample = {.name = format_string("data/samples/%s", name)};
            read_regular(sample.name, LARGEST_SAMPLE, &sample.bytes);
            sample.symbols = format_string("data/samples/%.*s.syms", (int)strcspn(name, "."), name);
            if (access(sample.symbols, R_OK) != 0) {
                free(sample.symbols);
                sample.symbols = NULL;
            }
            ARRAY_PUSH(samples, sample);
        }
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
    return samples.count ? 0 : -1;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pipe_in_random_pieces_equals_the_file),
        cmocka_unit_test(compressed_equals_plain),
        cmocka_unit_test(cuts_show_what_is_complete_with_a_note),
        cmocka_unit_test(changed_bytes_neither_crash_nor_hide_everything),
        cmocka_unit_test(a_file_that_shrinks_in_mid_load_is_a_cut_file),
    };
    return cmocka_run_group_tests(tests, read_samples, NULL);
}
