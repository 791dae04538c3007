#include "live/sink/mapped_files.h"

#include "live/mounts.h"
#include "live/sink/state.h"

/* All zeros if it has none, or cannot be read. */
static struct build_id build_id_of(struct sink *sink, const char *path)
{
    struct error ignored;
    const struct binary *binary =
        binaries_open(sink->native->images.context->binaries, path, &ignored);
    return binary ? *binary_build_id(binary) : (struct build_id){0};
}

/* Only the first such file is named, which is usually the program. */
static void note_file_out_of_reach(struct sink *sink, const struct mapped *mapped)
{
    const struct build_id ours = build_id_of(sink, mapped->path);
    if (sink->processes.has_file_out_of_reach || (ours.size && build_id_equal(&ours, &mapped->id)))
        return;
    sink->processes.has_file_out_of_reach = true;
    note_set(&sink->profile->notes, NOTE_LIVE_LIMITED, "save",
             "%s is only inside the container of process %d, so the saved " PERF_FILE_NAME
             " cannot name its functions. Open it with --symfs and a copy of the container's "
             "files (/proc/%d/root while it runs), or keep a snapshot with -o FILE.proftui.",
             mapped->path, mapped->pid, mapped->pid);
}

/* `through_process` is its path below /proc/PID/root. */
static void add_container_file(struct sink *sink, uint64_t time, struct mapped mapped,
                               const char *through_process, const struct stat *file)
{
    char *own_path = sink->writer ? mounts_own_path(mapped.pid, mapped.path, file) : NULL;
    if (!mapped.id.size)
        mapped.id = build_id_of(sink, through_process);
    native_map(sink->native, &mapped);
    if (own_path)
        mapped.path = own_path;
    else if (sink->writer)
        note_file_out_of_reach(sink, &mapped);
    if (sink->writer)
        perf_write_mapping(sink->writer, time, &mapped);
    free(own_path);
}

void mapped_files_add(struct sink *sink, uint64_t time, struct mapped mapped)
{
    held_samples_accept_process(sink, mapped.pid);
    const bool needs_check = *mapped.path == '/' && (sink->writer || !mapped.id.size);
    char *through_process = format_string("/proc/%d/root%s", mapped.pid, mapped.path);
    struct stat file;
    /* Once the process has ended, nothing more can be learnt. */
    const bool is_visible = needs_check && stat(through_process, &file) == 0;
    if (is_visible && !is_path_of(mapped.path, &file)) {
        add_container_file(sink, time, mapped, through_process, &file);
    } else {
        native_map(sink->native, &mapped);
        if (sink->writer && is_visible && !mapped.id.size)
            mapped.id = build_id_of(sink, mapped.path);
        if (sink->writer)
            perf_write_mapping(sink->writer, time, &mapped);
    }
    free(through_process);
}
