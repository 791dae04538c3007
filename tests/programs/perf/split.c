/* gcc -O2 splits each of the first three functions after its test. It joins `rejoined` again, and
 * inlines only the test of the other two. The only one that calls itself is `descend`. */
#include "work.h"

#define EIGHT_TIMES(work) work work work work work work work work

static volatile int wanted = 1;

void rejoined(void)
{
    if (!wanted)
        return;
    EIGHT_TIMES(burn(10);)
}

void halved(void)
{
    if (!wanted)
        return;
    EIGHT_TIMES(burn(5); burn(5);)
}

#define COUNT_TO(end)                              \
    for (volatile int i = 0; i < (end); i = i + 1) \
        continue;

/* Its time is in its own lines. */
void counting(void)
{
    if (!wanted)
        return;
    EIGHT_TIMES(COUNT_TO(4000000))
    EIGHT_TIMES(COUNT_TO(8000000))
}

static inline void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    burn(20);
    if (depth)
        descend(depth - 1);
    wanted = 1;
}

static void (*volatile const unseen)(void) = rejoined;

int main(void)
{
    unseen();
    halved();
    halved();
    counting();
    counting();
    descend(wanted + 2);
    return 0;
}
