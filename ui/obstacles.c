/* Until the first data has come nothing is known, and keys that are typed ahead get the benefit of
 * the doubt wherever they can do no harm. */
#include "ui/obstacles.h"

#include "ui/views.h"

static const char *unless(const struct app *app, bool is_there, const char *obstacle)
{
    const bool is_known = app->answer && (app->answer->metric.name || app->answer->shot_count);
    return is_there || !is_known ? NULL : obstacle;
}

const struct metric_summary *wall_metric(const struct app *app)
{
    for (size_t i = 0; app->answer && i < app->answer->metrics.count; i++)
        if (app->answer->metrics.items[i].measure == MEASURE_WALL)
            return &app->answer->metrics.items[i];
    return NULL;
}

const struct metric_summary *survivors_metric(const struct app *app)
{
    for (size_t i = 0; app->answer && i < app->answer->metrics.count; i++)
        if (app->answer->metrics.items[i].sum == LEVEL_BY_SHOT)
            return &app->answer->metrics.items[i];
    return NULL;
}

const char *lacks_times(const struct app *app)
{
    return has_times(app) ? NULL
                          : "This profile holds no times. perf.data, .mlpd and live runs do.";
}

const char *lacks_wall(const struct app *app)
{
    if (wall_metric(app))
        return NULL;
    return app->status.has_target
               ? "No waits have been read from this run. Info says what could not be watched."
               : "This profile holds no waits. `proftui -- COMMAND` and -p PID record them.";
}

const char *lacks_holders(const struct app *app)
{
    for (size_t i = 0; wall_metric(app) && i < app->answer->metrics.count; i++)
        if (app->answer->metrics.items[i].measure == MEASURE_BLOCKING)
            return NULL;
    return wall_metric(app) ? "No thread has been seen to wait for a lock." : lacks_wall(app);
}

const char *lacks_callers(const struct app *app)
{
    return unless(app, app->answer && (app->answer->has_callers || !app->answer->metric.name),
                  "This profile knows of no callers. Info says why.");
}

const char *lacks_inlines(const struct app *app)
{
    return unless(
        app,
        app->scope.inlines || (app->answer && app->answer->has_stacks && app->answer->has_binaries),
        "Inlined frames need a metric with stacks, and the binary that it was recorded from.");
}

const char *lacks_wrappers(const struct app *app)
{
    return unless(app, app->scope.wrappers || (app->answer && app->answer->has_wrappers),
                  "No frames are folded away here. Mono's wrappers are, and the allocator's in a "
                  "heap profile.");
}

const char *lacks_idle(const struct app *app)
{
    return unless(app, app->scope.idle || (app->answer && app->answer->has_idle),
                  "This metric leaves no idle threads out. wall and Mono's samples do.");
}

const char *lacks_machine_code(const struct app *app)
{
    return unless(
        app, app->page.source.disassemble || (app->answer && app->answer->has_binaries),
        "There is no machine code to show: this profile has no binary with addresses in it.");
}

const char *lacks_metrics(const struct app *app)
{
    const bool is_lost = app->answer && app->answer->metrics.count && !app->answer->metric.name;
    return is_lost || (app->answer && app->answer->metrics.count > 1)
               ? NULL
               : "This profile has only one metric.";
}

const char *lacks_shots(const struct app *app)
{
    return unless(
        app, app->status.can_take_shots || (app->answer && app->answer->shot_count),
        "This profile holds no heap shots. For memory, run `proftui -m heap-bytes -- COMMAND`.");
}

const char *lacks_shots_and_times(const struct app *app)
{
    return lacks_shots(app) && view_for_key(app, VIEW_HEAP) == VIEW_HEAP
               ? "This profile holds no times and no heap shots. "
                 "`proftui -- COMMAND` records times."
               : NULL;
}

const char *lacks_second_shot(const struct app *app)
{
    return app->answer_is_for_page && app->answer->shot_count > 1
               ? NULL
               : "That needs two shots. Record more with heapshot=1gc or heapshot=ondemand.";
}

const char *lacks_survivors(const struct app *app)
{
    return survivors_metric(app) ? NULL
                                 : "This log does not say where objects were allocated. Run "
                                   "`proftui -m heap-bytes -- mono PROGRAM.exe`.";
}

const char *takes_no_shots(const struct app *app)
{
    return app->status.can_take_shots
               ? NULL
               : "Shots can be taken only while `proftui -m heap-bytes -- mono PROGRAM.exe` runs.";
}

const char *lacks_output(const struct app *app)
{
    return app->output_fd >= 0 ? NULL : "Only a command that proftui launched has output here.";
}

const char *cannot_rerun(const struct app *app)
{
    return app->status.has_target && !app->status.launched
               ? "Only a command that proftui launched can be run again."
               : NULL;
}

const char *lacks_folder(const struct app *app)
{
    return *app->status.folder || app->runs ? NULL
                                            : "Only files have a folder to pick others from.";
}
