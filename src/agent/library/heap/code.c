#include "agent/library/heap/code.h"

#include <limits.h>
#include <link.h>
#include <string.h>

#include "agent/library/channel.h"
#include "agent/library/heap/walk.h"

enum { OBJECT_SLOTS = 1024 };

static _Atomic uint64_t announced_objects[OBJECT_SLOTS];
static char first_folder[PATH_MAX];

void code_start(void)
{
    if (KERNEL(SYS_getcwd, first_folder, sizeof first_folder) < 0)
        *first_folder = '\0';
    channel_send_mappings();
}

static bool send_segment(const struct loaded_object *object, const ElfW(Phdr) * segment,
                         uint64_t generation)
{
    const bool is_relative = *object->name != '/';
    const size_t folder_length = is_relative ? strlen(first_folder) + 1 : 0;
    const struct reservation reserved = channel_reserve(
        AGENT_CODE, sizeof(struct code_record) + folder_length + strlen(object->name));
    struct code_record *record = reserved.body;
    if (!record)
        return false;
    const uint64_t start = object->bias + segment->p_vaddr, lead = start % SMALLEST_PAGE;
    *record =
        (struct code_record){.start = start - lead,
                             .end = ((start + segment->p_memsz - 1) | (SMALLEST_PAGE - 1)) + 1,
                             .offset = segment->p_offset - lead,
                             .may_replace = generation != 0,
                             .path_is_guess = is_relative};
    char *path = (char *)(record + 1);
    if (is_relative)
        *stpcpy(path, first_folder) = '/';
    memcpy(path + folder_length, object->name, strlen(object->name));
    channel_commit(reserved);
    return true;
}

/* The program and the vdso have no path, and like the agent were there from the start. */
static bool needs_announcing(const struct loaded_object *object)
{
    return object->start && object->name && strchr(object->name, '/') &&
           object->start != object_at((uintptr_t)code_start).start &&
           strncmp((const char *)object->start, ELFMAG, SELFMAG) == 0;
}

enum announcement code_announce(const struct loaded_object *object, uint64_t generation)
{
    const uint64_t mark = mix_hash(generation, object->start);
    _Atomic uint64_t *announced = &announced_objects[mark % OBJECT_SLOTS];
    if (*announced == mark || !needs_announcing(object))
        return ANNOUNCED_BEFORE;
    const ElfW(Ehdr) *header = (const void *)object->start;
    const ElfW(Phdr) *segments = (const void *)(object->start + header->e_phoff);
    /* Only the first page is sure to be mapped. proftui looks for what it is not told. */
    const bool has_table = header->e_phoff + header->e_phnum * sizeof *segments <= SMALLEST_PAGE;
    for (size_t i = 0; has_table && i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags & PF_X &&
            !send_segment(object, &segments[i], generation))
            return NOT_ANNOUNCED;
    *announced = mark;
    return ANNOUNCED_NOW;
}
