/* Reports, exports and snapshots of a session. */
#include <stdio.h>

#include "base/cancel.h"
#include "base/system.h"
#include "engine/rescue.h"
#include "engine/session_state.h"

static bool is_input(const struct session *session, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           (reading_uses(session->current, &status) ||
            (session->base.reading && reading_uses(session->base.reading, &status)));
}

static bool write_export(struct session *session, const struct request *request,
                         const struct answer *answer, const struct output *output, FILE *notes,
                         struct error *error)
{
    const struct export export = {
        .profile = session->current->context->profile,
        .other_side = session->base.is_in_file ? session->base.reading->context->profile : NULL,
        .request = request,
        .tree = answer,
        .options = session->options.export};
    return write_export_file(&export, *output, notes, &session->write_remark, error);
}

static bool write_whole(struct session *session, const struct request *request,
                        const struct output *output, FILE *notes, struct error *error)
{
    const struct request whole = {.most_rows = 1,
                                  .scope.metric = request->scope.metric,
                                  .source.folder = request->source.folder};
    session_read_trace(session);
    struct answer *answer = session_query(session, &whole);
    if (notes)
        write_snapshot_notes(notes, output, answer);
    if (notes && !scope_equal(&request->scope, &whole.scope))
        fputs(
            "note: a snapshot holds the whole profile, so filters apply only when it is opened.\n",
            notes);
    const bool is_written = write_export(session, &whole, answer, output, notes, error);
    answer_free(answer);
    return is_written;
}

static bool write_answer(struct session *session, const struct request *request,
                         const struct output *output, FILE *notes, struct error *error)
{
    struct answer *answer = session_query(session, request);
    const char *refusal = output_refusal(output, answer);
    const struct session_status status = session_status(session);
    bool is_written;
    if (refusal)
        is_written = answer->refusal_names_input ? fail(error, "%s", refusal)
                                                 : fail(error, "%s: %s", status.title, refusal);
    else if (output->format->is_export)
        is_written = write_export(session, request, answer, output, notes, error);
    else
        is_written = write_output(output, answer, error);
    if (is_written && notes && !output->format->holds_notes)
        write_notes(notes, answer);
    answer_free(answer);
    return is_written;
}

struct write_remark session_write_remark(const struct session *session)
{
    return session->write_remark;
}

bool session_write(struct session *session, const struct request *request,
                   const struct output *output, FILE *notes, struct error *error)
{
    if (!session_revision(session))
        return fail(error, "there is nothing to write yet.");
    if (output->path && is_input(session, output->path))
        return fail(error, "%s: this is one of the inputs. Write to another file.", output->path);
    session->write_remark = (struct write_remark){""};
    const atomic_bool *flag = cancel_on(NULL);
    const bool is_written = (output->format->is_snapshot ? write_whole : write_answer)(
        session, request, output, notes, error);
    cancel_on(flag);
    return is_written;
}

char *session_rescue(struct session *session)
{
    struct error ignored;
    if (!session->current)
        return NULL;
    if (session->current->target)
        target_flush(session->current->target);
    if (!reading_has_data(session->current))
        return NULL;
    session->current->revision++;
    char *path = rescue_path(session_status(session).title);
    if (!session_write(session, &(struct request){0},
                       &(struct output){.path = path, .format = output_format_named("snapshot")},
                       NULL, &ignored)) {
        free(path);
        return NULL;
    }
    rescue_prune();
    return path;
}

void session_write_farewell(const struct session *session, FILE *out)
{
    if (!session->current || !session->current->target)
        return;
    if (*session->unsaved_run.text) {
        fputs("note: of an earlier run: ", out);
        write_clean(out, session->unsaved_run.text);
        fputc('\n', out);
    }
    ARRAY_EACH (note, session->current->context->profile->notes.list) {
        if (note->code != NOTE_LEFT_RUNNING && note->code != NOTE_COMMAND_KILLED)
            continue;
        fputs("note: ", out);
        write_clean(out, note->text);
        fputc('\n', out);
    }
}
