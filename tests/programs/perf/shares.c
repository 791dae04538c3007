/* Spends three quarters of its time in heavy and one in light, for ROUNDS rounds of 40 ms. */
#include <stdlib.h>

#include "work.h"

NO_INLINE static void heavy(void)
{
    burn(30);
}

NO_INLINE static void light(void)
{
    burn(10);
}

NO_INLINE static void one_round(void)
{
    heavy();
    light();
}

int main(int count, char **arguments)
{
    for (long rounds = count > 1 ? strtol(arguments[1], NULL, 10) : 5; rounds; rounds--)
        one_round();
    return 0;
}
