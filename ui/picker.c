#include "ui/picker.h"

#include <time.h>

#include "base/system.h"
#include "ui/sheet.h"

void offer_runs(struct app *app, struct runs *runs)
{
    const bool has_picked_all = app->runs;
    runs_free(app->runs);
    app->runs = runs;
    app->picked = has_picked_all ? runs->list.count : 0;
    if (!has_picked_all && app->mode == MODE_BROWSE)
        app->mode = MODE_PICKER;
}

void open_picker(struct app *app)
{
    if (!app->runs)
        app->runs = list_runs(app->status.folder);
    if (app->runs->list.count)
        app->mode = MODE_PICKER;
    else
        warn(app, "The profile's folder holds no others.");
}

void move_in_picker(struct app *app, enum motion motion)
{
    sheet_scroll(&app->picked, app->body, motion);
    app->picked = MINIMUM(app->picked, app->runs->list.count);
}

void pick_run(struct app *app)
{
    const struct runs *runs = app->runs;
    const struct slice paths = app->picked < runs->list.count
                                   ? runs->list.items[app->picked].paths
                                   : (struct slice){0, (uint32_t)runs->paths.count};
    for (uint32_t i = 0; i < paths.count; i++)
        ARRAY_PUSH(app->picked_paths, keep(app, runs->paths.items[paths.start + i]));
}

static void click_run(struct app *app, uint64_t index)
{
    app->picked = index;
    app->mode = MODE_BROWSE;
    pick_run(app);
}

static void describe_run(const struct runs *runs, const struct run_files *run, struct text *line)
{
    char date[32];
    const time_t seconds = (time_t)(run->modified / SECOND);
    strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S", localtime_r(&seconds, &(struct tm){0}));
    text_format(line, "%s  %-9s  %s", date, run->format ? run->format : "",
                base_name(runs->paths.items[run->paths.start]));
    if (run->paths.count > 1)
        text_format(line, " and %u more", run->paths.count - 1);
    if (run->program)
        text_format(line, "  %s %s", glyphs->dot, run->program);
}

void picker_draw(struct app *app, struct area area)
{
    const struct runs *runs = app->runs;
    struct pen pen = pen_in(take_top(&area, area.height > 4 ? 2 : 0), 0);
    pen_format(&pen, STYLE_STRONG, " This folder holds %zu run%s, newest first. Which one?",
               runs->list.count, plural(runs->list.count));
    const size_t height = (size_t)MAXIMUM(area.height, 1), top = app->picked / height * height;
    struct text line = {0};
    for (size_t i = top; i <= runs->list.count && i < top + height; i++) {
        text_clear(&line);
        if (i < runs->list.count)
            describe_run(runs, &runs->list.items[i], &line);
        else
            text_format(&line, "All %zu files, added up", runs->paths.count);
        pen = pen_in(area, (int)(i - top));
        add_button(app, (struct area){pen.x, pen.y, pen_room(&pen), 1}, click_run, i);
        pen_write(&pen, STYLE_ACCENT, i == app->picked ? glyphs->cursor : " ");
        pen_format(&pen, i == app->picked ? STYLE_SELECTED : STYLE_PLAIN, " %s ",
                   text_string(&line));
    }
    text_free(&line);
}
