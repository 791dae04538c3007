/* app.h - the viewer's state, which only its own thread touches. */
#ifndef PROFTUI_APP_H
#define PROFTUI_APP_H

#include "base/pool.h"
#include "base/text.h"
#include "engine/worker.h"
#include "ui/bindings.h"
#include "ui/pen.h"

enum { MOST_BUTTONS = 128 };

/* Where the cursor is in the Timeline. Each may be 0, for wherever suits. */
struct chart_cursor {
    uint32_t thread; /* as in chart_options */
    uint64_t time;
    uint32_t levels;   /* its depth plus one */
    uint64_t function; /* the identity of the box to stop at, whatever its depth */
};

/* What Backspace comes back to. Its strings are kept ones. */
struct page {
    enum view view;
    enum grouping by;
    enum sort_key sort;
    uint64_t subject;
    const char *subject_name;
    const char *crumb; /* its part of the breadcrumbs, or NULL */
    const char *search;
    bool is_drilled;    /* it was reached with Enter, and so continues the breadcrumbs */
    size_t narrowed_at; /* if it was entered by narrowing: the number of earlier scopes then */
    bool overall;       /* it leaves its subject aside */
    bool is_finder;     /* its search is a few letters of a function to go to */
    size_t most_rows;   /* of a long list, as far as the cursor has come; or 0 */
    struct tree_options tree;
    struct source_options source;
    struct heap_options heap;
    struct chart_cursor chart;
    ARRAY(uint64_t) open_paths; /* sorted */

    /* The selection is held by its row's path, so it stays put while rows move. Until the user
     * has chosen one that is 0, and the cursor rests on the view's costliest row. */
    uint64_t selected;
    size_t cursor, top;
    bool has_moved;
    int shift; /* how far long lines are scrolled sideways */
    /* Wishes for the next answer. */
    uint64_t seek;          /* a function to put the cursor on */
    uint64_t hottest_below; /* a path to open the costliest way from */
    bool seek_match;
    bool seeks_root; /* among a type's holders */
    bool seeks_last; /* row of a list that is not yet whole */
};

enum mode {
    MODE_BROWSE,
    MODE_PROMPT,
    MODE_QUESTION,
    MODE_RANGE,
    MODE_HELP,
    MODE_OUTPUT,
    MODE_PICKER
};

struct app;

struct prompt {
    const char *label, *hint;
    struct text typed;
    size_t cursor;   /* in bytes */
    bool is_offered; /* what is typed next replaces the text */
    bool is_about_quitting;

    size_t recalled;                  /* how many entries back in the history the text is; or 0 */
    void (*changed)(struct app *app); /* may be NULL */
    void (*accept)(struct app *app);  /* for a question: yes */
    void (*cancel)(struct app *app);  /* may be NULL */
    void (*decline)(struct app *app); /* for a question: no. May be NULL */
};

/* Something that was typed at a prompt. Its strings are kept ones. */
struct entry_typed {
    const char *label, *text;
};

/* Somewhere to click, as last drawn. */
struct button {
    struct area area;
    void (*press)(struct app *app, uint64_t value);
    uint64_t value;
};

struct function_ref {
    uint64_t identity; /* or 0 */
    const char *name;  /* kept */
};

struct viewer_options;

struct app {
    struct worker *worker;
    struct session_status status;
    const struct viewer_options *options;
    int output_fd; /* where a launched command writes; or -1 */
    struct pool kept;

    struct scope scope;
    ARRAY(struct scope) earlier_scopes;
    bool compare, paused;
    uint64_t paused_at;
    /* The default one at the first key or at a pause, which later data could have changed. */
    const char *settled_metric;
    const char *running_metric; /* what was measured before wall time; or NULL */
    bool scope_is_pending;      /* it has changed since the latest answer was asked for */

    struct page page;
    ARRAY(struct page) history;
    struct page last_pages[VIEW_COUNT]; /* as each view was left */
    bool has_visited[VIEW_COUNT];
    struct function_ref carried; /* the last function selected, for views that select none */

    struct answer *answer, *detail; /* each may be NULL */
    bool answer_is_for_page;        /* else it is a previous page's, good only for the header */
    uint64_t ticket, answered_ticket, page_ticket, asked_at;
    bool must_ask;
    bool must_ask_quietly; /* for rows that are not on screen yet, so no key waits */
    uint64_t detail_key;   /* a hash of what the detail was last asked for */

    enum mode mode;
    struct prompt prompt;
    ARRAY(struct entry_typed) entries_typed;
    bool moving_end; /* of the range, not its start */
    size_t overlay_top;
    bool overlay_follows; /* it stays at its end */
    struct text message;  /* until the next key */
    bool message_is_warning;
    bool quit, quits_once_written;
    uint64_t kept_until; /* how much of this run a snapshot holds */

    struct runs *runs;                /* of a folder that holds several; or NULL */
    size_t picked;                    /* among those; their count for all of them */
    ARRAY(const char *) picked_paths; /* to be opened in place of those on show */

    ARRAY(const char *) next_command; /* to be run in place of them */
    struct better_run rerun;          /* how the next run differs */

    int screen_width, screen_height;
    /* As last drawn. */
    uint64_t drawn_ticket;
    struct area body, rows_area, timeline_area;
    bool shows_modules;
    uint32_t sort_keys; /* a bit for that of each column */
    struct button buttons[MOST_BUTTONS];
    size_t button_count;
};

/* A copy that lasts as long as the worker, so that requests may hold it. NULL stays NULL. */
const char *keep(struct app *app, const char *text);
void tell(struct app *app, const char *format, ...) PRINTF_LIKE(2, 3);
void warn(struct app *app, const char *format, ...) PRINTF_LIKE(2, 3);
void add_button(struct app *app, struct area area, void (*press)(struct app *, uint64_t),
                uint64_t value);

static inline const struct view_traits *traits_of(const struct app *app)
{
    return &view_traits[app->page.view];
}

/* Whether the body is text, with no rows to select. */
static inline bool shows_text(const struct app *app)
{
    return app->mode == MODE_HELP || app->mode == MODE_OUTPUT || app->mode == MODE_PICKER ||
           traits_of(app)->rows == ROWS_NONE;
}

/* The page's own answer if it has rows, or NULL. */
const struct answer *rows_on_show(const struct app *app);
const struct row *selected_row(const struct app *app);
/* The function that is selected, or else the one that the page is about. */
struct function_ref selected_function(struct app *app);
/* The same, but for a wait the function that waited most. */
struct function_ref selected_code(struct app *app);
/* Whether the profile is known to have times. */
bool has_times(const struct app *app);

/* What the page shows, as a report would. It borrows the page's open paths. */
struct request page_request(const struct app *app);
bool awaits_answer(const struct app *app);
/* How much longer to hold keys and paints back for the answer, in milliseconds. */
int patience_left(const struct app *app);
/* Whether an answer is awaited for longer than that. */
bool is_overdue(const struct app *app);
/* Sends the questions that have changed. */
void ask_worker(struct app *app);
/* Takes the answer over, and finds the selection among its rows. */
void receive_answer(struct app *app, struct answer *answer, uint64_t ticket);
void app_free(struct app *app);

#endif
