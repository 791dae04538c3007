#include "live/runtimes/name_files.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "live/runtimes/launcher.h"

enum { FILE_START = 256 * 1024 };

/* NULL unless we asked that runtime for its map. */
static const struct runtime_launcher *asked_launcher(const struct name_files *files,
                                                     enum runtime id)
{
    return files->asked >> id & 1 ? runtime_table[id]->launcher : NULL;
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
    EACH_RUNTIME (id) {
        const struct runtime_launcher *launcher = runtime_table[id]->launcher;
        if (command && launcher && !(files->given_arguments >> id & 1) &&
            contains_any(command, launcher->users_settings))
            idmap_put(&files->users_pids, (uint64_t)pid, 0);
    }
    return idmap_get(&files->users_pids, (uint64_t)pid) != NO_ID;
}

static bool needs_working_folders(const struct name_files *files)
{
    EACH_RUNTIME (id)
        for (size_t i = 0; asked_launcher(files, id) && i < MOST_SIDE_FILES; i++)
            if (asked_launcher(files, id)->side_files[i].is_in_working_folder)
                return true;
    return false;
}

void name_files_look(struct name_files *files)
{
    /* The sink forgets a process some time after its end. */
    ARRAY_EACH (process, files->watched->processes.list)
        user_asked_for_files(files, process->pid);
    if (!needs_working_folders(files))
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
    EACH_RUNTIME (id)
        if (asked_launcher(files, id) &&
            (!*content || contains_any(content, asked_launcher(files, id)->map_names)))
            return true;
    return false;
}

/* `kind` is NULL for a map. */
static bool is_ours(const struct name_files *files, const char *path, const struct side_file *kind)
{
    if (kind && !kind->is_ours)
        return true;
    char *content = allocate_zeroed(FILE_START + 1, 1);
    const int fd = open_regular(path, NULL);
    const bool fits = fd >= 0 && read(fd, content, FILE_START) >= 0 &&
                      (kind ? kind->is_ours(content) : is_asked_map(files, content));
    close(fd);
    free(content);
    return fits;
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

static void remove_files(struct name_files *files, struct name_file_list list,
                         const struct side_file *kind)
{
    ARRAY_EACH (file, list.found) {
        struct process_state state;
        const bool runs = procfs_state(file->pid, &state) && !state.has_ended;
        const bool is_users =
            !(kind && kind->is_from_library) && user_asked_for_files(files, file->pid);
        if (!runs && !is_users && is_ours(files, file->path, kind))
            unlink(file->path);
        free(file->path);
    }
    ARRAY_FREE(list.found);
}

static void remove_side_files(struct name_files *files, const struct side_file *kind)
{
    if (kind->is_in_working_folder) {
        ARRAY_EACH (folder, files->folders.entries)
            remove_files(files, find_files(files, folder->text, kind->start, kind->ending), kind);
    } else if (kind->start) {
        remove_files(files, find_files(files, "/tmp", kind->start, kind->ending), kind);
        remove_files(files, find_files(files, temporary_folder(), kind->start, kind->ending), kind);
    }
}

void name_files_remove(struct name_files *files)
{
    const char *saved = files->watched->options->save_folder;
    const bool is_saved_in_place = saved && file_version(saved) == file_version("/tmp");
    if (!is_saved_in_place)
        remove_files(files, find_files(files, "/tmp", "perf-", ".map"), NULL);
    EACH_RUNTIME (id)
        for (size_t i = 0; runtime_table[id]->launcher && i < MOST_SIDE_FILES; i++) {
            const struct side_file *kind = &runtime_table[id]->launcher->side_files[i];
            if (kind->is_from_library ? !is_saved_in_place : asked_launcher(files, id) != NULL)
                remove_side_files(files, kind);
        }
}

void name_files_free(struct name_files *files)
{
    idmap_free(&files->users_pids);
    pool_free(&files->folders);
}
