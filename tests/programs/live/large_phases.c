/* `prepare` has a tenth of the time and `solve` the rest. Both work below frames that are larger
 * together than a sample's copy of the stack, and in `solve` the copy never shows who called. */
#include <string.h>
#include <time.h>

#define APART __attribute__((noinline))

static volatile long sink;

static inline __attribute__((always_inline)) void spin(long milliseconds)
{
    for (const clock_t end = clock() + milliseconds * 1000; clock() < end;)
        for (int i = 0; i < 1000000; i++)
            sink += i;
}

static APART void inner(long milliseconds)
{
    char buffer[36 << 10];
    memset(buffer, 1, sizeof buffer);
    __asm__ volatile("" : : "r"(buffer) : "memory");
    spin(milliseconds);
}

static APART void outer(int goes_deeper, long milliseconds)
{
    char buffer[44 << 10];
    memset(buffer, 1, sizeof buffer);
    __asm__ volatile("" : : "r"(buffer) : "memory");
    if (goes_deeper)
        inner(milliseconds);
    else
        spin(milliseconds);
    sink++;
}

static APART void prepare(void)
{
    outer(0, 150);
    sink++;
}

static APART void solve(void)
{
    outer(1, 1350);
    sink--;
}

int main(void)
{
    prepare();
    solve();
    return 0;
}
