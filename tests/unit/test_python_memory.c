/* A real Python's memory, as it is and with damage: the system's, and those of `make pythons`. */
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live/python/process.h"
#include "live/python/thread_names.h"

#include <cmocka.h>

enum { DAMAGED_READINGS = 400, MOST_READS_OF_A_READING = 20000000 };

static struct python_readers readers;
static struct {
    uint64_t count, random;
    uint64_t odds; /* one read in this many is damaged; or 0 */
} reads;

static uint64_t chance(void)
{
    return hash_number(++reads.random);
}

/* Fails, flips a bit, or leads back to the object itself, which makes a cycle. */
static bool read_damaged(void *remote, uint64_t address, void *to, size_t size)
{
    assert_true(++reads.count < MOST_READS_OF_A_READING);
    if (!remote_read(remote, address, to, size))
        return false;
    const uint64_t kind = reads.odds && size && chance() % reads.odds == 0 ? chance() % 4 : 4;
    if (kind == 1)
        ((uint8_t *)to)[chance() % size] ^= (uint8_t)(1 << chance() % 8);
    else if (kind == 2)
        memset(to, 0xff, size);
    else if (kind == 3 && size >= sizeof address)
        memcpy((char *)to + chance() % (size / 8) * 8, &address, sizeof address);
    return kind != 0;
}

static const char *name_of(const struct event_buffer *events, uint64_t key)
{
    const struct live_event *end = (const void *)(events->words.items + events->words.count);
    for (const struct live_event *event = (const void *)events->words.items; event < end;
         event = event_after(event)) {
        const struct python_function *function = event_body(event);
        if (event->kind == EVENT_PYTHON_FUNCTION && function->key == key)
            return (const char *)(function + 1);
    }
    return "";
}

/* "inner:8 outer:12 ", for as far as they are the script's own. */
static bool has_known_calls(const struct event_buffer *events)
{
    struct text calls = {0};
    for (uint32_t i = 0; i < readers.frames.depth; i++)
        if (readers.frames.frames[i].kind == PYTHON_CALL)
            text_format(&calls, "%s:%u ", name_of(events, readers.frames.frames[i].key),
                        readers.frames.frames[i].line);
    const bool is_known = starts_with(text_string(&calls), "inner:8 outer:12 ");
    text_free(&calls);
    return is_known;
}

/* Returns whether all of it was right. */
static bool read_thread(struct python_process *process, pid_t tid, struct event_buffer *events)
{
    struct python_thread thread = {0};
    char name[PYTHON_THREAD_NAME_SIZE];
    reads.count = 0;
    process->interpreter.memory.identity++;
    const uint64_t state = python_begin(process, &readers, &thread, tid);
    const struct python_interpreter *python = &process->interpreter;
    assert_true(python_read_frames(process, &readers, state, (struct live_event){0}, events) <=
                MOST_PYTHON_FRAMES);
    const bool has_name = read_thread_name(python, find_active_threads(python), state, name);
    return has_name && strcmp(name, "sleeper") == 0 && has_known_calls(events);
}

static pid_t start_sleeper(const char *python, int *input, pid_t *tid)
{
    int in[2], out[2];
    assert_int_equal(pipe(in) | pipe(out), 0);
    const pid_t pid = fork();
    if (!pid) {
        dup2(in[0], STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        close(in[1]);
        execl(python, python, "tests/programs/python/asleep.py", NULL);
        _exit(1);
    }
    close(in[0]);
    close(out[1]);
    char line[32] = "";
    FILE *output = fdopen(out[0], "r");
    assert_non_null(fgets(line, sizeof line, output));
    fclose(output);
    *tid = (pid_t)strtol(line, NULL, 10);
    *input = in[1];
    return pid;
}

static void check_python(const char *python, struct event_buffer *events)
{
    int input;
    pid_t tid;
    const pid_t pid = start_sleeper(python, &input, &tid);
    struct python_process process = {0};
    for (uint64_t time = 0; time <= SECOND; time += SECOND)
        python_update(&process, &readers, (struct live_event){.pid = pid, .tid = tid, .time = time},
                      events);
    assert_true(python_is_readable(&process));
    process.interpreter.memory.read = read_damaged;
    reads.odds = 0;
    assert_true(read_thread(&process, tid, events));

    unsigned spoilt = 0;
    for (unsigned i = 0; i < DAMAGED_READINGS; i++) {
        reads.odds = 4U << i % 8;
        spoilt += !read_thread(&process, tid, events);
    }
    assert_in_range(spoilt, DAMAGED_READINGS / 4, DAMAGED_READINGS);
    reads.odds = 0;
    assert_true(read_thread(&process, tid, events));

    close(input);
    assert_int_equal(waitpid(pid, NULL, 0), pid);
    assert_false(read_thread(&process, tid, events));
}

static void damage_ends_a_reading_and_spoils_no_later_one(void **state)
{
    (void)state;
    glob_t found = {0};
    struct event_buffer events = {0}; /* a reader describes each function only once */
    glob("/usr/bin/python3", 0, NULL, &found);
    glob("build/pythons/3.*/bin/python3", GLOB_APPEND, NULL, &found);
    const size_t count = found.gl_pathc;
    for (size_t i = 0; i < count; i++)
        check_python(found.gl_pathv[i], &events);
    ARRAY_FREE(events.words);
    globfree(&found);
    if (!count)
        skip();
}

static void only_finished_usual_builds_of_known_versions_are_read(void **state)
{
    (void)state;
    static const struct python_build unread[] = {
        {0},
        {.version = 0x030f00f0},
        {.version = 0x040b00f0},
        {.version = 0x030e00b2},
        {.version = 0x030e00f0, .is_free_threaded = 1},
        {.version = 0x030c00f0, .traces_references = 1},
    };
    for (size_t i = 0; i < COUNT_OF(unread); i++)
        assert_null(python_layout_of(unread[i]));
    assert_int_equal(python_layout_of((struct python_build){.has_3_9_symbol = 1})->minor, 9);
    assert_int_equal(python_layout_of((struct python_build){.version = 0x030e00c1})->minor, 14);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_ends_a_reading_and_spoils_no_later_one),
        cmocka_unit_test(only_finished_usual_builds_of_known_versions_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
