#include "live/heap/code.h"

#include <limits.h>

#include "base/system.h"

/* Looking takes no more than this part of a core, as 1/N. */
enum { LOOK_SHARE = 20 };

void code_map(struct process_code *code, struct native *native, int32_t pid,
              const struct region *region)
{
    idmap_put(&code->starts, region->start, 0);
    native_map(native, &(struct mapped){.path = region->path,
                                        .pid = pid,
                                        .start = region->start,
                                        .end = region->end,
                                        .offset = region->offset});
}

static const struct mapping *known_at(struct native *native, int32_t pid, uint64_t address)
{
    return space_find(tasks_process(&native->tasks, pid)->space, address);
}

/* What the process has there now. Its path is in `maps`. */
static bool read_region(int32_t pid, uint64_t address, struct text *maps, struct region *region)
{
    if (!procfs_read(pid, "maps", maps))
        return false;
    for (char *rest = maps->data; rest && procfs_next_region(&rest, region);)
        if (region->is_code && address - region->start < region->end - region->start)
            return true;
    return false;
}

/* As the kernel would give it. The caller frees it. */
static char *true_path(int32_t pid, const struct code_record *record, const char *path)
{
    /* Such a path means something else to us. */
    const bool is_private = starts_with(path, "/proc/") || starts_with(path, "/dev/fd/");
    char *found = is_private ? NULL : realpath(path, NULL);
    if (found && !record->path_is_guess)
        return found;
    struct text maps = {0};
    struct region now;
    /* Another file may have taken its place since. */
    if (read_region(pid, record->start, &maps, &now) && now.end == record->end && *now.path &&
        (is_private || starts_with(base_name(now.path), base_name(path)))) {
        free(found);
        found = copy_string(now.path);
    }
    text_free(&maps);
    return found ? found : copy_string(is_private ? "//anon" : path);
}

void code_take(const struct process_code *code, const struct agent_message *message,
               region_taker *take, void *state)
{
    const struct code_record *record = (const void *)(message + 1);
    if (message->size <= sizeof *record || message->size > sizeof *record + (size_t)2 * PATH_MAX ||
        record->start >= record->end ||
        (!record->may_replace && idmap_get(&code->starts, record->start) != NO_ID))
        return;
    char *given = copy_string_n((const char *)(record + 1), message->size - sizeof *record);
    char *path = true_path(message->pid, record, given);
    take(state, message->pid,
         &(struct region){.start = record->start,
                          .end = record->end,
                          .offset = record->offset,
                          .is_code = true,
                          .path = path});
    free(path);
    free(given);
}

const struct mapping *code_find(struct process_code *code, struct native *native, int32_t pid,
                                uint64_t address)
{
    const struct mapping *known = known_at(native, pid, address);
    const uint64_t start = known ? 0 : monotonic_now();
    if (known || start < code->next_look)
        return known;
    struct text maps = {0};
    struct region region;
    if (read_region(pid, address, &maps, &region)) {
        region.path = *region.path ? region.path : "//anon";
        code_map(code, native, pid, &region);
    } else {
        code->next_look = start + (monotonic_now() - start) * LOOK_SHARE;
    }
    text_free(&maps);
    return known_at(native, pid, address);
}

void code_free(struct process_code *code)
{
    idmap_free(&code->regions);
    idmap_free(&code->starts);
}
