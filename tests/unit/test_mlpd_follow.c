/* An .mlpd that is read while it grows. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/system.h"
#include "load/reader.h"

#include <cmocka.h>

struct followed {
    int fd;
    struct load_context *context;
    struct reader *reader;
};

static void append(const struct followed *file, const void *bytes, size_t size)
{
    assert_int_equal(write(file->fd, bytes, size), size);
    struct error error;
    enum step step;
    while (file->reader && (step = reader_step(file->reader, &error)) != STEP_WAITING)
        assert_int_equal(step, STEP_MORE);
}

/* This process has the file open for writing, so it is the writer of a header with its pid. */
static struct followed follow(const void *start, size_t size)
{
    struct followed file = {.fd = memfd_create("profile", 0),
                            .context = load_context_new((struct load_options){.follow = true})};
    append(&file, start, size);
    file.reader = reader_open(file.context, input_from_fd(dup(file.fd), "profile"), NULL);
    append(&file, "", 0);
    return file;
}

static void end(const struct followed *file)
{
    struct error error;
    reader_stop_following(file->reader);
    for (enum step step; (step = reader_step(file->reader, &error)) != STEP_DONE;)
        assert_int_equal(step, STEP_MORE);
}

static void release(const struct followed *file)
{
    reader_close(file->reader);
    load_context_free(file->context);
    close(file->fd);
}

static uint64_t total(const struct followed *file, const char *name)
{
    const struct profile *profile = file->context->profile;
    metric_id metric = 0;
    while (strcmp(profile->metrics.items[metric].name, name) != 0)
        metric++;
    return profile_metric_total(profile, metric).value;
}

static bool is_truncated(const struct followed *file)
{
    return ARRAY_LAST(file->context->profile->origins).truncation;
}

static bool has_note(const struct followed *file, enum note_code code)
{
    return note_find(&file->context->profile->notes, code);
}

/* A sum over the rows that depends on their names, and not on ids or on the order. */
static uint64_t fingerprint(const struct profile *profile)
{
    uint64_t sum = profile->heap.shots.count + 1000 * profile->notes.list.count;
    ARRAY_EACH (row, profile->samples.rows) {
        uint64_t path = profile->samples.series.items[row->series].metric;
        for (stack_id at = row->stack; at; at = profile->stacks.nodes.items[at].parent) {
            const struct frame *frame =
                &profile->frames.items[profile->stacks.nodes.items[at].frame];
            const char *name = profile->functions.items[frame->function].name;
            path = hash_pair(path, hash_bytes(name, strlen(name)));
        }
        sum += path * row->value + hash_number(path) * row->count;
    }
    return sum;
}

static void pieces_give_the_same_profile(void **state)
{
    (void)state;
    static const char *const paths[] = {
        "data/samples/mlpd-built-v5.mlpd", "data/samples/mlpd-built-v15.mlpd",
        "data/samples/mlpd-lock.mlpd", "data/samples/mlpd-sampled.mlpd"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct text content = {0};
        assert_true(read_regular(paths[i], 1 << 20, &content));
        const struct followed whole = follow(content.data, content.length);
        const struct followed pieces = follow(content.data, 4);
        for (size_t at = 4, size; at < content.length; at += size) {
            size = MINIMUM(1 + hash_number(at) % (content.length / 300), content.length - at);
            append(&pieces, content.data + at, size);
            reader_settle(pieces.reader, at % 2 ? SETTLE_STALLED : SETTLE_PROGRESS);
        }
        end(&whole);
        end(&pieces);
        assert_true(whole.context->profile->samples.rows.count > 5);
        assert_int_equal(fingerprint(pieces.context->profile), fingerprint(whole.context->profile));
        release(&whole);
        release(&pieces);
        text_free(&content);
    }
}

static void put(uint8_t *at, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        at[i] = (uint8_t)(number >> 8 * i);
}

static struct followed follow_process(pid_t pid)
{
    uint8_t header[42] = {1, 'Z', 'P', 'M', 1, 0, 14, 8};
    put(header + 24, (uint64_t)pid, 4);
    return follow(header, sizeof header);
}

static void append_buffer(const struct followed *file, uint64_t thread, uint64_t time,
                          const char *events, size_t size)
{
    uint8_t header[48] = {1, 'L', 'P', 'M'};
    put(header + 4, size, 4);
    put(header + 8, time, 8);
    put(header + 32, thread, 8);
    append(file, header, sizeof header);
    append(file, events, strlen(events));
}

/* Each of these takes a nanosecond. */
#define ENTER "\x23\x01\x08"
#define LEAVE "\x13\x01\x08"
#define START_WAITING "\x05\x01\x01\x08"
#define SYNC "\x0a\x01\x01"

static struct followed block_for_two_seconds(pid_t pid)
{
    const struct followed file = follow_process(pid);
    append_buffer(&file, 1, SECOND, ENTER START_WAITING, 7);
    for (uint64_t seconds = 2; seconds <= 3; seconds++) {
        append_buffer(&file, 2, seconds * SECOND, SYNC, 3);
        reader_settle(file.reader, SETTLE_PROGRESS);
    }
    return file;
}

static void a_blocked_thread_shows_its_time_once(void **state)
{
    (void)state;
    const struct followed file = block_for_two_seconds(getpid());
    assert_int_equal(total(&file, "time"), 2 * SECOND);
    assert_int_equal(total(&file, "lock-wait"), 2 * SECOND - 1);
    append_buffer(&file, 1, 4 * SECOND, LEAVE, 3);
    end(&file);
    assert_int_equal(total(&file, "time"), 3 * SECOND);
    assert_int_equal(total(&file, "calls"), 1);
    release(&file);
}

static void without_its_writer_a_call_ends_at_its_last_event(void **state)
{
    (void)state;
    const struct followed file = block_for_two_seconds(0);
    end(&file);
    assert_int_equal(total(&file, "time"), 1);
    release(&file);
}

static void notes_come_and_go_with_the_bytes(void **state)
{
    (void)state;
    for (int is_alive = 0; is_alive < 2; is_alive++) {
        const struct followed file = follow_process(is_alive ? getpid() : 0);
        reader_settle(file.reader, SETTLE_STALLED);
        assert_true(has_note(&file, NOTE_NO_DATA));
        append_buffer(&file, 1, SECOND, ENTER "\x13", 6);
        reader_settle(file.reader, SETTLE_STALLED);
        assert_false(has_note(&file, NOTE_NO_DATA));
        assert_int_equal(is_truncated(&file), !is_alive);
        assert_int_equal(total(&file, "calls"), 1);
        append(&file, "\x05\x00", 2);
        reader_settle(file.reader, SETTLE_PROGRESS);
        assert_false(is_truncated(&file));
        assert_int_equal(total(&file, "time"), 5);
        release(&file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_give_the_same_profile),
        cmocka_unit_test(a_blocked_thread_shows_its_time_once),
        cmocka_unit_test(without_its_writer_a_call_ends_at_its_last_event),
        cmocka_unit_test(notes_come_and_go_with_the_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
