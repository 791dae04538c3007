/* The event loop. It sleeps in poll until a key, a signal or the worker has something to say. */
#include "ui/viewer.h"

#include <curses.h>
#include <poll.h>
#include <signal.h>

#include "base/system.h"
#include "ui/actions.h"
#include "ui/chooser.h"
#include "ui/frame.h"
#include "ui/keys.h"
#include "ui/list.h"
#include "ui/output.h"
#include "ui/pages.h"
#include "ui/picker.h"
#include "ui/prompt.h"
#include "ui/terminal.h"
#include "ui/timeline.h"
#include "ui/tracing.h"
#include "ui/traffic.h"
#include "ui/typeahead.h"

enum { WHEEL_ROWS = 3, MOST_KEYS_PER_PAINT = 64, OUTPUT_REFRESH_MS = 200 };

struct loop {
    struct app app;
    struct error *error;
    bool failed, has_shown, has_picked, needs_paint;
    struct session_options session;
    struct typeahead typed;
    struct traffic traffic;
    bool shows_delay;   /* the screen was painted with an answer overdue */
    bool may_have_keys; /* curses can hold keys that poll no longer sees */
    int fatal_signal;
};

static void report_writing(struct app *app, const struct news *news)
{
    if (news->write_failure)
        warn(app, "Nothing was written: %s", news->write_failure);
    else if (*news->write_remark.text)
        tell(app, "Wrote %s: %s.", news->written.path, news->write_remark.text);
    else
        tell(app, "Wrote %s as %s.", news->written.path, news->written.format->name);
    if (!news->write_failure && news->written.format->is_snapshot && has_times(app))
        app->kept_until = app->answer->duration;
    app->quit |= app->quits_once_written && !news->write_failure;
    app->quits_once_written = false;
}

static void take_news(struct loop *loop)
{
    struct app *app = &loop->app;
    static struct news news;
    worker_collect(app->worker, &news);
    if (news.status.generation != app->status.generation && !app->status.has_target)
        tell(app,
             news.status.base_is_given || app->compare
                 ? "Reloaded."
                 : "Reloaded. %s compares with the run before.",
             key_of("compare"));
    if (news.status.launched && news.status.target_code &&
        news.status.target_state == TARGET_EXITED && app->status.target_state != TARGET_EXITED)
        warn(app, "The command failed, with exit status %d. %s shows its output.",
             news.status.target_code, key_of("output"));
    if (news.status.base_is_given && !app->status.base_is_given) /* a file can hold its own */
        app->must_ask = app->compare = true;
    if (news.status.siblings && !app->status.siblings)
        tell(app, "Only the newest file is open, and %zu like it are not. %s opens whole runs.",
             news.status.siblings, key_of("pick"));
    tell_of_tracing(app, &news.status);
    app->status = news.status;
    loop->failed = news.status.phase == PHASE_FAILED;
    if (loop->failed && loop->has_picked && !news.error.choice_count) {
        warn(app, "%s", news.error.text);
        app->mode = MODE_PICKER;
        loop->failed = false;
    } else if (loop->failed) {
        *loop->error = news.error;
    }
    if (news.answers[QUESTION_VIEW])
        receive_answer(app, news.answers[QUESTION_VIEW], news.tickets[QUESTION_VIEW]);
    if (news.answers[QUESTION_DETAIL]) {
        answer_free(app->detail);
        app->detail = news.answers[QUESTION_DETAIL];
    }
    if (news.written.format)
        report_writing(app, &news);
    free(news.write_failure);
    if (news.runs)
        offer_runs(app, news.runs);
    const struct answer *answer = app->answer;
    if (app->options->is_metric_optional &&
        app->scope.metric == app->options->request.scope.metric && answer &&
        answer->metrics.count && !answer->metric.name && news.status.phase == PHASE_AT_REST) {
        if (!app->message.length)
            tell(app, "The settings ask for the metric %s, which this profile lacks.",
                 app->scope.metric);
        app->scope.metric = NULL;
        app->must_ask = true;
    }
    if (answer && answer->has_only_shots && !app->history.count && !loop->has_shown)
        switch_view(app, VIEW_HEAP);
    loop->has_shown |= answer && (answer->metrics.count || answer->shot_count);
    loop->needs_paint = true;
}

static void click(struct app *app, int x, int y)
{
    text_clear(&app->message);
    for (size_t i = 0; i < app->button_count; i++)
        if (area_holds(app->buttons[i].area, x, y)) {
            app->buttons[i].press(app, app->buttons[i].value);
            return;
        }
    if (area_holds(app->timeline_area, x, y))
        timeline_click(app, x);
    else if (area_holds(app->rows_area, x, y) && app->answer_is_for_page)
        (view_of(app)->click ? view_of(app)->click : list_click)(app, x, y);
}

static void use_mouse(struct app *app, const MEVENT *event)
{
    if (app->mode == MODE_PROMPT || app->mode == MODE_QUESTION)
        return;
    if (event->bstate & BUTTON1_PRESSED)
        click(app, event->x, event->y);
    if (view_of(app)->wheel && app->mode == MODE_BROWSE &&
        event->bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED)) {
        view_of(app)->wheel(app, event->x, event->bstate & BUTTON4_PRESSED ? 1 : -1);
        return;
    }
    for (int i = 0; i < WHEEL_ROWS && event->bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED); i++)
        travel(app, event->bstate & BUTTON4_PRESSED ? MOVE_UP : MOVE_DOWN);
}

static bool must_reopen(const struct app *app)
{
    return app->picked_paths.count || app->next_command.count;
}

static void take_keys(struct loop *loop)
{
    struct app *app = &loop->app;
    typeahead_read(&loop->typed, app, loop->shows_delay);
    loop->may_have_keys = loop->typed.count == MOST_TYPED_AHEAD;
    for (int count = 0; count < MOST_KEYS_PER_PAINT && !app->quit && !must_reopen(app) &&
                        typeahead_is_ready(&loop->typed, app);
         count++) {
        /* Some keys go by where things lie on the screen. */
        if (app->answer_is_for_page && app->drawn_ticket != app->answered_ticket)
            draw_screen(app);
        const struct typed_key key = typeahead_take(&loop->typed);
        traffic_note_key(&loop->traffic);
        if (key.is_pasted)
            paste_character(app, key.code);
        else if (key.code == -KEY_MOUSE)
            use_mouse(app, &key.mouse);
        else
            press_key(app, key.code);
        loop->needs_paint = true;
    }
}

static void choose_executable(struct loop *loop, size_t *chosen)
{
    for (key_code key; loop->failed && !loop->app.quit && (key = read_key());) {
        if (key_is_pasted())
            continue;
        loop->app.quit = key == 'q' || key == KEY_CODE_ESCAPE;
        if (chooser_key(loop->error, chosen, key)) {
            worker_use_executable(loop->app.worker, loop->error->choices[*chosen]);
            loop->failed = false;
            loop->app.must_ask = true;
        }
    }
    if (loop->failed)
        chooser_draw(loop->error, *chosen);
}

/* Columns and lanes are asked for by the width. */
static void measure_screen(struct app *app)
{
    app->must_ask |= app->screen_width != COLS;
    app->screen_width = COLS;
    app->screen_height = LINES;
}

static void wait_for_events(struct loop *loop)
{
    struct app *app = &loop->app;
    const int patience = patience_left(app);
    const bool hears_keys = loop->typed.count < MOST_TYPED_AHEAD;
    const int quiet = app->status.phase == PHASE_LIVE && !awaits_answer(app)
                          ? traffic_quiet_left(&loop->traffic)
                          : 0;
    struct pollfd sources[] = {{terminal_key_fd(), hears_keys ? POLLIN : 0, 0},
                               {terminal_signal_fd(), POLLIN, 0},
                               {worker_fd(app->worker), quiet ? 0 : POLLIN, 0}};
    /* The last of it can come after the command has ended. */
    const bool tails_output = app->mode == MODE_OUTPUT;
    int timeout = patience ? patience : quiet ? quiet : tails_output ? OUTPUT_REFRESH_MS : -1;
    /* Patience may have run out while the screen was painted. */
    const bool hides_delay = awaits_answer(app) && !patience && !loop->shows_delay;
    loop->needs_paint |= hides_delay;
    if (!loop->failed && (hides_delay || (hears_keys && loop->may_have_keys) ||
                          typeahead_is_ready(&loop->typed, app)))
        timeout = 0;
    /* An answer that is overdue shows as such. */
    loop->needs_paint |= poll(sources, COUNT_OF(sources), timeout) == 0 && timeout &&
                         (patience || (tails_output && output_has_grown()));
    if (sources[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        loop->fatal_signal = SIGHUP;
    if (sources[1].revents) {
        const struct signals signals = terminal_take_signals();
        measure_screen(app);
        loop->fatal_signal = signals.fatal ? signals.fatal : loop->fatal_signal;
        if (signals.interrupted) {
            loop->typed.count = 0;
            interrupt(app);
        }
        loop->needs_paint = true;
    }
    if (sources[2].revents)
        take_news(loop);
}

static void *keep_list(struct app *app, const char *const *list, size_t count)
{
    return memcpy(arena_take(&app->kept.arena, count * sizeof *list), list, count * sizeof *list);
}

/* False, with the error, if no worker could be started. */
static bool reopen(struct loop *loop)
{
    struct app *app = &loop->app;
    worker_stop(app->worker, false, loop->error);
    app->worker = NULL;
    if (app->next_command.count) {
        ARRAY_PUSH(app->next_command, NULL);
        loop->session.target.command =
            keep_list(app, app->next_command.items, app->next_command.count);
        loop->session.has_target = true;
        loop->session.paths.count = app->next_command.count = 0;
        loop->session.load.executable = loop->session.load.symbols = loop->session.base = NULL;
        if ((loop->session.target.output_fd = app->output_fd = output_open(loop->error)) < 0)
            return false;
    } else {
        loop->session.paths =
            (struct paths_given){keep_list(app, app->picked_paths.items, app->picked_paths.count),
                                 app->picked_paths.count};
        app->picked_paths.count = 0;
    }
    app->worker = worker_start(&loop->session, loop->error);
    loop->has_shown = false;
    loop->has_picked = !loop->session.has_target;
    app->ticket = app->answered_ticket = app->status.generation = 0;
    app->settled_metric = NULL;
    app->compare = app->options->request.compare && !loop->session.has_target;
    start_over(app);
    app->scope.metric = loop->session.has_target ? NULL : app->scope.metric;
    return app->worker;
}

static void run_loop(struct loop *loop)
{
    struct app *app = &loop->app;
    size_t chosen = 0;
    while (!app->quit && !loop->fatal_signal && !(loop->failed && !loop->error->choice_count)) {
        if (loop->failed)
            choose_executable(loop, &chosen);
        else
            take_keys(loop);
        if (app->quit || (must_reopen(app) && !reopen(loop)))
            return;
        loop->shows_delay &= !app->must_ask && awaits_answer(app);
        ask_worker(app);
        if (!loop->failed && loop->needs_paint &&
            (app->answer_is_for_page || !patience_left(app))) {
            loop->shows_delay = awaits_answer(app) && !patience_left(app);
            draw_screen(app);
            traffic_note_paint(&loop->traffic);
            loop->needs_paint = false;
        }
        wait_for_events(loop);
    }
}

static void start_page(struct app *app, const struct request *given)
{
    app->scope = given->scope;
    app->compare = given->compare;
    const bool has_subject = given->subject_name;
    const bool is_traced =
        has_subject && given->subject_name == app->options->session.target.traced_name;
    app->page =
        (struct page){.view = given->source.disassemble ? VIEW_SOURCE
                              : is_traced               ? VIEW_SLOWEST
                              : has_subject             ? VIEW_CALLERS
                                                        : VIEW_FLAT,
                      .by = has_subject ? BY_FUNCTION : given->scope.by,
                      .sort = has_subject && given->sort == SORT_SELF ? SORT_TOTAL : given->sort,
                      .subject_name = given->subject_name,
                      .crumb = given->subject_name,
                      .search = given->filter,
                      .source = given->source};
    if (groups_threads(given->scope.by) || given->sort == SORT_START)
        app->page.view = VIEW_THREADS;
    app->must_ask = true;
    if (app->options->greeting)
        tell(app, "%s", app->options->greeting);
    const struct mistakes *mistakes = &app->options->mistakes;
    if (mistakes->list.count)
        warn(app, "Info (%s) lists %zu mistake%s in the settings. %s", key_of("info"),
             mistakes->list.count, plural(mistakes->list.count), mistakes->list.items[0]);
}

bool run_viewer(const struct viewer_options *options, struct error *error)
{
    static struct loop loop;
    loop = (struct loop){.app = {.output_fd = -1, .options = options},
                         .session = options->session,
                         .error = error,
                         .needs_paint = true};
    struct app *app = &loop.app;
    struct session_options *session = &loop.session;
    session->load.follow = true;
    session->target.follows_orphans = session->target.runs <= 1;
    if (session->target.command &&
        (session->target.output_fd = app->output_fd = output_open(error)) < 0)
        return false;
    if (terminal_open(options->ascii, options->mouse, error))
        app->worker = worker_start(session, error);
    if (app->worker) {
        terminal_enter();
        measure_screen(app);
        start_page(app, &options->request);
        take_news(&loop);
        run_loop(&loop);
    }
    terminal_close();
    struct error unsaved;
    bool shown = app->worker && !loop.failed;
    if (loop.fatal_signal == SIGHUP)
        target_choose_stop(STOP_HANG_UP);
    const bool must_rescue = loop.fatal_signal && session->has_target;
    if (app->worker && !worker_stop(app->worker, must_rescue, &unsaved) && shown)
        shown = fail(error, "%s", unsaved.text);
    if (app->output_fd >= 0)
        output_close(!loop.fatal_signal);
    app_free(app);
    if (loop.fatal_signal) {
        signal(loop.fatal_signal, SIG_DFL);
        raise(loop.fatal_signal);
    }
    return shown;
}
