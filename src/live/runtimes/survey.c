#include "live/runtimes/survey.h"

#include <string.h>
#include <unistd.h>

#include "live/launch.h"
#include "live/runtimes/launcher.h"
#include "mono_agent/launchers.h"

#define BETWEEN_COMMANDS "\n;&|()`"
#define KEYWORDS " exec if then else elif do ! while until { "

enum { MOST_SCRIPTS = 32, SCRIPT_START = 64 * 1024, LARGEST_MAKEFILE = 256 * 1024 };
/* One may hold a long class path. */
enum { LARGEST_ARGUMENT_FILE = 4 << 20 };

static void queue_lines(struct survey *survey, const char *lines)
{
    pool_id(&survey->lines, lines, strlen(lines));
}

static bool note_runtime(struct survey *survey, const char *path)
{
    EACH_RUNTIME (id) {
        if (runtime_table[id]->launcher &&
            matches_any(base_name(path), runtime_table[id]->programs)) {
            survey->runtimes |= 1U << id;
            return true;
        }
    }
    return false;
}

/* A shell reads its script whatever the first line says. */
static void survey_file(struct survey *survey, const char *path, bool is_for_shell)
{
    const size_t known = survey->scripts.entries.count;
    const int fd = known < MOST_SCRIPTS ? open_regular(path, NULL) : -1;
    if (fd < 0)
        return;
    char *start = allocate_zeroed(SCRIPT_START + 1, 1);
    const bool has_interpreter = read(fd, start, SCRIPT_START) > 0 && starts_with(start, "#!");
    close(fd);
    /* The kernel hands these to Mono, where binfmt_misc is set up for it. */
    if (starts_with(start, "MZ") && ends_with(path, ".exe"))
        survey->runtimes |= 1U << RUNTIME_MONO;
    if ((has_interpreter || is_for_shell) &&
        pool_id(&survey->scripts, path, strlen(path)) == known) {
        if (has_interpreter) {
            char *line = copy_string_n(start + 2, strcspn(start + 2, "\n"));
            queue_lines(survey, line);
            for (char *rest = line, *word; (word = strsep(&rest, " \t"));)
                is_for_shell |= is_shell(word);
            free(line);
        }
        if (is_for_shell) {
            text_add(&survey->text, start);
            queue_lines(survey, start);
        }
    }
    free(start);
}

/* False if the word names no program. */
static bool survey_program(struct survey *survey, const char *word)
{
    if (note_runtime(survey, word))
        return true;
    struct error ignored;
    char *found = find_command(word, &ignored), *real = found ? realpath(found, NULL) : NULL;
    const bool exists = real;
    if (real && !note_runtime(survey, real))
        survey_file(survey, real, false);
    free(found);
    free(real);
    return exists;
}

static void survey_shell(struct survey *survey, char *const *arguments)
{
    bool has_line = false;
    for (; *arguments && **arguments == '-'; arguments++) {
        has_line |= (*arguments)[1] != '-' && strchr(*arguments, 'c');
        arguments += ends_with(*arguments, "o") && arguments[1];
    }
    if (*arguments && !has_line)
        survey_file(survey, *arguments, true);
    else if (*arguments)
        queue_lines(survey, *arguments);
}

/* As a shell would have it: "MONO ?= mono" becomes "MONO=mono", and "@$(MONO) a" "${MONO} a". */
static void add_line_of_makefile(struct text *text, const char *line)
{
    const size_t name = strcspn(line, " \t:?+="), gap = strspn(line + name, " \t:?+");
    if (name && line[name + gap] == '=') {
        text_format(text, "%.*s=", (int)name, line);
        line += name + gap + 1;
    }
    size_t depth = 0;
    for (const char *at = line + strspn(line, " \t@-+"); *at; at++) {
        const bool opens = *at == '(' && at > line && at[-1] == '$', closes = *at == ')' && depth;
        depth = depth + opens - closes;
        text_add_n(text, opens ? "{" : closes ? "}" : at, 1);
    }
    text_add(text, "\n");
}

/* Every recipe counts, whatever the target. */
static void survey_make(struct survey *survey, char *const *arguments)
{
    static const char *const usual[] = {"GNUmakefile", "makefile", "Makefile"};
    const char *folder = ".", *given = NULL;
    for (; *arguments; arguments++) {
        const char *value = strlen(*arguments) > 2 ? *arguments + 2 : arguments[1];
        folder = starts_with(*arguments, "-C") && value ? value : folder;
        given = starts_with(*arguments, "-f") && value ? value : given;
    }
    struct text content = {0}, recipes = {0};
    for (size_t i = 0; i < COUNT_OF(usual) && !content.length; i++) {
        const char *name = given ? given : usual[i];
        char *path = *name == '/' ? copy_string(name) : format_string("%s/%s", folder, name);
        const size_t known = survey->scripts.entries.count;
        if (known < MOST_SCRIPTS && access(path, R_OK) == 0 &&
            pool_id(&survey->scripts, path, strlen(path)) == known)
            read_regular(path, LARGEST_MAKEFILE, &content);
        free(path);
    }
    for (char *rest = content.data, *line; (line = strsep(&rest, "\n"));) {
        add_line_of_makefile(&survey->text, line);
        if (*line == '\t')
            add_line_of_makefile(&recipes, line);
    }
    queue_lines(survey, text_string(&recipes));
    text_free(&recipes);
    text_free(&content);
}

static bool note_value(struct survey *survey, const char *value)
{
    value += strspn(value, "\"'");
    char *program = copy_string_n(value, strcspn(value, "\"'} \t" BETWEEN_COMMANDS));
    const char *fallback = strstr(program, ":-");
    const bool is_runtime = note_runtime(survey, fallback ? fallback + 2 : program);
    free(program);
    return is_runtime;
}

/* Scripts often keep a program in a variable: $MONO after MONO=/usr/bin/mono, or ${MONO:-mono}. */
static bool survey_variable(struct survey *survey, const char *word)
{
    const char *start = word + strspn(word, "${");
    char *name = copy_string_n(start, strcspn(start, ":}/"));
    char *setting = format_string("%s=", name);
    const char *inherited = getenv(name);
    bool found = note_value(survey, word) || (inherited && note_value(survey, inherited));
    for (const char *at = text_string(&survey->text); *name && (at = strstr(at, setting)); at++)
        found |= note_value(survey, at + strlen(setting));
    free(setting);
    free(name);
    return found;
}

/* `is_split` if they come from a shell's line. */
static void survey_words(struct survey *survey, char *const *words, bool is_split)
{
    for (bool is_wrapped = false; *words; words++) {
        if (is_shell(*words)) {
            if (!is_split || !words[1] || strcmp(words[1], "-c") != 0) {
                survey_shell(survey, words + 1);
                return;
            }
            /* The quotes around its line are gone, so the words of that follow. */
            words++;
        } else if (is_make(*words)) {
            survey_make(survey, words + 1);
            return;
        } else if (is_wrapper(*words)) {
            is_wrapped = true;
        } else if (is_split && **words == '$') {
            /* Any other variable may be empty, or hold a wrapper. */
            if (survey_variable(survey, *words))
                return;
        } else if (is_split && (is_named_in(KEYWORDS, *words) || strchr(*words, '='))) {
            continue;
        } else if (survey_program(survey, *words) || !is_wrapped) {
            return;
        }
    }
}

/* Not a shell's grammar: it only has to find the first words of commands. */
static void survey_lines(struct survey *survey, const char *lines)
{
    struct text plain = {0};
    for (const char *at = lines; *at; at++) {
        if (*at == '#' && (at == lines || strchr(" \t\n", at[-1])))
            at += strcspn(at, "\n") - 1;
        else if (*at == '\\' && at[1])
            at++;
        else if (*at != '"' && *at != '\'')
            text_add_n(&plain, at, 1);
    }
    ARRAY(char *) words = {0};
    for (char *rest = plain.data, *command; (command = strsep(&rest, BETWEEN_COMMANDS));) {
        words.count = 0;
        for (char *word; (word = strsep(&command, " \t\r"));)
            if (*word)
                ARRAY_PUSH(words, word);
        ARRAY_PUSH(words, NULL);
        /* Mono does nothing without an argument, so by itself the word is a pattern of `case`. */
        if (words.count != 2 || !is_mono(words.items[0]))
            survey_words(survey, words.items, true);
    }
    ARRAY_FREE(words);
    text_free(&plain);
}

static const char *options_file_in(const char *word)
{
    if (starts_with_any(word, STRINGS("-XX:Flags=", "-XX:VMOptionsFile=")))
        return strchr(word, '=') + 1;
    return *word == '@' ? word + 1 : NULL;
}

/* Java takes options from files, which can name further ones. */
static void survey_argument_files(struct survey *survey)
{
    static const char *const variables[] = {"JDK_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS",
                                            "_JAVA_OPTIONS"};
    static const char between_words[] = " \t\r\n\"'";
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *inherited = getenv(variables[i]);
        text_format(&survey->text, " %s", inherited ? inherited : "");
    }
    for (size_t at = 0, count = 0; at < survey->text.length && count < MOST_SCRIPTS; at++) {
        char *word =
            copy_string_n(survey->text.data + at, strcspn(survey->text.data + at, between_words));
        const char *path = options_file_in(word);
        struct text content = {0};
        if (path && read_regular(path, LARGEST_ARGUMENT_FILE, &content)) {
            text_format(&survey->text, " %s", text_string(&content));
            count++;
        }
        at += strlen(word);
        text_free(&content);
        free(word);
    }
}

struct survey survey_command(char *const *words)
{
    struct survey survey = {0};
    for (char *const *word = words; *word; word++)
        text_format(&survey.text, "%s ", *word);
    survey_words(&survey, words, false);
    for (size_t i = 0; i < survey.lines.entries.count; i++)
        survey_lines(&survey, survey.lines.entries.items[i].text);
    EACH_RUNTIME (id)
        ARRAY_EACH (lines, survey.lines.entries)
            if (runtime_table[id]->launcher &&
                contains_any(lines->text, runtime_table[id]->launcher->script_marks))
                survey.runtimes |= 1U << id;
    if (survey_found(&survey, RUNTIME_JAVA))
        survey_argument_files(&survey);
    return survey;
}

bool survey_found(const struct survey *survey, enum runtime runtime)
{
    return survey->runtimes >> runtime & 1;
}

bool survey_mentions(const struct survey *survey, const char *part)
{
    for (char **setting = environ; *setting; setting++)
        if (strstr(*setting, part))
            return true;
    return strstr(text_string(&survey->text), part);
}

void survey_free(struct survey *survey)
{
    text_free(&survey->text);
    pool_free(&survey->scripts);
    pool_free(&survey->lines);
}
