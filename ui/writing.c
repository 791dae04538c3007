#include "ui/writing.h"

#include <string.h>

#include "base/system.h"
#include "report/output.h"
#include "ui/prompt.h"

struct writing {
    const struct file_kind *kind;
    const char *path; /* kept */
    bool force;
};

static struct errand_report write_file(const struct answer *answer, void *argument)
{
    const struct writing *writing = argument;
    const struct file_kind *kind = writing->kind;
    struct error error;
    const bool written =
        (!answer->refusal || fail(&error, "%s", answer->refusal)) &&
        (!kind->is_export || export_is_honest(answer, kind->format, writing->force, &error)) &&
        write_output(writing->path,
                     kind->is_export ? export_writer(kind->format) : report_writer(kind->format),
                     answer, &error);
    if (!written)
        return (struct errand_report){format_string("Nothing was written: %s", error.text), false};
    return (struct errand_report){
        format_string("Wrote %s as %s.", writing->path,
                      (kind->is_export ? export_format_names : report_format_names)[kind->format]),
        true};
}

static void start_writing(struct app *app)
{
    const char *typed = text_string(&app->prompt.typed);
    struct writing writing = {file_kind_of(typed),
                              keep(app, strcmp(typed, "-") == 0 ? "./-" : typed), app->force};

    struct request request = page_request(app);
    if (writing.kind->is_export)
        request = export_request(&request, writing.kind->format);
    if (worker_send_errand(app->worker, &request, write_file, copy_bytes(&writing, sizeof writing)))
        tell(app, "Writing %s%s", typed, glyphs->ellipsis);
    else
        warn(app, "Another file is still being written.");
}

static void expand_home(struct text *typed)
{
    const char *home = getenv("HOME");
    if (!home || !starts_with(text_string(typed), "~/"))
        return;
    struct text path = {0};
    text_format(&path, "%s%s", home, text_string(typed) + 1);
    text_free(typed);
    *typed = path;
}

static void accept_file(struct app *app)
{
    struct stat status;
    expand_home(&app->prompt.typed);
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
