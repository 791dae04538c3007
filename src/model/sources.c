#include "model/sources.h"

void sources_keep_line(struct kept_sources *sources, struct kept_source file, struct kept_line line)
{
    if (file.line_count > MOST_KEPT_LINES || !line.number || line.number > file.line_count)
        return;
    const uint64_t path = hash_string(file.recorded_path);
    uint32_t id = idmap_get(&sources->file_index, path);
    if (id == NO_ID) {
        idmap_put(&sources->file_index, path, id = (uint32_t)sources->files.count);
        ARRAY_PUSH(sources->files, file);
    }
    struct kept_source *kept = &sources->files.items[id];
    const uint64_t key = (uint64_t)id << 32 | line.number;
    if (kept->line_count == file.line_count && idmap_get(&sources->line_index, key) == NO_ID) {
        idmap_put(&sources->line_index, key, 0);
        ARRAY_PUSH(kept->lines, line);
    }
}

const struct kept_source *sources_find(const struct kept_sources *sources,
                                       const char *recorded_path)
{
    const uint32_t id = idmap_get(&sources->file_index, hash_string(recorded_path));
    return id == NO_ID ? NULL : &sources->files.items[id];
}

void sources_free(struct kept_sources *sources)
{
    ARRAY_EACH (file, sources->files)
        ARRAY_FREE(file->lines);
    ARRAY_FREE(sources->files);
    idmap_free(&sources->file_index);
    idmap_free(&sources->line_index);
    idmap_free(&sources->named_by_debug_data);
}
