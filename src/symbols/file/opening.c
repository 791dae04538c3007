/* Opening a file, or an image in memory, as a binary. */
#include <errno.h>
#include <fcntl.h>
#include <libelf.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/system.h"
#include "symbols/file/file.h"

enum { MAGIC_SIZE = 64, PE_HEADER_POINTER = 0x3c };

struct binary *binary_new(struct binaries *binaries, const char *path)
{
    struct binary *binary = allocate_zeroed(1, sizeof *binary);
    binary->binaries = binaries;
    binary->fd = -1;
    binary->path = binary->installed_path = arena_string(&binary->arena, path);
    return binary;
}

void binary_free(struct binary *binary)
{
    elf_end(binary->elf);
    struct binaries *binaries = binary->binaries;
    if (binaries->shared_fd_user == binary)
        binaries->shared_fd_user = NULL;
    if (binary->fd >= 0 && binary->fd != binaries->shared_fd) {
        close(binary->fd);
        binaries->own_fd_count--;
    }
    free(binary->image);
    stored_answers_free(binary->stored);
    ARRAY_FREE(binary->segments);
    ARRAY_FREE(binary->sections);
    ARRAY_FREE(binary->needed);
    arena_free(&binary->arena);
    free(binary);
}

static bool is_elf(const uint8_t *head, size_t size)
{
    return size >= SELFMAG && memcmp(head, ELFMAG, SELFMAG) == 0;
}

bool binary_recognise(const uint8_t *head, size_t size)
{
    /* Text can start with "MZ" too, but the high bytes of the header's offset are zero. */
    return is_elf(head, size) || (size >= MAGIC_SIZE && head[0] == 'M' && head[1] == 'Z' &&
                                  !head[PE_HEADER_POINTER + 2] && !head[PE_HEADER_POINTER + 3]);
}

/* Keeps the binary if its headers can be read, and frees it otherwise. */
static struct binary *adopt(struct binary *binary, struct error *error)
{
    uint8_t head[MAGIC_SIZE];
    const size_t size = (size_t)MINIMUM(sizeof head, binary->layout.file_size);
    binary->layout.has_file = true;
    if (!binary_read_file(binary, 0, head, size) || !binary_recognise(head, size)) {
        fail(error, "%s: not an ELF or Windows executable. Name the program that was profiled.",
             binary->path);
    } else if (!(is_elf(head, size) ? elf_file_describe(binary) : pe_file_describe(binary))) {
        fail(error,
             "%s: not a linked program, or its headers are cut short or damaged. "
             "Name the finished executable, or copy it again.",
             binary->path);
    } else {
        ARRAY_PUSH(binary->binaries->all, binary);
        return binary;
    }
    binary_free(binary);
    return NULL;
}

/* Takes over `fd`. Several sets can be open at once, beside a sampler's own descriptors. */
static int keep_or_share(struct binary *binary, int fd)
{
    enum { SHARE_OF_LIMIT = 8 };
    struct binaries *binaries = binary->binaries;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        binaries->own_fd_count < limit.rlim_cur / SHARE_OF_LIMIT) {
        binaries->own_fd_count++;
        return fd;
    }
    if (binaries->shared_fd < 0) {
        binaries->shared_fd = fd;
        binaries->empty_fd = open("/", O_PATH | O_CLOEXEC);
    } else {
        dup3(fd, binaries->shared_fd, O_CLOEXEC);
        close(fd);
    }
    binaries->shared_fd_user = binary;
    return binaries->shared_fd;
}

struct binary *binaries_open(struct binaries *binaries, const char *path, struct error *error)
{
    struct stat status;
    const int fd = open_regular(path, &status);
    if (fd < 0) {
        fail(error, "%s: %s. Check the executable's path and permissions.", path,
             errno == ENOTSUP ? "not a regular file" : strerror(errno));
        return NULL;
    }
    ARRAY_EACH (known, binaries->all)
        if (binary_is_file(*known, &status)) {
            close(fd);
            return *known;
        }
    struct binary *binary = binary_new(binaries, path);
    binary->fd = keep_or_share(binary, fd);
    binary->layout = (struct binary_layout){.modified = modified_time(&status),
                                            .device = status.st_dev,
                                            .inode = status.st_ino,
                                            .file_size = (uint64_t)status.st_size};
    return adopt(binary, error);
}

struct binary *binaries_from_memory(struct binaries *binaries, const char *name, const void *image,
                                    size_t size)
{
    struct binary *binary = binary_new(binaries, name);
    binary->image = copy_bytes(image, size);
    binary->layout.file_size = size;
    struct error unused;
    return adopt(binary, &unused);
}
