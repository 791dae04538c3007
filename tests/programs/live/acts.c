/* Does what its arguments say, in order, so that a test can script a run.
 *
 *   first MS, second MS   spin in that function for so much CPU time, in calls of 5 ms
 *   library MS            spin in libc
 *   count N               call `counted` N times
 *   wander FILE           spin under stacks that never repeat, until the file exists
 *   draw SIGNAL           read random bytes, a gigabyte in each system call, until that signal
 *   sleep MS
 *   linger                wait long enough to be read; it spins, so a busy machine stretches it
 *   fork                  the child does what follows, up to `join`; the parent waits there
 *   daemon                the parent exits, and the child carries on
 *   escape                leave a child in a session of its own, and print its pid
 *   exec                  the rest of the arguments are a command
 *   cd FOLDER, say TEXT, touch FILE, await FILE, signal NUMBER, exit STATUS
 *   spent FILE            write the seconds of CPU time so far
 *   graceful, stubborn    exit normally on SIGTERM; ignore it
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;

static clock_t overshoot;

/* Each spin makes up for the one before, or a slow machine would overshoot a long run by a tenth.
 */
#define SPIN_FOR(milliseconds, work)                                                         \
    for (const clock_t end = clock() + (milliseconds) * (CLOCKS_PER_SEC / 1000) - overshoot; \
         (overshoot = clock() - end) < 0;)                                                   \
        for (long i = 0; i < 200000; i++)                                                    \
    work

void first(void)
{
    SPIN_FOR(5, sink += i);
}

void second(void)
{
    SPIN_FOR(5, sink -= i);
}

void counted(void)
{
    sink++;
}

void library(long milliseconds)
{
    static char block[1 << 20];
    void *(*volatile fill)(void *, int, size_t) = memset;
    SPIN_FOR(milliseconds, (fill(block, 1, sizeof block), i += 5000));
}

static void go_right(int depth);

static void go_left(int depth)
{
    if (depth)
        (random() % 2 ? go_left : go_right)(depth - 1);
    for (int i = 0; !depth && i < 5000; i++)
        sink += i;
}

static void go_right(int depth)
{
    (depth && random() % 2 ? go_right : go_left)(depth ? depth - 1 : 0);
}

static volatile sig_atomic_t is_signalled;

static void note_signal(int number)
{
    is_signalled = number;
}

static void draw(int last_signal)
{
    enum { PARTS = 1024 };
    static char block[1 << 20];
    static struct iovec parts[PARTS];
    signal(last_signal, note_signal);
    for (int i = 0; i < PARTS; i++)
        parts[i] = (struct iovec){block, sizeof block};
    const int source = open("/dev/urandom", O_RDONLY);
    while (!is_signalled && readv(source, parts, PARTS) > 0)
        continue;
}

static void rest(long milliseconds)
{
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0)
        continue;
}

static void escape(void)
{
    const pid_t child = fork();
    if (!child) {
        setsid();
        execlp("sleep", "sleep", "600", (char *)NULL);
        _exit(1);
    }
    printf("%d\n", child);
}

static void write_spent(const char *path)
{
    FILE *file = fopen(path, "w");
    fprintf(file, "%f\n", (double)clock() / CLOCKS_PER_SEC);
    fclose(file);
}

static void act(const char *verb, const char *object)
{
    const long number = strtol(object, NULL, 10);
    for (long i = 0; strcmp(verb, "first") == 0 && i < number / 5; i++)
        first();
    for (long i = 0; strcmp(verb, "second") == 0 && i < number / 5; i++)
        second();
    for (long i = 0; strcmp(verb, "count") == 0 && i < number; i++)
        counted();
    while (strcmp(verb, "await") == 0 && access(object, F_OK) != 0)
        rest(5);
    while (strcmp(verb, "wander") == 0 && access(object, F_OK) != 0)
        go_left(100);
    if (strcmp(verb, "library") == 0)
        library(number);
    else if (strcmp(verb, "draw") == 0)
        draw((int)number);
    else if (strcmp(verb, "sleep") == 0)
        rest(number);
    else if (strcmp(verb, "say") == 0)
        puts(object);
    else if (strcmp(verb, "touch") == 0)
        fclose(fopen(object, "w"));
    else if (strcmp(verb, "spent") == 0)
        write_spent(object);
    else if (strcmp(verb, "signal") == 0)
        raise((int)number);
    else if (strcmp(verb, "exit") == 0 || (strcmp(verb, "cd") == 0 && chdir(object) != 0))
        exit((int)number);
}

int main(int argc, char **argv)
{
    (void)argc;
    setvbuf(stdout, NULL, _IONBF, 0);
    for (char **word = argv + 1; *word; word++) {
        if (strcmp(*word, "fork") == 0) {
            if (fork() != 0) {
                while (strcmp(*word, "join") != 0)
                    word++;
                wait(NULL);
            }
        } else if (strcmp(*word, "join") == 0 || (strcmp(*word, "daemon") == 0 && fork() != 0)) {
            return 0;
        } else if (strcmp(*word, "linger") == 0) {
            library(250);
            rest(150);
        } else if (strcmp(*word, "escape") == 0) {
            escape();
        } else if (strcmp(*word, "graceful") == 0) {
            signal(SIGTERM, exit); /* NOLINT(bugprone-signal-handler): the spins hold no lock */
        } else if (strcmp(*word, "stubborn") == 0) {
            signal(SIGTERM, SIG_IGN);
        } else if (strcmp(*word, "exec") == 0) {
            /* The profiling timer survives an exec, and its signal would end the new program. */
            signal(SIGPROF, SIG_IGN);
            execv(word[1], word + 1);
        } else if (strcmp(*word, "daemon") != 0) {
            act(word[0], word[1]);
            word++;
        }
    }
    return 0;
}
