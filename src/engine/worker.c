#include "engine/worker.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/system.h"
#include "base/thread.h"

/* Answers are refreshed no more often than this, and so that they take no more than a part of the
 * time: a small part while a target runs, since it competes for the processor. */
#define FIRST_ANSWER (60 * MILLISECOND)
#define SHORTEST_REFRESH (100 * MILLISECOND)
#define LONGEST_REFRESH (2 * SECOND)
enum { LOADING_REST = 6, LIVE_REST = 60 };

struct asking {
    struct request request; /* owns its `open_paths` */
    uint64_t ticket;
};

struct orders {
    struct asking questions[QUESTION_COUNT]; /* a ticket of 0: nothing new */
    struct asking to_write;
    struct output output;
    char *executable;
    bool held, restart, take_shot, ask_for_names, trace, stop;
    uint64_t traced;          /* as for session_trace */
    struct better_run change; /* for the restart */
};

struct worker {
    pthread_t thread;
    int wake_fd, news_fd;
    atomic_bool has_orders, view_is_outdated, is_stopping, must_rescue;

    pthread_mutex_t lock; /* over these three */
    struct orders orders;
    struct news news;
    uint64_t last_ticket;

    /* The thread's own. */
    struct session *session;
    struct asking standing[QUESTION_COUNT];
    bool unanswered[QUESTION_COUNT];
    bool held, finished_well;
    bool is_catching_up; /* with the events from before the hold began */
    uint64_t answered_revision, next_refresh, last_cost;
    struct session_status status;
    struct error error;
};

static void forget(struct asking *asking)
{
    free((void *)asking->request.open_paths);
    asking->request.open_paths = NULL;
    asking->ticket = 0;
}

static void move_asking(struct asking *to, struct asking *from)
{
    forget(to);
    *to = *from;
    from->request.open_paths = NULL;
    from->ticket = 0;
}

/* With the lock held. Returns whether it has changed. */
static bool put_status_in_news(struct worker *worker)
{
    const bool changed = !session_status_equal(&worker->news.status, &worker->status);
    worker->news.status = worker->status;
    if (worker->status.phase == PHASE_FAILED)
        worker->news.error = worker->error;
    return changed;
}

static void publish_answer(struct worker *worker, enum question question, struct answer *answer)
{
    pthread_mutex_lock(&worker->lock);
    struct answer *unread = worker->news.answers[question];
    worker->news.answers[question] = answer;
    worker->news.tickets[question] = worker->standing[question].ticket;
    /* A key that is pressed on seeing these rows must not be judged by an older status. */
    if (question == QUESTION_VIEW)
        put_status_in_news(worker);
    pthread_mutex_unlock(&worker->lock);
    answer_free(unread);
    eventfd_write(worker->news_fd, 1);
}

static void publish_status(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    const bool changed = put_status_in_news(worker);
    pthread_mutex_unlock(&worker->lock);
    if (changed)
        eventfd_write(worker->news_fd, 1);
}

static void publish_runs(struct worker *worker)
{
    struct runs *runs = session_runs(worker->session);
    pthread_mutex_lock(&worker->lock);
    struct runs *unread = worker->news.runs;
    worker->news.runs = runs;
    pthread_mutex_unlock(&worker->lock);
    runs_free(unread);
}

static void write_file(struct worker *worker, struct orders *orders)
{
    struct error error;
    const bool is_written =
        session_write(worker->session, &orders->to_write.request, &orders->output, NULL, &error);
    forget(&orders->to_write);
    pthread_mutex_lock(&worker->lock);
    free(worker->news.write_failure);
    worker->news.write_failure = is_written ? NULL : copy_string(error.text);
    worker->news.written = orders->output;
    worker->news.write_remark = session_write_remark(worker->session);
    pthread_mutex_unlock(&worker->lock);
    eventfd_write(worker->news_fd, 1);
}

/* False when told to stop. */
static bool take_orders(struct worker *worker)
{
    if (!atomic_exchange(&worker->has_orders, false))
        return true;
    pthread_mutex_lock(&worker->lock);
    struct orders orders = worker->orders;
    worker->orders = (struct orders){.held = orders.held};
    atomic_store(&worker->view_is_outdated, false);
    pthread_mutex_unlock(&worker->lock);

    for (int question = 0; question < QUESTION_COUNT; question++) {
        if (orders.questions[question].ticket) {
            move_asking(&worker->standing[question], &orders.questions[question]);
            worker->unanswered[question] = true;
        }
    }
    worker->is_catching_up = orders.held && (worker->is_catching_up || !worker->held);
    session_hold(worker->session, worker->held = orders.held);
    if (orders.to_write.ticket)
        write_file(worker, &orders);
    if (orders.executable) {
        session_use_executable(worker->session, orders.executable);
        worker->answered_revision = 0;
    }
    free(orders.executable);
    if (orders.take_shot)
        session_take_shot(worker->session);
    if (orders.trace)
        session_trace(worker->session, orders.traced);
    if (orders.ask_for_names)
        session_ask_for_names(worker->session);
    if (orders.restart && !orders.stop)
        session_restart(worker->session, orders.change);
    return !orders.stop;
}

static bool is_stale(const struct worker *worker)
{
    const uint64_t revision = session_revision(worker->session);
    return revision && revision != worker->answered_revision && !worker->held;
}

/* With that of programs such as objdump, which compete with the target just as much. */
static uint64_t time_used(void)
{
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    timeradd(&children.ru_utime, &children.ru_stime, &children.ru_utime);
    return thread_time() + (uint64_t)children.ru_utime.tv_sec * SECOND +
           (uint64_t)children.ru_utime.tv_usec * 1000;
}

static void answer_questions(struct worker *worker, bool refresh)
{
    const uint64_t started = time_used();
    cancel_on(&worker->view_is_outdated);
    for (int question = 0; question < QUESTION_COUNT; question++) {
        worker->unanswered[question] |= refresh && worker->standing[question].ticket;
        if (!worker->unanswered[question] || atomic_load(&worker->view_is_outdated))
            continue;
        struct answer *answer = session_query(worker->session, &worker->standing[question].request);
        worker->unanswered[question] = !answer;
        if (answer)
            publish_answer(worker, question, answer);
    }
    cancel_on(&worker->is_stopping);
    if (!refresh)
        return;
    worker->answered_revision = session_revision(worker->session);
    /* One costly step of a live run is usually the reading of symbols, which does not come again.
     */
    const uint64_t cost = time_used() - started;
    const uint64_t rest = worker->status.phase == PHASE_LOADING
                              ? cost * LOADING_REST
                              : MINIMUM(cost, worker->last_cost) * LIVE_REST;
    worker->last_cost = cost;
    worker->next_refresh =
        monotonic_now() + MINIMUM(MAXIMUM(rest, SHORTEST_REFRESH), LONGEST_REFRESH);
}

static void take_turn(struct worker *worker)
{
    const enum step step = session_step(worker->session, &worker->error);
    const bool is_due = monotonic_now() >= worker->next_refresh;
    if (step == STEP_MORE && !is_due &&
        !(worker->answered_revision &&
          (worker->unanswered[QUESTION_VIEW] || worker->unanswered[QUESTION_DETAIL])))
        return;
    const struct session_status before = worker->status;
    worker->status = session_status(worker->session);
    const bool turned =
        before.phase != worker->status.phase || before.generation != worker->status.generation;
    if (before.phase == PHASE_LOADING && turned && session_revision(worker->session))
        publish_runs(worker);
    const bool has_caught_up =
        worker->is_catching_up && step != STEP_MORE && worker->status.phase == PHASE_LIVE;
    worker->is_catching_up &= step == STEP_MORE;
    if (session_revision(worker->session))
        answer_questions(
            worker, turned || has_caught_up ||
                        (is_stale(worker) && (is_due || worker->status.phase == PHASE_AT_REST)));
    publish_status(worker);
    if (step == STEP_MORE)
        return;
    const uint64_t now = monotonic_now();
    const uint64_t until_due = worker->next_refresh - MINIMUM(now, worker->next_refresh);
    session_wait(worker->session, worker->wake_fd,
                 is_stale(worker) ? (int)(until_due / MILLISECOND) + 1 : -1);
    eventfd_t ignored;
    eventfd_read(worker->wake_fd, &ignored);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    worker->next_refresh = monotonic_now() + FIRST_ANSWER;
    cancel_on(&worker->is_stopping);
    while (take_orders(worker))
        take_turn(worker);
    cancel_on(NULL);
    /* Before the command is stopped, since whoever ended us may not wait for that. */
    char *path = worker->must_rescue ? session_rescue(worker->session) : NULL;
    if (path)
        fprintf(stderr, "proftui: the run so far is kept in %s\n", path);
    free(path);
    worker->finished_well = session_finish(worker->session, &worker->error);
    session_write_farewell(worker->session, stderr);
    session_free(worker->session);
    return NULL;
}

struct worker *worker_start(const struct session_options *options, struct error *error)
{
    struct worker *worker = allocate_zeroed(1, sizeof *worker);
    worker->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    worker->news_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    worker->session = session_new(options);
    worker->news.status = worker->status = session_status(worker->session);
    pthread_mutex_init(&worker->lock, NULL);

    const int failure = worker->news_fd < 0 ? errno : thread_start(&worker->thread, work, worker);
    if (!failure)
        return worker;
    fail(error,
         "cannot start a thread: %s. Raise the limits on memory, files and processes (ulimit).",
         strerror(failure));
    session_free(worker->session);
    free(worker);
    return NULL;
}

static struct orders *begin_orders(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    return &worker->orders;
}

static void send_orders(struct worker *worker)
{
    atomic_store(&worker->has_orders, true);
    pthread_mutex_unlock(&worker->lock);
    eventfd_write(worker->wake_fd, 1);
}

bool worker_stop(struct worker *worker, bool must_rescue, struct error *error)
{
    worker->must_rescue = must_rescue;
    begin_orders(worker)->stop = true;
    atomic_store(&worker->is_stopping, true);
    atomic_store(&worker->view_is_outdated, true);
    send_orders(worker);
    pthread_join(worker->thread, NULL);
    const bool finished_well = worker->finished_well;
    if (!finished_well)
        *error = worker->error;
    for (int question = 0; question < QUESTION_COUNT; question++) {
        forget(&worker->standing[question]);
        answer_free(worker->news.answers[question]);
    }
    free(worker->news.write_failure);
    runs_free(worker->news.runs);
    close(worker->wake_fd);
    close(worker->news_fd);
    pthread_mutex_destroy(&worker->lock);
    free(worker);
    return finished_well;
}

int worker_fd(const struct worker *worker)
{
    return worker->news_fd;
}

void worker_collect(struct worker *worker, struct news *news)
{
    eventfd_t ignored;
    eventfd_read(worker->news_fd, &ignored);
    pthread_mutex_lock(&worker->lock);
    *news = worker->news;
    memset(worker->news.answers, 0, sizeof worker->news.answers);
    worker->news.write_failure = NULL;
    worker->news.runs = NULL;
    worker->news.written.format = NULL;
    pthread_mutex_unlock(&worker->lock);
}

static uint64_t set_asking(struct worker *worker, struct asking *asking,
                           const struct request *request)
{
    forget(asking);
    asking->request = *request;
    asking->request.open_paths =
        copy_bytes(request->open_paths, request->open_count * sizeof *request->open_paths);
    return asking->ticket = ++worker->last_ticket;
}

uint64_t worker_ask(struct worker *worker, enum question question, const struct request *request)
{
    const uint64_t ticket = set_asking(worker, &begin_orders(worker)->questions[question], request);
    /* Details are quick, and worth showing even when the cursor has moved on. */
    if (question == QUESTION_VIEW)
        atomic_store(&worker->view_is_outdated, true);
    send_orders(worker);
    return ticket;
}

bool worker_write(struct worker *worker, const struct request *request, struct output output)
{
    struct orders *orders = begin_orders(worker);
    const bool is_free = !orders->to_write.ticket;
    if (is_free) {
        set_asking(worker, &orders->to_write, request);
        orders->output = output;
    }
    send_orders(worker);
    return is_free;
}

void worker_hold(struct worker *worker, bool held)
{
    begin_orders(worker)->held = held;
    send_orders(worker);
}

void worker_restart(struct worker *worker, struct better_run change)
{
    struct orders *orders = begin_orders(worker);
    orders->restart = true;
    orders->change = change;
    send_orders(worker);
}

void worker_take_shot(struct worker *worker)
{
    begin_orders(worker)->take_shot = true;
    send_orders(worker);
}

void worker_trace(struct worker *worker, uint64_t identity)
{
    struct orders *orders = begin_orders(worker);
    orders->trace = true;
    orders->traced = identity;
    send_orders(worker);
}

void worker_ask_for_names(struct worker *worker)
{
    begin_orders(worker)->ask_for_names = true;
    send_orders(worker);
}

void worker_use_executable(struct worker *worker, const char *path)
{
    struct orders *orders = begin_orders(worker);
    free(orders->executable);
    orders->executable = copy_string(path);
    send_orders(worker);
}
