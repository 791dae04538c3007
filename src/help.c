#include "help.h"

#include <json-c/json.h>
#include <string.h>

#include "options.h"
#include "ui/keys.h"

enum { HELP_COLUMN = 28, PAGE_WIDTH = 79 };

static void print_wrapped(const char *text, int column)
{
    if (column >= HELP_COLUMN - 1)
        column = printf("\n") - 1;
    while (*text) {
        int length = (int)strlen(text);
        if (length > PAGE_WIDTH - HELP_COLUMN)
            for (length = PAGE_WIDTH - HELP_COLUMN; text[length] != ' ';)
                length--;
        printf("%*s%.*s\n", HELP_COLUMN - column, "", length, text);
        text += length + (text[length] == ' ');
        column = 0;
    }
}

static void print_option(const struct option_entry *entry)
{
    if (entry->group)
        printf("\n%s:\n", entry->group);
    int column = entry->letter ? printf("  -%c, ", entry->letter) : printf("      ");
    column += printf("--%s%s%s", entry->name, entry->argument ? " " : "",
                     entry->argument ? entry->argument : "");
    struct text help = {0};
    text_add(&help, entry->help);
    for (size_t i = 0; entry->choices && entry->choices[i]; i++)
        text_format(&help, "%s%s", i ? ", " : ": ", entry->choices[i]);
    print_wrapped(text_string(&help), column);
    text_free(&help);
}

void print_help(void)
{
    puts("Usage: proftui [OPTION]... [PATH]...            open profiles\n"
         "       proftui [OPTION]... -- COMMAND [ARG]...  run COMMAND and watch it\n"
         "       proftui [OPTION]... -p PID               watch a running process\n"
         "\n"
         "  proftui gmon.out                   open a profile; ? lists the keys\n"
         "  proftui -- ./prog                  where it spends CPU time\n"
         "  proftui -m wall -p 4711            where a running process waits\n"
         "  proftui -m heap-bytes -- ./prog    who holds memory\n"
         "  proftui -r flat -n 10 perf.data    print the ten costliest functions");
    for (const struct option_entry *entry = option_entries; entry->name; entry++)
        print_option(entry);
    puts("\nA PATH is a profile, its executable, a folder of profiles, or - for standard\n"
         "input, in any order. With none, the newest profile in this folder opens.\n"
         "proftui reads gmon.out, perf.data, .mlpd, callgrind, gcov, gmem.out, heaptrack,\n"
         "massif, pprof, .cpuprofile, cProfile, Chrome's traces, perf script text, folded\n"
         "stacks and its own snapshots.\n"
         "\n"
         "Patterns (RE) are PCRE2, and ignore case unless they hold a capital.\n"
         "Exit status: 0 if something was shown, 1 if not, 2 for a wrong command line.\n"
         "With --fail-above: 3 if the cost grew too much, 4 if it cannot be compared.");
}

static struct json_object *add_item(struct json_object *list)
{
    struct json_object *item = json_object_new_object();
    json_object_array_add(list, item);
    return item;
}

static struct json_object *add_list(struct json_object *object, const char *key)
{
    struct json_object *list = json_object_new_array();
    json_object_object_add(object, key, list);
    return list;
}

static void add_text(struct json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, text && *text ? json_object_new_string(text) : NULL);
}

static void describe_options(struct json_object *list)
{
    const char *group = NULL;
    for (const struct option_entry *entry = option_entries; entry->name; entry++) {
        struct json_object *item = add_item(list);
        group = entry->group ? entry->group : group;
        add_text(item, "long", entry->name);
        add_text(item, "short", (char[]){entry->letter, '\0'});
        add_text(item, "argument", entry->argument);
        struct json_object *choices = add_list(item, "choices");
        for (size_t i = 0; entry->choices && entry->choices[i]; i++)
            json_object_array_add(choices, json_object_new_string(entry->choices[i]));
        add_text(item, "group", group);
        add_text(item, "help", entry->help);
    }
}

static void describe_keys(struct json_object *list)
{
    const char *group = NULL;
    for (const struct action *action = actions; action->name; action++) {
        struct json_object *item = add_item(list);
        group = action->group ? action->group : group;
        add_text(item, "group", group);
        add_text(item, "action", action->name);
        add_text(item, "keys", action->keys);
        add_text(item, "help", action->help);
    }
}

void print_description(void)
{
    struct json_object *description = json_object_new_object();
    add_text(description, "version", VERSION);
    describe_options(add_list(description, "options"));
    describe_keys(add_list(description, "keys"));
    struct json_object *notes = add_list(description, "notes");
    for (enum note_code code = 0; code < NOTE_CODE_COUNT; code++) {
        struct json_object *item = add_item(notes);
        add_text(item, "code", note_code_name(code));
        add_text(item, "meaning", note_code_meaning(code));
    }
    puts(json_object_to_json_string_ext(description,
                                        JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(description);
}
