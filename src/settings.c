#include "settings.h"

#include <errno.h>
#include <ini.h>
#include <string.h>
#include <unistd.h>

#include "ui/bindings.h"
#include "ui/style.h"

enum { MOST_MISTAKES = 20 };

struct settings_file {
    struct settings *settings;
    struct options *options;
    const char *path;
    FILE *stream;
    int line;
    bool awaits_setting; /* from that line */
};

static void add_mistake(struct settings_file *file, int line, const char *text)
{
    if (file->settings->mistakes.list.count < MOST_MISTAKES)
        ARRAY_PUSH(file->settings->mistakes.list,
                   line ? format_string("%s:%d: %s", file->path, line, text)
                        : format_string("%s: %s", file->path, text));
}

/* inih tells a handler no line number, reports only the first line that it cannot parse, and would
 * take an indented line for the rest of the one before. */
static char *read_line(char *line, int size, void *state)
{
    struct settings_file *file = state;
    if (file->awaits_setting)
        add_mistake(
            file, file->line,
            "this is not a setting. Write NAME = VALUE, a [section], or # before a comment.");
    file->line++;
    if (!fgets(line, size, file->stream))
        return NULL;
    const char *start = line + strspn(line, " \t\r\n\xef\xbb\xbf");
    if (!strchr(line, '\n') && !feof(file->stream)) {
        for (int rest = 0; rest != '\n' && rest != EOF;)
            rest = getc(file->stream);
        if (!strchr("#;", *start))
            add_mistake(file, file->line,
                        "this line is too long. Split a pattern over several settings.");
        start = "";
    }
    file->awaits_setting = !strchr("#;", *start) && !(*start == '[' && strchr(start, ']'));
    return memmove(line, start, strlen(start) + 1);
}

static int take_setting(void *state, const char *section, const char *name, const char *value)
{
    struct settings_file *file = state;
    struct error error;
    file->awaits_setting = false;
    const bool is_valid =
        strcmp(section, "options") == 0
            ? options_set(file->options, name, arena_string(&file->settings->strings, value),
                          &error)
        : strcmp(section, "keys") == 0 ? bind_keys(name, value, &error)
        : strcmp(section, "colors") == 0
            ? style_set(name, value, &error)
            : fail(&error,
                   "'%s' is in no known section. Put it under [options], [keys] or [colors].",
                   name);
    if (!is_valid)
        add_mistake(file, file->line, error.text);
    return true;
}

static const char *usual_path(struct arena *strings)
{
    const char *folder = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (folder && *folder)
        return arena_format(strings, "%s/proftui/config", folder);
    return arena_format(strings, "%s/.config/proftui/config", home ? home : "");
}

static void read_settings(struct settings_file *file, int count, char **arguments)
{
    struct options merged;
    options_init(&merged);
    struct options *given = file->options;
    file->options = &merged;
    ini_parse_stream(read_line, file, take_setting, file);
    struct error error;
    if (ferror(file->stream))
        add_mistake(file, 0, "it cannot be read as a file. Name a file with --config.");
    if (options_parse(&merged, count, arguments, &error)) {
        options_free(given);
        *given = merged;
        return;
    }
    char *conflict = format_string("its options are not used, since %s", error.text);
    add_mistake(file, 0, conflict);
    free(conflict);
    options_free(&merged);
}

void settings_apply(struct settings *settings, struct options *options, int count, char **arguments)
{
    if (options->no_config)
        return;
    const char *path = options->config ? options->config : usual_path(&settings->strings);
    struct settings_file file = {settings, options, path, .stream = fopen(path, "re")};
    if (file.stream) {
        read_settings(&file, count, arguments);
        fclose(file.stream);
    } else if (options->config || access(path, F_OK) == 0) {
        add_mistake(&file, 0,
                    arena_format(&settings->strings,
                                 "%s. Check its name and rights, or use --no-config.",
                                 strerror(errno)));
    }
}

void settings_free(struct settings *settings)
{
    ARRAY_EACH (mistake, settings->mistakes.list)
        free(*mistake);
    ARRAY_FREE(settings->mistakes.list);
    arena_free(&settings->strings);
}
