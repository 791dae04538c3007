#include "live/mono/log.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "load/mlpd/header.h"
#include "mono_agent/protocol.h"

#define FLUSH_INTERVAL (150 * MILLISECOND)

enum { SHORTEST_HEADER = 64, RELEASE_STEP = 64 << 20 };

/* Short enough for a socket's address, wherever the folder is. The caller frees it. */
static char *path_in(int folder, pid_t pid, const char *ending)
{
    return format_string("/proc/self/fd/%d/%d%s", folder, pid, ending);
}

static void start_reading(struct mono_log *log, const char *path, int fd, bool is_first)
{
    struct stat link;
    if (lstat(path, &link) == 0 && S_ISLNK(link.st_mode))
        log->users_path = realpath(path, NULL);
    else if (!log->watched->options->save_folder)
        log->writable_fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    char *name = log->users_path ? copy_string(log->users_path)
                 : is_first      ? copy_string("Mono's log")
                                 : format_string("Mono's log of process %d", log->pid);
    log->reader = reader_open(log->watched->context, input_from_fd(fd, name), NULL);
    log->origin = reader_origin(log->reader);
    free(name);
    /* Both of us have it open, so from now on it is not left behind however we end. */
    unlink(path);
}

bool mono_log_open(struct mono_log *log, struct watched *watched, int folder, pid_t pid,
                   bool is_first)
{
    *log = (struct mono_log){
        .watched = watched, .pid = pid, .socket = -1, .shot_socket = -1, .writable_fd = -1};
    char *path = path_in(folder, pid, MONO_LOG_ENDING);
    struct stat status;
    const int fd = open_regular(path, &status);
    if (fd >= 0 && status.st_size >= (watched->end ? 1 : SHORTEST_HEADER))
        start_reading(log, path, fd, is_first);
    else
        close(fd);
    free(path);
    return log->reader;
}

/* ---- The socket ---- */

static int connect_to(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

/* Until this works, Mono's own flush each second has to do. */
static void connect_to_profiler(struct mono_log *log, int folder)
{
    char *path = path_in(folder, log->pid, MONO_SOCKET_ENDING);
    if ((log->socket = connect_to(path)) >= 0) {
        log->shot_socket = connect_to(path);
        unlink(path);
    }
    free(path);
}

/* Any byte makes its threads write what they hold. */
bool mono_log_ask_for_flush(struct mono_log *log)
{
    log->next_flush = monotonic_now() + FLUSH_INTERVAL;
    return send(log->socket, "\n", 1, MSG_NOSIGNAL) == 1;
}

bool mono_log_ask_for_shot(const struct mono_log *log)
{
    static const char request[] = "heapshot\n";
    return log->takes_shots && send(log->shot_socket, request, strlen(request), MSG_NOSIGNAL) > 0;
}

/* ---- The file ---- */

/* A log of calls grows by many megabytes a second. What has been read goes back to the disk. */
static void release_space(struct mono_log *log)
{
    const uint64_t read = input_file_offset(reader_input(log->reader));
    if (log->writable_fd < 0 || read - log->released < RELEASE_STEP)
        return;
    fallocate(log->writable_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)read);
    log->released = read;
}

/* In a namespace of its own it has another pid than it says, but it still answers. */
static bool has_ended(struct mono_log *log)
{
    struct process_state state;
    return !mono_log_ask_for_flush(log) && (!procfs_state(log->pid, &state) || state.has_ended);
}

bool mono_log_step(struct mono_log *log, int folder)
{
    if (log->is_read)
        return false;
    if (log->socket < 0 && !log->watched->end)
        connect_to_profiler(log, folder);
    if (log->watched->end)
        reader_stop_following(log->reader);
    struct error error;
    const enum step step = reader_step(log->reader, &error);
    log->is_read = step == STEP_DONE || step == STEP_FAILED;
    if (step == STEP_FAILED)
        log->failure = error;
    release_space(log);
    const struct mlpd_header *header = mlpd_latest_header(log->watched->context);
    if (header && header->pid == (uint32_t)log->pid)
        log->takes_shots = mlpd_has_option(header, "heapshot");
    if (step == STEP_WAITING && monotonic_now() >= log->next_flush && has_ended(log))
        reader_stop_following(log->reader);
    return step == STEP_MORE;
}

void mono_log_release(struct mono_log *log)
{
    reader_close(log->reader);
    close(log->socket);
    close(log->shot_socket);
    close(log->writable_fd);
    log->reader = NULL;
    log->socket = log->shot_socket = log->writable_fd = -1;
}
