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
#include "ui/terminal.h"
#include "ui/timeline.h"

/* Most answers come within this. Until then the old screen stays, and keys that were typed ahead
 * wait, so that they act on the rows that they were meant for. */
#define PATIENCE (120 * MILLISECOND)
enum { WHEEL_ROWS = 3, MOST_KEYS_PER_PAINT = 64, OUTPUT_REFRESH_MS = 200 };

struct loop {
    struct app app;
    struct error *error;
    bool failed, has_shown, needs_paint;
    bool may_have_keys; /* curses can hold keys that poll no longer sees */
    int fatal_signal;
};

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
    app->status = news.status;
    loop->failed = news.status.phase == PHASE_FAILED;
    if (loop->failed)
        *loop->error = news.error;
    if (news.answers[QUESTION_VIEW])
        receive_answer(app, news.answers[QUESTION_VIEW], news.tickets[QUESTION_VIEW]);
    if (news.answers[QUESTION_DETAIL]) {
        answer_free(app->detail);
        app->detail = news.answers[QUESTION_DETAIL];
    }
    if (news.write_failure)
        warn(app, "Nothing was written: %s", news.write_failure);
    else if (news.written.format && *news.write_remark.text)
        tell(app, "Wrote %s: %s.", news.written.path, news.write_remark.text);
    else if (news.written.format)
        tell(app, "Wrote %s as %s.", news.written.path, news.written.format->name);
    free(news.write_failure);
    const struct answer *answer = app->answer;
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
    else if (area_holds(app->rows_area, x, y))
        (view_of(app)->click ? view_of(app)->click : list_click)(app, x, y);
}

static void use_mouse(struct app *app)
{
    MEVENT event;
    if (getmouse(&event) != OK || app->mode == MODE_PROMPT || app->mode == MODE_QUESTION)
        return;
    if (event.bstate & BUTTON1_PRESSED)
        click(app, event.x, event.y);
    for (int i = 0; i < WHEEL_ROWS && event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED); i++)
        press_key(app, event.bstate & BUTTON4_PRESSED ? -KEY_UP : -KEY_DOWN);
}

/* 0 when there is none. Terminals disagree on Enter and Backspace. */
static key_code read_key(void)
{
    wint_t character;
    const int kind = get_wch(&character);
    if (kind == ERR)
        return 0;
    const key_code key = kind == KEY_CODE_YES ? -(key_code)character : (key_code)character;
    if (key == '\n' || key == -KEY_ENTER)
        return KEY_CODE_ENTER;
    return key == '\b' || key == -KEY_BACKSPACE ? KEY_CODE_BACKSPACE : key ? key : -1;
}

/* How much longer to hold keys and paints back for the answer, in milliseconds. */
static int patience_left(const struct app *app)
{
    const uint64_t waited = monotonic_now() - app->asked_at;
    if (app->answered_ticket == app->ticket || app->status.phase == PHASE_FAILED ||
        waited >= PATIENCE)
        return 0;
    return (int)((PATIENCE - waited) / MILLISECOND) + 1;
}

static void take_keys(struct loop *loop)
{
    struct app *app = &loop->app;
    for (int count = 0; count < MOST_KEYS_PER_PAINT && !app->quit; count++) {
        /* Letters of a search need no rows, and each replaces the question anyway. */
        if ((app->must_ask || patience_left(app)) && app->mode != MODE_PROMPT)
            return;
        const key_code key = read_key();
        loop->may_have_keys = key;
        if (!key)
            return;
        if (key == -KEY_MOUSE)
            use_mouse(app);
        else if (key != -KEY_RESIZE)
            press_key(app, key);
        loop->needs_paint = true;
    }
}

static void choose_executable(struct loop *loop, size_t *chosen)
{
    for (key_code key; loop->failed && !loop->app.quit && (key = read_key());) {
        loop->app.quit = key == 'q' || key == KEY_CODE_ESCAPE;
        if (chooser_key(loop->error, chosen, key)) {
            worker_use_executable(loop->app.worker, loop->error->choices[*chosen]);
            loop->failed = false;
            loop->app.must_ask = true;
        }
    }
    loop->may_have_keys = false;
    if (loop->failed)
        chooser_draw(loop->error, *chosen);
}

static void wait_for_events(struct loop *loop)
{
    struct app *app = &loop->app;
    const int patience = patience_left(app);
    const bool hears_keys = !patience || app->mode == MODE_PROMPT;
    struct pollfd sources[] = {{terminal_key_fd(), hears_keys ? POLLIN : 0, 0},
                               {terminal_signal_fd(), POLLIN, 0},
                               {worker_fd(app->worker), POLLIN, 0}};
    const bool tails_output = app->mode == MODE_OUTPUT && app->status.phase == PHASE_LIVE;
    int timeout = patience ? patience : tails_output ? OUTPUT_REFRESH_MS : -1;
    if (hears_keys && loop->may_have_keys)
        timeout = 0;
    loop->needs_paint |= poll(sources, COUNT_OF(sources), timeout) == 0 && tails_output;
    loop->may_have_keys |= sources[0].revents & POLLIN;
    if (sources[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        loop->fatal_signal = SIGHUP;
    if (sources[1].revents) {
        const struct signals signals = terminal_take_signals();
        loop->fatal_signal = signals.fatal ? signals.fatal : loop->fatal_signal;
        if (signals.interrupted)
            request_quit(app);
        loop->needs_paint = true;
    }
    if (sources[2].revents)
        take_news(loop);
}

static void run_loop(struct loop *loop)
{
    struct app *app = &loop->app;
    size_t chosen = 0;
    while (!app->quit && !loop->fatal_signal && !(loop->failed && !loop->error->choice_count)) {
        if (loop->failed)
            choose_executable(loop, &chosen);
        else if (loop->may_have_keys)
            take_keys(loop);
        if (app->quit)
            return;
        ask_worker(app);
        if (!loop->failed && loop->needs_paint &&
            (app->answer_is_for_page || !patience_left(app))) {
            draw_screen(app);
            loop->needs_paint = false;
        }
        wait_for_events(loop);
    }
}

static void start_page(struct app *app, const struct request *given)
{
    app->source_folder = given->source.folder;
    app->scope = given->scope;
    app->compare = given->compare;
    const bool has_subject = given->subject_name;
    app->page =
        (struct page){.view = given->source.disassemble ? VIEW_SOURCE
                              : has_subject             ? VIEW_CALLERS
                                                        : VIEW_FLAT,
                      .by = has_subject ? BY_FUNCTION : given->scope.by,
                      .sort = has_subject && given->sort == SORT_SELF ? SORT_TOTAL : given->sort,
                      .subject_name = given->subject_name,
                      .crumb = given->subject_name,
                      .search = given->filter,
                      .source = given->source};
    if (given->scope.by == BY_PROCESS)
        app->page.view = VIEW_THREADS;
    app->must_ask = true;
}

bool run_viewer(const struct viewer_options *options, struct error *error)
{
    static struct loop loop;
    loop = (struct loop){.app = {.output_fd = -1, .force = options->session.load.force},
                         .error = error,
                         .needs_paint = true};
    struct app *app = &loop.app;
    struct session_options session = options->session;
    session.load.follow = true;
    if (session.target.command &&
        (session.target.output_fd = app->output_fd = output_open(error)) < 0)
        return false;
    if (terminal_open(options->ascii, options->mouse, error))
        app->worker = worker_start(&session, error);
    if (app->worker) {
        terminal_enter();
        start_page(app, &options->request);
        take_news(&loop);
        run_loop(&loop);
    }
    terminal_close();
    struct error unsaved;
    bool shown = app->worker && !loop.failed;
    if (app->worker && !worker_stop(app->worker, &unsaved) && shown)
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
