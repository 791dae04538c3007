#include <signal.h>

#include "batch.h"
#include "help.h"
#include "ui/viewer.h"

enum exit_status { SHOWN = 0, NOTHING_SHOWN = 1, WRONG_COMMAND_LINE = 2 };

static void complain(const struct error *error, const char *ending)
{
    fputs("proftui: ", stderr);
    write_clean(stderr, error->text);
    fprintf(stderr, "%s\n", ending);
}

static bool run(const struct options *options, struct error *error)
{
    switch (options->task) {
    case TASK_HELP:
        print_help();
        return true;
    case TASK_VERSION:
        puts("proftui " VERSION);
        return true;
    case TASK_DESCRIBE:
        print_description();
        return true;
    case TASK_VIEW:
        return run_viewer(&(struct viewer_options){options->session, options->request,
                                                   options->ascii, !options->no_mouse},
                          error);
    default:
        return run_batch(options, error);
    }
}

int main(int count, char **arguments)
{
    prepare_heap();
    /* Both show up as failed writes instead, which are dealt with where they happen. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    static struct options options;
    static struct error error;
    enum exit_status status = SHOWN;
    if (!options_parse(&options, count, arguments, &error)) {
        complain(&error, " See `proftui --help`.");
        status = WRONG_COMMAND_LINE;
    } else if (!run(&options, &error)) {
        complain(&error, "");
        status = NOTHING_SHOWN;
    }
    options_free(&options);
    return (int)status;
}
