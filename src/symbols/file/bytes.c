/* What a binary's headers say, and its bytes. */
#include <fcntl.h>
#include <unistd.h>

#include "base/system.h"
#include "symbols/file/file.h"

enum { WINDOW_BYTES = 4096, MOVING_WINDOW_BYTES = 32768 };

struct build_id build_id_of(const void *bytes, size_t size)
{
    struct build_id id = {.size = (uint8_t)MINIMUM(size, LONGEST_BUILD_ID)};
    memcpy(id.bytes, bytes, id.size);
    return id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    for (size_t i = 0; i < LONGEST_BUILD_ID; i++)
        if ((i < a->size ? a->bytes[i] : 0) != (i < b->size ? b->bytes[i] : 0))
            return false;
    return a->size && b->size;
}

bool binary_is_file(const struct binary *binary, const struct stat *status)
{
    const struct binary_layout *layout = &binary->layout;
    return binary->fd >= 0 && layout->inode == status->st_ino && layout->device == status->st_dev &&
           layout->modified == modified_time(status) &&
           layout->file_size == (uint64_t)status->st_size;
}

int binary_fd(const struct binary *binary)
{
    struct binaries *binaries = binary->binaries;
    if (binary->fd < 0 || binary->fd != binaries->shared_fd || binaries->shared_fd_user == binary)
        return binary->fd;
    struct stat status;
    const int fd = open_regular(binary->path, &status);
    dup3(fd >= 0 && binary_is_file(binary, &status) ? fd : binaries->empty_fd, binary->fd,
         O_CLOEXEC);
    if (fd >= 0)
        close(fd);
    binaries->shared_fd_user = binary;
    return binary->fd;
}

const char *binary_path(const struct binary *binary)
{
    return binary->path;
}

struct binary_layout binary_layout(const struct binary *binary)
{
    return binary->layout;
}

const struct build_id *binary_build_id(const struct binary *binary)
{
    return &binary->build_id;
}

struct Elf *binary_elf(const struct binary *binary)
{
    binary_fd(binary);
    return binary->elf;
}

const char *const *binary_needed_libraries(struct binary *binary, size_t *count)
{
    *count = binary->needed.count;
    return binary->needed.items;
}

const struct binary_section *binary_sections(const struct binary *binary, size_t *count)
{
    *count = binary->sections.count;
    return binary->sections.items;
}

void binary_add_section(struct binary *binary, struct binary_section section)
{
    struct binary_layout *layout = &binary->layout;
    if (section.size > UINT64_MAX - section.address)
        section.size = 0;
    ARRAY_PUSH(binary->sections, section);
    if (!section.is_code || !section.size)
        return;
    if (!layout->code_section_end || section.address < layout->code_start)
        layout->code_start = section.address;
    layout->code_section_end = MAXIMUM(layout->code_section_end, section.address + section.size);
}

const struct binary_section *binary_section(const struct binary *binary, uint64_t address)
{
    ARRAY_EACH (section, binary->sections)
        if (address - section->address < section->size)
            return section;
    return NULL;
}

const char *binary_section_name(const struct binary *binary, uint64_t address)
{
    const struct binary_section *section = binary_section(binary, address);
    return section ? section->name : NULL;
}

bool binary_has_section(const struct binary *binary, const char *name)
{
    return binary_elf(binary) && elf_section_named(binary_elf(binary), name);
}

bool binary_is_stub(const struct binary *binary, uint64_t address)
{
    const char *name = binary_section_name(binary, address);
    return name && (starts_with(name, ".plt") || strcmp(name, ".iplt") == 0);
}

bool binary_address_of_offset(const struct binary *binary, uint64_t offset, uint64_t *address)
{
    ARRAY_EACH (segment, binary->segments)
        if (offset - segment->offset < segment->file_size) {
            *address = offset - segment->offset + segment->address;
            return true;
        }
    return false;
}

uint64_t binary_offset_of(const struct binary *binary, uint64_t address, size_t size)
{
    ARRAY_EACH (segment, binary->segments) {
        const uint64_t within = address - segment->address;
        if (within < segment->file_size && size <= segment->file_size - within)
            return segment->offset + within;
    }
    return UINT64_MAX;
}

bool binary_read_file(struct binary *binary, uint64_t offset, void *out, size_t size)
{
    if (offset > binary->layout.file_size || size > binary->layout.file_size - offset)
        return false;
    if (binary->image)
        return memcpy(out, binary->image + offset, size) != NULL;
    if (size > WINDOW_BYTES / 2)
        return pread(binary_fd(binary), out, size, (off_t)offset) == (ssize_t)size;
    if (!binary->window || offset < binary->window_start || offset + size > binary->window_end) {
        if (!binary->window)
            binary->window = arena_take(&binary->arena, MOVING_WINDOW_BYTES);
        const bool moves_on =
            binary->window_end && offset + size - binary->window_end < WINDOW_BYTES;
        binary->window_start = offset - offset % (WINDOW_BYTES / 2);
        const ssize_t got =
            pread(binary_fd(binary), binary->window, moves_on ? MOVING_WINDOW_BYTES : WINDOW_BYTES,
                  (off_t)binary->window_start);
        binary->window_end = binary->window_start + (uint64_t)MAXIMUM(got, 0);
    }
    return offset + size <= binary->window_end &&
           memcpy(out, binary->window + (offset - binary->window_start), size) != NULL;
}

bool binary_read(struct binary *binary, uint64_t address, void *out, size_t size)
{
    return binary_read_file(binary, binary_offset_of(binary, address, size), out, size);
}
