#include "ui/better_run.h"

#include <string.h>
#include <wordexp.h>

#include "ui/actions.h"
#include "ui/prompt.h"

static struct better_run suggestion(const struct app *app)
{
    return app->answer ? app->answer->command.better_run : (struct better_run){0};
}

static bool has_program_without_stacks(const struct app *app)
{
    return !app->status.has_target && app->answer && app->answer->executable &&
           strcmp(app->answer->format, "gmon") == 0;
}

const char *lacks_better_run(const struct app *app)
{
    return app->status.can_give_names || has_program_without_stacks(app) ||
                   (app->status.launched && is_better_run(suggestion(app)))
               ? NULL
               : "That is for a gmon.out, a running Java, or a command with much CPU time that was "
                 "not sampled.";
}

/* Quotes and patterns work as in a shell, but nothing is run to expand them. */
static void accept_command(struct app *app)
{
    wordexp_t words;
    if (wordexp(text_string(&app->prompt.typed), &words, WRDE_NOCMD) != 0) {
        warn(app, "No shell runs it, so leave out pipes and redirections, and close every quote.");
        return;
    }
    for (size_t i = 0; i < words.we_wordc; i++)
        ARRAY_PUSH(app->next_command, keep(app, words.we_wordv[i]));
    wordfree(&words);
}

static void ask_for_command(struct app *app)
{
    const char *path = app->answer->executable;
    struct text line = {0};
    text_add(&line, strchr(path, '/') ? "" : "./");
    for (; *path; path++)
        text_format(&line, "%s%c", strchr(" \t\\'\"$`|&;<>(){}*?[~#", *path) ? "\\" : "", *path);
    text_add(&line, " ");
    open_prompt(app, (struct prompt){.label = "Run: ", .accept = accept_command},
                text_string(&line));
    app->prompt.is_offered = false;
    tell(app, "Add its arguments, and press Enter to run it with real stacks. It will write a new "
              "gmon.out in this folder. Esc cancels.");
    text_free(&line);
}

void start_better_run(struct app *app)
{
    if (app->status.can_give_names)
        worker_ask_for_names(app->worker);
    else if (has_program_without_stacks(app))
        ask_for_command(app);
    else
        run_again_with(app, suggestion(app));
}
