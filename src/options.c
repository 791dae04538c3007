#include "options.h"

#include <getopt.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"
#include "query/pattern.h"

enum option_id {
    OPTION_EXE = 256,
    OPTION_SYMBOLS,
    OPTION_SYMFS,
    OPTION_SOURCE_DIR,
    OPTION_FORCE,
    OPTION_WAIT,
    OPTION_METRIC,
    OPTION_FUNCTION,
    OPTION_FILTER,
    OPTION_FOCUS,
    OPTION_IGNORE,
    OPTION_HIDE,
    OPTION_THREAD,
    OPTION_TIME,
    OPTION_BY,
    OPTION_SORT,
    OPTION_INLINE,
    OPTION_FOLD_RECURSION,
    OPTION_WRAPPERS,
    OPTION_IDLE,
    OPTION_BASE,
    OPTION_BASE_EXE,
    OPTION_REPORT,
    OPTION_FORMAT,
    OPTION_TOP,
    OPTION_DEPTH,
    OPTION_MIN,
    OPTION_DISASSEMBLE,
    OPTION_SHOT,
    OPTION_BASE_SHOT,
    OPTION_HOLDERS,
    OPTION_EXPORT,
    OPTION_INVERT,
    OPTION_OUTPUT,
    OPTION_PID,
    OPTION_FREQUENCY,
    OPTION_CALL_GRAPH,
    OPTION_DURATION,
    OPTION_SAVE,
    OPTION_ASCII,
    OPTION_NO_MOUSE,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_DESCRIBE,
    OPTION_END
};

enum { DEFAULT_FREQUENCY = 999, HIGHEST_FREQUENCY = 100000 };

static const char *const report_views[] = {"flat",    "callers", "callees", "tree", "source",
                                           "threads", "heap",    "info",    NULL};
static const char *const call_graph_names[] = {"fp", "dwarf", NULL};

const struct option_entry option_entries[] = {
    {"Input", "exe", 'e', "FILE", NULL, "The profile's executable", OPTION_EXE},
    {NULL, "symbols", 'S', "FILE", NULL, "Symbols as nm or kallsyms text, or a debug file",
     OPTION_SYMBOLS},
    {NULL, "symfs", 0, "DIR", NULL, "Look for binaries below DIR", OPTION_SYMFS},
    {NULL, "source-dir", 0, "DIR", NULL, "Look for source files below DIR too", OPTION_SOURCE_DIR},
    {NULL, "force", 0, NULL, NULL,
     "Accept an executable that does not match; export stacks estimated from arcs", OPTION_FORCE},
    {NULL, "wait", 0, NULL, NULL, "Wait for a PATH that does not exist yet", OPTION_WAIT},
    {NULL, "base", 'b', "PATH", NULL, "Compare with this earlier profile", OPTION_BASE},
    {NULL, "base-exe", 0, "FILE", NULL, "The executable of the --base profile", OPTION_BASE_EXE},

    {"What to show", "metric", 'm', "NAME", NULL,
     "What to measure; by default the first cost that has data", OPTION_METRIC},
    {NULL, "function", 'f', "NAME", NULL,
     "The subject of callers, callees, source and threads: a name, or else a pattern",
     OPTION_FUNCTION},
    {NULL, "filter", 0, "RE", NULL, "Show only rows that match; figures stay as they are",
     OPTION_FILTER},
    {NULL, "focus", 0, "RE", NULL, "Keep samples whose stack has a match", OPTION_FOCUS},
    {NULL, "ignore", 0, "RE", NULL, "Drop samples whose stack has a match", OPTION_IGNORE},
    {NULL, "hide", 0, "RE", NULL, "Take matching frames out; their cost goes to their callers",
     OPTION_HIDE},
    {NULL, "thread", 't', "WHICH", NULL, "A pid or tid, or else a pattern on the thread's name",
     OPTION_THREAD},
    {NULL, "time", 0, "FROM-TO", NULL, "Seconds from the start; either end may be left out",
     OPTION_TIME},
    {NULL, "by", 0, "KIND", grouping_names, "What a row is", OPTION_BY},
    {NULL, "sort", 's', "KEY", sort_key_names, "The order of the rows", OPTION_SORT},
    {NULL, "inline", 0, NULL, NULL, "Show inlined functions as frames", OPTION_INLINE},
    {NULL, "fold-recursion", 0, NULL, NULL, "Merge recursive calls into the outermost one",
     OPTION_FOLD_RECURSION},
    {NULL, "wrappers", 0, NULL, NULL, "Show Mono's runtime wrappers as frames", OPTION_WRAPPERS},
    {NULL, "idle", 0, NULL, NULL, "Count the samples of sleeping threads", OPTION_IDLE},

    {"Reports and exports", "report", 'r', "VIEW", report_views, "Print a view and exit",
     OPTION_REPORT},
    {NULL, "format", 0, "FORMAT", report_format_names, "The form of the report", OPTION_FORMAT},
    {NULL, "top", 'n', "N", NULL, "Print at most N rows; 0 is all", OPTION_TOP},
    {NULL, "depth", 0, "N", NULL, "Print a tree's rows down to depth N", OPTION_DEPTH},
    {NULL, "min", 0, "PERCENT", NULL, "Leave out smaller tree rows; by default 0.5", OPTION_MIN},
    {NULL, "disassemble", 0, NULL, NULL, "Show instructions in the source view",
     OPTION_DISASSEMBLE},
    {NULL, "shot", 0, "N", NULL, "The heap shot to show, from 1; by default the last", OPTION_SHOT},
    {NULL, "base-shot", 0, "N", NULL, "Show the heap's growth since this shot", OPTION_BASE_SHOT},
    {NULL, "holders", 0, "TYPE", NULL,
     "Show what holds this type in the heap; repeat it with a holder to go on toward the roots",
     OPTION_HOLDERS},
    {NULL, "export", 0, "FORMAT", export_format_names, "Convert, with every filter applied",
     OPTION_EXPORT},
    {NULL, "invert", 0, NULL, NULL, "Start the tree or flame graph from the innermost functions",
     OPTION_INVERT},
    {NULL, "output", 'o', "FILE", NULL,
     "Write to FILE, by default in the format that its ending names", OPTION_OUTPUT},

    {"Live", "pid", 'p', "PID", NULL, "Watch a running process", OPTION_PID},
    {NULL, "frequency", 'F', "HZ", NULL, "Samples a second; by default 999", OPTION_FREQUENCY},
    {NULL, "call-graph", 0, "METHOD", call_graph_names, "How the sampler finds callers",
     OPTION_CALL_GRAPH},
    {NULL, "duration", 0, "SECONDS", NULL, "With a report or export, stop watching after this long",
     OPTION_DURATION},
    {NULL, "save", 0, "DIR", NULL, "Keep the recording as gmon.out, perf.data or .mlpd",
     OPTION_SAVE},

    {"Other", "ascii", 0, NULL, NULL, "Draw with ASCII only", OPTION_ASCII},
    {NULL, "no-mouse", 0, NULL, NULL, "Leave the mouse to the terminal", OPTION_NO_MOUSE},
    {NULL, "help", 'h', NULL, NULL, "Print this help", OPTION_HELP},
    {NULL, "version", 'V', NULL, NULL, "Print the version", OPTION_VERSION},
    {NULL, "describe", 0, NULL, NULL, "Print the options, keys and note codes as JSON",
     OPTION_DESCRIBE},
    {0},
};

/* One option with its argument, on its way into `options`. */
struct given {
    const struct option_entry *entry;
    const char *text;
    struct error *error;
    bool failed;
};

static void refuse(struct given *given, const char *wanted)
{
    fail(given->error, "--%s takes %s, not '%s'.", given->entry->name, wanted, given->text);
    given->failed = true;
}

static enum view view_named(const char *name)
{
    enum view view = 0;
    while (strcmp(view_traits[view].name, name) != 0)
        view++;
    return view;
}

static unsigned choice(struct given *given)
{
    const char *const *choices = given->entry->choices;
    for (unsigned index = 0; choices[index]; index++)
        if (strcmp(choices[index], given->text) == 0)
            return index;
    struct text list = {0};
    for (size_t i = 0; choices[i]; i++)
        text_format(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    refuse(given, text_string(&list));
    text_free(&list);
    return 0;
}

static uint32_t whole_number(struct given *given, uint32_t least, uint32_t most)
{
    char *end;
    const unsigned long long number = strtoull(given->text, &end, 10);
    if (*given->text >= '0' && *given->text <= '9' && !*end && number >= least && number <= most)
        return (uint32_t)number;
    char *wanted = most == INT32_MAX ? format_string("a whole number from %u", least)
                                     : format_string("a whole number from %u to %u", least, most);
    refuse(given, wanted);
    free(wanted);
    return least;
}

static double percentage(struct given *given)
{
    char *end;
    const double percent = strtod(given->text, &end);
    if (end == given->text || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 100))
        refuse(given, "a percentage from 0 to 100");
    return percent;
}

static const char *pattern(struct given *given)
{
    struct pattern *compiled = pattern_compile(given->text, given->error);
    given->failed = !compiled;
    pattern_free(compiled);
    return given->text;
}

static void add_rule(struct scope *scope, enum rule_kind kind, struct given *given)
{
    if (scope->rule_count < MOST_RULES)
        scope->rules[scope->rule_count++] = (struct rule){.kind = kind, .text = pattern(given)};
    else
        given->failed = !fail(given->error,
                              "more than %d of --focus, --ignore and --hide. Join patterns with |.",
                              MOST_RULES);
}

static bool apply_to_request(struct request *request, struct given *given)
{
    struct scope *scope = &request->scope;
    switch (given->entry->id) {
    case OPTION_SOURCE_DIR:
        request->source.folder = given->text;
        break;
    case OPTION_METRIC:
        scope->metric = given->text;
        break;
    case OPTION_FUNCTION:
        request->subject_name = given->text;
        break;
    case OPTION_FILTER:
        request->filter = pattern(given);
        break;
    case OPTION_FOCUS:
        add_rule(scope, RULE_FOCUS, given);
        break;
    case OPTION_IGNORE:
        add_rule(scope, RULE_IGNORE, given);
        break;
    case OPTION_HIDE:
        add_rule(scope, RULE_HIDE, given);
        break;
    case OPTION_THREAD:
        scope->thread_pattern = pattern(given);
        break;
    case OPTION_TIME:
        if (!parse_time_range(given->text, &scope->from, &scope->to))
            refuse(given, "a range of seconds such as 2-3.5, 2- or -3.5");
        break;
    case OPTION_BY:
        scope->by = (enum grouping)choice(given);
        break;
    case OPTION_SORT:
        request->sort = (enum sort_key)choice(given);
        break;
    case OPTION_INLINE:
        scope->inlines = true;
        break;
    case OPTION_FOLD_RECURSION:
        scope->fold_recursion = true;
        break;
    case OPTION_WRAPPERS:
        scope->wrappers = true;
        break;
    case OPTION_IDLE:
        scope->idle = true;
        break;
    case OPTION_TOP:
        request->most_rows = whole_number(given, 0, INT32_MAX);
        break;
    case OPTION_DEPTH:
        request->tree.most_levels = whole_number(given, 0, INT32_MAX) + 1;
        break;
    case OPTION_DISASSEMBLE:
        request->source.disassemble = true;
        break;
    case OPTION_SHOT:
        request->heap.shot = whole_number(given, 1, INT32_MAX);
        break;
    case OPTION_BASE_SHOT:
        request->heap.base_shot = whole_number(given, 1, INT32_MAX);
        break;
    case OPTION_HOLDERS:
        if (request->heap.holder_count < LONGEST_TRAIL)
            request->heap.holders[request->heap.holder_count++] = given->text;
        else
            refuse(given, "a shorter chain of types");
        break;
    case OPTION_INVERT:
        request->tree.inverted = true;
        break;
    default:
        return false;
    }
    return true;
}

static bool apply_to_session(struct session_options *session, struct given *given)
{
    switch (given->entry->id) {
    case OPTION_EXE:
        session->load.executable = given->text;
        break;
    case OPTION_SYMBOLS:
        session->load.symbols = given->text;
        break;
    case OPTION_SYMFS:
        session->load.symfs = given->text;
        break;
    case OPTION_FORCE:
        session->load.force = true;
        break;
    case OPTION_WAIT:
        session->wait = true;
        break;
    case OPTION_BASE:
        session->base = given->text;
        break;
    case OPTION_BASE_EXE:
        session->base_executable = given->text;
        break;
    case OPTION_PID:
        session->target.pid = (pid_t)whole_number(given, 1, INT32_MAX);
        break;
    case OPTION_FREQUENCY:
        session->target.frequency = whole_number(given, 1, HIGHEST_FREQUENCY);
        break;
    case OPTION_CALL_GRAPH:
        session->target.call_graph = (enum call_graph)choice(given);
        break;
    case OPTION_SAVE:
        session->target.save_folder = given->text;
        break;
    default:
        return false;
    }
    return true;
}

/* These outrank any other task, and the rest of the command line need not make sense. */
static bool is_about_us(enum task task)
{
    return task == TASK_HELP || task == TASK_VERSION || task == TASK_DESCRIBE;
}

static void set_task(struct options *options, enum task task, struct given *given)
{
    if (is_about_us(task) || options->task == TASK_VIEW)
        options->task = task;
    else if (options->task != task && !is_about_us(options->task))
        given->failed =
            !fail(given->error, "--report and --export do not go together. Choose one.");
}

static void apply(struct options *options, struct given *given)
{
    if (apply_to_request(&options->request, given) || apply_to_session(&options->session, given))
        return;
    switch (given->entry->id) {
    case OPTION_REPORT:
        set_task(options, TASK_REPORT, given);
        options->request.view = view_named(report_views[choice(given)]);
        break;
    case OPTION_FORMAT:
        options->report_format = report_format_names[choice(given)];
        break;
    case OPTION_MIN:
        options->has_least_share = true;
        options->request.tree.least_share = percentage(given) / 100;
        break;
    case OPTION_EXPORT:
        set_task(options, TASK_EXPORT, given);
        options->output.format = output_format_named(export_format_names[choice(given)]);
        break;
    case OPTION_DURATION:
        if (!parse_seconds(given->text, given->text + strlen(given->text), &options->duration) ||
            !options->duration)
            refuse(given, "a number of seconds above 0");
        break;
    case OPTION_OUTPUT:
        options->output.path = given->text;
        break;
    case OPTION_ASCII:
        options->ascii = true;
        break;
    case OPTION_NO_MOUSE:
        options->no_mouse = true;
        break;
    case OPTION_HELP:
        set_task(options, TASK_HELP, given);
        break;
    case OPTION_VERSION:
        set_task(options, TASK_VERSION, given);
        break;
    default:
        set_task(options, TASK_DESCRIBE, given);
        break;
    }
}

static const struct option_entry *entry_for(int code)
{
    const struct option_entry *entry = option_entries;
    while (entry->name && entry->id != code && entry->letter != code)
        entry++;
    return entry->name && code ? entry : NULL;
}

static bool read_arguments(struct options *options, int count, char **arguments,
                           struct error *error)
{
    enum { OPTION_COUNT = OPTION_END - OPTION_EXE, A_PATH = 1 };
    struct option longs[OPTION_COUNT + 1] = {0};
    /* Paths come back in their place, so what is left over is what followed "--". */
    char shorts[2 * OPTION_COUNT + 3] = "-:", *next_short = shorts + 2;
    for (size_t i = 0; option_entries[i].name; i++) {
        const struct option_entry *entry = &option_entries[i];
        longs[i] = (struct option){entry->name, entry->argument ? required_argument : no_argument,
                                   NULL, entry->id};
        if (entry->letter)
            *next_short++ = entry->letter;
        if (entry->letter && entry->argument)
            *next_short++ = ':';
    }
    for (int code, at = optind; (code = getopt_long(count, arguments, shorts, longs, NULL)) != -1;
         at = optind) {
        struct given given = {entry_for(code), optarg ? optarg : "", error, false};
        if (code == A_PATH)
            ARRAY_PUSH(options->paths, optarg);
        else if (code == ':')
            return fail(error, "%s needs an argument.", arguments[at]);
        else if (!given.entry)
            return fail(error, "'%s' is not an option.", arguments[at]);
        else
            apply(options, &given);
        if (given.failed)
            return false;
        if (optind == count - 1 && strcmp(arguments[optind], "--") == 0)
            return fail(error, "a command must follow --.");
    }
    options->session.target.command = optind < count ? arguments + optind : NULL;
    return true;
}

static bool check_together(const struct options *options, struct error *error)
{
    const struct session_options *session = &options->session;
    if (session->target.command && session->target.pid)
        return fail(error, "give a command or -p, not both.");
    if (session->has_target && options->paths.count)
        return fail(
            error,
            "give profiles or a target to watch, not both. To compare a run with '%s', use --base.",
            options->paths.items[0]);
    if (session->target.save_folder && !session->has_target)
        return fail(error, "--save keeps a live recording, so it needs `-- COMMAND` or -p PID. To "
                           "convert a profile, use --export.");
    if (session->base_executable && !session->base)
        return fail(error, "--base-exe needs --base.");
    if (options->duration && options->task == TASK_VIEW)
        return fail(error, "--duration needs --report or --export.");
    return true;
}

/* What was asked for; or else what the file's name says, where it fits the task; or else text. */
static void choose_output(struct options *options)
{
    struct output *output = &options->output;
    output->force = options->session.load.force;
    const struct output_format *by_name = output->path ? output_format_of(output->path) : NULL;
    if (!output->format && options->report_format)
        output->format = output_format_named(options->report_format);
    else if (!output->format && by_name && (!by_name->is_export || options->task == TASK_VIEW))
        output->format = by_name;
    if (options->task == TASK_VIEW && (output->format || output->path || !isatty(STDOUT_FILENO)))
        options->task = output->format && output->format->is_export ? TASK_EXPORT : TASK_REPORT;
    output->format = output->format ? output->format : output_format_named("text");
}

bool options_parse(struct options *options, int count, char **arguments, struct error *error)
{
    *options = (struct options){.session.target.frequency = DEFAULT_FREQUENCY};
    if (count == 2 && strcmp(arguments[1], "--") == 0)
        return fail(error, "a command must follow --.");
    if (!read_arguments(options, count, arguments, error))
        return false;
    struct session_options *session = &options->session;
    session->paths = (struct paths_given){options->paths.items, options->paths.count};
    session->has_target = session->target.command || session->target.pid;
    session->target.metric = options->request.scope.metric;
    options->request.compare = session->base;
    choose_output(options);
    return is_about_us(options->task) || check_together(options, error);
}

void options_free(struct options *options)
{
    ARRAY_FREE(options->paths);
}
