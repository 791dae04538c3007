/* Spins below DEPTH calls, each of which has FRAME bytes of the stack and touches every STRIDE-th.
 */
#include "work.h"

#ifndef DEPTH
#define DEPTH 3
#endif
#ifndef FRAME
#define FRAME 16
#endif
#ifndef STRIDE
#define STRIDE 1
#endif

NO_INLINE static void spin(void)
{
    burn(200);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
NO_INLINE static int descend(int depth)
{
    volatile char room[FRAME];
    for (int i = 0; i < FRAME; i += STRIDE)
        room[i] = 1;
    if (depth)
        return descend(depth - 1) * room[0];
    spin();
    return room[0];
}

int main(void)
{
    return !descend(DEPTH);
}
