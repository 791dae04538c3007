/* What a binary's headers say, and its bytes. */
#include <unistd.h>

#include "symbols/parts.h"

enum { PAGE_BYTES = 16 * 1024 };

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
    return binary->elf;
}

const char *const *binary_needed_libraries(struct binary *binary, size_t *count)
{
    *count = binary->needed.count;
    return binary->needed.items;
}

void binary_add_section(struct binary *binary, struct section section)
{
    struct binary_layout *layout = &binary->layout;
    if (!section.size || section.size > UINT64_MAX - section.address)
        return;
    ARRAY_PUSH(binary->sections, section);
    if (!section.is_code)
        return;
    if (!layout->code_section_end || section.address < layout->code_start)
        layout->code_start = section.address;
    layout->code_section_end = MAXIMUM(layout->code_section_end, section.address + section.size);
}

const struct section *binary_section(const struct binary *binary, uint64_t address)
{
    ARRAY_EACH (section, binary->sections)
        if (address - section->address < section->size)
            return section;
    return NULL;
}

const char *binary_section_name(const struct binary *binary, uint64_t address)
{
    const struct section *section = binary_section(binary, address);
    return section ? section->name : NULL;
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

static bool file_holds(const struct binary *binary, uint64_t offset, uint64_t size)
{
    return offset <= binary->layout.file_size && size <= binary->layout.file_size - offset;
}

bool binary_read_file(const struct binary *binary, uint64_t offset, void *out, size_t size)
{
    if (!file_holds(binary, offset, size))
        return false;
    if (!binary->image)
        return pread(binary->fd, out, size, (off_t)offset) == (ssize_t)size;
    memcpy(out, binary->image + offset, size);
    return true;
}

/* NULL if the file has shrunk. */
static const uint8_t *page_of_file(struct binary *binary, uint64_t number)
{
    const uint32_t id = idmap_get(&binary->page_ids, number);
    if (id != NO_ID)
        return binary->pages.items[id];
    const uint64_t offset = number * PAGE_BYTES;
    const size_t size = (size_t)MINIMUM(PAGE_BYTES, binary->layout.file_size - offset);
    uint8_t *page = arena_take(&binary->arena, size);
    if (!binary_read_file(binary, offset, page, size))
        page = NULL;
    idmap_put(&binary->page_ids, number, (uint32_t)binary->pages.count);
    ARRAY_PUSH(binary->pages, page);
    return page;
}

static bool read_through_pages(struct binary *binary, uint64_t offset, uint8_t *out, size_t size)
{
    if (!file_holds(binary, offset, size))
        return false;
    for (size_t done = 0; done < size;) {
        const uint8_t *page = page_of_file(binary, (offset + done) / PAGE_BYTES);
        if (!page)
            return false;
        const size_t within = (size_t)((offset + done) % PAGE_BYTES);
        const size_t piece = MINIMUM(size - done, PAGE_BYTES - within);
        memcpy(out + done, page + within, piece);
        done += piece;
    }
    return true;
}

bool binary_read(struct binary *binary, uint64_t address, void *out, size_t size)
{
    ARRAY_EACH (segment, binary->segments) {
        const uint64_t within = address - segment->address;
        if (within < segment->file_size && size <= segment->file_size - within)
            return read_through_pages(binary, segment->offset + within, out, size);
    }
    return false;
}
