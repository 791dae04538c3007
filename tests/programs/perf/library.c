/* Built twice, under two values of ENTRY: once to link, and once for dlopen. */
#include "work.h"

#ifndef ENTRY
#define ENTRY in_library
#endif

NO_INLINE static void hidden_work(void)
{
    burn(60);
}

void ENTRY(void)
{
    hidden_work();
    burn(20);
}
