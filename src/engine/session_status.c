/* What the viewer is told of a session. */
#include <string.h>

#include "base/system.h"
#include "engine/session_state.h"

static void write_title(const struct session *session, struct session_status *status)
{
    const struct session_options *options = &session->options;
    const struct reading *reading = session->current;
    const size_t size = sizeof status->title;
    if (options->has_target && options->target.command)
        snprintf(status->title, size, "%s", base_name(options->target.command[0]));
    else if (options->has_target)
        snprintf(status->title, size, "pid %d%s", (int)options->target.pids[0],
                 options->target.pids[1] ? " and others" : "");
    else if (!reading)
        snprintf(status->title, size, "%s",
                 options->paths.count ? options->paths.list[0] : "a profile");
    else if (reading->inputs.files.count > 1)
        snprintf(status->title, size, "%s files", figure_exact(reading->inputs.files.count).text);
    else if (strcmp(reading->inputs.files.items[0], "-") == 0)
        snprintf(status->title, size, "standard input");
    else
        snprintf(status->title, size, "%s", reading->inputs.files.items[0]);
}

struct session_status session_status(const struct session *session)
{
    const struct reading *current = session->current;
    struct session_status status = {0};
    if (session_has_failed(session))
        status.phase = PHASE_FAILED;
    else if (session->state == SESSION_AWAITING)
        status.phase = PHASE_AWAITING;
    else if (!session_revision(session) || !current->caught_up)
        status.phase = PHASE_LOADING;
    else
        status.phase = reading_is_live(current) ? PHASE_LIVE : PHASE_AT_REST;
    write_title(session, &status);
    if (status.phase == PHASE_LOADING && current)
        status.percent_loaded = (int)(100 * reading_progress(current));
    status.tracing = session->tracing;
    status.generation = session->generation;
    status.reloading = session->next && !session->next->caught_up && current;
    status.fetching = session_is_fetching(session);
    status.fetches = fetcher_counts(session->options.load.fetcher);
    status.has_base = session->base.state == BASE_READY;
    status.base_is_given = session->options.base || session->base.is_in_file;
    status.has_target = session->options.has_target;
    if (current && current->target) {
        const struct target_status target = target_status(current->target);
        status.launched = target.launched;
        status.sampler = target.sampler;
        status.can_take_shots = target.can_take_shots;
        status.is_tracing = target.is_tracing;
        status.can_give_names = target.can_give_names;
        status.target_state = target.state;
        status.target_code = target.code;
        status.run = current->context->profile->run_count;
    }
    if (current && current->files.count && reading_can_be_repeated(current)) {
        char *folder = folder_of(current->inputs.files.items[0]);
        snprintf(status.folder, sizeof status.folder, "%s", folder);
        free(folder);
        status.siblings = current->siblings;
    }
    if (session->reload == RELOAD_FAILED && current)
        snprintf(status.setback, sizeof status.setback, "%.500s", session->error.text);
    return status;
}

bool session_status_equal(const struct session_status *a, const struct session_status *b)
{
    return a->phase == b->phase && a->percent_loaded == b->percent_loaded &&
           a->generation == b->generation && a->reloading == b->reloading &&
           a->fetching == b->fetching && a->fetches.asked == b->fetches.asked &&
           a->fetches.ended == b->fetches.ended && a->has_base == b->has_base &&
           a->launched == b->launched && a->sampler == b->sampler && a->run == b->run &&
           a->can_take_shots == b->can_take_shots && a->can_give_names == b->can_give_names &&
           a->target_state == b->target_state && a->is_tracing == b->is_tracing &&
           a->tracing.number == b->tracing.number && strcmp(a->title, b->title) == 0 &&
           strcmp(a->setback, b->setback) == 0;
}
