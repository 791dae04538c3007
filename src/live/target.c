#include "live/target.h"

struct target *target_start(struct load_context *context, const struct target_options *options,
                            struct error *error)
{
    (void)context;
    (void)options;
    fail(error, "this build cannot watch a target. Record a profile, and open that.");
    return NULL;
}

enum step target_step(struct target *target)
{
    (void)target;
    return STEP_DONE;
}
int target_patience(const struct target *target)
{
    (void)target;
    return -1;
}
void target_settle(struct target *target)
{
    (void)target;
}
struct target_status target_status(const struct target *target)
{
    (void)target;
    return (struct target_status){0};
}
bool target_finish(struct target *target, struct error *error)
{
    (void)target;
    (void)error;
    return true;
}
void target_free(struct target *target)
{
    (void)target;
}
void target_kill_launched(void)
{
}
