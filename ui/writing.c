/* Writing the view, or an export of it, to a file. */
#include "ui/actions.h"

#include <string.h>

#include "base/system.h"
#include "report/output.h"
#include "ui/prompt.h"

static void start_writing(struct app *app)
{
    const char *typed = text_string(&app->prompt.typed);
    const struct output_format *format = output_format_of(typed);
    const struct output output = {keep(app, strcmp(typed, "-") == 0 ? "./-" : typed),
                                  format ? format : output_format_named("text"), app->force};
    struct request request = page_request(app);
    if (output.format->is_export)
        request = export_request(&request, format);
    if (worker_write(app->worker, &request, output))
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
                                .hint = ".proftui .txt .tsv .json .svg .folded .pb.gz",
                                .accept = accept_file},
                "");
}
