#include "live/gmon/gmon_files.h"

#include <dirent.h>
#include <inttypes.h>

struct gmon_collection *gmon_files_collection(struct gmon_files *files)
{
    files->collection = gmon_collection(files->watched->context);
    files->collection->is_live = true;
    return files->collection;
}

void gmon_files_add(struct gmon_program *program, thread_id thread, uint64_t time,
                    const struct gmon_recording *recording)
{
    gmon_add_arcs(program, thread, time, recording, (struct gmon_slice){0, recording->arcs.count});
    gmon_add_bins(program, thread, time, recording, (struct gmon_slice){0, recording->bins.count});
}

void gmon_files_keep(struct gmon_files *files, int64_t pid, struct gmon_recording *recording)
{
    if (files->watched->options->save_folder)
        ARRAY_PUSH(files->kept, (struct kept_recording){pid, *recording});
    else
        gmon_recording_free(recording);
    *recording = (struct gmon_recording){0};
}

void gmon_files_mark_counted(struct gmon_files *files, const char *path)
{
    idmap_put(&files->counted_files, file_version(path), 0);
}

static struct gmon_program *read_file(struct gmon_files *files, struct input *input,
                                      struct binary *executable, struct gmon_recording *recording,
                                      struct error *error)
{
    struct gmon_fit fit;
    if (!gmon_read_whole(recording, input, error))
        return NULL;
    if (recording->is_cut || recording->damaged_records) {
        fail(error, "It is cut short or damaged. Check that the disk has room.");
        return NULL;
    }
    if (!executable)
        return gmon_bind(gmon_files_collection(files), recording, input, error);
    if (!gmon_range_fits(recording, executable, &fit))
        return NULL;
    gmon_shift(recording, fit.bias);
    return gmon_program_of(gmon_files_collection(files), executable);
}

struct gmon_program *gmon_files_read(struct gmon_files *files, const char *path,
                                     struct binary *executable, struct gmon_recording *recording)
{
    if (idmap_get(&files->counted_files, file_version(path)) != NO_ID)
        return NULL;
    const int fd = open_regular(path, NULL);
    if (fd < 0)
        return NULL;
    struct error error;
    struct input *input = input_from_fd(fd, path);
    struct gmon_program *program = read_file(files, input, executable, recording, &error);
    input_close(input);
    struct notes *notes = &files->watched->profile->notes;
    if (!program && !executable)
        note_set(notes, NOTE_LIVE_LIMITED, path, "%s appeared, but is left out. %s",
                 base_name(path), error.text);
    else
        note_withdraw(notes, NOTE_LIVE_LIMITED, path);
    return program;
}

/* A fork's file repeats its parent's counts, and does not say which those are. */
static bool may_be_fork(struct gmon_files *files, const struct gmon_program *program, int64_t pid)
{
    if (!program->is_read_live || !files->first_local_pid ||
        !procfs_pid_is_recent((pid_t)pid, files->first_local_pid))
        return false;
    files->possible_forks++;
    note_set(
        &program->profile->notes, NOTE_LIVE_LIMITED, "forks",
        "%s very short process%s left out of time and calls. Their files may be those of forks, "
        "which repeat their parent's counts. Open the files themselves to see them.",
        figure_exact(files->possible_forks).text, files->possible_forks == 1 ? " is" : "es are");
    return true;
}

static void add_unseen_file(struct gmon_files *files, const char *path, int64_t pid)
{
    struct gmon_recording recording = {0};
    struct gmon_program *program = gmon_files_read(files, path, NULL, &recording);
    if (program && !may_be_fork(files, program, pid)) {
        struct profile *profile = program->profile;
        const char *name = profile->modules.items[program->module].name;
        gmon_files_add(program, profile_add_thread(profile, pid, UNKNOWN_NUMBER, name, path),
                       monotonic_now(), &recording);
        gmon_files_keep(files, pid, &recording);
    }
    gmon_recording_free(&recording);
}

static void consider(struct gmon_files *files, const char *path, int64_t pid, enum scan_time when)
{
    const uint64_t version = file_version(path);
    if (idmap_get(&files->counted_files, version) != NO_ID)
        return;
    if (when == SCAN_WHILE_RUNNING && idmap_get(&files->waiting_files, version) == NO_ID) {
        idmap_put(&files->waiting_files, version, 0);
        return;
    }
    if (when != SCAN_BEFORE_START)
        add_unseen_file(files, path, pid);
    idmap_put(&files->counted_files, version, 0);
}

/* 0 unless the name is `stem`, a dot and a number. */
static pid_t pid_after(const char *name, const char *stem)
{
    const size_t length = strlen(stem);
    if (!starts_with(name, stem) || name[length] != '.')
        return 0;
    const size_t digits = strspn(name + length + 1, "0123456789");
    return digits < 10 && !name[length + 1 + digits] ? (pid_t)strtol(name + length + 1, NULL, 10)
                                                     : 0;
}

void gmon_files_scan(struct gmon_files *files, const char *prefix, enum scan_time when)
{
    if (!prefix) {
        /* After a process that we read, it is most likely a fork's, and repeats its counts. */
        if (when != SCAN_WHILE_RUNNING && !files->read_any_process)
            consider(files, "gmon.out", UNKNOWN_NUMBER, when);
        return;
    }
    const char *slash = strrchr(prefix, '/'), *stem = slash ? slash + 1 : prefix;
    char *folder = folder_of(prefix);
    DIR *listing = opendir(folder);
    free(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const pid_t pid = pid_after(entry->d_name, stem);
        if (!pid || idmap_get(&files->followed_pids, (uint64_t)pid) != NO_ID ||
            (when == SCAN_WHILE_RUNNING && process_in_list(&files->watched->processes, pid)))
            continue;
        char *path = format_string("%s%s", prefix, entry->d_name + strlen(stem));
        consider(files, path, pid, when);
        free(path);
    }
    closedir(listing);
}

bool gmon_files_save(const struct gmon_files *files, struct error *error)
{
    bool saved = true;
    for (size_t i = 0; saved && i < files->kept.count; i++) {
        const struct kept_recording *kept = &files->kept.items[i];
        struct text path = {0};
        text_add(&path, "gmon.out");
        if (files->kept.count > 1 && kept->pid != UNKNOWN_NUMBER)
            text_format(&path, ".%" PRId64, kept->pid);
        /* An exec keeps the pid, and another host can use the same. */
        for (size_t earlier = 0; earlier < i; earlier++)
            if (files->kept.items[earlier].pid == kept->pid) {
                text_format(&path, "-%zu", i);
                break;
            }
        FILE *file = save_open(&files->watched->save, text_string(&path), error);
        if (file)
            gmon_write(&kept->recording, file);
        saved = file && save_close(&files->watched->save, file, error);
        text_free(&path);
    }
    return saved;
}

void gmon_files_free(struct gmon_files *files)
{
    ARRAY_EACH (kept, files->kept)
        gmon_recording_free(&kept->recording);
    ARRAY_FREE(files->kept);
    idmap_free(&files->counted_files);
    idmap_free(&files->waiting_files);
    idmap_free(&files->followed_pids);
}
