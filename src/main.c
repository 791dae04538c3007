#include <signal.h>

#include "batch.h"
#include "engine/rescue.h"
#include "help.h"
#include "settings.h"

static void complain(const struct error *error, const char *ending)
{
    fputs("proftui: ", stderr);
    write_clean(stderr, error->text);
    fprintf(stderr, "%s\n", ending);
}

static bool view(struct options *options, int count, char **arguments, const char *greeting,
                 struct error *error)
{
    struct settings settings = {0};
    const bool has_asked_metric = options->request.scope.metric;
    settings_apply(&settings, options, count, arguments);
    const bool is_shown = run_viewer(
        &(struct viewer_options){options->session, options->request, options->ascii,
                                 !options->no_mouse, settings.mistakes,
                                 !has_asked_metric && options->request.scope.metric, greeting},
        error);
    settings_free(&settings);
    return is_shown;
}

static enum exit_status show(struct options *options, int count, char **arguments,
                             struct error *error)
{
    const bool names_nothing = !options->paths.count && !options->session.has_target;
    char *rescued = names_nothing ? rescue_mention(false) : NULL;
    const enum exit_status status = options->task != TASK_VIEW ? run_batch(options, error)
                                    : view(options, count, arguments, rescued, error)
                                        ? SHOWN
                                        : NOTHING_SHOWN;
    /* With nothing else to open, it is most likely what the user is looking for. */
    if (names_nothing && !rescued && status == NOTHING_SHOWN)
        rescued = rescue_mention(true);
    if (rescued) {
        fputs("note: ", stderr);
        write_clean(stderr, rescued);
        fputc('\n', stderr);
    }
    free(rescued);
    return status;
}

static enum exit_status run(struct options *options, int count, char **arguments,
                            struct error *error)
{
    switch (options->task) {
    case TASK_HELP:
        print_help();
        return SHOWN;
    case TASK_VERSION:
        puts("proftui " VERSION);
        return SHOWN;
    case TASK_DESCRIBE:
        print_description();
        return SHOWN;
    default:
        return show(options, count, arguments, error);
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
    options_init(&options);
    if (!options_parse(&options, count, arguments, &error)) {
        complain(&error, " See `proftui --help`.");
        status = WRONG_COMMAND_LINE;
    } else if ((status = run(&options, count, arguments, &error)) != SHOWN && *error.text) {
        complain(&error, "");
    }
    options_free(&options);
    return (int)status;
}
