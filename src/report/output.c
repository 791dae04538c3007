#include "report/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const report_format_names[] = {"text", "tsv", "json", NULL};
const char *const export_format_names[] = {"folded", "svg", "pprof", "snapshot", "trace", NULL};

static const struct output_format formats[] = {
    {"text", {".txt"}, .write = write_text_report},
    {"tsv", {".tsv"}, .write = write_tsv_report},
    {"trace",
     {".trace.json"},
     .write_export = write_trace_events,
     .is_export = true,
     .is_timeline = true},
    {"json", {".json"}, .write = write_json_report, .holds_notes = true},
    {"folded", {".folded"}, .write_export = write_folded, .is_export = true},
    {"svg", {".svg"}, .write_export = write_svg, .is_export = true, .is_picture = true},
    {"pprof",
     {".pb.gz", ".pprof"},
     .write_export = write_pprof,
     .is_export = true,
     .is_binary = true},
    {"snapshot", {SNAPSHOT_ENDING}, .is_export = true, .is_snapshot = true, .is_binary = true},
};

const struct output_format *output_format_named(const char *name)
{
    const struct output_format *format = formats;
    while (strcmp(format->name, name) != 0)
        format++;
    return format;
}

bool names_folder(const char *path)
{
    struct stat status;
    return ends_with(path, "/") || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

const struct output_format *output_format_of(const char *path)
{
    if (names_folder(path))
        return output_format_named("snapshot");
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        for (size_t k = 0; k < COUNT_OF(formats[i].endings) && formats[i].endings[k]; k++)
            if (ends_with(path, formats[i].endings[k]))
                return &formats[i];
    return NULL;
}

struct request export_request(const struct request *on_view, const struct output_format *format)
{
    const bool is_picture = format->is_picture;
    struct request request = {.view = format->is_timeline ? VIEW_TIMELINE : VIEW_FLAME,
                              .identifies = true,
                              .scope = on_view->scope,
                              .compare = is_picture && on_view->compare,
                              .sort = SORT_TOTAL,
                              .source.folder = on_view->source.folder,
                              .tree = {.all_open = true,
                                       .crop = true,
                                       .inverted = is_picture && on_view->tree.inverted,
                                       .least_share = is_picture ? 2e-4 : 0}};
    if (request.tree.inverted == on_view->tree.inverted)
        request.tree.zoom_depth = on_view->tree.zoom_depth;
    memcpy(request.tree.zoom, on_view->tree.zoom, sizeof request.tree.zoom);
    return request;
}

const char *output_refusal(const struct output *output, const struct answer *answer)
{
    if (answer->refusal || !output->format->is_export)
        return answer->refusal;
    if (answer->rows_left_out && output->format->is_timeline)
        return "the timeline is too long to export whole. Narrow it with --time, --thread or "
               "--own.";
    if (answer->rows_left_out)
        return "the tree is too large to export whole. Narrow it with --focus, --min or "
               "--fold-recursion.";
    if (answer->has_stacks || output->force || output->format->is_picture)
        return NULL;
    return "this profile has no stacks, only who called whom, so the exported stacks would be "
           "invented. "
           "Use --force to export the estimates anyway, or record true stacks with "
           "`proftui -m cpu-clock -- COMMAND` or `perf record -g`.";
}

/* Closes `fd`. Returns 0 or the reason. */
static int write_to(int fd, struct content content)
{
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    if (!out)
        return errno;
    char buffer[64 * 1024];
    setvbuf(out, buffer, _IOFBF, sizeof buffer);
    errno = 0;
    content.write(out, content.state);
    int failure = 0;
    if (fflush(out) != 0 || ferror(out))
        failure = errno ? errno : EIO;
    if (fclose(out) != 0 && !failure)
        failure = errno;
    return failure == EPIPE ? 0 : failure;
}

static int replace(const char *path, const struct stat *old, struct content content)
{
    if (old && access(path, W_OK) != 0)
        return errno;
    char *target = old ? realpath(path, NULL) : copy_string(path);
    if (!target)
        return errno;
    char *draft = format_string("%s.%d" DRAFT_ENDING, target, (int)getpid());
    const int fd =
        open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, content.is_private ? 0600 : 0666);
    if (fd >= 0 && old && !content.is_private)
        fchmod(fd, old->st_mode & 0777);
    int failure = write_to(fd, content);
    if (!failure && rename(draft, target) != 0)
        failure = errno;
    if (failure && fd >= 0)
        unlink(draft);
    free(draft);
    free(target);
    return failure;
}

bool write_content_to(const char *path, struct content content, struct error *error)
{
    struct stat old;
    int failure;
    if (!path || strcmp(path, "-") == 0) {
        path = "standard output";
        failure = write_to(dup(STDOUT_FILENO), content);
    } else if (stat(path, &old) != 0) {
        failure = replace(path, NULL, content);
    } else if (S_ISREG(old.st_mode)) {
        failure = replace(path, &old, content);
    } else {
        failure = write_to(open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY), content);
    }
    const bool is_full = failure == ENOSPC || failure == EDQUOT || failure == EFBIG;
    return !failure ||
           fail(error, "%s: cannot write: %s. %s.", path, strerror(failure),
                is_full ? "Free some space, or write it elsewhere"
                        : "Check the folder and its permissions, or write it elsewhere");
}

struct formatted {
    const struct output_format *format;
    const struct answer *answer;
};

static void write_formatted(FILE *out, void *state)
{
    const struct formatted *formatted = state;
    formatted->format->write(out, formatted->answer);
}

bool write_output(const struct output *output, const struct answer *answer, struct error *error)
{
    return write_content_to(output->path,
                            (struct content){.write = write_formatted,
                                             .state = &(struct formatted){output->format, answer}},
                            error);
}
