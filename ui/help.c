#include "ui/help.h"

#include "ui/actions.h"
#include "ui/sheet.h"

/* NULL for an action that means the same in every view, and empty for one that means nothing here.
 */
static const char *meaning_here(const struct app *app, const struct action *action)
{
    const struct view_kind *view = view_of(app);
    const bool is_sideways = action->run_with == travel &&
                             (action->argument == MOVE_LEFT || action->argument == MOVE_RIGHT);
    if (action->run != drill_in && !is_sideways)
        return action_applies(app, action) && !action_is_everywhere(action) ? action->help : NULL;
    const char *meaning = !is_sideways                    ? view->on_enter
                          : action->argument == MOVE_LEFT ? view->on_left
                                                          : view->on_right;
    return meaning ? meaning : "";
}

static void add_action(const struct app *app, struct sheet *sheet, const struct action *action,
                       const char *help)
{
    struct text keys = {0};
    list_keys(action, &keys);
    if (keys.length && *help)
        sheet_entry(sheet, action_obstacle(app, action) ? STYLE_FAINT : STYLE_KEY,
                    text_string(&keys), help);
    text_free(&keys);
}

void help_draw(struct app *app, struct area area)
{
    struct sheet sheet = {.width = area.width, .label_width = MINIMUM(area.width / 3, 19)};
    sheet_heading(&sheet, arena_format(&sheet.strings, "Keys in %s", traits_of(app)->title));
    for (const struct action *action = actions; action->name; action++)
        if (meaning_here(app, action))
            add_action(app, &sheet, action, meaning_here(app, action));
    const char *heading = NULL;
    for (const struct action *action = actions; action->name; action++) {
        heading = action->group ? action->group : heading;
        if (meaning_here(app, action) || !action_applies(app, action))
            continue;
        if (heading)
            sheet_heading(&sheet, heading);
        heading = NULL;
        add_action(app, &sheet, action, action->help);
    }
    sheet_heading(&sheet, "In other views");
    for (const struct action *action = actions; action->name; action++)
        if (!action_applies(app, action))
            add_action(app, &sheet, action, action->help);
    sheet_heading(&sheet, "Reading the figures");
    sheet_entry(&sheet, STYLE_KEY, "Self", "The cost of the function's own code");
    sheet_entry(&sheet, STYLE_KEY, "Total", "That and all that it calls, counting recursion once");
    sheet_entry(&sheet, STYLE_KEY, "~",
                "An estimate. A blank is a figure that the profile cannot give");
    sheet_entry(&sheet, STYLE_KEY, glyphs->recursive, "A recursive call");
    sheet_draw(&sheet, area, &app->overlay_top);
}
