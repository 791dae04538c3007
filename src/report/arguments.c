#include "report/arguments.h"

#include <string.h>
#include <unistd.h>

#include "base/system.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define PATH_LETTERS LETTERS "./+"
#define OMISSION "..."

enum { LONGEST_THREAD_NAME = 15 };

static void add_program(struct argument_filter *filter, const char *name)
{
    if (name)
        idmap_put(&filter->programs, hash_bytes(name, strlen(name)), 0);
}

static bool is_program(struct argument_filter *filter, const char *path, size_t most)
{
    const char *name = base_name(path);
    return *name && idmap_get(&filter->programs, hash_bytes(name, strnlen(name, most))) != NO_ID;
}

/* A program that was profiled names a file, though that may be on another machine. */
static bool names_file(struct argument_filter *filter, const char *word)
{
    return access(word, F_OK) == 0 || (*word != '-' && !word[strspn(word, PATH_LETTERS)] &&
                                       is_program(filter, word, SIZE_MAX));
}

bool keeps_argument(struct argument_filter *filter, const char *argument)
{
    const char *after_name = argument + strspn(argument, LETTERS);
    const bool is_kept =
        filter->keeps_all || names_file(filter, argument) ||
        (starts_with(argument, "--") && *after_name == '=' && access(after_name + 1, F_OK) == 0);
    filter->has_left_out |= !is_kept;
    return is_kept;
}

/* Moves past the next word. One with blanks is in single quotes, if the recorder cared. */
static char *take_argument(const char **rest)
{
    const char *start = *rest + strspn(*rest, " \t");
    const char *quote = *start == '\'' ? strchr(start + 1, '\'') : NULL;
    *rest = quote ? quote + 1 : start + strcspn(start, " \t");
    return quote ? copy_string_n(start + 1, (size_t)(quote - start - 1))
                 : copy_string_n(start, (size_t)(*rest - start));
}

static void add_word(struct text *line, const char *word)
{
    const char *quote = strpbrk(word, " \t") ? "'" : "";
    text_format(line, "%s%s%s%s", line->length ? " " : "", quote, word, quote);
}

/* A process can replace its command line with any title, whose first word is then no program. */
static const char *filter_command(struct argument_filter *filter, const char *command,
                                  bool may_be_title)
{
    struct text line = {0};
    char *program = take_argument(&command);
    const size_t length = strlen(program);
    if (!names_file(filter, program)) {
        program[strspn(program, PATH_LETTERS)] = '\0';
        if (may_be_title && !is_program(filter, program, LONGEST_THREAD_NAME))
            *program = '\0';
    }
    bool is_whole = strlen(program) == length;
    add_word(&line, program);
    free(program);
    while (command[strspn(command, " \t")]) {
        char *argument = take_argument(&command);
        if (strcmp(argument, OMISSION) != 0 && keeps_argument(filter, argument))
            add_word(&line, argument);
        else
            is_whole = false;
        free(argument);
    }
    if (!is_whole)
        add_word(&line, OMISSION);
    filter->has_left_out |= !is_whole;
    const char *stored = is_whole ? NULL : arena_string(&filter->strings, text_string(&line));
    text_free(&line);
    return stored;
}

static const char *remember(struct argument_filter *filter, const char *command, bool may_be_title)
{
    if (!command || filter->keeps_all)
        return command;
    const uint32_t id = pool_id(&filter->commands, command, strlen(command));
    if (id == filter->stored.count)
        ARRAY_PUSH(filter->stored, filter_command(filter, command, may_be_title));
    return filter->stored.items[id] ? filter->stored.items[id] : command;
}

void argument_filter_init(struct argument_filter *filter, const struct profile *profile,
                          bool keeps_all)
{
    *filter = (struct argument_filter){.keeps_all = keeps_all};
    ARRAY_EACH (module, profile->modules)
        add_program(filter, module->name);
    ARRAY_EACH (thread, profile->threads)
        add_program(filter, thread->name);
    ARRAY_EACH (origin, profile->origins)
        remember(filter, origin->command,
                 (profile->samples.has_one_clock || origin->was_live) && !profile->command.argv);
    ARRAY_EACH (thread, profile->threads)
        remember(filter, thread->command, true);
}

void argument_filter_free(struct argument_filter *filter)
{
    idmap_free(&filter->programs);
    pool_free(&filter->commands);
    ARRAY_FREE(filter->stored);
    arena_free(&filter->strings);
}

const char *stored_command(struct argument_filter *filter, const char *command)
{
    return remember(filter, command, false);
}

const char *stored_thread_name(struct argument_filter *filter, const struct thread *thread)
{
    if (!thread->name || stored_command(filter, thread->command) == thread->command ||
        !starts_with(thread->command, thread->name) || names_file(filter, thread->name))
        return thread->name;
    return arena_string_n(&filter->strings, thread->name, strspn(thread->name, PATH_LETTERS));
}

const char *stored_text(struct argument_filter *filter, const char *text)
{
    for (size_t id = 0; text && id < filter->stored.count; id++) {
        const struct pool_entry command = filter->commands.entries.items[id];
        if (!filter->stored.items[id] || !strstr(text, command.text))
            continue;
        struct text changed = {0};
        for (const char *found; (found = strstr(text, command.text));
             text = found + command.length) {
            text_add_n(&changed, text, (size_t)(found - text));
            text_add(&changed, filter->stored.items[id]);
        }
        text = arena_format(&filter->strings, "%s%s", text_string(&changed), text);
        text_free(&changed);
    }
    return text;
}

const char *stored_fact(struct argument_filter *filter, const struct fact *fact, const char *text)
{
    /* Converters to pprof leave the recorder's command line in a comment. */
    const bool is_command =
        starts_with(fact->key, "command") ||
        (strcmp(fact->key, "comments") == 0 && (strcasestr(text, "command") || strstr(text, " -")));
    return is_command ? stored_command(filter, text) : stored_text(filter, text);
}
