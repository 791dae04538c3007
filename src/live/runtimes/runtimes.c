/* A launched runtime is asked to write the names of the code that it compiles, for the sampler. The
 * files that it writes because we asked are removed afterwards. */
#include <dirent.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "live/launch.h"
#include "live/source.h"

#define DIGITS "0123456789"
#define BETWEEN_WORDS " \t\r\n;&|()'\""

enum { MOST_OPTIONS = 4, LONGEST_FIRST_LINE = 256 };

struct naming {
    const char *program;  /* a version may follow */
    int first_minor;      /* the first that can, if the version reads "3.N" */
    const char *given[3]; /* in an argument or a variable, these show that the user saw to it */
    const char *options[MOST_OPTIONS]; /* for when it is itself a word of the command */
    const char *variable, *value;      /* otherwise; the value is added to any that is there */
    const char *read_only_value; /* in its place, where the folder cannot be written; or NULL */
};

static const struct naming namings[] = {
    /* V8 also writes a log, to standard output if it cannot make a regular file. "+" is a temporary
     * one. The variable cannot name any, and listing only functions is broken in some versions. */
    {.program = "node",
     .given = {"-perf-basic-prof", "-perf_basic_prof", "--perf-prof"},
     .options = {"--perf-basic-prof", "--interpreted-frames-native-stack",
                 "--no-logfile-per-isolate", "--logfile=+"},
     .variable = "NODE_OPTIONS",
     .value = "--perf-basic-prof --interpreted-frames-native-stack",
     .read_only_value = "--perf-basic-prof-only-functions --interpreted-frames-native-stack"},
    /* It would announce a variable on standard error. Before 17 it does not know the last. */
    {.program = "java",
     .given = {"DumpPerfMapAtExit", "libperf-jvmti"},
     .options = {"-XX:+IgnoreUnrecognizedVMOptions", "-XX:+PreserveFramePointer",
                 "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"}},
    {.program = "dotnet",
     .given = {"_PerfMapEnabled="},
     .variable = "DOTNET_PerfMapEnabled",
     .value = "1"},
    {.program = "python",
     .first_minor = 12,
     .given = {"PYTHONPERFSUPPORT=", "PYTHON_PERF_JIT_SUPPORT=", "-Xperf"},
     .variable = "PYTHONPERFSUPPORT",
     .value = "1"},
};

struct runtime_files {
    struct watched *watched;
    time_t start;
    struct pool folders; /* that its processes have worked in */
};

/* ---- Recognising one ---- */

static bool is_too_old(const struct naming *naming, const char *name)
{
    const char *version = name + strcspn(name, DIGITS);
    return naming->first_minor &&
           (version[0] == '2' ||
            (starts_with(version, "3.") && strtol(version + 2, NULL, 10) < naming->first_minor));
}

static const struct naming *naming_of(const char *path)
{
    const char *name = base_name(path);
    for (const struct naming *naming = namings; naming < namings + COUNT_OF(namings); naming++) {
        if (!starts_with(name, naming->program))
            continue;
        const char *rest = name + strlen(naming->program);
        if (rest[strspn(rest, DIGITS ".")] && strcmp(rest, "js") != 0)
            continue;
        struct error ignored;
        char *found = find_command(path, &ignored), *real = found ? realpath(found, NULL) : NULL;
        const bool can = real && !is_too_old(naming, base_name(real));
        free(found);
        free(real);
        return can ? naming : NULL;
    }
    return NULL;
}

/* In a line for a shell, or a #! line. Frees it. */
static const struct naming *naming_in(char *line)
{
    const struct naming *naming = NULL;
    for (char *rest = line, *word; !naming && (word = strsep(&rest, BETWEEN_WORDS));)
        naming = naming_of(word);
    free(line);
    return naming;
}

static const struct naming *naming_of_script(const char *path)
{
    char head[LONGEST_FIRST_LINE] = "";
    const int fd = open_regular(path, NULL);
    const bool is_script = read(fd, head, sizeof head - 1) > 0 && starts_with(head, "#!");
    close(fd);
    return is_script ? naming_in(copy_string_n(head + 2, strcspn(head + 2, "\n"))) : NULL;
}

static bool runs_its_arguments(const char *command)
{
    static const char *const names[] = {
        "env",     "sh",     "bash",    "dash",   "zsh",     "nice", "nohup",  "timeout", "time",
        "taskset", "stdbuf", "numactl", "setsid", "setpriv", "chrt", "ionice", "mpiexec", "mpirun"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(base_name(command), names[i]) == 0)
            return true;
    return false;
}

static bool is_given_in(const struct naming *naming, char *const *words)
{
    for (; *words; words++) {
        for (size_t i = 0; i < COUNT_OF(naming->given) && naming->given[i]; i++)
            if (strstr(*words, naming->given[i]))
                return true;
        if (strcmp(*words, "-X") == 0 && words[1] && starts_with(words[1], "perf"))
            return true;
    }
    return false;
}

/* ---- Asking it ---- */

static void add_options(struct watched *watched, const struct naming *naming, size_t word)
{
    struct text added = {0};
    for (size_t i = 0; i < MOST_OPTIONS; i++) {
        command_add_option(&watched->command, word + i, naming->options[i]);
        text_format(&added, "%s%s", i ? " " : "", naming->options[i]);
    }
    fact_text(&watched->profile->facts, "run", "added_option", "%s", added.data);
    text_free(&added);
}

static void add_variable(struct watched *watched, const struct naming *naming)
{
    const char *old = command_variable(&watched->command, naming->variable);
    const char *added =
        naming->read_only_value && access(".", W_OK) != 0 ? naming->read_only_value : naming->value;
    char *value = format_string("%s%s%s", old ? old : "", old ? " " : "", added);
    command_set_variable(&watched->command, naming->variable, value);
    fact_text(&watched->profile->facts, "run", "added_variable", "%s=%s", naming->variable, added);
    free(value);
}

static bool ask_for_names(struct watched *watched)
{
    char *const *words = watched->options->command;
    const struct naming *naming = naming_of(words[0]);
    size_t word = 0;
    while (!naming && runs_its_arguments(words[0]) && words[++word])
        naming = naming_in(copy_string(words[word]));
    const bool is_word = naming && naming_of(words[word]) && !strchr(words[word], ' ');
    naming = naming ? naming : naming_of_script(watched->program);
    if (!naming || is_given_in(naming, words) || is_given_in(naming, environ))
        return false;
    if (is_word && naming->options[0])
        add_options(watched, naming, word);
    else if (naming->variable)
        add_variable(watched, naming);
    return is_word || naming->variable;
}

static bool open_runtimes(struct watched *watched, void **state, struct error *error)
{
    (void)error;
    if (!watched->program || !watched->sampler || !ask_for_names(watched))
        return true;
    struct runtime_files *files = *state = allocate_zeroed(1, sizeof *files);
    files->watched = watched;
    /* The times of files lag a little. */
    files->start = time(NULL) - 1;
    pool_id(&files->folders, ".", 1);
    return true;
}

/* ---- Its files ---- */

static void look(void *state)
{
    struct runtime_files *files = state;
    ARRAY_EACH (member, files->watched->family.members) {
        char *folder = procfs_link(member->pid, "cwd");
        if (folder)
            pool_id(&files->folders, folder, strlen(folder));
        free(folder);
    }
}

/* Adds those of this run's processes, whose pid is the last number in the name before `ending`. */
static void find_files(const struct runtime_files *files, const char *folder, const char *start,
                       const char *ending, struct pool *found)
{
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!starts_with(name, start) || !ends_with(name, ending))
            continue;
        const char *dash = memrchr(name, '-', strlen(name) - strlen(ending));
        char *path = format_string("%s/%s", folder, name);
        struct stat status;
        if (dash && family_has_had(&files->watched->family, (pid_t)strtol(dash + 1, NULL, 10)) &&
            lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mtime >= files->start)
            pool_id(found, path, strlen(path));
        free(path);
    }
    if (listing)
        closedir(listing);
}

/* A recording is read with the maps that lie beside it. */
static bool finish(void *state, struct error *error)
{
    const struct runtime_files *files = state;
    struct pool maps = {0};
    bool is_saved = true;
    if (files->watched->options->save_folder)
        find_files(files, "/tmp", "perf-", ".map", &maps);
    ARRAY_EACH (map, maps.entries) {
        const int fd = open_regular(map->text, NULL);
        is_saved = is_saved && save_copy(&files->watched->save, base_name(map->text), fd, error);
        close(fd);
    }
    pool_free(&maps);
    return is_saved;
}

static void close_runtimes(void *state)
{
    struct runtime_files *files = state;
    struct pool litter = {0};
    const char *folder = files->watched->options->save_folder;
    if (!folder || file_version(folder) != file_version("/tmp"))
        find_files(files, "/tmp", "perf-", ".map", &litter);
    const char *dump_folders[] = {"/tmp", temporary_folder()};
    for (size_t i = 0; i < COUNT_OF(dump_folders); i++) {
        find_files(files, dump_folders[i], "perfinfo-", ".map", &litter);
        find_files(files, dump_folders[i], "jit-", ".dump", &litter);
    }
    ARRAY_EACH (worked_in, files->folders.entries)
        find_files(files, worked_in->text, "isolate-", "-v8.log", &litter);
    ARRAY_EACH (path, litter.entries)
        unlink(path->text);
    pool_free(&litter);
    pool_free(&files->folders);
    free(files);
}

const struct live_source runtimes_source = {
    .open = open_runtimes,
    .look = look,
    .finish = finish,
    .close = close_runtimes,
};
