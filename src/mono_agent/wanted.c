#include "mono_agent/hook.h"
#include "mono_agent/launchers.h"

bool is_wanted_program(const char *path)
{
    return is_mono(path);
}
