#include "ui/files.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"
#include "report/output.h"
#include "ui/prompt.h"
#include "ui/terminal.h"

enum { MOST_EDITOR_WORDS = 32 };

/* $EDITOR may hold options. It is split at blanks, and never given to a shell. */
static int run_editor(const char *editor, const char *path, uint32_t line)
{
    char *words = copy_string(editor), *rest;
    char *arguments[MOST_EDITOR_WORDS + 3] = {0};
    size_t count = 0;
    for (char *word = strtok_r(words, " \t", &rest); word && count < MOST_EDITOR_WORDS;
         word = strtok_r(NULL, " \t", &rest))
        arguments[count++] = word;
    char *position = format_string("+%u", MAXIMUM(line, 1));
    /* A profile's path must not pass for an option or a command. */
    char *file = format_string("%s%s", *path == '/' ? "" : "./", path);
    arguments[count] = position;
    arguments[count + 1] = file;
    const int failure = count ? terminal_lend(arguments) : ENOENT;
    free(position);
    free(file);
    free(words);
    return failure;
}

void open_editor(struct app *app)
{
    const struct row *row = selected_row(app);
    const bool detail_fits = row && app->detail && app->detail->subject.identity == row->identity;
    const struct row *place = app->page.view == VIEW_SOURCE ? row
                              : detail_fits                 ? &app->detail->subject
                                                            : NULL;
    if (!place || !place->source.file) {
        warn(app, "The selection has no source line. That needs a program built with -g.");
        return;
    }
    struct stat status;
    if (stat(place->source.file, &status) != 0 || !S_ISREG(status.st_mode)) {
        warn(app, "%s is not there. Name its folder with --source-dir, and open it from Source.",
             place->source.file);
        return;
    }
    const char *editor = getenv("EDITOR");
    editor = editor && *editor ? editor : getenv("VISUAL");
    editor = editor && *editor ? editor : "vi";
    const int failure = run_editor(editor, place->source.file, place->source.line);
    if (failure)
        warn(app, "Cannot run '%s': %s. Set EDITOR to your editor.", editor, strerror(failure));
    app->must_ask = true;
}

static const struct file_kind {
    const char *ending;
    bool is_export;
    unsigned format;
} kinds[] = {
    {".svg", true, EXPORT_SVG},     {".folded", true, EXPORT_FOLDED},
    {".pb.gz", true, EXPORT_PPROF}, {".pprof", true, EXPORT_PPROF},
    {".json", false, REPORT_JSON},  {".tsv", false, REPORT_TSV},
    {"", false, REPORT_TEXT},
};

struct writing {
    const struct file_kind *kind;
    const char *path; /* kept */
    bool force;
};

static char *write_file(const struct answer *answer, void *argument)
{
    const struct writing *writing = argument;
    const struct file_kind *kind = writing->kind;
    struct error error;
    if (answer->refusal)
        return format_string("Nothing was written: %s", answer->refusal);
    if (kind->is_export && !export_is_honest(answer, kind->format, writing->force, &error))
        return format_string("Nothing was written: %s", error.text);
    if (!write_output(writing->path,
                      kind->is_export ? export_writer(kind->format) : report_writer(kind->format),
                      answer, &error))
        return copy_string(error.text);
    return format_string("Wrote %s.", writing->path);
}

static void start_writing(struct app *app)
{
    const char *typed = text_string(&app->prompt.typed);
    struct writing writing = {kinds, keep(app, strcmp(typed, "-") == 0 ? "./-" : typed),
                              app->force};
    while (!ends_with(typed, writing.kind->ending))
        writing.kind++;
    struct request request = page_request(app);
    if (writing.kind->is_export)
        request = export_request(&request, writing.kind->format);
    if (worker_send_errand(app->worker, &request, write_file, copy_bytes(&writing, sizeof writing)))
        tell(app, "Writing %s%s", typed, glyphs->ellipsis);
    else
        warn(app, "Another file is still being written.");
}

static void accept_file(struct app *app)
{
    struct stat status;
    if (!app->prompt.typed.length)
        return;
    if (stat(text_string(&app->prompt.typed), &status) != 0)
        start_writing(app);
    else if (S_ISREG(status.st_mode))
        open_question(app, "That file exists. Replace it?", start_writing);
    else
        warn(app, "%s is not a regular file. Choose another name.",
             text_string(&app->prompt.typed));
}

void prompt_for_file(struct app *app)
{
    open_prompt(app,
                (struct prompt){.label = "Write to: ",
                                .hint = ".txt .tsv .json .svg .folded .pb.gz",
                                .accept = accept_file},
                "");
}
