#include "ui/views.h"

#include "ui/sheet.h"

static const struct view_kind *const kinds[VIEW_COUNT] = {
    [VIEW_FLAT] = &flat_view,          [VIEW_CALLERS] = &neighbours_view,
    [VIEW_CALLEES] = &neighbours_view, [VIEW_TREE] = &tree_view,
    [VIEW_FLAME] = &flame_view,        [VIEW_SOURCE] = &source_view,
    [VIEW_THREADS] = &threads_view,    [VIEW_HEAP] = &heap_view,
    [VIEW_INFO] = &info_view,
};

const struct view_kind *view_kind(enum view view)
{
    return kinds[view];
}

const struct view_kind *view_of(const struct app *app)
{
    return view_kind(app->page.view);
}

bool has_tab(const struct app *app, enum view view)
{
    return kinds[view] && (!view_traits[view].needs_shots || view == app->page.view ||
                           app->status.can_take_shots || (app->answer && app->answer->shot_count));
}

bool explain_missing_callers(const struct app *app, struct area area)
{
    const struct answer *answer = app->answer;
    if (answer->has_callers)
        return false;
    const struct note *why =
        note_find(&answer->notes, answer->has_stacks ? NOTE_NO_STACKS : NOTE_NO_ARCS);
    draw_notice(area, why ? why->text : "No callers have been recorded.");
    return true;
}
