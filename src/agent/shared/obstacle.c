#include "agent/shared/obstacle.h"

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/shared/kernel.h"

#if defined(__aarch64__)
enum { OWN_MACHINE = EM_AARCH64 };
#else
enum { OWN_MACHINE = EM_X86_64 };
#endif

/* Both are the kernel's limits. */
enum { LONGEST_FIRST_LINE = 256, MOST_INTERPRETERS = 5 };

union file_start {
    Elf64_Ehdr elf;
    char line[LONGEST_FIRST_LINE + 1];
};

static bool read_at(long fd, void *data, size_t size, uint64_t offset)
{
    return KERNEL(SYS_pread64, fd, data, size, offset) == (long)size;
}

/* The dynamic linker can be run as a command. Unlike a static PIE, it has a library's name. */
static bool has_library_name(long fd, const Elf64_Phdr *dynamic)
{
    Elf64_Dyn entry = {0};
    for (uint64_t at = 0; at < dynamic->p_filesz; at += sizeof entry)
        if (!read_at(fd, &entry, sizeof entry, dynamic->p_offset + at) || entry.d_tag == DT_NULL ||
            entry.d_tag == DT_SONAME)
            break;
    return entry.d_tag == DT_SONAME;
}

static enum obstacle obstacle_of_elf(long fd, const Elf64_Ehdr *elf)
{
    if (elf->e_ident[EI_CLASS] != ELFCLASS64 || elf->e_machine != OWN_MACHINE)
        return OBSTACLE_FOREIGN;
    for (size_t i = 0; i < elf->e_phnum; i++) {
        Elf64_Phdr segment = {0};
        if (!read_at(fd, &segment, sizeof segment, elf->e_phoff + i * sizeof segment) ||
            segment.p_type == PT_INTERP ||
            (segment.p_type == PT_DYNAMIC && has_library_name(fd, &segment)))
            return OBSTACLE_NONE;
    }
    return OBSTACLE_STATIC;
}

static bool gains_privilege(const char *path, const struct stat *status)
{
    enum { PR_GET_NO_NEW_PRIVS = 39 };
    const long user = KERNEL(SYS_getuid);
    if ((status->st_mode & S_ISUID && status->st_uid != user) ||
        (status->st_mode & S_ISGID && status->st_gid != KERNEL(SYS_getgid)))
        return KERNEL(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1;
    return user && KERNEL(SYS_getxattr, path, "security.capability") > 0;
}

enum obstacle obstacle_of(const char *path)
{
    union file_start start;
    for (int depth = 0; depth < MOST_INTERPRETERS; depth++) {
        struct stat status = {0};
        if (KERNEL(SYS_newfstatat, AT_FDCWD, path, &status) < 0 || !S_ISREG(status.st_mode))
            break;
        enum obstacle obstacle =
            gains_privilege(path, &status) ? OBSTACLE_PRIVILEGED : OBSTACLE_NONE;
        const long fd = KERNEL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return obstacle;
        memset(&start, 0, sizeof start);
        KERNEL(SYS_pread64, fd, &start, LONGEST_FIRST_LINE);
        if (!obstacle && strncmp(start.line, ELFMAG, SELFMAG) == 0)
            obstacle = obstacle_of_elf(fd, &start.elf);
        KERNEL(SYS_close, fd);
        if (strncmp(start.line, "#!", 2) != 0)
            return obstacle;
        char *interpreter = start.line + 2 + strspn(start.line + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        path = interpreter;
    }
    return OBSTACLE_NONE;
}
