#include "ui/scope.h"

#include <string.h>

#include "base/system.h"
#include "model/wall.h"
#include "ui/obstacles.h"
#include "ui/pages.h"
#include "ui/prompt.h"
#include "ui/shorten.h"
#include "ui/views.h"

#define RECENT (5 * SECOND)
enum { WIDEST_RULE = 30 };

struct scope *change_scope(struct app *app)
{
    ARRAY_PUSH(app->earlier_scopes, app->scope);
    app->must_ask = app->scope_is_pending = true;
    return &app->scope;
}

void undo_scope(struct app *app)
{
    const char *metric = app->scope.metric;
    const bool had_moments = app->scope.moments.least;
    struct text line = {0};
    describe_scope(app, &line);
    if (app->earlier_scopes.count)
        app->scope = app->earlier_scopes.items[--app->earlier_scopes.count];
    else if (line.length)
        app->scope = (struct scope){0}; /* what the command line asked for */
    else
        tell(app, "There is no filter to undo.");
    text_free(&line);
    app->scope.metric = metric;
    app->compare &= !had_moments || app->scope.moments.least || app->status.has_base;
    app->scope_is_pending = false;
    if (app->earlier_scopes.count < app->page.narrowed_at) {
        app->page.narrowed_at = 0;
        app->page.crumb = NULL;
        app->page.is_drilled = false;
    }
    app->must_ask = true;
}

void narrow_to_selection(struct app *app, int rule_kind)
{
    const enum rule_kind kind = (enum rule_kind)rule_kind;
    const struct row *row = selected_row(app);
    const enum grouping by = traits_of(app)->rows == ROWS_LABELS ? app->page.by : BY_FUNCTION;
    const struct function_ref selection =
        row && by != BY_FUNCTION ? (struct function_ref){row->identity, keep(app, row->name)}
                                 : selected_function(app);
    if (!row || !selection.identity)
        return;
    if (groups_types(by) && kind == RULE_FOCUS) {
        change_scope(app)->type = selection.name;
        app->scope.metric = keep(app, app->answer->metric.name);
    } else if (groups_types(by)) {
        warn(app, "%s can only be focused on.", by == BY_TYPE ? "A type" : "An object");
    } else if (app->scope.rule_count == MOST_RULES) {
        warn(app, "That is as many filters as can stack. Undo one with %s.", key_of("undo"));
    } else {
        struct scope *scope = change_scope(app);
        scope->rules[scope->rule_count++] =
            (struct rule){kind, selection.name, selection.identity, by};
    }
}

void toggle_switch(struct app *app, int offset)
{
    bool *is_on = (bool *)((char *)change_scope(app) + offset);
    *is_on = !*is_on;
    /* The selected function may be left with nothing, far down among others like it. */
    if (traits_of(app)->rows == ROWS_LABELS)
        app->page.selected = 0;
}

static void accept_correction(struct app *app)
{
    const char *typed = text_string(&app->prompt.typed);
    const bool is_own = *typed != '-';
    typed += *typed == '-' || *typed == '+';
    if (!*typed)
        return;
    if (app->scope.correction_count == MOST_CORRECTIONS) {
        warn(
            app,
            "That is as many corrections as can stack. Undo one with %s, and join patterns with |.",
            key_of("undo"));
        return;
    }
    struct scope *scope = change_scope(app);
    scope->corrections[scope->correction_count++] = (struct correction){keep(app, typed), is_own};
    scope->own = true;
}

void correct_ownership(struct app *app)
{
    open_prompt(app,
                (struct prompt){.label = "My code: ",
                                .hint = "a name, module or path; -NAME for what is not",
                                .accept = accept_correction},
                "");
}

static void use_metric(struct app *app, const char *name)
{
    app->scope.metric = keep(app, name);
    app->scope.type = NULL;
    app->page.by = groups_types(app->page.by) ? BY_FUNCTION : app->page.by;
    app->page.sort = app->page.sort > SORT_NAME ? traits_of(app)->sort : app->page.sort;
    app->compare &= app->status.has_base;
    app->must_ask = true;
}

void settle_on_metric(struct app *app)
{
    if (!app->settled_metric && !app->scope.metric && app->answer &&
        app->answer->balance.is_known && app->answer->metric.total)
        app->settled_metric = keep(app, app->answer->metric.name);
}

void toggle_wall(struct app *app)
{
    const struct answer *answer = app->answer;
    const char *wall = keep(app, wall_metric(app)->name);
    const char *now = keep(app, app->scope.metric ? app->scope.metric : answer->metric.name);
    const char *other = now == wall ? app->running_metric : wall;
    ARRAY_EACH (metric, answer->metrics)
        if (!other && measure_is_cpu(metric->measure))
            other = metric->name;
    if (!other) {
        tell(app, "No CPU time has been sampled.");
        return;
    }
    app->running_metric = now != wall && answer->balance.is_known ? now : NULL;
    use_metric(app, other);
    app->page.selected = traits_of(app)->rows == ROWS_LABELS ? 0 : app->page.selected;
}

void toggle_holders(struct app *app)
{
    const struct row *row = selected_row(app);
    if (app->answer->metric.measure == MEASURE_BLOCKING) {
        go_back(app);
        use_metric(app, wall_metric(app)->name);
        return;
    }
    const bool is_of_object = row && traits_of(app)->rows == ROWS_LABELS &&
                              app->page.by == BY_OBJECT && *row->name != '[';
    const char *object = is_of_object ? keep(app, row->name) : app->scope.type;
    /* Filters on the waiters' stacks and threads would not fit the holders'. */
    struct scope *scope = change_scope(app);
    scope->rule_count = 0;
    scope->only_thread = (struct thread_mark){0};
    scope->thread_pattern = NULL;
    scope->own = true;
    struct page *page = drill_to(app, VIEW_FLAT, (struct function_ref){0});
    page->crumb = "holders";
    page->narrowed_at = app->earlier_scopes.count;
    use_metric(app, BLOCKING_METRIC);
    scope->type = object;
    tell(app, "This is what the holders did while others waited. %s goes back.", key_of("holders"));
}

void next_metric(struct app *app)
{
    const struct answer *answer = app->answer;
    if (!answer->metrics.count)
        return;
    const char *now = app->scope.metric ? app->scope.metric : answer->metric.name;
    size_t next = 0;
    for (size_t i = 0; now && i < answer->metrics.count; i++)
        if (strcmp(answer->metrics.items[i].name, now) == 0)
            next = (i + 1) % answer->metrics.count;
    use_metric(app, answer->metrics.items[next].name);
    tell(app, "Metric %zu of %zu: %s. Next: %s.", next + 1, answer->metrics.count,
         app->scope.metric, answer->metrics.items[(next + 1) % answer->metrics.count].name);
}

/* The latest samples lie on the profile's very end, and belong to the past. */
static uint64_t just_after_now(const struct app *app)
{
    return app->answer->duration + app->answer->time_step;
}

void toggle_pause(struct app *app)
{
    app->paused = !app->paused;
    /* Samples go on arriving, so the figures are held by a time. */
    app->paused_at = app->status.phase != PHASE_AT_REST && has_times(app) ? just_after_now(app) : 0;
    if (!app->scope.metric)
        app->settled_metric =
            app->paused && app->answer ? keep(app, app->answer->metric.name) : NULL;
    worker_hold(app->worker, app->paused);
    app->must_ask = true;
}

void count_from_now(struct app *app)
{
    struct scope *scope = change_scope(app);
    scope->from = just_after_now(app);
    scope->to = scope->window = 0;
}

void toggle_window(struct app *app)
{
    const uint64_t window = app->scope.window ? 0 : RECENT;
    change_scope(app)->window = window;
}

void toggle_comparison(struct app *app)
{
    if (!app->status.has_base && !app->scope.moments.least &&
        !(app->answer && can_show_growth(&app->answer->metric))) {
        warn(app, "There is no earlier run yet. Run %s%s, or start with --base.",
             app->status.launched ? "it again with " : "the program again",
             app->status.launched ? key_of("rerun") : "");
    } else {
        app->compare = !app->compare;
        if (app->compare && app->scope.moments.least)
            tell(app, "Before is %s.",
                 app->scope.moments.subject ? "as many of the ordinary calls"
                                            : "as much of the ordinary time");
        else if (app->compare && !app->status.has_base && !app->scope.from && !app->scope.window)
            tell(app,
                 "This is the growth since the start. %s chooses a later start, and %s makes it "
                 "now.",
                 key_of("range-start"), key_of("from-now"));
        app->page.selected = traits_of(app)->rows == ROWS_LABELS ? 0 : app->page.selected;
        app->must_ask = true;
    }
}

PRINTF_LIKE(2, 3) static void add_part(struct text *line, const char *format, ...)
{
    if (line->length)
        text_format(line, " %s ", glyphs->dot);
    va_list arguments;
    va_start(arguments, format);
    text_vformat(line, format, arguments);
    va_end(arguments);
}

void describe_scope(const struct app *app, struct text *line)
{
    static const char *const verbs[] = {
        [RULE_FOCUS] = "focus", [RULE_IGNORE] = "ignore", [RULE_HIDE] = "hide"};
    const struct scope *scope = &app->scope;
    const char *own_modules = app->answer ? app->answer->own_modules : NULL;
    if (scope->own)
        add_part(line, "my code%s%s", own_modules && *own_modules ? " in " : "",
                 own_modules ? own_modules : "");
    for (size_t i = 0; scope->own && i < scope->correction_count; i++)
        add_part(line, "%s %s", scope->corrections[i].is_own ? "with" : "without",
                 scope->corrections[i].pattern);
    struct text name = {0};
    for (size_t i = 0; i < scope->rule_count; i++) {
        shorten_name(&name, scope->rules[i].text, WIDEST_RULE);
        add_part(line, "%s %s", verbs[scope->rules[i].kind], text_string(&name));
    }
    text_free(&name);
    if (scope->type)
        add_part(line, "%s %s",
                 app->answer && has_objects(&app->answer->metric) ? "object" : "type", scope->type);
    if (scope->moments.least)
        add_part(line, "%s%s of %s or more", scope->moments.name ? scope->moments.name : "",
                 scope->moments.name ? "'s calls" : "stalls",
                 figure_time(scope->moments.least).text);
    if (scope->shot)
        add_part(line, "shot %zu", scope->shot);
    if (scope->thread_pattern)
        add_part(line, "thread %s", scope->thread_pattern);
    if (scope->only_thread.exact)
        add_part(line, "only %s", scope->thread_title);
    int decimals = 2;
    for (uint64_t step = 100 * MILLISECOND; step > scope->to - scope->from && step > 1; step /= 10)
        decimals++;
    if (scope->to)
        add_part(line, "%.*f-%.*f s", decimals, (double)scope->from / 1e9, decimals,
                 (double)scope->to / 1e9);
    else if (scope->from)
        add_part(line, "from %.2f s", (double)scope->from / 1e9);
    if (scope->window)
        add_part(line, "last %.0f s", (double)scope->window / 1e9);
    const struct {
        bool on;
        const char *phrase;
    } switches[] = {{scope->fold_recursion, "recursion folded"},
                    {scope->inlines, "inlined frames"},
                    {scope->wrappers, "wrappers"},
                    {scope->idle, "idle threads"}};
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (switches[i].on)
            add_part(line, "%s", switches[i].phrase);
}
