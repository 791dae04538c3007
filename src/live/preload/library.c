#include "live/preload/library.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/system.h"
#include "base/text.h"

/* Mapping it as code finds out a noexec mount or a security policy before the command does. */
static bool fill(const struct library *library, int fd)
{
    if (fd < 0 || write(fd, library->bytes, library->size) != (ssize_t)library->size)
        return false;
    void *code = mmap(NULL, library->size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    return code != MAP_FAILED && munmap(code, library->size) == 0;
}

/* The pipe closes however we end. */
static _Noreturn void remove_at_end_of(int pipe_end, const char *folder, const char *path)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    setsid();
    dup2(pipe_end, 0);
    if (syscall(SYS_close_range, 1, ~0U, 0) != 0)
        for (int fd = 1; fd < 1024; fd++)
            close(fd);
    for (char ignored; read(0, &ignored, 1) > 0;)
        continue;
    unlink(path);
    rmdir(folder);
    _exit(0);
}

static bool start_remover(struct library *library, const char *folder, const char *path)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    const pid_t remover = fork();
    if (remover == 0) {
        close(ends[1]);
        remove_at_end_of(ends[0], folder, path);
    }
    close(ends[0]);
    if (remover < 0) {
        close(ends[1]);
        return false;
    }
    library->path = copy_string(path);
    library->fd = ends[1];
    library->remover = remover;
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
    const bool is_placed = fill(library, fd) && fchmod(fd, 0444) == 0 && chmod(folder, 0755) == 0 &&
                           start_remover(library, folder, path);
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
    char *path = format_string("/proc/%d/fd/%d", getpid(), fd);
    if (fill(library, fd) && access(path, R_OK) == 0) {
        library->path = path;
        library->fd = fd;
        return true;
    }
    free(path);
    close(fd);
    return false;
}

bool library_place(struct library *library, const char *name, const char *bytes, const char *end,
                   struct error *error)
{
    static const char *const folders[] = {"/run", "/tmp", "/var/tmp"};
    *library =
        (struct library){.name = name, .bytes = bytes, .size = (uintptr_t)end - (uintptr_t)bytes};
    if (!library->size)
        return fail(error, "proftui's library runs only on x86-64 and AArch64.");
    /* Root's command may become another user, who cannot look into our /proc. */
    if (geteuid() != 0 && place_in_memory(library))
        return true;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (place_in_folder(library, folders[i]))
            return true;
    return place_in_memory(library) ||
           fail(error, "proftui's library cannot be loaded from memory or from /tmp. Mount /proc, "
                       "or a /tmp without noexec.");
}

void library_remove(struct library *library)
{
    if (!library->path)
        return;
    close(library->fd);
    while (library->remover && waitpid(library->remover, NULL, 0) < 0 && errno == EINTR)
        continue;
    free(library->path);
    *library = (struct library){0};
}
