#include "engine/export_file.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/system.h"
#include "live/rank.h"
#include "report/snapshot/snapshot.h"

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
        write_notes(out, &(struct answer){.view = answer->view,
                                          .notes.list = {(struct note *)failure, 1, 1}});
}

/* ---- What a snapshot holds ---- */

static size_t folder_length(const char *path)
{
    return (size_t)(base_name(path) - path);
}

static bool share_folder(const char *a, const char *b)
{
    return folder_length(a) == folder_length(b) && strncmp(a, b, folder_length(a)) == 0;
}

/* Relative paths first. */
static int by_folder(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    const int folders = strncmp(a, b, MINIMUM(folder_length(a), folder_length(b)));
    return (*a == '/') != (*b == '/') ? COMPARE(*a == '/', *b == '/')
           : share_folder(a, b)       ? strcmp(a, b)
           : folders                  ? folders
                                      : COMPARE(folder_length(a), folder_length(b));
}

/* "3 files (main.c, /usr/include/{ctype.h,stdio.h})" */
static void add_files(struct text *text, const struct pool *files)
{
    char *here = realpath(".", NULL), *prefix = format_string("%s/", here ? here : "/");
    ARRAY(const char *) paths = {0};
    ARRAY_EACH (file, files->entries)
        ARRAY_PUSH(paths, file->text + (starts_with(file->text, prefix) ? strlen(prefix) : 0));
    ARRAY_SORT(paths, by_folder);
    struct text list = {0};
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i], *name = base_name(path);
        const bool follows = name != path && i && share_folder(path, paths.items[i - 1]),
                   leads = name != path && i + 1 < paths.count &&
                           share_folder(path, paths.items[i + 1]);
        if (follows)
            text_format(&list, ",%s%s", name, leads ? "" : "}");
        else
            text_format(&list, "%s%.*s%s%s", i ? ", " : "", (int)folder_length(path), path,
                        leads ? "{" : "", name);
    }
    text_format(text, "%s file%s (", figure_exact(paths.count).text, plural(paths.count));
    text_add_clean(text, text_string(&list));
    text_add(text, ")");
    text_free(&list);
    ARRAY_FREE(paths);
    free(prefix);
    free(here);
}

static void describe(const struct snapshot *snapshot, struct text *text)
{
    const size_t lines = snapshot->source_lines;
    text_format(text, "%s, with ", figure_bytes(snapshot->size).text);
    if (lines) {
        text_format(text, "%s line%s of source from ", figure_exact(lines).text, plural(lines));
        add_files(text, &snapshot->source_files);
    } else {
        text_add(text, "no source text");
    }
    if (snapshot->export->profile->type_of_object.count)
        text_add(text, ", and the paths and network peers that threads waited for");
}

/* In one piece, since the ranks of a job share the stream. */
static void tell_of(const struct snapshot *snapshot, const char *name, FILE *notes)
{
    struct text line = {0};
    text_add(&line, "note: wrote ");
    text_add_clean(&line, name);
    text_add(&line, ": ");
    describe(snapshot, &line);
    text_add(&line, snapshot->source_lines ? ". --no-source leaves the text out." : ".");
    if (snapshot->withheld_files.entries.count) {
        text_add(&line, " It leaves out the text of ");
        add_files(&line, &snapshot->withheld_files);
        text_add(&line, ", which no debug data names. --source-dir DIR takes those below DIR.");
    }
    if (snapshot->lacks_arguments)
        text_add(&line, " Arguments that name no file are left out; --all-arguments keeps them.");
    text_add(&line, "\n");
    fputs(line.data, notes);
    text_free(&line);
}

/* ---- Where it goes ---- */

static bool holds_something(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

/* run.proftui gives run.failed.proftui, or else run.failed-2.proftui. */
static char *name_for_failed_run(const struct output *output)
{
    const char *path = output->path, *ending = "";
    for (size_t i = 0; i < COUNT_OF(output->format->endings); i++)
        if (output->format->endings[i] && ends_with(path, output->format->endings[i]))
            ending = output->format->endings[i];
    const int stem = (int)(strlen(path) - strlen(ending));
    char *name = format_string("%.*s.failed%s", stem, path, ending);
    for (unsigned attempt = 2; access(name, F_OK) == 0; attempt++) {
        free(name);
        name = format_string("%.*s.failed-%u%s", stem, path, attempt, ending);
    }
    return name;
}

/* Returns its path, or NULL. */
static char *write_to_temporary_folder(const char *name, struct content content)
{
    char *folder = format_string("%s/proftui-XXXXXX", temporary_folder()), *path = NULL;
    struct error ignored;
    if (mkdtemp(folder) &&
        !write_content_to(path = format_string("%s/%s", folder, name), content, &ignored)) {
        rmdir(folder);
        free(path);
        path = NULL;
    }
    free(folder);
    return path;
}

/* Neither a live run nor an earlier file is lost. If the run went elsewhere, `elsewhere` gets the
 * path, which the caller frees. */
static bool write_run(const struct output *output, bool has_failed, struct content content,
                      char **elsewhere, struct error *error)
{
    if (has_failed && holds_something(output->path)) {
        *elsewhere = name_for_failed_run(output);
        if (write_content_to(*elsewhere, content, error))
            return fail(error,
                        "%s: the command failed, so the earlier file was not replaced. This run "
                        "is in %s.",
                        output->path, *elsewhere);
        free(*elsewhere);
    } else if (write_content_to(output->path, content, error)) {
        return true;
    }
    *elsewhere = write_to_temporary_folder(base_name(output->path), content);
    const struct error cause = *error;
    return *elsewhere && fail(error, "%s This run is in %s.", cause.text, *elsewhere);
}

struct export_writer {
    const struct output_format *format;
    struct snapshot snapshot;
};

static void write_content(FILE *out, void *state)
{
    struct export_writer *writer = state;
    if (writer->format->is_snapshot)
        write_snapshot(out, &writer->snapshot);
    else
        writer->format->write_export(out, writer->snapshot.export);
}

bool write_export_file(const struct export *export, struct output output, FILE *notes,
                       struct write_remark *remark, struct error *error)
{
    const struct profile *profile = export->profile;
    struct export_writer writer = {
        output.format, {export, .rank = profile->samples.has_one_clock ? own_rank() : NO_RANK}};
    char *own_name = NULL, *elsewhere = NULL;
    if (names_snapshot_folder(&output)) {
        if (!prepare_snapshot_folder(output.path, error))
            return false;
        output.path = own_name = name_in_folder(output.path, writer.snapshot.rank);
    }
    const struct content content = {write_content, &writer,
                                    .is_private = output.format->is_snapshot};
    const bool is_written =
        output.is_only_copy && !is_piped(&output)
            ? write_run(&output, command_failed(&profile->command), content, &elsewhere, error)
            : write_content_to(output.path, content, error);
    if (output.format->is_snapshot && (is_written || elsewhere)) {
        struct text text = {0};
        describe(&writer.snapshot, &text);
        const int room = (int)(sizeof remark->text - sizeof "...)");
        snprintf(remark->text, sizeof remark->text, "%.*s%s", room, text.data,
                 text.length > (size_t)room ? "...)" : "");
        text_free(&text);
        if (notes)
            tell_of(&writer.snapshot,
                    elsewhere           ? elsewhere
                    : is_piped(&output) ? "a snapshot"
                                        : output.path,
                    notes);
    }
    snapshot_clear(&writer.snapshot);
    free(elsewhere);
    free(own_name);
    return is_written;
}
