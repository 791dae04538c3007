/* Writing the view, or an export of it, to a file. */
#include "ui/actions.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"
#include "report/output.h"
#include "ui/prompt.h"
#include "ui/viewer.h"

static void start_writing(struct app *app)
{
    const char *typed = text_string(&app->prompt.typed);
    const struct output_format *format = output_format_of(typed);
    const struct output output = {keep(app, strcmp(typed, "-") == 0 ? "./-" : typed),
                                  format ? format : output_format_named("text"),
                                  .force = app->options->session.load.force};
    struct request request = page_request(app);
    request.chart = (struct chart_options){0};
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

/* After the program, and not yet taken. */
static const char *snapshot_name(struct app *app)
{
    const char *program = app->answer && app->answer->program && !app->status.launched
                              ? app->answer->program
                              : app->status.title;
    char *stem = copy_string_n(base_name(program), MINIMUM(strcspn(base_name(program), " ."), 40));
    for (char *at = stem; *at; at++)
        *at = isalnum((unsigned char)*at) || (at > stem && *at == '-') ? *at : '_';
    struct text name = {0};
    for (unsigned number = 1; number == 1 || access(text_string(&name), F_OK) == 0; number++) {
        text_clear(&name);
        text_add(&name, *stem ? stem : "profile");
        if (number > 1)
            text_format(&name, "-%u", number);
        text_add(&name, SNAPSHOT_ENDING);
    }
    const char *kept = keep(app, text_string(&name));
    text_free(&name);
    free(stem);
    return kept;
}

void prompt_for_file(struct app *app)
{
    open_prompt(app,
                (struct prompt){.label = "Write to: ",
                                .hint = "or .txt .tsv .json .svg .folded .pb.gz",
                                .accept = accept_file},
                snapshot_name(app));
}

static void write_and_quit(struct app *app)
{
    app->quits_once_written = true;
    start_writing(app);
}

static void quit_unwritten(struct app *app)
{
    app->quit = true;
}

void offer_snapshot(struct app *app)
{
    const char *name = snapshot_name(app);
    char *question = format_string("This run is not kept. Write it to %s first?", name);
    open_prompt(app, (struct prompt){0}, name);
    open_question(app, question, write_and_quit);
    app->prompt.decline = quit_unwritten;
    app->prompt.is_about_quitting = true;
    free(question);
}
