/* For a while, any system call raises SIGSYS, as under Wine. */
#include <stdio.h>
#include <sys/prctl.h>

enum { SET_DISPATCH = 59, ALLOW = 0, BLOCK = 1 };

static volatile char selector;

int main(void)
{
    prctl(SET_DISPATCH, 1, 0, 0, &selector);
    selector = BLOCK;
    for (volatile long i = 0; i < 100000000; i++)
        continue;
    selector = ALLOW;
    puts("alive");
    return 0;
}
