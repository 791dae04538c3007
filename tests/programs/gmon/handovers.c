/* `spin` takes all the time, under `order` and by way of libc. `check` calls `costly` through a
 * pointer too, at no cost. WAY says how libc comes to call it.
 *
 * With PROVEN, libc is given only cheap functions, and the time is all under `check`. */
#include <dirent.h>
#include <signal.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

#define NAMED_OR_VARIABLE 1
#define NAMED_OR_BRANCH 2
#define NAMED_OR_CASE 3
#define NAMED_ELSEWHERE 4
#define IGNORED_OR_VARIABLE 5
#define ACTION_REPLACED 6
#define SECOND_CALLBACK 7
#define BRIEF_CALLBACK 8
#define JUMP_BY_POINTER 9
#define POINTER_TO_LIBRARY 10
#define COUNTING_OFF 11
#define PROVEN 12
#ifndef WAY
#define WAY PROVEN
#endif

typedef int comparison(const void *left, const void *right);

void moncontrol(int is_on);

static volatile int is_cheap, yes = 1;
static int numbers[] = {2, 1};

APART static void spin(void)
{
    /* Some processors run an empty loop too fast to be sampled. */
    volatile unsigned long product = 1;
    for (long i = 0; i < 150000000 && !is_cheap; i++)
        product *= 1000003;
    is_cheap = 1;
}

APART static int costly(const void *left, const void *right)
{
    if (WAY == COUNTING_OFF)
        moncontrol(1);
    spin();
    return left > right;
}

APART static void handle(int number)
{
    yes += costly(&number, &number);
}

static comparison *volatile variable = costly;
static void (*volatile handler)(int) = handle;

APART static int rising(const void *left, const void *right)
{
    return left > right;
}

APART static int falling(const void *left, const void *right)
{
    return left < right;
}

APART static void ignore(int number)
{
    yes = number;
}

APART static void check(void)
{
    is_cheap = WAY != PROVEN;
    if (WAY == IGNORED_OR_VARIABLE || WAY == ACTION_REPLACED || WAY == PROVEN)
        handler(0);
    else
        variable(NULL, NULL);
    is_cheap = 0;
}

#if WAY == BRIEF_CALLBACK
APART static int forward(const void *left, const void *right)
{
    qsort(numbers, 2, sizeof *numbers, variable);
    return left > right;
}
#elif WAY == JUMP_BY_POINTER
APART static int forward(const void *left, const void *right)
{
    return variable(right, left);
}
#elif WAY == SECOND_CALLBACK
APART static int accept_all(const struct dirent *entry)
{
    return entry != NULL;
}
#endif

APART static void order(void)
{
#if WAY == NAMED_OR_VARIABLE
    comparison *other = variable;
    qsort(numbers, 2, sizeof *numbers, yes ? other : rising);
#elif WAY == NAMED_OR_BRANCH
    qsort(numbers, 2, sizeof *numbers, yes ? variable : rising);
#elif WAY == NAMED_OR_CASE
    comparison *chosen = variable;
    switch (yes) {
    case 0:
        chosen = rising;
        /* fall through */
    case 1:
        qsort(numbers, 2, sizeof *numbers, chosen);
        break;
    case 2:
        ignore(7);
        break;
    case 3:
        check();
        break;
    case 4:
        spin();
        break;
    default:
        yes = 5;
        break;
    case 5:
        handle(3);
    }
#elif WAY == NAMED_ELSEWHERE
    static comparison *volatile spare;
    spare = rising;
    qsort(numbers, 2, sizeof *numbers, variable);
#elif WAY == IGNORED_OR_VARIABLE
    signal(SIGUSR1, yes ? handler : SIG_IGN);
    raise(SIGUSR1);
#elif WAY == ACTION_REPLACED
    struct sigaction action = {.sa_handler = ignore};
    sigaction(SIGUSR2, &action, NULL);
    action.sa_handler = handler;
    sigaction(SIGUSR1, &action, NULL);
    raise(SIGUSR1);
#elif WAY == SECOND_CALLBACK
    static struct dirent **entries;
    scandir(".", &entries, accept_all, (__typeof__(alphasort) *)variable);
#elif WAY == BRIEF_CALLBACK || WAY == JUMP_BY_POINTER
    qsort(numbers, 2, sizeof *numbers, forward);
#elif WAY == POINTER_TO_LIBRARY
    static __typeof__(qsort) *volatile sort = qsort;
    sort(numbers, 2, sizeof *numbers, variable);
#elif WAY == COUNTING_OFF
    moncontrol(0);
    costly(NULL, NULL);
#else
    struct sigaction action = {.sa_handler = ignore};
    sigemptyset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    signal(SIGUSR2, yes ? ignore : SIG_IGN);
    for (int i = 0; i < yes; i++)
        qsort(numbers, 2, sizeof *numbers, yes ? rising : falling);
#endif
    is_cheap = 0;
}

int main(void)
{
    if (WAY == POINTER_TO_LIBRARY)
        qsort(numbers, 2, sizeof *numbers, falling);
    check();
    order();
    return 0;
}
