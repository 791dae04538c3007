#include "base/cancel.h"

static _Thread_local const atomic_bool *watched;

const atomic_bool *cancel_on(const atomic_bool *flag)
{
    const atomic_bool *before = watched;
    watched = flag;
    return before;
}

bool is_cancelled(void)
{
    return watched && atomic_load_explicit(watched, memory_order_relaxed);
}
