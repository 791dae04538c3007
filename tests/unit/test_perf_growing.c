/* A perf.data read while it is written, in the order in which perf writes it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/system.h"
#include "load/perf/header.h"
#include "load/reader.h"

/* Last, since it makes a macro of `fail`. */
#include <cmocka.h>

enum { DATA_SIZE_AT = 48 };

struct growing {
    struct text whole;
    struct perf_header header;
    int fd;
    struct load_context *context;
    struct reader *reader;
};

static void put(const struct growing *file, uint64_t from, uint64_t to)
{
    assert_int_equal(pwrite(file->fd, file->whole.data + from, to - from, (off_t)from), to - from);
}

static enum step catch_up(const struct growing *file)
{
    struct error error;
    enum step step;
    while ((step = reader_step(file->reader, &error)) == STEP_MORE)
        continue;
    return step;
}

static uint64_t sample_count(const struct growing *file)
{
    const struct profile *profile = file->context->profile;
    return profile->metrics.count ? profile_metric_total(profile, 0).count : 0;
}

static bool is_truncated(const struct growing *file)
{
    return ARRAY_LAST(file->context->profile->origins).truncation;
}

static uint64_t samples_before(const struct growing *file, uint64_t end)
{
    uint64_t count = 0;
    for (uint64_t at = file->header.data.offset; at + RECORD_HEADER_SIZE <= end;) {
        const struct perf_record record =
            perf_record_at((const uint8_t *)file->whole.data + at, file->header.order);
        at += record.body.size;
        count += record.type == PERF_RECORD_SAMPLE && at <= end;
    }
    return count;
}

static int start_file(void **state)
{
    struct growing *file = *state = allocate_zeroed(1, sizeof *file);
    assert_true(read_regular("data/samples/perf-fp.data", SIZE_MAX, &file->whole));
    const struct bytes bytes = {(const uint8_t *)file->whole.data, file->whole.length};
    assert_int_equal(perf_header_parse(bytes, &file->header), PART_READ);
    file->fd = memfd_create("perf.data", 0);
    put(file, 0, file->header.data.offset);
    assert_int_equal(pwrite(file->fd, &(uint64_t){0}, sizeof(uint64_t), DATA_SIZE_AT),
                     sizeof(uint64_t));
    file->context = load_context_new((struct load_options){.follow = true});
    file->reader = reader_open(file->context, input_from_fd(dup(file->fd), "perf.data"), NULL);
    return 0;
}

static int end_file(void **state)
{
    struct growing *file = *state;
    reader_close(file->reader);
    load_context_free(file->context);
    close(file->fd);
    text_free(&file->whole);
    free(file);
    return 0;
}

static void follows_to_the_rewritten_header(void **state)
{
    const struct growing *file = *state;
    const uint64_t end = file->header.data.offset + file->header.data.size;
    for (uint64_t at = file->header.data.offset; at < end; at += 777) {
        const uint64_t to = MINIMUM(at + 777, end);
        put(file, at, to);
        assert_int_equal(catch_up(file), STEP_WAITING);
        reader_settle(file->reader, SETTLE_STALLED);
        assert_int_equal(sample_count(file), samples_before(file, to));
        assert_true(is_truncated(file));
    }
    /* The features come first, then their table, and last the header. */
    put(file, end + 1000, file->whole.length);
    assert_int_equal(catch_up(file), STEP_WAITING);
    put(file, end, end + 1000);
    assert_int_equal(catch_up(file), STEP_WAITING);
    put(file, 0, FILE_HEADER_SIZE);
    assert_int_equal(catch_up(file), STEP_DONE);

    const struct profile *profile = file->context->profile;
    assert_true(sample_count(file) > 100);
    assert_int_equal(sample_count(file), samples_before(file, end));
    assert_false(is_truncated(file));
    assert_null(ARRAY_LAST(profile->origins).damage);
    assert_null(note_find(&profile->notes, NOTE_NO_DATA));
    const char *host = "";
    ARRAY_EACH (fact, profile->facts.list)
        host = strcmp(fact->key, "host") == 0 ? fact->texts.items[0] : host;
    assert_string_equal(host, "example");
}

static void ends_when_the_writer_is_gone(void **state)
{
    const struct growing *file = *state;
    const uint64_t end = file->header.data.offset + file->header.data.size / 2;
    put(file, file->header.data.offset, end);
    assert_int_equal(catch_up(file), STEP_WAITING);
    reader_stop_following(file->reader);
    assert_int_equal(catch_up(file), STEP_DONE);
    assert_int_equal(sample_count(file), samples_before(file, end));
    assert_true(is_truncated(file));
}

static void waits_for_the_features_of_a_file_being_copied(void **state)
{
    const struct growing *file = *state;
    put(file, 0, file->whole.length - 100);
    assert_int_equal(catch_up(file), STEP_WAITING);
    put(file, 0, file->whole.length);
    assert_int_equal(catch_up(file), STEP_DONE);
    assert_false(is_truncated(file));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(follows_to_the_rewritten_header, start_file, end_file),
        cmocka_unit_test_setup_teardown(ends_when_the_writer_is_gone, start_file, end_file),
        cmocka_unit_test_setup_teardown(waits_for_the_features_of_a_file_being_copied, start_file,
                                        end_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
