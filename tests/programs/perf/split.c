/* gcc -O2 splits each of the first two functions after its test. It joins `rejoined` again, and
 * inlines only the test of `halved`. The only one that calls itself is `descend`. */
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

static inline void descend(int depth)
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
    descend(wanted + 2);
    return 0;
}
