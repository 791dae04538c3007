#include <errno.h>

#include "report/export.h"

void write_pprof(FILE *out, const struct answer *tree)
{
    (void)tree;
    (void)out;
    abort();
}
