#include "batch.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = 1;
}

/* Ctrl-C ends the watching of a target, and the report still comes. */
static void catch_interrupts(void)
{
    const struct sigaction action = {.sa_handler = note_interrupt};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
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

static struct request request_of(const struct options *options)
{
    const double usual_least_share = 0.005;
    struct request request = options->request;
    request.all_open = true;
    if (options->task == TASK_EXPORT) {
        /* An export's rows are stacks. */
        if (request.filter && request.scope.rule_count < MOST_RULES)
            request.scope.rules[request.scope.rule_count++] =
                (struct rule){.kind = RULE_FOCUS, .text = request.filter};
        request = export_request(&request, options->export_format);
    }
    if (options->has_least_share)
        request.least_share = options->request.least_share;
    else if (options->task == TASK_REPORT)
        request.least_share = usual_least_share;
    return request;
}

static bool deliver(const struct options *options, const struct answer *answer, struct error *error)
{
    const bool is_export = options->task == TASK_EXPORT;
    const bool is_binary = is_export && options->export_format == EXPORT_PPROF;
    if (is_binary && !options->output && isatty(STDOUT_FILENO))
        return fail(error,
                    "a pprof file is binary, and would garble the terminal. Name a file with -o.");
    if (!write_output(options->output,
                      is_export ? export_writer(options->export_format)
                                : report_writer(options->report_format),
                      answer, error))
        return false;
    if (is_export || options->report_format != REPORT_JSON)
        write_notes(stderr, answer);
    return true;
}

static bool answer_request(const struct options *options, struct session *session,
                           struct error *error)
{
    if (options->output && session_reads(session, options->output))
        return fail(error, "%s: this is one of the inputs. Write to another file.",
                    options->output);
    const struct request request = request_of(options);
    struct answer *answer = session_query(session, &request, NULL);
    const struct session_status status = session_status(session);
    struct error dishonest;
    const char *refusal = answer->refusal;
    if (!refusal && options->task == TASK_EXPORT &&
        !export_is_honest(answer, options->export_format, options->session.load.force, &dishonest))
        refusal = dishonest.text;
    bool delivered = false;
    if (!refusal)
        delivered = deliver(options, answer, error);
    else if (strstr(refusal, status.title))
        fail(error, "%s", refusal);
    else
        fail(error, "%s: %s", status.title, refusal);
    answer_free(answer);
    return delivered;
}

bool run_batch(const struct options *options, struct error *error)
{
    struct session_options session_options = options->session;
    session_options.target.output_fd = STDERR_FILENO;
    session_options.load.header_suffices = options->request.view == VIEW_INFO;
    if (session_options.has_target)
        catch_interrupts();
    struct session *session = session_new(&session_options);
    bool done = load(session, options->duration, error);
    struct error unsaved;
    const bool saved = session_finish(session, &unsaved);
    done = done && answer_request(options, session, error);
    if (done && !saved)
        done = fail(error, "%s", unsaved.text);
    session_free(session);
    return done;
}
