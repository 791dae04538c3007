#include "batch.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/system.h"

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = 1;
}

/* Ctrl-C ends the watching of a target, and the report still comes. A signal that is ignored, as
 * under nohup, stays so. */
static void catch_interrupts(void)
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction old;
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = note_interrupt}, NULL);
    }
}

/* A run may be long, or not to be repeated, so this is not left until it is over. */
static bool check_output(const struct options *options, struct error *error)
{
    const char *path = options->output.path, *save_folder = options->session.target.save_folder;
    if (!path || strcmp(path, "-") == 0)
        return true;
    if (save_folder && !target_make_save_folder(save_folder, error))
        return false;
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    char *real = realpath(path, NULL), *folder = folder_of(real ? real : path);
    errno = EISDIR;
    const bool is_writable =
        (!exists || (!S_ISDIR(status.st_mode) && access(path, W_OK) == 0)) &&
        ((exists && !S_ISREG(status.st_mode)) || access(folder, W_OK | X_OK) == 0);
    if (!is_writable)
        fail(error,
             "%s: cannot write: %s. Check the folder and its permissions, or write it elsewhere.",
             path, strerror(errno));
    free(real);
    free(folder);
    return is_writable;
}

static bool load(struct session *session, uint64_t duration, struct error *error)
{
    const uint64_t deadline = duration ? monotonic_now() + duration : UINT64_MAX;
    for (enum step step = STEP_MORE; step != STEP_DONE;) {
        step = session_step(session, error);
        if (step == STEP_FAILED)
            return false;
        const uint64_t now = monotonic_now();
        if ((interrupted || now >= deadline) && session_status(session).phase != PHASE_LOADING)
            break;
        if (step == STEP_WAITING)
            session_wait(
                session, -1,
                duration ? (int)MINIMUM((deadline - MINIMUM(now, deadline)) / MILLISECOND + 1, 1000)
                         : -1);
    }
    return session_revision(session) || fail(error,
                                             "%s did not appear, or was not finished, in time. "
                                             "Check the path, or give a longer --duration.",
                                             session_status(session).title);
}

/* Another Ctrl-C gives the report without them. */
static void await_fetches(struct session *session)
{
    struct error unused;
    for (interrupted = 0; session_status(session).fetching && !interrupted;) {
        session_step(session, &unused);
        if (session_status(session).fetching)
            session_wait(session, -1, -1);
    }
}

static struct request request_of(const struct options *options, bool has_base)
{
    const double usual_least_share = 0.005;
    struct request request = options->request;
    request.compare |= has_base;
    request.tree.all_open = true;
    if (options->task == TASK_EXPORT) {
        /* An export's rows are stacks. */
        if (request.filter && request.scope.rule_count < MOST_RULES)
            request.scope.rules[request.scope.rule_count++] =
                (struct rule){.kind = RULE_FOCUS, .text = request.filter};
        request = export_request(&request, options->output.format);
    }
    if (options->has_least_share)
        request.tree.least_share = options->request.tree.least_share;
    else if (options->task == TASK_REPORT)
        request.tree.least_share = usual_least_share;
    return request;
}

bool run_batch(const struct options *options, struct error *error)
{
    if (options->output.format->is_binary && !options->output.path && isatty(STDOUT_FILENO))
        return fail(error,
                    "a %s file is binary, and would garble the terminal. Name a file with -o.",
                    options->output.format->name);
    if (options->session.has_target && !check_output(options, error))
        return false;
    struct session_options session_options = options->session;
    session_options.target.output_fd = STDERR_FILENO;
    session_options.load.header_suffices = view_traits[options->request.view].rows == ROWS_NONE;
    if (session_options.has_target)
        catch_interrupts();
    struct session *session = session_new(&session_options);
    bool done = load(session, options->duration, error);
    struct error unsaved;
    const bool saved = session_finish(session, &unsaved);
    if (done)
        await_fetches(session);
    const struct request request = request_of(options, session_status(session).base_is_given);
    done = done && session_write(session, &request, &options->output, stderr, error);
    if (done && options->has_unknown_ending)
        fputs("note: the file was written as a text report, since its ending names no other format "
              "of a report. Use .tsv or .json, or without --report an export's ending such as "
              ".svg.\n",
              stderr);
    if (done && !saved)
        done = fail(error, "%s", unsaved.text);
    session_free(session);
    return done;
}
