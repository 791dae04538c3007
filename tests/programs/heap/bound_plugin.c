/* A library that frees what its host allocates. */
#include <stdlib.h>

void plug_release(void *block);
void plug_keep(void);

static void *volatile kept;

void plug_release(void *block)
{
    free(block);
}

void plug_keep(void)
{
    kept = malloc(30000);
}
