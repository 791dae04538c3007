/* The lines above the view: what is open, the views, the filters, the timeline and the way here. */
#include <string.h>

#include "base/system.h"
#include "report/phrases.h"
#include "ui/frame.h"
#include "ui/pages.h"
#include "ui/scope.h"
#include "ui/timeline.h"
#include "ui/viewer.h"

enum { PROGRESS_WIDTH = 10, LEAST_TITLE_WIDTH = 12 };

static void phrase_ending(struct text *text, const struct session_status *status)
{
    if (status->target_state == TARGET_KILLED)
        text_format(text, "killed by SIG%s",
                    sigabbrev_np(status->target_code) ? sigabbrev_np(status->target_code) : "RT");
    else if (status->target_state == TARGET_EXITED)
        text_format(text, "finished, exit %d", status->target_code);
    else
        text_add(text, "finished");
}

static void draw_state(const struct app *app, struct pen *pen)
{
    const struct session_status *status = &app->status;
    struct text text = {0};
    enum style style = STYLE_WARNING;
    if (status->phase == PHASE_LOADING) {
        text_format(&text, "%3d%%", status->percent_loaded);
        pen_write_last(pen, STYLE_ACCENT, text_string(&text));
        pen->end -= PROGRESS_WIDTH;
        struct pen bar = {MAXIMUM(pen->end, pen->x), pen->y, pen->end + PROGRESS_WIDTH};
        pen_bar(&bar, STYLE_ACCENT, status->percent_loaded / 100.0, PROGRESS_WIDTH);
        text_clear(&text);
        text_add(&text, "loading ");
        style = STYLE_ACCENT;
    } else if (is_overdue(app)) {
        text_format(&text, "working%s", glyphs->ellipsis);
        if (app->scope_is_pending || app->page.search || app->history.count)
            text_format(&text, " %s cancels", key_of("clear-search"));
    } else if (app->paused) {
        text_add(&text, "paused");
    } else if (status->phase == PHASE_AWAITING || status->reloading) {
        text_add(&text, status->reloading ? "reloading" : "waiting");
    } else if (status->phase == PHASE_LIVE) {
        text_format(&text, "%s live", glyphs->live);
        if (app->options->session.target.runs > 1)
            text_format(&text, ", run %u of %zu", status->run,
                        (size_t)app->options->session.target.runs);
        style = STYLE_LIVE;
    } else if (status->has_target) {
        phrase_ending(&text, status);
        style = status->target_code ? STYLE_WARNING : STYLE_ACCENT;
    }
    pen_write_last(pen, style, text_string(&text));
    pen->end -= text.length ? 2 : 0;
    if (status->fetches.ended < status->fetches.asked) {
        text_clear(&text);
        text_format(&text, "fetching names %u/%u", status->fetches.ended + 1,
                    status->fetches.asked);
        pen_write_last(pen, STYLE_ACCENT, text_string(&text));
        pen->end -= 2;
    }
    text_free(&text);
}

static void phrase_shares(struct text *text, const struct time_balance *balance, bool is_terse)
{
    const double percent =
        (double)MAXIMUM(balance->running + balance->ready + balance->waiting, 1) / 100;
    const double ready = (double)balance->ready / percent,
                 waiting = (double)balance->waiting / percent, notable = 10;
    text_format(text, " %s running %.0f%%", glyphs->dot, (double)balance->running / percent);
    const bool shows_ready = is_terse ? ready > waiting : ready >= notable;
    if (shows_ready)
        text_format(text, ", ready %.0f%%", ready);
    if (!shows_ready || (waiting >= notable && !is_terse))
        text_format(text, ", waiting %.0f%%", waiting);
}

/* The longest wording of the total that leaves the title its room. */
static void phrase_total(struct text *text, const struct answer *answer, int room)
{
    enum { BARE, WITH_RUNNING, WITH_SHARES, WITH_SCOPE, WITH_SAMPLES, WITH_TIMES };
    const struct metric_summary *metric = &answer->metric;
    for (int detail = WITH_TIMES; detail >= BARE; detail--) {
        text_clear(text);
        text_format(text, "%s %s%s", metric->name, answer->self_estimated ? "~" : "",
                    figure_of(metric->total, metric->unit).text);
        phrase_threads_in_total(text, answer);
        if (detail >= WITH_SCOPE && metric->scope)
            text_format(text, " %s", metric->scope);
        if (detail >= WITH_SAMPLES && metric->samples != UNKNOWN &&
            metric->samples != metric->total)
            text_format(text, " %s %s sample%s", glyphs->dot, figure_count(metric->samples).text,
                        plural(metric->samples));
        if (detail >= WITH_TIMES && answer->balance.is_known) {
            text_format(text, " %s ", glyphs->dot);
            phrase_balance(text, &answer->balance, ", ");
        } else if (detail >= WITH_RUNNING && answer->balance.is_known) {
            phrase_shares(text, &answer->balance, detail == WITH_RUNNING);
        }
        if (text_width(text_string(text)) <= room)
            return;
    }
}

/* Of a command that starts with the title, only the arguments are news. */
static const char *beyond_title(const char *program, const char *title)
{
    char *first_word = copy_string_n(program, strcspn(program, " "));
    const size_t repeated = strcmp(base_name(first_word), title) == 0 ? strlen(first_word) : 0;
    free(first_word);
    return program + repeated + (repeated && program[repeated]);
}

static void draw_title(const struct app *app, struct pen pen)
{
    const struct answer *answer = app->answer;
    pen_skip(&pen, 1);
    pen.end--;
    draw_state(app, &pen);
    const char *title = app->status.title;
    const char *program = answer && answer->program ? beyond_title(answer->program, title) : "";
    if (text_width(title) > pen_room(&pen) / 3)
        title = base_name(title);
    if (answer && answer->shot_count && (answer->has_only_shots || traits_of(app)->needs_shots)) {
        char *shots =
            format_string("%zu heap shot%s", answer->shot_count, plural(answer->shot_count));
        pen_write_last(&pen, STYLE_PLAIN, shots);
        pen.end -= 2;
        free(shots);
    } else if (answer && answer->metric.name) {
        struct text total = {0};
        const int wanted = text_width(title) + (*program ? text_width(program) + 3 : 0);
        phrase_total(&total, answer,
                     pen_room(&pen) -
                         MINIMUM(wanted, answer->balance.is_known ? LEAST_TITLE_WIDTH - 2
                                                                  : pen_room(&pen) / 2) -
                         2);
        if (text_width(text_string(&total)) + MINIMUM(wanted + 2, LEAST_TITLE_WIDTH) <=
            pen_room(&pen))
            pen_write_last(&pen, STYLE_PLAIN, text_string(&total));
        pen.end -= 2;
        text_free(&total);
    }
    pen_write_cut(&pen, STYLE_STRONG, title);
    if (*program && pen_room(&pen) > 6) {
        pen_format(&pen, STYLE_FAINT, " %s ", glyphs->dot);
        pen_write_cut(&pen, STYLE_PLAIN, program);
    }
}

static void press_tab(struct app *app, uint64_t view)
{
    app->mode = MODE_BROWSE;
    switch_view(app, (enum view)view);
}

static void draw_sampler(const struct app *app, struct pen *pen)
{
    enum { ROOMY_WIDTH = 110 };
    if (!sampler_to_name(app) || app->screen_width < WIDTH_FOR_SAMPLER_BY_TABS)
        return;
    char *phrase = format_string("%sby %s ", pen_room(pen) >= ROOMY_WIDTH ? "sampled " : "",
                                 sampler_to_name(app));
    pen_write_last(pen, STYLE_FAINT, phrase);
    free(phrase);
}

static void draw_tabs(struct app *app, struct pen pen)
{
    int roomy = 0, tight = 1;
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        if (!has_tab(app, view))
            continue;
        const int width = text_width(key_of_tab(app, view)) + text_width(view_traits[view].title);
        roomy += width + 3;
        tight += width + 2;
    }
    draw_sampler(app, &pen);
    const bool padded = roomy <= pen_room(&pen), titled = tight - 2 <= pen_room(&pen);
    pen_skip(&pen, !padded && tight - 2 != pen_room(&pen));
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        if (!has_tab(app, view))
            continue;
        const bool current = view == app->page.view;
        const int start = pen.x;
        pen_format(&pen, current ? STYLE_TAB : STYLE_KEY, "%s%s", padded ? " " : "",
                   key_of_tab(app, view));
        if (titled || current)
            pen_format(&pen, current ? STYLE_TAB : STYLE_PLAIN, " %s%s", view_traits[view].title,
                       padded ? " " : "");
        pen_skip(&pen, !padded);
        add_button(app, (struct area){start, pen.y, pen.x - start, 1}, press_tab, view);
    }
}

static struct pen take_line(struct area *area)
{
    struct pen pen = pen_in(take_top(area, 1), 0);
    pen_skip(&pen, 1);
    pen.end--;
    return pen;
}

static void draw_comparison(const struct answer *answer, struct area *area)
{
    struct text line = {0};
    phrase_total_change(&line, answer, glyphs->arrow);
    const uint64_t before = answer->base_total, after = answer->metric.total;
    struct pen pen = take_line(area);
    pen_write_cut(&pen,
                  change_is_noise(answer, before, after) ? STYLE_STRONG
                  : after > before                       ? STYLE_WORSE
                                                         : STYLE_BETTER,
                  text_string(&line));
    text_free(&line);
}

/* Of a line that is too long, the end is the news. */
static void write_tail(struct pen *pen, enum style style, const char *text)
{
    const int excess = text_width(text) - pen_room(pen);
    if (excess > 0) {
        pen_write(pen, style, glyphs->ellipsis);
        text += text_fitting(text, excess + text_width(glyphs->ellipsis));
    }
    pen_write(pen, style, text);
}

static void draw_filters(const struct app *app, struct area *area)
{
    struct text line = {0};
    describe_scope(app, &line);
    if (line.length) {
        struct pen pen = take_line(area);
        const struct answer *answer = app->answer;
        const struct scope *scope = &app->scope;
        const bool narrows = scope->rule_count || scope->moments.least || scope->type ||
                             scope->thread_pattern || scope->only_thread.exact ||
                             scope_is_timed(scope);
        for (size_t i = 0; narrows && answer && answer->metric.name && i < answer->metrics.count;
             i++) {
            const struct metric_summary *whole = &answer->metrics.items[i];
            if (strcmp(whole->name, answer->metric.name) != 0 ||
                whole->total == answer->metric.total || whole->total == UNKNOWN)
                continue;
            char *share =
                format_string("  %s of all", figure_share(answer->metric.total, whole->total).text);
            pen_write_last(&pen, STYLE_FAINT, share);
            free(share);
        }
        write_tail(&pen, STYLE_MATCH, text_string(&line));
    }
    text_free(&line);
}

static void draw_context(const struct app *app, struct area *area)
{
    struct text crumbs = {0}, context = {0};
    if (app->page.crumb)
        breadcrumbs(app, &crumbs);
    if (app->answer_is_for_page && view_of(app)->context)
        view_of(app)->context(app, &context);
    if (crumbs.length || context.length) {
        struct pen pen = take_line(area);
        const int spare = pen_room(&pen) - text_width(text_string(&crumbs)) - 2;
        if (!crumbs.length)
            pen_write_cut(&pen, STYLE_PLAIN, text_string(&context));
        else if (text_width(text_string(&context)) <= spare)
            pen_write_last(&pen, STYLE_FAINT, text_string(&context));
        write_tail(&pen, STYLE_ACCENT, text_string(&crumbs));
    }
    text_free(&crumbs);
    text_free(&context);
}

void draw_header(struct app *app, struct area *area)
{
    const int height = area->height;
    if (height >= 3)
        draw_title(app, pen_in(take_top(area, 1), 0));
    if (height >= 6)
        draw_tabs(app, pen_in(take_top(area, 1), 0));
    if (shows_text(app) || height < 8)
        return;
    const bool shows_costs = !traits_of(app)->needs_shots;
    if (shows_costs && app->answer && app->answer->compared)
        draw_comparison(app->answer, area);
    if (shows_costs)
        draw_filters(app, area);
    if (shows_costs && has_times(app) && (height >= 14 || app->mode == MODE_RANGE))
        timeline_draw(app, take_top(area, 1));
    if (height >= 10)
        draw_context(app, area);
}
