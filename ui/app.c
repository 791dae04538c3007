#include "ui/app.h"

#include <string.h>

#include "base/system.h"
#include "ui/list.h"
#include "ui/pages.h"
#include "ui/timeline.h"
#include "ui/viewer.h"
#include "ui/views.h"

/* Most answers come within this. Until then the old screen stays, so that nothing flickers. */
#define PATIENCE (70 * MILLISECOND)

const char *keep(struct app *app, const char *text)
{
    return text ? pool_intern(&app->kept, text, strlen(text)) : NULL;
}

PRINTF_LIKE(3, 0)
static void set_message(struct app *app, bool is_warning, const char *format, va_list arguments)
{
    text_clear(&app->message);
    text_vformat(&app->message, format, arguments);
    app->message_is_warning = is_warning;
}

void tell(struct app *app, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(app, false, format, arguments);
    va_end(arguments);
}

void warn(struct app *app, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(app, true, format, arguments);
    va_end(arguments);
}

void add_button(struct app *app, struct area area, void (*press)(struct app *, uint64_t),
                uint64_t value)
{
    if (app->button_count < MOST_BUTTONS)
        app->buttons[app->button_count++] = (struct button){area, press, value};
}

const struct answer *rows_on_show(const struct app *app)
{
    return app->answer_is_for_page && app->answer->rows.count ? app->answer : NULL;
}

const struct row *selected_row(const struct app *app)
{
    const struct answer *answer = rows_on_show(app);
    return answer ? &answer->rows.items[MINIMUM(app->page.cursor, answer->rows.count - 1)] : NULL;
}

struct function_ref selected_function(struct app *app)
{
    const struct row *row = selected_row(app);
    if (row && (rows_are_labels(traits_of(app)) || rows_have_times(traits_of(app))) &&
        app->page.by == BY_FUNCTION)
        return (struct function_ref){row->identity, keep(app, row->name)};
    if (traits_of(app)->rows == ROWS_LINES && app->answer_is_for_page && app->answer->subject.name)
        return (struct function_ref){app->answer->subject.identity,
                                     keep(app, app->answer->subject.name)};
    return app->page.subject_name ? (struct function_ref){app->page.subject, app->page.subject_name}
                                  : app->carried;
}

struct function_ref selected_code(struct app *app)
{
    const struct row *row = selected_row(app);
    const struct answer *detail = app->detail;
    if (!row || !(row->flags & ROW_WAIT) || !detail || detail->subject.identity != row->identity)
        return selected_function(app);
    ARRAY_EACH (neighbour, detail->rows)
        if (neighbour->flags & ROW_CALLER)
            return (struct function_ref){neighbour->identity, keep(app, neighbour->name)};
    return selected_function(app);
}

bool has_times(const struct app *app)
{
    return app->answer && app->answer->duration != UNKNOWN && app->answer->metric.name;
}

static struct request shared_request(const struct app *app)
{
    struct request request = {.scope = app->scope,
                              .identifies = true,
                              .compare = app->compare,
                              .may_open_on_wall = true,
                              .key_of = key_of};
    request.scope.by = app->page.by;
    if (!request.scope.metric)
        request.scope.metric = app->settled_metric;
    if (app->paused && !request.scope.to)
        request.scope.to = app->paused_at;
    return request;
}

struct request page_request(const struct app *app)
{
    const struct page *page = &app->page;
    struct request request = shared_request(app);
    request.view = page->view;
    request.sort = page->sort;
    request.subject = page->overall ? 0 : page->subject;
    request.subject_name = page->overall ? NULL : page->subject_name;
    *(view_of(app)->search_narrows ? &request.filter : &request.search) = page->search;
    request.open_paths = page->open_paths.items;
    request.open_count = page->open_paths.count;
    request.tree = page->tree;
    request.tree.reveal = page->seek;
    request.tree.open_hottest_below = page->hottest_below;
    request.source = page->source;
    request.source.folder = app->options->request.source.folder;
    request.flat.columns = app->options->request.flat.columns;
    if (traits_of(app)->needs_shots)
        request.heap = page->heap;
    if (view_of(app)->adjust)
        view_of(app)->adjust(app, &request);
    return request;
}

bool awaits_answer(const struct app *app)
{
    return app->answered_ticket != app->ticket && app->asked_at;
}

int patience_left(const struct app *app)
{
    const uint64_t waited = monotonic_now() - app->asked_at;
    if (app->answered_ticket == app->ticket || app->status.phase == PHASE_FAILED ||
        waited >= PATIENCE)
        return 0;
    return (int)((PATIENCE - waited) / MILLISECOND) + 1;
}

bool is_overdue(const struct app *app)
{
    return awaits_answer(app) && app->answer && !patience_left(app);
}

static void ask_for_detail(struct app *app, bool scope_changed)
{
    const struct row *row = selected_row(app);
    struct request request = shared_request(app);
    request.view = VIEW_DETAIL;
    request.detail.timeline_columns = (uint32_t)timeline_columns(app);
    request.detail.is_zoomed = timeline_is_zoomed(app);
    if (rows_are_labels(traits_of(app)))
        request.subject = row && !groups_types(app->page.by) ? row->identity : 0;
    else if (app->answer_is_for_page)
        request.subject = app->answer->subject.identity;
    request.detail.with_neighbours = traits_of(app)->rows == ROWS_LABELS;
    if ((request.detail.is_of_object =
             row && request.detail.with_neighbours && app->page.by == BY_OBJECT)) {
        request.scope.type = keep(app, row->name);
        request.scope.metric = keep(app, app->answer->metric.name);
    }
    const uint64_t key =
        hash_pair(request.detail.is_of_object ? row->identity : request.subject,
                  request.detail.timeline_columns * 4 + request.detail.is_zoomed * 2U +
                      request.detail.with_neighbours);
    if (key != app->detail_key || scope_changed)
        worker_ask(app->worker, QUESTION_DETAIL, &request);
    app->detail_key = key;
}

void ask_worker(struct app *app)
{
    const bool asks = app->must_ask;
    if (asks || app->must_ask_quietly) {
        struct request request = page_request(app);
        if (view_of(app)->limit_rows)
            view_of(app)->limit_rows(app, &request);
        app->ticket = worker_ask(app->worker, QUESTION_VIEW, &request);
        app->asked_at = asks ? monotonic_now() : 0;
        app->page_ticket = app->page_ticket ? app->page_ticket : app->ticket;
        app->must_ask = app->must_ask_quietly = false;
    }
    if (app->answer_is_for_page)
        ask_for_detail(app, asks);
    else
        app->detail_key = 0;
}

void receive_answer(struct app *app, struct answer *answer, uint64_t ticket)
{
    answer_free(app->answer);
    app->answer = answer;
    app->answered_ticket = ticket;
    app->answer_is_for_page = app->page_ticket && ticket >= app->page_ticket;
    const bool is_latest = ticket == app->ticket && !app->must_ask;
    app->scope_is_pending &= !is_latest;
    if (rows_on_show(app))
        list_find_selection(app, is_latest);
    if (is_latest && view_of(app)->answered)
        view_of(app)->answered(app);
}

void app_free(struct app *app)
{
    answer_free(app->answer);
    answer_free(app->detail);
    pages_free(app);
    ARRAY_FREE(app->earlier_scopes);
    ARRAY_FREE(app->entries_typed);
    ARRAY_FREE(app->picked_paths);
    ARRAY_FREE(app->next_command);
    runs_free(app->runs);
    text_free(&app->prompt.typed);
    text_free(&app->message);
    pool_free(&app->kept);
}
