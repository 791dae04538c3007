/* unlocking.h - whether Java has unlocked its diagnostic options by the time that it reads ours.
 *
 * It reads a file of flags first, wherever that is named, and then JAVA_TOOL_OPTIONS. Both proftui
 * and the library that it preloads have this code. */
#ifndef PROFTUI_RUNTIMES_JAVA_UNLOCKING_H
#define PROFTUI_RUNTIMES_JAVA_UNLOCKING_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "runtimes/java/options.h"

#define JAVA_SPACES " \t\r\n"

/* An argument file can name a file of options, which can name the file of flags. */
enum { MOST_NESTED_JAVA_FILES = 2 };

struct java_settings {
    enum { JAVA_UNSET, JAVA_LOCKED, JAVA_UNLOCKED } lock;
    char flags_file[PATH_MAX];
    unsigned depth;
};

// NOLINTBEGIN(misc-no-recursion): `depth` bounds it
static inline void java_read_text(struct java_settings *settings, const char *text);

/* What is read from a pipe would be lost to Java. It may unlock, so we must not lock. */
static inline void java_read_file(struct java_settings *settings, const char *path)
{
    struct stat status;
    FILE *file = settings->depth < MOST_NESTED_JAVA_FILES && stat(path, &status) == 0 &&
                         S_ISREG(status.st_mode)
                     ? fopen(path, "re")
                     : NULL;
    if (!file) {
        settings->lock = JAVA_UNLOCKED;
        return;
    }
    char *line = NULL;
    settings->depth++;
    for (size_t size = 0; getline(&line, &size, file) > 0;)
        java_read_text(settings, line);
    settings->depth--;
    free(line);
    fclose(file);
}

static inline const char *java_after(const char *word, const char *prefix)
{
    return strncmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : NULL;
}

static inline void java_read_word(struct java_settings *settings, const char *word)
{
    const char *flag = java_after(word, "-XX:") ? java_after(word, "-XX:") : word;
    if (*word == '@')
        java_read_file(settings, word + 1);
    else if (java_after(word, "-XX:VMOptionsFile="))
        java_read_file(settings, strchr(word, '=') + 1);
    else if (java_after(word, "-XX:Flags="))
        snprintf(settings->flags_file, sizeof settings->flags_file, "%s", strchr(word, '=') + 1);
    else if (*flag && strcmp(flag + 1, JAVA_UNLOCK) == 0)
        settings->lock = *flag == '+' ? JAVA_UNLOCKED : JAVA_LOCKED;
}

/* Copies the word without its quotes, which can hold spaces. Returns where it ends. */
static inline const char *java_copy_word(const char *text, char *word, bool has_escapes)
{
    for (char quote = 0; *text && (quote || !strchr(JAVA_SPACES, *text)); text++) {
        if (has_escapes && quote && *text == '\\' && text[1])
            *word++ = *++text;
        else if (*text == quote)
            quote = 0;
        else if (!quote && (*text == '"' || *text == '\''))
            quote = *text;
        else
            *word++ = *text;
    }
    *word = '\0';
    return text;
}

/* Accepts NULL. */
static inline void java_read_text(struct java_settings *settings, const char *text)
{
    char *word = text ? strdup(text) : NULL;
    while (word && *(text += strspn(text, JAVA_SPACES)) && !(*text == '#' && settings->depth)) {
        text = java_copy_word(text, word, settings->depth);
        java_read_word(settings, word);
    }
    free(word);
}
// NOLINTEND(misc-no-recursion)

/* `words` is the command. Its launcher puts JDK_JAVA_OPTIONS before ours, unless it has done that
 * already. */
static inline bool java_starts_unlocked(char *const *words, bool is_before_launcher)
{
    struct java_settings settings = {0};
    java_read_text(&settings, getenv("JAVA_TOOL_OPTIONS"));
    java_read_text(&settings, is_before_launcher ? getenv("JDK_JAVA_OPTIONS") : NULL);
    if (settings.lock)
        return settings.lock == JAVA_UNLOCKED;
    while (*++words)
        java_read_word(&settings, *words);
    java_read_text(&settings, getenv("_JAVA_OPTIONS"));
    struct java_settings flags = {0};
    if (*settings.flags_file)
        java_read_file(&flags, settings.flags_file);
    return flags.lock == JAVA_UNLOCKED;
}

#endif
