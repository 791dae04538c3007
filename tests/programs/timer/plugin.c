/* To be loaded with dlopen, or preloaded, when it stands in for getppid. */
#include "burn.h"

BURNER(in_plugin)

int getppid(void)
{
    return 4711;
}
