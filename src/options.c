#include "options.h"

#include <getopt.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"
#include "model/repeats.h"
#include "query/pattern.h"

static const char *const report_views[] = {"flat",    "callers",  "callees", "tree",
                                           "source",  "threads",  "heap",    "info",
                                           "slowest", "timeline", NULL};
static const char *const sampler_names[] = {"auto", "perf", "timer", NULL};
static const char *const call_graph_names[] = {"auto", "fp", "dwarf", NULL};

/* One option with its argument, on its way into `options`. */
struct given {
    struct options *options;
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

static const char *pattern(struct given *given)
{
    struct pattern *compiled = pattern_compile(given->text, given->error);
    given->failed = !compiled;
    pattern_free(compiled);
    return given->text;
}

/* These hold an option's argument in the field that its row names. */
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in them
#define AT(type, field) \
    _Generic(((struct options *)0)->field, type : offsetof(struct options, field))
// NOLINTEND(bugprone-macro-parentheses)
#define FIELD(type) (*(type *)((char *)given->options + given->entry->detail))
#define FLAG(field) take_flag, AT(bool, field)
#define TEXT(field) take_text, AT(const char *, field)
#define PATTERN(field) take_pattern, AT(const char *, field)
#define CHOICE(field) take_choice, AT(unsigned, field)
#define ORDINAL(field) take_ordinal, AT(size_t, field)

static void take_flag(struct given *given)
{
    FIELD(bool) = true;
}

static void take_text(struct given *given)
{
    FIELD(const char *) = given->text;
}

static void take_pattern(struct given *given)
{
    FIELD(const char *) = pattern(given);
}

static void take_choice(struct given *given)
{
    FIELD(unsigned) = choice(given);
}

static void take_ordinal(struct given *given)
{
    FIELD(size_t) = whole_number(given, 1, INT32_MAX);
}

static void take_rule(struct given *given)
{
    struct scope *scope = &given->options->request.scope;
    if (scope->rule_count < MOST_RULES)
        scope->rules[scope->rule_count++] =
            (struct rule){.kind = (enum rule_kind)given->entry->detail, .text = pattern(given)};
    else
        given->failed = !fail(given->error,
                              "more than %d of --focus, --ignore and --hide. Join patterns with |.",
                              MOST_RULES);
}

static void take_correction(struct given *given)
{
    struct scope *scope = &given->options->request.scope;
    if (scope->correction_count < MOST_CORRECTIONS)
        scope->corrections[scope->correction_count++] =
            (struct correction){pattern(given), given->entry->detail};
    else
        refuse(given, "fewer patterns, joined with |");
}

static void take_time_range(struct given *given)
{
    struct scope *scope = &given->options->request.scope;
    if (!parse_time_range(given->text, &scope->from, &scope->to))
        refuse(given, "a range of seconds such as 2-3.5, 2- or -3.5");
}

static void take_depth(struct given *given)
{
    given->options->request.tree.most_levels = whole_number(given, 0, INT32_MAX) + 1;
}

static double percentage(struct given *given, double most, const char *wanted)
{
    char *end;
    const double percent = strtod(given->text, &end);
    if (end == given->text || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= most))
        refuse(given, wanted);
    return percent;
}

static void take_least_share(struct given *given)
{
    given->options->has_least_share = true;
    given->options->request.tree.least_share =
        percentage(given, 100, "a percentage from 0 to 100") / 100;
}

static void take_limit(struct given *given)
{
    given->options->request.gate =
        (struct gate_options){true, percentage(given, INT32_MAX, "a percentage from 0")};
}

static void take_runs(struct given *given)
{
    given->options->session.target.runs = whole_number(given, 1, MOST_RUNS);
}

static void take_top(struct given *given)
{
    given->options->has_top = true;
    given->options->request.most_rows = whole_number(given, 0, INT32_MAX);
}

static void take_holder(struct given *given)
{
    struct heap_options *heap = &given->options->request.heap;
    if (heap->holder_count < LONGEST_TRAIL)
        heap->holders[heap->holder_count++] = given->text;
    else
        refuse(given, "a shorter chain of types");
}

static void take_pids(struct given *given)
{
    pid_t *pids = given->options->session.target.pids;
    const char *const whole = given->text;
    char *const list = copy_string(whole), *rest = list;
    /* pgrep and pidof put newlines and spaces between them. */
    for (size_t count = 0; !given->failed && (given->text = strsep(&rest, ", \n"));) {
        const pid_t pid = (pid_t)whole_number(given, 1, INT32_MAX);
        for (count = 0; pids[count] && pids[count] != pid;)
            count++;
        if (count == MOST_ROOTS)
            given->failed = !fail(given->error, "-p takes at most %d processes.", MOST_ROOTS);
        else
            pids[count] = pid;
    }
    given->text = whole;
    free(list);
}

static void take_call_graph(struct given *given)
{
    struct target_options *target = &given->options->session.target;
    const bool has_size = starts_with(given->text, "dwarf,");
    target->call_graph = has_size ? CALL_GRAPH_DWARF : (enum call_graph)choice(given);
    given->text += has_size ? strlen("dwarf,") : 0;
    target->stack_copy = has_size ? (whole_number(given, 1, LARGEST_STACK_COPY) + 7) / 8 * 8 : 0;
}

static void take_frequency(struct given *given)
{
    given->options->session.target.frequency = whole_number(given, 1, HIGHEST_FREQUENCY);
}

static void take_alloc_interval(struct given *given)
{
    given->options->session.target.alloc_interval = whole_number(given, 1, INT32_MAX);
}

static void take_duration(struct given *given)
{
    uint64_t *duration = &given->options->duration;
    if (!parse_seconds(given->text, given->text + strlen(given->text), duration) || !*duration)
        refuse(given, "a number of seconds above 0");
}

/* These outrank any other task, and the rest of the command line need not make sense. */
static bool is_about_us(enum task task)
{
    return task == TASK_HELP || task == TASK_VERSION || task == TASK_DESCRIBE;
}

static void set_task(struct given *given, enum task task)
{
    enum task *chosen = &given->options->task;
    if (is_about_us(task) || *chosen == TASK_VIEW)
        *chosen = task;
    else if (*chosen != task && !is_about_us(*chosen))
        given->failed =
            !fail(given->error, "--report and --export do not go together. Choose one.");
}

static void take_task(struct given *given)
{
    set_task(given, (enum task)given->entry->detail);
}

static void take_view(struct given *given)
{
    set_task(given, TASK_REPORT);
    const char *name = report_views[choice(given)];
    for (enum view view = 0; view < VIEW_COUNT; view++)
        if (strcmp(view_traits[view].name, name) == 0)
            given->options->request.view = view;
}

static void take_report_format(struct given *given)
{
    given->options->report_format = report_format_names[choice(given)];
}

static void take_export(struct given *given)
{
    set_task(given, TASK_EXPORT);
    given->options->output.format = output_format_named(export_format_names[choice(given)]);
}

// clang-format off
const struct option_entry option_entries[] = {
    {"Most used", "pid", 'p', "PID", NULL, "Watch running processes, with commas between", take_pids, 0},
    {NULL, "metric", 'm', "NAME", NULL, "What to measure, such as wall or heap-bytes; by default the first cost that has data", TEXT(request.scope.metric)},
    {NULL, "report", 'r', "VIEW", report_views, "Print a view and exit", take_view, 0},
    {NULL, "function", 'f', "NAME", NULL, "The subject of callers, callees, source, threads and slowest: a name, or else a pattern", TEXT(request.subject_name)},
    {NULL, "own", 0, NULL, NULL, "Charge libraries, runtimes and the kernel to the nearest frame of your own code", FLAG(request.scope.own)},
    {NULL, "focus", 0, "RE", NULL, "Keep samples whose stack has a match", take_rule, RULE_FOCUS},
    {NULL, "top", 'n', "N", NULL, "Print at most N rows; 0 is all", take_top, 0},
    {NULL, "output", 'o', "FILE", NULL, "Write to FILE, by default in the format that its ending names; FOLDER/ gets a snapshot", TEXT(output.path)},
    {NULL, "base", 'b', "PATH", NULL, "Compare with this earlier profile", TEXT(session.base)},
    {NULL, "duration", 0, "SECONDS", NULL, "With a report or export, stop watching after this long", take_duration, 0},
    {NULL, "trace", 0, "NAME", NULL, "Count and time this function's calls exactly; it is the subject unless -f names another", TEXT(session.target.traced_name)},
    {NULL, "exe", 'e', "FILE", NULL, "The profile's executable", TEXT(session.load.executable)},

    {"Input", "symbols", 'S', "FILE", NULL, "Symbols as nm or kallsyms text, or a debug file", TEXT(session.load.symbols)},
    {NULL, "symfs", 0, "DIR", NULL, "Look for binaries below DIR", TEXT(session.load.symfs)},
    {NULL, "debuginfod", 0, NULL, NULL, "Fetch missing debug files from the servers of DEBUGINFOD_URLS", FLAG(session.debuginfod)},
    {NULL, "source-dir", 0, "DIR", NULL, "Look for source files below DIR too", TEXT(request.source.folder)},
    {NULL, "force", 0, NULL, NULL, "Accept an executable that does not match; export stacks estimated from arcs", FLAG(session.load.force)},
    {NULL, "wait", 0, NULL, NULL, "Wait for a PATH that does not exist yet", FLAG(session.wait)},
    {NULL, "base-exe", 0, "FILE", NULL, "The executable of the --base profile", TEXT(session.base_executable)},

    {"What to show", "filter", 0, "RE", NULL, "Show only rows that match; figures stay as they are", PATTERN(request.filter)},
    {NULL, "ignore", 0, "RE", NULL, "Drop samples whose stack has a match", take_rule, RULE_IGNORE},
    {NULL, "hide", 0, "RE", NULL, "Take matching frames out; their cost goes to their callers", take_rule, RULE_HIDE},
    {NULL, "thread", 't', "WHICH", NULL, "A pid or tid, or else a pattern on the thread's name", PATTERN(request.scope.thread_pattern)},
    {NULL, "type", 0, "NAME", NULL, "Keep the allocations of this type, or the waits for this object", TEXT(request.scope.type)},
    {NULL, "time", 0, "FROM-TO", NULL, "Seconds from the start; either end may be left out", take_time_range, 0},
    {NULL, "by", 0, "KIND", grouping_names, "What a row is", CHOICE(request.scope.by)},
    {NULL, "sort", 's', "KEY", sort_key_names, "The order of the rows", CHOICE(request.sort)},
    {NULL, "columns", 0, "METRICS", NULL, "More metrics beside the chosen one, with commas between", TEXT(request.flat.columns)},
    {NULL, "growth", 0, NULL, NULL, "With heap-bytes, show what grew over the time range", FLAG(request.compare)},
    {NULL, "own-code", 0, "RE", NULL, "Count matching functions, modules or source paths as your own", take_correction, true},
    {NULL, "library-code", 0, "RE", NULL, "Count them as a library's", take_correction, false},
    {NULL, "inline", 0, NULL, NULL, "Show inlined functions as frames", FLAG(request.scope.inlines)},
    {NULL, "fold-recursion", 0, NULL, NULL, "Merge recursive calls into the outermost one", FLAG(request.scope.fold_recursion)},
    {NULL, "idle", 0, NULL, NULL, "Count idle threads, and the samples of sleeping ones", FLAG(request.scope.idle)},

    {"Reports and exports", "format", 0, "FORMAT", report_format_names, "The form of the report", take_report_format, 0},
    {NULL, "depth", 0, "N", NULL, "Print a tree's rows down to depth N", take_depth, 0},
    {NULL, "min", 0, "PERCENT", NULL, "Leave out smaller tree rows; by default 0.5", take_least_share, 0},
    {NULL, "disassemble", 0, NULL, NULL, "Show instructions in the source view", FLAG(request.source.disassemble)},
    {NULL, "fail-above", 0, "PERCENT", NULL, "With --base, exit with 3 if the total, or that of -f, grew by more than this and the noise", take_limit, 0},
    {NULL, "export", 0, "FORMAT", export_format_names, "Convert, with every filter applied except in a snapshot. The formats", take_export, 0},
    {NULL, "no-source", 0, NULL, NULL, "Leave the source text out of a snapshot", FLAG(session.export.without_source)},
    {NULL, "all-arguments", 0, NULL, NULL, "Store whole command lines, not only the arguments that name files", FLAG(session.export.all_arguments)},
    {NULL, "invert", 0, NULL, NULL, "Start the tree or flame graph from the innermost functions", FLAG(request.tree.inverted)},

    {"Live", "frequency", 'F', "HZ", NULL, "Samples a second; by default 1031", take_frequency, 0},
    {NULL, "sampler", 0, "NAME", sampler_names, "What takes the samples (auto is timer for Python, or where perf cannot run)", CHOICE(session.target.sampler)},
    {NULL, "call-graph", 0, "METHOD", call_graph_names, "How the sampler finds callers (dwarf,BYTES sets its copy of the stack)", take_call_graph, 0},
    {NULL, "alloc-interval", 0, "BYTES", NULL, "The mean distance between sampled allocations; 1 records all, exactly", take_alloc_interval, 0},
    {NULL, "repeat", 0, "N", NULL, "Run the command N times, and show the mean run", take_runs, 0},
    {NULL, "save", 0, "DIR", NULL, "Keep the recording as gmon.out, perf.data or .mlpd", TEXT(session.target.save_folder)},

    {"Mono", "shot", 0, "N", NULL, "The heap shot to show, from 1; by default the last", ORDINAL(request.heap.shot)},
    {NULL, "base-shot", 0, "N", NULL, "Show the heap's growth since this shot", ORDINAL(request.heap.base_shot)},
    {NULL, "holders", 0, "TYPE", NULL, "Show what holds this type in the heap; repeat it with a holder to go on toward the roots", take_holder, 0},
    {NULL, "wrappers", 0, NULL, NULL, "Show Mono's wrappers, and the allocator's frames in a heap profile", FLAG(request.scope.wrappers)},

    {"Other", "ascii", 0, NULL, NULL, "Draw with ASCII only", FLAG(ascii)},
    {NULL, "no-mouse", 0, NULL, NULL, "Leave the mouse to the terminal", FLAG(no_mouse)},
    {NULL, "config", 0, "FILE", NULL, "The viewer's settings; by default $XDG_CONFIG_HOME/proftui/config", TEXT(config)},
    {NULL, "no-config", 0, NULL, NULL, "Read no settings", FLAG(no_config)},
    {NULL, "help", 'h', NULL, NULL, "Print this help", take_task, TASK_HELP},
    {NULL, "version", 'V', NULL, NULL, "Print the version", take_task, TASK_VERSION},
    {NULL, "describe", 0, NULL, NULL, "Print the options, keys and note codes as JSON", take_task, TASK_DESCRIBE},
    {0},
};
// clang-format on

/* getopt's codes below this are letters. */
enum { FIRST_LONG_CODE = 256 };

static const struct option_entry *entry_for(int code)
{
    const struct option_entry *entry = option_entries;
    while (entry->name && FIRST_LONG_CODE + (entry - option_entries) != code &&
           entry->letter != code)
        entry++;
    return entry->name && code ? entry : NULL;
}

static bool read_arguments(struct options *options, int count, char **arguments,
                           struct error *error)
{
    enum { OPTION_COUNT = COUNT_OF(option_entries) - 1, A_PATH = 1 };
    struct option longs[OPTION_COUNT + 1] = {0};
    /* Paths come back in their place, so what is left over is what followed "--". */
    char shorts[2 * OPTION_COUNT + 3] = "-:", *next_short = shorts + 2;
    for (size_t i = 0; option_entries[i].name; i++) {
        const struct option_entry *entry = &option_entries[i];
        longs[i] = (struct option){entry->name, entry->argument ? required_argument : no_argument,
                                   NULL, FIRST_LONG_CODE + (int)i};
        if (entry->letter)
            *next_short++ = entry->letter;
        if (entry->letter && entry->argument)
            *next_short++ = ':';
    }
    optind = 0; /* starts afresh */
    for (int code, at = 1; (code = getopt_long(count, arguments, shorts, longs, NULL)) != -1;
         at = optind) {
        struct given given = {options, entry_for(code), optarg ? optarg : "", error, false};
        if (code == A_PATH)
            ARRAY_PUSH(options->paths, optarg);
        else if (code == ':')
            return fail(error, "%s needs an argument.", arguments[at]);
        else if (!given.entry)
            return fail(error, "'%s' is not an option.", arguments[at]);
        else
            given.entry->take(&given);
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
    if (session->target.command && session->target.pids[0])
        return fail(error, "give a command or -p, not both.");
    if (session->has_target && options->paths.count)
        return fail(
            error,
            "give profiles or a target to watch, not both. To compare a run with '%s', use --base.",
            options->paths.items[0]);
    if (session->target.save_folder && !session->has_target)
        return fail(error, "--save keeps a live recording, so it needs `-- COMMAND` or -p PID. To "
                           "convert a profile, use --export.");
    if (session->target.alloc_interval && !session->has_target)
        return fail(error, "--alloc-interval is for recording a heap, so it needs `-- COMMAND`.");
    if (session->target.traced_name && (!session->has_target || !*session->target.traced_name))
        return fail(error, "--trace needs a function's name, and `-- COMMAND` or -p PID. In a "
                           "profile, choose the function with -f.");
    if (session->debuginfod && !fetcher_has_servers())
        return fail(error,
                    "--debuginfod needs a server. Set DEBUGINFOD_URLS to your distribution's.");
    if (session->base_executable && !session->base)
        return fail(error, "--base-exe needs --base.");
    if (session->target.runs && !session->target.command)
        return fail(error, "--repeat runs a command again, so it needs `-- COMMAND`.");
    if (session->target.runs > 1 && session->target.save_folder)
        return fail(error, "--save keeps only one run. To keep them all, use -o FILE.proftui.");
    if (options->request.gate.is_on && !session->base)
        return fail(error, "--fail-above needs --base, the profile to compare with.");
    if (options->request.gate.is_on && view_traits[options->request.view].needs_no_metric)
        return fail(error, "--fail-above judges a metric, which the %s view does not show.",
                    view_traits[options->request.view].name);
    if (options->duration && options->task == TASK_VIEW)
        return fail(error, "--duration needs --report or --export.");
    return true;
}

/* What was asked for; or else what the file's name says, where it fits the task; or else text. */
static void choose_output(struct options *options)
{
    struct output *output = &options->output;
    output->is_only_copy = options->session.has_target;
    output->force = options->session.load.force;
    const struct output_format *by_name = output->path ? output_format_of(output->path) : NULL;
    if (!output->format && options->report_format)
        output->format = output_format_named(options->report_format);
    else if (!output->format && by_name && (!by_name->is_export || options->task == TASK_VIEW))
        output->format = by_name;
    if (options->task == TASK_VIEW &&
        (output->format || output->path || options->request.gate.is_on || !isatty(STDOUT_FILENO)))
        options->task = output->format && output->format->is_export ? TASK_EXPORT : TASK_REPORT;
    struct stat status;
    if (!output->format && output->path && strchr(base_name(output->path), '.') &&
        (stat(output->path, &status) != 0 || S_ISREG(status.st_mode)))
        options->has_unknown_ending = true;
    output->format = output->format ? output->format : output_format_named("text");
}

void options_init(struct options *options)
{
    *options = (struct options){.session.target.frequency = DEFAULT_FREQUENCY};
}

bool options_set(struct options *options, const char *name, const char *value, struct error *error)
{
    /* The others choose the input or the task, or apply only to reports. */
    static const char defaults[] =
        "symfs, debuginfod, source-dir, force, wait, metric, filter, focus, ignore, hide, by, "
        "sort, columns, own, own-code, library-code, "
        "inline, fold-recursion, wrappers, idle, frequency, sampler, call-graph, alloc-interval, "
        "ascii, no-mouse";
    char *listed = format_string(" %s,", name), *list = format_string(" %s,", defaults);
    const struct option_entry *entry = option_entries;
    while (entry->name && !(strcmp(entry->name, name) == 0 && strstr(list, listed)))
        entry++;
    free(listed);
    free(list);
    if (!entry->name)
        return fail(error, "'%s' is not an option of the viewer. Choose from: %s.", name, defaults);
    const struct options before = *options;
    struct given given = {options, entry, value, error, false};
    const bool is_true = strcasecmp(value, "true") == 0;
    if (!entry->argument && !is_true && strcasecmp(value, "false") != 0)
        refuse(&given, "true or false");
    else if (entry->argument || is_true)
        entry->take(&given);
    if (given.failed)
        *options = before;
    return !given.failed;
}

bool options_parse(struct options *options, int count, char **arguments, struct error *error)
{
    if (count == 2 && strcmp(arguments[1], "--") == 0)
        return fail(error, "a command must follow --.");
    /* One from the settings is for whenever a heap is recorded, and no mistake at other times. */
    const uint32_t usual_interval = options->session.target.alloc_interval;
    if (!read_arguments(options, count, arguments, error))
        return false;
    struct session_options *session = &options->session;
    session->paths = (struct paths_given){options->paths.items, options->paths.count};
    session->has_target = session->target.command || session->target.pids[0];
    if (!session->has_target && session->target.alloc_interval == usual_interval)
        session->target.alloc_interval = 0;
    session->target.metric = options->request.scope.metric;
    if (!options->request.subject_name)
        options->request.subject_name = session->target.traced_name;
    options->request.compare |= session->base != NULL;
    options->request.source.nests_inlined = options->request.scope.own;
    /* What accounts for a change in one function is below it. */
    if (options->request.gate.is_on && options->request.subject_name &&
        options->task != TASK_REPORT)
        options->request.view = VIEW_CALLEES;
    choose_output(options);
    return is_about_us(options->task) || check_together(options, error);
}

void options_free(struct options *options)
{
    ARRAY_FREE(options->paths);
}
