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

#include "live/family.h"
#include "live/lookout.h"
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

static void a_title_replaces_the_arguments(void **unused)
{
    (void)unused;
    const pid_t child = fork();
    if (!child) {
        raise(SIGSTOP);
        memset(own_name, ' ', strlen(own_name));
        memcpy(own_name, (char[]){'a', ':', ' ', 'b'}, 4);
        raise(SIGSTOP);
        _exit(0);
    }
    struct family family = {0};
    waitpid(child, NULL, WUNTRACED);
    family_add(&family, child);
    family_update(&family);
    assert_string_equal(family_identity(&family, child)->command, own_name);
    kill(child, SIGCONT);
    waitpid(child, NULL, WUNTRACED);
    family_update(&family);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_string_equal(family_identity(&family, child)->command, "a: b");
    family_free(&family);
}

static void a_rank_outlasts_the_environment_that_held_it(void **unused)
{
    (void)unused;
    char arguments[] = "solver input", title[] = "solver: step 2";
    struct family family = {0};
    family_recall(&family, &(struct identity){.pid = 9, .rank = 4, .command = arguments});
    family_recall(&family, &(struct identity){.pid = 9, .rank = NO_RANK, .command = title});
    assert_int_equal(family_identity(&family, 9)->rank, 4);
    assert_string_equal(family_identity(&family, 9)->command, title);
    family_free(&family);
}

/* The child of watch_late. It stops before and after the change. */
static int change_identity(const char *change)
{
    raise(SIGSTOP);
    if (strcmp(change, "name") == 0)
        prctl(PR_SET_NAME, "renamed");
    else
        memset(environ[0], ' ', strlen(environ[0]));
    raise(SIGSTOP);
    return 0;
}

/* Only the lookout sees the child before its change. */
static struct identity watch_late(const char *change, bool ends_first)
{
    enum { MILLISECONDS_TO_BE_SEEN = 700 };
    static char rank[] = "PALS_RANKID=7";
    struct watched watched = {.pid = fork(), .start = monotonic_now()};
    if (!watched.pid)
        _exit(execle(own_name, own_name, change, NULL, (char *[]){rank, NULL}));
    waitpid(watched.pid, NULL, WUNTRACED);
    struct error error;
    struct lookout *lookout = lookout_start(&watched, &error);
    poll(NULL, 0, MILLISECONDS_TO_BE_SEEN);
    kill(watched.pid, SIGCONT);
    waitpid(watched.pid, NULL, WUNTRACED);
    poll(NULL, 0, MILLISECONDS_TO_BE_SEEN);
    if (!ends_first) {
        family_add(&watched.family, watched.pid);
        family_update(&watched.family);
    }
    lookout_report(lookout, &watched.family);
    kill(watched.pid, SIGKILL);
    waitpid(watched.pid, NULL, 0);
    const struct identity identity = *family_identity(&watched.family, watched.pid);
    lookout_free(lookout);
    family_free(&watched.family);
    return identity;
}

static void the_lookout_passes_on_a_new_name_and_a_lost_rank(void **unused)
{
    (void)unused;
    const struct identity renamed = watch_late("name", true);
    assert_string_equal(renamed.name, "renamed");
    assert_int_equal(watch_late("environment", false).rank, 7);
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
    if (count > 1)
        return change_identity(arguments[1]);
    own_name = arguments[0];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_run_is_stated),
        cmocka_unit_test(threads_have_the_arguments_of_their_process),
        cmocka_unit_test(a_title_replaces_the_arguments),
        cmocka_unit_test(a_rank_outlasts_the_environment_that_held_it),
        cmocka_unit_test(the_lookout_passes_on_a_new_name_and_a_lost_rank),
        cmocka_unit_test(a_rewrite_is_noticed_whatever_its_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
