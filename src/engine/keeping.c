#include "engine/keeping.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/system.h"
#include "live/family.h"

bool names_snapshot_folder(const struct output *output)
{
    return output->format->is_snapshot && output->path && names_folder(output->path);
}

/* The ranks of a job all make it at once, so whether it was there is no news. */
bool prepare_snapshot_folder(const char *folder, struct error *error)
{
    return ((mkdir(folder, 0777) == 0 || errno == EEXIST) && access(folder, W_OK | X_OK) == 0) ||
           fail(
               error,
               "%s: cannot write: %s. Check the folder and its permissions, or write it elsewhere.",
               folder, strerror(errno));
}

/* In a container every run may have the same host and pid, and none must replace another. */
static char *name_in_folder(const char *folder, int32_t rank)
{
    struct utsname host = {0};
    uname(&host);
    host.nodename[strcspn(host.nodename, "./")] = '\0';
    struct text path = {0};
    for (unsigned attempt = 1; attempt == 1 || access(path.data, F_OK) == 0; attempt++) {
        text_clear(&path);
        text_format(&path, "%s%s%s", folder, ends_with(folder, "/") ? "" : "/",
                    *host.nodename ? host.nodename : "host");
        if (rank != NO_RANK)
            text_format(&path, "-rank%d", rank);
        text_format(&path, "-%d", (int)getpid());
        if (attempt > 1)
            text_format(&path, "-%u", attempt);
        text_add(&path, SNAPSHOT_ENDING);
    }
    return path.data;
}

static bool is_piped(const struct output *output)
{
    return !output->path || strcmp(output->path, "-") == 0;
}

/* Whoever opens it sees the notes. So a pipe would have them twice, and a job once for each rank.
 */
void write_snapshot_notes(FILE *out, const struct output *output, const struct answer *answer)
{
    const struct note *failure = note_find(&answer->notes, NOTE_COMMAND_FAILED);
    if (!is_piped(output) && own_rank() == NO_RANK)
        write_notes(out, answer);
    else if (failure)
        write_notes(out, &(struct answer){.notes.list = {(struct note *)failure, 1, 1}});
}

static void describe(const struct snapshot *snapshot, struct write_remark *remark)
{
    const size_t lines = snapshot->source_lines, files = snapshot->source_files;
    const struct figure size = figure_bytes(snapshot->size);
    if (lines)
        snprintf(remark->text, sizeof remark->text, "%s, with %s line%s of source from %s file%s",
                 size.text, figure_exact(lines).text, plural(lines), figure_exact(files).text,
                 plural(files));
    else
        snprintf(remark->text, sizeof remark->text, "%s, with no source text", size.text);
}

static void write_content(FILE *out, void *snapshot)
{
    write_snapshot(out, snapshot);
}

bool keep_snapshot(struct snapshot snapshot, struct output output, FILE *notes,
                   struct write_remark *remark, struct error *error)
{
    snapshot.rank = snapshot.profile->samples.has_one_clock ? own_rank() : NO_RANK;
    char *own_name = NULL;
    if (names_snapshot_folder(&output)) {
        if (!prepare_snapshot_folder(output.path, error))
            return false;
        output.path = own_name = name_in_folder(output.path, snapshot.rank);
    }
    const bool is_written =
        write_content_to(output.path, (struct content){write_content, &snapshot}, error);
    describe(&snapshot, remark);
    if (is_written && notes) {
        /* In one piece, since the ranks of a job share the stream. */
        struct text line = {0};
        text_add(&line, "note: wrote ");
        text_add_clean(&line, is_piped(&output) ? "a snapshot" : output.path);
        text_format(&line, ": %s.%s\n", remark->text,
                    snapshot.source_lines ? " --no-source leaves the text out." : "");
        fputs(line.data, notes);
        text_free(&line);
    }
    free(own_name);
    return is_written;
}
