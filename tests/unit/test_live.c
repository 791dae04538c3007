/* What a launched command leaves in the model, and a file that is rewritten while it is read. */
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live/process_tracker.h"
#include "live/target.h"

/* Last, since it makes a macro of `fail`. */
#include <cmocka.h>

#define COUNTING "i=0; while [ $i -lt 150000 ]; do i=$((i + 1)); done"

static char *own_name;

static struct load_context *watch_script(const char *script)
{
    static char shell[] = "sh", option[] = "-c", line[256];
    static char *const words[] = {shell, option, line, NULL};
    static const struct target_options options = {
        .command = words, .frequency = 999, .output_fd = STDERR_FILENO};
    snprintf(line, sizeof line, "%s", script);
    struct load_context *context = load_context_new((struct load_options){.follow = true});
    struct error error;
    struct target *target = target_start(context, &options, &error);
    assert_non_null(target);
    while (target_step(target) != STEP_DONE)
        poll(NULL, 0, target_patience(target));
    target_free(target);
    return context;
}

static void the_run_is_stated(void **unused)
{
    (void)unused;
    struct load_context *context = watch_script(COUNTING "; sleep 0.2; exit 7");
    const struct command_run *run = &context->profile->command;
    assert_string_equal(run->argv[1], "-c");
    assert_int_equal(run->state, COMMAND_EXITED);
    assert_int_equal(run->code, 7);
    assert_true(run->user > 10 * MILLISECOND);
    assert_true(run->wall >= run->user + run->system + 190 * MILLISECOND);
    load_context_free(context);

    context = watch_script("kill -9 $$");
    assert_int_equal(context->profile->command.state, COMMAND_KILLED);
    assert_int_equal(context->profile->command.code, SIGKILL);
    load_context_free(context);
}

static void threads_have_the_arguments_of_their_process(void **unused)
{
    (void)unused;
    struct load_context *context =
        watch_script("for name in one two; do sh -c '" COUNTING "; sleep 0.2; :' $name; done");
    if (!context->profile->threads.count && procfs_setting("perf_event_paranoid") > 2)
        skip();
    size_t ones = 0, twos = 0;
    ARRAY_EACH (thread, context->profile->threads) {
        ones += thread->command && ends_with(thread->command, "sleep 0.2; : one");
        twos += thread->command && ends_with(thread->command, "sleep 0.2; : two");
    }
    assert_true(ones && twos);
    load_context_free(context);
}

/* The child of identity_after. It stops before and after the change. */
static int change_identity(const char *change)
{
    raise(SIGSTOP);
    if (strcmp(change, "name") == 0) {
        prctl(PR_SET_NAME, "renamed");
    } else if (strcmp(change, "title") == 0) {
        memset(own_name, ' ', strlen(own_name) + sizeof "title");
        memcpy(own_name, (char[]){'a', ':', ' ', 'b'}, 4);
        memset(environ[0], ' ', strlen(environ[0]));
    }
    raise(SIGSTOP);
    return 0;
}

struct identity {
    int32_t rank;
    char name[PROCESS_NAME_SIZE], command[256];
};

/* The last that the tracker reports. Nothing takes its events until the child has ended. */
static struct identity identity_after(const char *change)
{
    static char rank[] = "PALS_RANKID=7";
    const pid_t child = fork();
    if (!child)
        _exit(execle(own_name, own_name, change, NULL, (char *[]){rank, NULL}));
    waitpid(child, NULL, WUNTRACED);
    struct error error;
    struct process_tracker *tracker = process_tracker_new(0);
    assert_true(process_tracker_add_root(tracker, child));
    struct recorder *recorder =
        recorder_start(process_tracker_job(tracker), (struct event_buffer){0}, &error);
    kill(child, SIGCONT);
    waitpid(child, NULL, WUNTRACED);
    poll(NULL, 0, 700);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);

    struct event_buffer events = {0};
    struct identity last = {0};
    recorder_take(recorder, &events);
    for (const struct live_event *event = (const void *)events.words.items;
         (const uint64_t *)event < events.words.items + events.words.count;
         event = event_after(event)) {
        const struct identity_event *sent = event_body(event);
        if (event->kind != EVENT_IDENTITY)
            continue;
        last.rank = sent->rank;
        memcpy(last.name, sent->name, sizeof last.name);
        snprintf(last.command, sizeof last.command, "%s", sent->command);
    }
    ARRAY_FREE(events.words);
    recorder_free(recorder);
    process_tracker_free(tracker);
    return last;
}

static void a_title_replaces_the_arguments_and_leaves_the_rank(void **unused)
{
    (void)unused;
    const struct identity plain = identity_after("nothing"), titled = identity_after("title");
    assert_true(starts_with(plain.command, own_name) && ends_with(plain.command, " nothing"));
    assert_string_equal(titled.command, "a: b");
    assert_int_equal(titled.rank, 7);
}

static void a_new_name_is_seen_while_the_worker_is_busy(void **unused)
{
    (void)unused;
    const struct identity renamed = identity_after("name");
    assert_string_equal(renamed.name, "renamed");
}

static void a_rewrite_is_noticed_whatever_its_length(void **unused)
{
    (void)unused;
    static const char *const later[] = {"the second run", "short", "the second run, and longer"};
    for (size_t i = 0; i < COUNT_OF(later); i++) {
        const int fd = memfd_create("log", MFD_CLOEXEC);
        struct input *input = input_from_fd(dup(fd), "log");
        input_follow(input, true);
        dprintf(fd, "the first");
        input_peek(input, 100);
        dprintf(fd, " run.");
        input_peek(input, 100);
        assert_false(input_is_rewritten(input));
        assert_int_equal(ftruncate(fd, 0), 0);
        assert_int_equal(pwrite(fd, later[i], strlen(later[i]), 0), strlen(later[i]));
        input_peek(input, 100);
        assert_true(input_is_rewritten(input));
        input_close(input);
        close(fd);
    }
}

int main(int count, char **arguments)
{
    own_name = arguments[0];
    if (count > 1)
        return change_identity(arguments[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_run_is_stated),
        cmocka_unit_test(threads_have_the_arguments_of_their_process),
        cmocka_unit_test(a_title_replaces_the_arguments_and_leaves_the_rank),
        cmocka_unit_test(a_new_name_is_seen_while_the_worker_is_busy),
        cmocka_unit_test(a_rewrite_is_noticed_whatever_its_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
