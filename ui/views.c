#include "ui/views.h"

#include "ui/sheet.h"

static const struct {
    const char *title;
    const struct view_kind *kind;
} views[PAGE_VIEWS] = {
    [VIEW_FLAT] = {"Flat", &flat_view},
    [VIEW_CALLERS] = {"Callers", &neighbours_view},
    [VIEW_CALLEES] = {"Callees", &neighbours_view},
    [VIEW_TREE] = {"Tree", &tree_view},
    [VIEW_FLAME] = {"Flame", &flame_view},
    [VIEW_SOURCE] = {"Source", &source_view},
    [VIEW_THREADS] = {"Threads", &threads_view},
    [VIEW_HEAP] = {"Heap", &heap_view},
    [VIEW_INFO] = {"Info", &info_view},
};

const struct view_kind *view_kind(enum view view)
{
    return views[view].kind;
}

const struct view_kind *view_of(const struct app *app)
{
    return view_kind(app->page.view);
}

const char *view_title(enum view view)
{
    return views[view].title;
}

bool explain_missing_callers(const struct app *app, struct area area)
{
    const struct answer *answer = app->answer;
    if (answer->has_callers)
        return false;
    const struct note *note =
        note_find(&answer->notes, answer->has_stacks ? NOTE_NO_STACKS : NOTE_NO_ARCS);
    if (note)
        draw_notice(area, note->text);
    return note;
}
