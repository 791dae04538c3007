/* Puts 90,000 samples into one 16-bit bin, as a quarter of an hour in a tight loop would. It must
 * be linked statically, to reach libc's tables. */
#include <stdint.h>
#include <sys/gmon.h>
#include <time.h>
#include <unistd.h>

extern struct gmonparam _gmonparam;

void credited(void)
{
    __asm__(".skip 4096, 0");
}

int main(void)
{
    const uintptr_t middle = (uintptr_t)credited + 2048;
    for (int i = 0; i < 3; i++) {
        _gmonparam.kcount[(middle - _gmonparam.lowpc) / 4] += 30000;
        for (const clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
            continue;
        usleep(150000);
    }
    return 0;
}
