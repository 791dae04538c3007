#include "query/views/costly_lines.h"

#include <string.h>

#include "query/views/listing.h"
#include "symbols/stored.h"

/* The lines of one function that have cost in one file. */
struct extent {
    uint32_t file;
    uint32_t first, last;
    bool has_head; /* `first` is where it is defined */
    bool is_alone; /* one line, which is shown without its neighbours */
};

struct extents {
    const struct profile *profile;
    struct pool files;
    struct idmap named_by_binaries; /* of those */
    ARRAY(struct extent) list;
    struct idmap index;
};

static struct extent *extent_of(struct extents *extents, uint64_t key, struct source_place place,
                                struct extent extent)
{
    extent.file = pool_id(&extents->files, place.file, strlen(place.file));
    extent.first = extent.last = place.line;
    key = hash_pair(hash_pair(key, extent.file), extent.is_alone ? 2 : extent.has_head);
    if (idmap_get(&extents->index, key) == NO_ID) {
        idmap_put(&extents->index, key, (uint32_t)extents->list.count);
        ARRAY_PUSH(extents->list, extent);
    }
    return &extents->list.items[idmap_get(&extents->index, key)];
}

static bool is_known(struct source_place place)
{
    return place.file && place.line;
}

/* `places` are the function's own line, and then those that were inlined there. `key` tells it from
 * others if `head` does not. */
static void add_function(struct extents *extents, uint64_t key, struct source_place head,
                         const struct source_place *places, size_t count)
{
    const bool has_head = is_known(head);
    if (!has_head && !(count && is_known(*places)))
        return;
    head = has_head ? head : *places;
    struct extent *extent =
        extent_of(extents, has_head ? head.line : key, head, (struct extent){.has_head = has_head});
    for (size_t i = 0; i < count; i++) {
        if (!is_known(places[i]) || strcmp(places[i].file, head.file) != 0)
            continue;
        extent->first = has_head ? extent->first : MINIMUM(extent->first, places[i].line);
        extent->last = MAXIMUM(extent->last, places[i].line);
    }
}

static void add_line(struct extents *extents, struct source_place place)
{
    if (is_known(place))
        extent_of(extents, place.line, place, (struct extent){.is_alone = true});
}

/* Neither a snapshot's record of a binary nor an image inside a profile, which could say anything.
 */
static bool is_on_disk(const struct binary *binary)
{
    return binary && !binary_is_stored(binary) && binary_layout(binary).inode;
}

static void vouch_for(struct extents *extents, struct source_place place)
{
    if (place.file)
        idmap_put(&extents->named_by_binaries,
                  pool_id(&extents->files, place.file, strlen(place.file)), 0);
}

static void add_frame(struct extents *extents, const struct frame *frame)
{
    const struct profile *profile = extents->profile;
    struct binary *binary =
        profile->modules.items[profile->functions.items[frame->function].module].binary;
    struct inlined_call calls[DEEPEST_INLINING];
    struct source_place places[DEEPEST_INLINING + 1] = {{frame->file, frame->line}};
    size_t count = 0;
    if (idmap_get(&profile->sources.named_by_debug_data, (uintptr_t)frame->file) != NO_ID)
        vouch_for(extents, *places);
    if (binary && frame->address && !frame->file) {
        count = binary_inlined_calls(binary, frame->address, calls, DEEPEST_INLINING);
        for (size_t i = 0; i < count; i++)
            places[i] = calls[i].call_site;
        places[count] = binary_line(binary, frame->address);
        for (size_t i = 0; is_on_disk(binary) && i <= count; i++) {
            vouch_for(extents, places[i]);
            if (i < count)
                vouch_for(extents, calls[i].definition);
        }
    }
    add_function(extents, frame->function, function_place(profile, frame->function), places,
                 count + 1);
    for (size_t i = 0; i < count; i++)
        add_function(extents, hash_string(calls[i].name), calls[i].definition, places + i + 1,
                     count - i);
    for (size_t i = 0; i <= count; i++)
        add_line(extents, places[i]);
}

/* Calls are a cost too, and a function can have them without any frame. */
static void add_counted(struct extents *extents)
{
    const struct profile *profile = extents->profile;
    bool *has_run = allocate_zeroed(profile->functions.count, sizeof *has_run);
    ARRAY_EACH (frame, profile->frames)
        has_run[frame->function] = true;
    ARRAY_EACH (arc, profile->arcs.arcs)
        has_run[arc->callee] = true;
    ARRAY_EACH (counted, profile->line_counts)
        has_run[counted->function] |= counted->count > 0;
    for (function_id id = 0; id < profile->functions.count; id++) {
        has_run[id] |= profile->functions.items[id].counted_calls > 0;
        if (!has_run[id])
            continue;
        const struct function *function = &profile->functions.items[id];
        struct binary *binary = profile->modules.items[function->module].binary;
        if (function->size && is_on_disk(binary))
            vouch_for(extents, binary_function_place(binary, function->address));
        add_function(extents, id, function_place(profile, id), NULL, 0);
    }
    ARRAY_EACH (counted, profile->line_counts)
        if (has_run[counted->function])
            add_function(extents, counted->function, function_place(profile, counted->function),
                         &(struct source_place){counted->file, counted->line}, 1);
    free(has_run);
}

static int by_file(const void *left, const void *right)
{
    return COMPARE(((const struct extent *)left)->file, ((const struct extent *)right)->file);
}

static void mark_extent(const struct source_file *file, struct extent extent, bool *wanted)
{
    if (extent.last > file->lines.count)
        return;
    if (!extent.has_head && !extent.is_alone)
        extent.first = extent.first > CONTEXT_LINES ? extent.first - CONTEXT_LINES : 1;
    if (!extent.is_alone)
        extent.last = last_line_of(file, extent.first, extent.last);
    for (uint32_t line = extent.first; line <= extent.last; line++)
        wanted[line] = source_has_line(file, line);
}

void find_costly_lines(const struct profile *profile, const char *folder, take_lines *take,
                       void *state)
{
    struct extents extents = {.profile = profile};
    ARRAY_EACH (frame, profile->frames)
        add_frame(&extents, frame);
    add_counted(&extents);
    ARRAY_SORT(extents.list, by_file);
    struct arena paths = {0};
    for (size_t at = 0; at < extents.list.count;) {
        const uint32_t id = extents.list.items[at].file;
        struct source_files files = {&profile->sources, folder, .strings = &paths,
                                     .reach = idmap_get(&extents.named_by_binaries, id) == NO_ID
                                                  ? BELOW_FOLDER
                                                  : NAMED_FILE};
        const struct source_file *file = source_file(&files, extents.files.entries.items[id].text);
        bool *wanted = allocate_zeroed(file->lines.count + 2, sizeof *wanted);
        for (; at < extents.list.count && extents.list.items[at].file == id; at++)
            mark_extent(file, extents.list.items[at], wanted);
        if (file->is_withheld ||
            (file->lines.count <= MOST_KEPT_LINES && memchr(wanted, true, file->lines.count + 1)))
            take(state, file, wanted);
        free(wanted);
        source_files_free(&files);
    }
    arena_free(&paths);
    pool_free(&extents.files);
    ARRAY_FREE(extents.list);
    idmap_free(&extents.index);
    idmap_free(&extents.named_by_binaries);
}
