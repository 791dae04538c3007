#include "ui/tracing.h"

#include "ui/keys.h"

const char *cannot_trace(const struct app *app)
{
    if (app->status.has_target && app->status.phase == PHASE_LIVE)
        return NULL;
    return "Calls can be timed only while a program runs: `proftui --trace NAME -- COMMAND`, or -p "
           "PID.";
}

void toggle_tracing(struct app *app)
{
    const struct function_ref function = selected_function(app);
    const struct row *row = selected_row(app);
    if (app->status.is_tracing) {
        worker_trace(app->worker, 0);
    } else if (!function.identity) {
        warn(app, "Move to a function first.");
    } else {
        /* So that the cursor stays with it, and Slowest takes it for its subject. */
        app->page.selected = row ? row->path : app->page.selected;
        worker_trace(app->worker, function.identity);
    }
}

void tell_of_tracing(struct app *app, const struct session_status *status)
{
    if (status->tracing.number == app->status.tracing.number)
        return;
    if (*status->tracing.failure)
        warn(app, "%s", status->tracing.failure);
    else if (status->is_tracing)
        tell(app, "Its calls are now counted and timed. %s shows the slowest, and %s stops.",
             key_of("heap"), key_of("trace"));
    else
        tell(app, "No more calls are timed. Those so far stay.");
}
