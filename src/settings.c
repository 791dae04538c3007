#include "settings.h"

#include <ctype.h>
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
    const char *after_return = start + strcspn(start, "\r");
    bool joins_lines = after_return[strspn(after_return, " \t\r\n")];
    const bool is_too_long = !strchr(line, '\n') && !feof(file->stream);
    for (int last = (unsigned char)*after_return, next; is_too_long && last != '\n' && last != EOF;
         last = next) {
        next = getc(file->stream);
        joins_lines |= last == '\r' && next != EOF && !isspace(next);
    }
    if (joins_lines)
        add_mistake(file, file->line,
                    "lines end in CR alone here, and are not read. Save the file with LF or CRLF.");
    else if (is_too_long && !strchr("#;", *start))
        add_mistake(file, file->line,
                    "this line is too long. Split a pattern over several settings.");
    if (joins_lines || is_too_long)
        start = "";
    file->awaits_setting = !strchr("#;", *start) && !(*start == '[' && strchr(start, ']'));
    return memmove(line, start, strlen(start) + 1);
}

static bool apply(struct settings_file *file, const char *section, const char *name,
                  const char *value, struct error *error)
{
    if (strcmp(section, "options") == 0)
        return options_set(file->options, name, value, error);
    if (strcmp(section, "keys") == 0)
        return bind_keys(name, value, error);
    if (strcmp(section, "colors") == 0)
        return style_set(name, value, error);
    return fail(error, "'%s' is in no known section. Put it under [options], [keys] or [colors].",
                name);
}

/* Without a comment after it, or quotes around it. */
static const char *bare_value(struct arena *strings, const char *value)
{
    size_t length = 0;
    while (value[length] &&
           !(length && value[length] == '#' && isblank((unsigned char)value[length - 1])))
        length++;
    while (length && isblank((unsigned char)value[length - 1]))
        length--;
    const bool is_quoted = length > 1 && strchr("\"'", *value) && value[length - 1] == *value;
    return arena_format(strings, "%.*s", (int)length - 2 * is_quoted, value + is_quoted);
}

/* Whether one or two slips of the keys, by the length of `name`, would turn it into `typed`. */
static bool is_misspelling(const char *typed, const char *name)
{
    enum { LONGEST = 32, SHORT = 6 };
    const size_t count = strlen(typed), length = strlen(name);
    size_t edits[LONGEST][LONGEST];
    if (MAXIMUM(count, length) >= LONGEST)
        return false;
    for (size_t i = 0; i <= count; i++)
        for (size_t j = 0; j <= length; j++) {
            size_t least = i + j;
            if (i && j)
                least = MINIMUM(MINIMUM(edits[i - 1][j], edits[i][j - 1]) + 1,
                                edits[i - 1][j - 1] +
                                    (tolower((unsigned char)typed[i - 1]) != name[j - 1]));
            if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] && typed[i - 2] == name[j - 1])
                least = MINIMUM(least, edits[i - 2][j - 2] + 1);
            edits[i][j] = least;
        }
    return edits[count][length] <= (length < SHORT ? 1 : 2);
}

/* A profile may have a metric of any name, and one that lacks the chosen metric opens on its own
 * first. So a slip would never show. */
static void check_metric(struct settings_file *file, const char *metric)
{
    static const char *const usual[] = {"cpu-clock",   "task-clock",  "wall",         "blocking",
                                        "latency",     "time",        "calls",        "samples",
                                        "alloc-bytes", "alloc-count", "heap-bytes",   "peak-bytes",
                                        "leak-bytes",  "lock-wait",   "throws",       "blocking",
                                        "latency",     "page-faults", "instructions", "cycles"};
    const char *meant = NULL;
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (strcmp(metric, usual[i]) == 0 || strcmp(metric, "Time") == 0 || strchr(metric, ':'))
            return;
        meant = !meant && is_misspelling(metric, usual[i]) ? usual[i] : meant;
    }
    if (meant)
        add_mistake(file, file->line,
                    arena_format(&file->settings->strings,
                                 "'%s' is no metric that proftui knows. Did you mean %s?", metric,
                                 meant));
}

/* A pattern, a path or a key may hold # and quotes, so a value is first tried as it stands. The
 * name of a metric holds neither. */
static int take_setting(void *state, const char *section, const char *name, const char *written)
{
    struct settings_file *file = state;
    struct arena *strings = &file->settings->strings;
    const bool is_option = strcmp(section, "options") == 0;
    const bool names_metrics =
        is_option && (strcmp(name, "metric") == 0 || strcmp(name, "columns") == 0);
    const char *bare = bare_value(strings, written);
    struct error error;
    file->awaits_setting = false;
    if (!names_metrics && apply(file, section, name, arena_string(strings, written), &error)) {
        if (is_option && strcmp(bare, written) != 0 &&
            (strstr(written, " # ") || *bare != *written))
            add_mistake(
                file, file->line,
                "the quotes or the # here are taken as part of the value. Leave quotes out, "
                "and give a comment a line of its own. To match them, write [#] or [\"].");
    } else if (!apply(file, section, name, bare, &error)) {
        add_mistake(file, file->line, error.text);
    } else if (is_option && strcmp(name, "metric") == 0) {
        check_metric(file, bare);
    }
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
