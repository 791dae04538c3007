/* Opening the selection's line in the user's editor. */
#include "ui/actions.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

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
    const struct row *place = traits_of(app)->rows == ROWS_LINES ? row
                              : detail_fits                      ? &app->detail->subject
                                                                 : NULL;
    if (!place || !place->source.file) {
        warn(app, "The selection has no source line. Source (%s) says why.", key_of("source"));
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
