#include "ui/views.h"

#include "ui/keys.h"
#include "ui/obstacles.h"
#include "ui/sheet.h"

static const struct view_kind *const kinds[VIEW_COUNT] = {
    [VIEW_FLAT] = &flat_view,          [VIEW_CALLERS] = &neighbours_view,
    [VIEW_CALLEES] = &neighbours_view, [VIEW_TREE] = &tree_view,
    [VIEW_FLAME] = &flame_view,        [VIEW_SOURCE] = &source_view,
    [VIEW_THREADS] = &threads_view,    [VIEW_HEAP] = &heap_view,
    [VIEW_INFO] = &info_view,          [VIEW_SLOWEST] = &slowest_view,
    [VIEW_TIMELINE] = &timeline_view,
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
    const enum view current = app->page.view;
    const bool has_shots = app->status.can_take_shots || (app->answer && app->answer->shot_count);
    if (view == current)
        return true;
    if (view == VIEW_HEAP || view == VIEW_SLOWEST)
        return current != VIEW_HEAP && current != VIEW_SLOWEST &&
               (view == VIEW_HEAP ? has_shots : !has_shots && has_times(app));
    return kinds[view] && view != VIEW_TIMELINE && (view != VIEW_FLAME || current != VIEW_TIMELINE);
}

/* Info moves up where it would follow a gap. Its own key still works. */
static bool has_info_early(const struct app *app)
{
    return app->answer && app->answer->metric.name && !has_times(app) && !has_tab(app, VIEW_HEAP) &&
           !has_tab(app, VIEW_SLOWEST);
}

static enum view tab_of(const struct app *app, enum view view)
{
    if (view == VIEW_INFO && has_info_early(app))
        return VIEW_HEAP;
    return view == VIEW_TIMELINE ? VIEW_FLAME : view == VIEW_SLOWEST ? VIEW_HEAP : view;
}

const char *key_of_tab(const struct app *app, enum view view)
{
    return key_of(view_traits[tab_of(app, view)].name);
}

enum view view_for_key(const struct app *app, enum view tab)
{
    const enum view current = app->page.view;
    if (tab == VIEW_HEAP && has_info_early(app))
        return VIEW_INFO;
    if (tab == VIEW_FLAME && current == VIEW_FLAME && has_times(app))
        return VIEW_TIMELINE;
    if (tab == VIEW_HEAP && has_times(app) && (current == VIEW_HEAP || lacks_shots(app)))
        return VIEW_SLOWEST;
    return tab;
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
