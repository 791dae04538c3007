#include "batch.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/system.h"
#include "live/save.h"
#include "report/verdict.h"

static volatile sig_atomic_t interrupted, is_stopping, has_hung_up;

/* The command shares our terminal, so it has had the terminal's own signals already. */
static void note_interrupt(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (number == SIGHUP)
        target_choose_stop(STOP_HANG_UP);
    else if (number == SIGINT && info->si_code == SI_KERNEL)
        target_choose_stop(is_stopping ? STOP_KILL : STOP_INTERRUPTED);
    has_hung_up |= number == SIGHUP;
    interrupted = is_stopping = 1;
}

static void suspend(int number)
{
    (void)number;
    const int old_errno = errno;
    target_pause_tracing(true);
    raise(SIGSTOP);
    target_pause_tracing(false);
    errno = old_errno;
}

/* Ctrl-C ends the watching of a target, and the report still comes. A signal that is ignored, as
 * under nohup, stays so. */
static void catch_interrupts(void)
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction old;
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i],
                      &(struct sigaction){.sa_sigaction = note_interrupt, .sa_flags = SA_SIGINFO},
                      NULL);
    }
    set_out_of_memory_hook(target_abandon);
}

/* A run may be long, or not to be repeated, so this is not left until it is over. */
static bool check_output(const struct options *options, struct error *error)
{
    const char *path = options->output.path, *save_folder = options->session.target.save_folder;
    if (!path || strcmp(path, "-") == 0)
        return true;
    if (save_folder && !save_make_folder(save_folder, error))
        return false;
    if (names_snapshot_folder(&options->output))
        return prepare_snapshot_folder(path, error);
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

static bool load(struct session *session, const struct options *options, struct error *error)
{
    const uint64_t duration = options->duration;
    uint64_t deadline = duration ? monotonic_now() + duration : UINT64_MAX;
    uint32_t run = 1;
    for (enum step step = STEP_MORE; step != STEP_DONE;) {
        step = session_step(session, error);
        if (step == STEP_FAILED)
            return false;
        const uint64_t now = monotonic_now();
        if (duration && session_status(session).run > run) {
            run++;
            deadline = now + duration;
        }
        if (!interrupted && now >= deadline && options->session.target.runs > 1)
            session_end_run(session);
        else if ((interrupted || now >= deadline) && session_status(session).phase != PHASE_LOADING)
            break;
        else if (step == STEP_WAITING)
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

static struct request request_of(const struct options *options, enum task task, bool has_base)
{
    const double usual_least_share = 0.005;
    struct request request = options->request;
    request.compare |= has_base;
    request.tree.all_open = true;
    request.lists_runs = true;
    if (task == TASK_EXPORT) {
        /* An export's rows are stacks. */
        if (request.filter && request.scope.rule_count < MOST_RULES)
            request.scope.rules[request.scope.rule_count++] =
                (struct rule){.kind = RULE_FOCUS, .text = request.filter};
        request = export_request(&request, options->output.format);
    }
    if (options->has_least_share)
        request.tree.least_share = options->request.tree.least_share;
    else if (task == TASK_REPORT)
        request.tree.least_share = usual_least_share;
    return request;
}

static bool is_standard_output(const struct output *output)
{
    return !output->path || strcmp(output->path, "-") == 0;
}

/* Whatever else is written, the log of the job gets the verdict, and with an export the comparison.
 */
static enum exit_status pass_judgement(struct session *session, const struct options *options,
                                       struct error *error)
{
    enum { LOGGED_ROWS = 10 };
    const struct output *output = &options->output;
    const bool is_text = output->format->write == write_text_report,
               is_export = options->task == TASK_EXPORT;
    struct request request = request_of(options, TASK_REPORT, true);
    if ((is_text || is_export) && !options->has_top && request.view == VIEW_FLAT) {
        request.most_rows = LOGGED_ROWS;
        request.flat.omits_unchanged = request.sort == SORT_SELF && !request.filter;
    }
    struct answer *answer = session_query(session, &request);
    const enum verdict verdict = answer->refusal ? VERDICT_ERROR : answer->gate.verdict;
    enum exit_status status = verdict == VERDICT_ERROR  ? NOT_COMPARABLE
                              : verdict == VERDICT_FAIL ? TOO_COSTLY
                                                        : SHOWN;
    if (is_export)
        request = request_of(options, TASK_EXPORT, true);
    /* The notes come first, so that the log ends in the verdict. */
    if (!answer->refusal && !output->format->holds_notes && !output->format->is_snapshot)
        write_notes(stderr, answer);
    /* An export keeps the run, even if it cannot be compared. */
    const bool is_written = (is_export || !answer->refusal) &&
                            session_write(session, &request, output,
                                          output->format->is_snapshot ? stderr : NULL, error);
    if (answer->refusal && (is_written || !is_export))
        fail(error, "%s: %s", session_status(session).title, answer->refusal);
    else if (!is_written)
        status = status == SHOWN ? NOTHING_SHOWN : status;
    else if (is_export)
        write_text_report(is_standard_output(output) ? stderr : stdout, answer);
    else if (!is_text || !is_standard_output(output))
        write_verdict(stderr, answer);
    answer_free(answer);
    return status;
}

static enum exit_status show(struct session *session, const struct options *options,
                             struct error *error)
{
    await_fetches(session);
    if (options->request.gate.is_on)
        return pass_judgement(session, options, error);
    const struct request request =
        request_of(options, options->task, session_status(session).base_is_given);
    return session_write(session, &request, &options->output, stderr, error) ? SHOWN
                                                                             : NOTHING_SHOWN;
}

static bool can_write(const struct options *options, struct error *error)
{
    if (options->output.format->is_binary && !options->output.path && isatty(STDOUT_FILENO))
        return fail(error,
                    "a %s file is binary, and would garble the terminal. Name a file with -o.",
                    options->output.format->name);
    return !options->session.has_target || check_output(options, error);
}

enum exit_status run_batch(const struct options *options, struct error *error)
{
    if (!can_write(options, error))
        return NOTHING_SHOWN;
    struct session_options session_options = options->session;
    session_options.target.output_fd = STDERR_FILENO;
    session_options.load.header_suffices = view_traits[options->request.view].rows == ROWS_NONE;
    session_options.load.keeps_trace =
        options->task == TASK_EXPORT
            ? options->output.format->is_snapshot || options->output.format->is_timeline
            : needs_trace(&options->request);
    session_options.target.follows_orphans = options->duration;
    if (session_options.has_target)
        catch_interrupts();
    if (session_options.target.traced_name && signal(SIGTSTP, SIG_IGN) != SIG_IGN)
        sigaction(SIGTSTP, &(struct sigaction){.sa_handler = suspend, .sa_flags = SA_RESTART},
                  NULL);
    struct session *session = session_new(&session_options);
    const bool is_loaded = load(session, options, error);
    /* The report would go to a terminal that is gone. */
    if (has_hung_up && is_standard_output(&options->output))
        free(session_rescue(session));
    is_stopping = 1;
    struct error unsaved;
    const bool saved = session_finish(session, &unsaved);
    enum exit_status status = options->request.gate.is_on ? NOT_COMPARABLE : NOTHING_SHOWN;
    if (is_loaded) {
        *error = (struct error){0};
        status = show(session, options, error);
    }
    if (!*error->text && options->has_unknown_ending)
        fputs("note: the file was written as a text report, since its ending names no other format "
              "of a report. Use .tsv or .json, or without --report an export's ending such as "
              ".svg.\n",
              stderr);
    if (!saved) {
        const struct error first = *error;
        fail(error, "%s%s%s", first.text, *first.text ? " " : "", unsaved.text);
        status = status == SHOWN ? NOTHING_SHOWN : status;
    }
    session_free(session);
    return status;
}
