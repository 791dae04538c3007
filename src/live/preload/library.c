#include "live/preload/library.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/shared/protocol.h"
#include "base/array.h"
#include "base/system.h"
#include "base/text.h"

/* Far longer than an exec takes to reach the dynamic linker, even on a busy machine. */
enum { SECONDS_BEFORE_REMOVAL = 3 };

/* Mapping it as code finds out a noexec mount or a security policy before the command does. */
static bool fill(const struct library *library, int fd)
{
    if (fd < 0 || write(fd, library->bytes, library->size) != (ssize_t)library->size)
        return false;
    void *code = mmap(NULL, library->size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    return code != MAP_FAILED && munmap(code, library->size) == 0;
}

/* A byte on the socket means that the file can go at once. A close without one means that a program
 * may still load it. `folder` is NULL for a file in memory. */
static _Noreturn void become_holder(int socket, int file, const char *folder, const char *path)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    setsid();
    prctl(PR_SET_NAME, "proftui-library");
    const int last = MAXIMUM(socket, file);
    for (int fd = 0; fd < last; fd++)
        if (fd != socket && fd != file)
            close(fd);
    closefrom(last + 1);
    if (read(socket, &(char){0}, 1) != 1) {
        fchmod(file, 0444);
        sleep(SECONDS_BEFORE_REMOVAL);
    }
    if (folder) {
        char socket_path[PATH_MAX];
        stpcpy(stpcpy(socket_path, path), SOCKET_SUFFIX);
        unlink(socket_path);
        unlink(path);
        rmdir(folder);
    }
    _exit(0);
}

static bool start_holder(struct library *library, int file, const char *folder, const char *path)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    const pid_t holder = fork();
    if (holder == 0)
        become_holder(ends[1], file, folder, path);
    close(ends[1]);
    if (holder < 0) {
        close(ends[0]);
        return false;
    }
    library->path = folder ? copy_string(path) : format_string("/proc/%d/fd/%d", holder, file);
    library->holder = holder;
    library->socket = ends[0];
    return true;
}

static bool place_in_folder(struct library *library, const char *parent)
{
    char *folder = format_string("%s/proftui-XXXXXX", parent);
    if (!mkdtemp(folder)) {
        free(folder);
        return false;
    }
    char *path = format_string("%s/%s", folder, library->name);
    const int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    const bool is_placed = fill(library, fd) && fchmod(fd, 0555) == 0 && chmod(folder, 0755) == 0 &&
                           start_holder(library, fd, folder, path);
    if (!is_placed) {
        unlink(path);
        rmdir(folder);
    }
    close(fd);
    free(path);
    free(folder);
    return is_placed;
}

static bool place_in_memory(struct library *library)
{
    const int fd = memfd_create(library->name, MFD_CLOEXEC);
    if (fill(library, fd) && start_holder(library, fd, NULL, NULL) &&
        access(library->path, R_OK | X_OK) != 0)
        library_remove(library);
    close(fd);
    return library->path;
}

bool library_place(struct library *library, const char *name, const char *bytes, const char *end,
                   struct error *error)
{
    static const char *const folders[] = {"/run", "/tmp", "/var/tmp"};
    *library =
        (struct library){.name = name, .bytes = bytes, .size = (uintptr_t)end - (uintptr_t)bytes};
    if (!library->size)
        return fail(error, "proftui's library runs only on x86-64 and AArch64.");
    /* A folder is tried first: a command that becomes another user, or enters a user namespace,
     * cannot open our /proc/PID/fd. */
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (place_in_folder(library, folders[i]))
            return true;
    return place_in_memory(library) ||
           fail(error, "proftui's library cannot be loaded from memory or from /tmp. Mount /proc, "
                       "or a /tmp without noexec.");
}

void library_remove_later(struct library *library)
{
    if (!library->path)
        return;
    close(library->socket);
    free(library->path);
    library->path = NULL;
}

void library_remove(struct library *library)
{
    if (!library->path)
        return;
    send(library->socket, "", 1, MSG_NOSIGNAL);
    while (waitpid(library->holder, NULL, 0) < 0 && errno == EINTR)
        continue;
    library_remove_later(library);
}
