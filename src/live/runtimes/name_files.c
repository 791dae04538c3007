#include "live/runtimes/name_files.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

enum { FILE_START = 256 * 1024 };

/* The lists end in NULL. */
static const struct {
    const char *settings[5];
    const char *names[4]; /* one of these comes early in each of its maps */
} writers[] = {
    [RUNTIME_DOTNET] = {{"_PerfMapEnabled="}, {" stub ", " stub<", "System.Private.CoreLib"}},
    [RUNTIME_JAVA] = {{"DumpPerfMapAtExit", "libperf-jvmti"}, {" Interpreter", "java.lang."}},
    [RUNTIME_MONO] = {{"--jitmap"}, {"_trampoline", "(wrapper "}},
    [RUNTIME_NODE] = {{"-perf-basic-prof", "-perf_basic_prof", "--perf-prof", "--perf_prof"},
                      {" node:", " Builtin:", "LazyCompile:"}},
};

typedef bool file_test(const struct name_files *files, const char *content);

const char *const *users_settings(enum runtime runtime)
{
    return writers[runtime].settings;
}

static bool has_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

static bool was_asked(const struct name_files *files, size_t runtime)
{
    return files->asked >> runtime & 1;
}

void name_files_begin(struct name_files *files, struct watched *watched)
{
    /* The times of files lag a little. */
    *files = (struct name_files){.watched = watched, .start = time(NULL) - 1};
    pool_id(&files->folders, ".", 1);
}

static bool user_asked_for_files(struct name_files *files, pid_t pid)
{
    const char *command = sink_command_of(files->watched->sink, pid);
    for (size_t runtime = 0; command && runtime < COUNT_OF(writers); runtime++)
        /* Java's are the only arguments that are ours. */
        if (runtime != RUNTIME_JAVA && has_any(command, writers[runtime].settings))
            idmap_put(&files->users_pids, (uint64_t)pid, 0);
    return idmap_get(&files->users_pids, (uint64_t)pid) != NO_ID;
}

void name_files_look(struct name_files *files)
{
    /* The sink forgets a process some time after its end. */
    ARRAY_EACH (process, files->watched->processes.list)
        user_asked_for_files(files, process->pid);
    if (!was_asked(files, RUNTIME_NODE))
        return;
    ARRAY_EACH (process, files->watched->processes.list) {
        char *folder = procfs_link(process->pid, "cwd");
        if (folder)
            pool_id(&files->folders, folder, strlen(folder));
        free(folder);
    }
}

/* ---- Finding them ---- */

/* Another program of the run may write a map of its own accord. */
static bool is_asked_map(const struct name_files *files, const char *content)
{
    for (size_t runtime = 0; runtime < COUNT_OF(writers); runtime++)
        if (was_asked(files, runtime) && (!*content || has_any(content, writers[runtime].names)))
            return true;
    return false;
}

/* Newer Nodes open V8's log along with the map. `node --prof` puts more kinds of line in it. */
static bool is_bare_v8_log(const struct name_files *files, const char *content)
{
    (void)files;
    for (const char *end; (end = strchr(content, '\n')); content = end + 1)
        if (!starts_with(content, "v8-") && !starts_with(content, "new,") &&
            !starts_with(content, "delete,") && !starts_with(content, "heap-"))
            return false;
    return true;
}

static bool passes(const struct name_files *files, const char *path, file_test *test)
{
    char *content = allocate_zeroed(FILE_START + 1, 1);
    const int fd = open_regular(path, NULL);
    const bool has_passed = fd >= 0 && read(fd, content, FILE_START) >= 0 && test(files, content);
    close(fd);
    free(content);
    return has_passed;
}

struct name_file {
    char *path;
    pid_t pid;
};

struct name_file_list {
    ARRAY(struct name_file) found;
};

/* Those of this run's processes, whose pid is the last number in the name before `ending`. */
static struct name_file_list find_files(const struct name_files *files, const char *folder,
                                        const char *start, const char *ending)
{
    struct name_file_list list = {0};
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!starts_with(name, start) || !ends_with(name, ending))
            continue;
        const char *dash = memrchr(name, '-', strlen(name) - strlen(ending));
        const pid_t pid = dash ? (pid_t)strtol(dash + 1, NULL, 10) : 0;
        char *path = format_string("%s/%s", folder, name);
        struct stat status;
        if (sink_has_seen(files->watched->sink, pid) && lstat(path, &status) == 0 &&
            S_ISREG(status.st_mode) && status.st_mtime >= files->start)
            ARRAY_PUSH(list.found, (struct name_file){path, pid});
        else
            free(path);
    }
    if (listing)
        closedir(listing);
    return list;
}

bool name_files_save(const struct name_files *files, struct error *error)
{
    if (!files->watched->options->save_folder)
        return true;
    struct name_file_list maps = find_files(files, "/tmp", "perf-", ".map");
    bool is_saved = true;
    ARRAY_EACH (map, maps.found) {
        const int fd = open_regular(map->path, NULL);
        is_saved = is_saved && save_copy(&files->watched->save, base_name(map->path), fd, error);
        close(fd);
        free(map->path);
    }
    ARRAY_FREE(maps.found);
    return is_saved;
}

/* `test` may be NULL. */
static void remove_files(struct name_files *files, struct name_file_list list, file_test *test)
{
    ARRAY_EACH (file, list.found) {
        struct process_state state;
        const bool runs = procfs_state(file->pid, &state) && !state.has_ended;
        if (!runs && !user_asked_for_files(files, file->pid) &&
            (!test || passes(files, file->path, test)))
            unlink(file->path);
        free(file->path);
    }
    ARRAY_FREE(list.found);
}

void name_files_remove(struct name_files *files)
{
    const char *saved = files->watched->options->save_folder;
    if (!saved || file_version(saved) != file_version("/tmp"))
        remove_files(files, find_files(files, "/tmp", "perf-", ".map"), is_asked_map);
    /* An older .NET writes these too, whatever the setting's value. */
    const char *folders[] = {"/tmp", temporary_folder()};
    for (size_t i = 0; was_asked(files, RUNTIME_DOTNET) && i < COUNT_OF(folders); i++) {
        remove_files(files, find_files(files, folders[i], "perfinfo-", ".map"), NULL);
        remove_files(files, find_files(files, folders[i], "jit-", ".dump"), NULL);
    }
    ARRAY_EACH (folder, files->folders.entries)
        if (was_asked(files, RUNTIME_NODE))
            remove_files(files, find_files(files, folder->text, "isolate-", "-v8.log"),
                         is_bare_v8_log);
    idmap_free(&files->users_pids);
    pool_free(&files->folders);
}
