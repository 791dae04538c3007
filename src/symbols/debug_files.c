/* Finding the file that a recording names, and the files that hold what was stripped from it. */
#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdio.h>
#include <zlib.h>

#include "base/system.h"
#include "symbols/parts.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum { MOST_MINI_DEBUG_BYTES = 256 * 1024 * 1024, CHUNK_BYTES = 64 * 1024 };

/* Paths to try, in order. */
struct search {
    struct arena arena;
    ARRAY(const char *) paths;
};

#define TRY(search, ...) ARRAY_PUSH((search)->paths, arena_format(&(search)->arena, __VA_ARGS__))

static void search_free(struct search *search)
{
    ARRAY_FREE(search->paths);
    arena_free(&search->arena);
}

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

struct filed_id {
    char text[sizeof ".build-id//" + 2 * LONGEST_BUILD_ID];
};

/* ".build-id/12/3456..." */
static struct filed_id filed_id(const struct build_id *id)
{
    struct filed_id filed;
    char *end = stpcpy(filed.text, ".build-id/");
    for (size_t i = 0; i < MINIMUM(id->size, LONGEST_BUILD_ID); i++)
        end += sprintf(end, i ? "%02x" : "%02x/", id->bytes[i]);
    return filed;
}

char *binaries_cache_path(const struct binaries *binaries, const struct build_id *id,
                          const char *leaf)
{
    if (!id || !id->size || !binaries->cache_folder)
        return NULL;
    return format_string("%s/%s/%s", binaries->cache_folder, filed_id(id).text, leaf);
}

/* `ending` is "/elf", "/debug", or nothing for old caches, in which the entry is the file. */
static void try_caches(struct search *search, const struct binaries *binaries,
                       const struct build_id *id, const char *ending)
{
    if (id->size && binaries->symfs)
        TRY(search, "%s/.debug/%s%s", binaries->symfs, filed_id(id).text, ending);
    if (id->size && binaries->cache_folder)
        TRY(search, "%s/%s%s", binaries->cache_folder, filed_id(id).text, ending);
}

static void try_system_ids(struct search *search, const struct binaries *binaries,
                           const struct build_id *id)
{
    if (id->size && binaries->symfs)
        TRY(search, "%s" SYSTEM_DEBUG_FOLDER "/%s.debug", binaries->symfs, filed_id(id).text);
    if (id->size)
        TRY(search, SYSTEM_DEBUG_FOLDER "/%s.debug", filed_id(id).text);
}

struct binary *binaries_find(struct binaries *binaries, const char *recorded_path,
                             const struct build_id *id, enum binary_miss *miss)
{
    const struct build_id wanted = id ? *id : (struct build_id){0};
    struct search search = {0};
    if (binaries->symfs) {
        TRY(&search, "%s%s%s", binaries->symfs, *recorded_path == '/' ? "" : "/", recorded_path);
        TRY(&search, "%s/%s", binaries->symfs, base_name(recorded_path));
    }
    /* With a symfs the recording is from elsewhere: only an id can vouch for this machine's file.
     */
    if (!binaries->symfs || wanted.size)
        TRY(&search, "%s", recorded_path);
    try_caches(&search, binaries, &wanted, "/elf");
    try_caches(&search, binaries, &wanted, "");

    struct binary *found = NULL;
    struct error unused;
    *miss = BINARY_ABSENT;
    for (size_t i = 0; i < search.paths.count && !found; i++) {
        struct binary *binary = binaries_open(binaries, search.paths.items[i], &unused);
        if (binary && wanted.size && !build_id_equal(&wanted, &binary->build_id)) {
            *miss = BINARY_DIFFERS;
        } else if (binary) {
            *miss = BINARY_FOUND;
            binary->installed_path = arena_string(&binary->arena, recorded_path);
            found = binary;
        }
    }
    search_free(&search);
    return found;
}

static bool has_checksum(const struct binary *binary, uint32_t wanted)
{
    uint8_t chunk[CHUNK_BYTES];
    uLong sum = 0;
    for (uint64_t at = 0; at < binary->layout.file_size; at += sizeof chunk) {
        const size_t size = (size_t)MINIMUM(sizeof chunk, binary->layout.file_size - at);
        if (!binary_read_file(binary, at, chunk, size))
            return false;
        sum = crc32_z(sum, chunk, size);
    }
    return sum == wanted;
}

static void try_debug_names(struct search *search, const struct binary *binary, const char *path,
                            const char *link)
{
    const char *symfs = binary->binaries->symfs;
    const char *name = link ? link : arena_format(&search->arena, "%s.debug", base_name(path));
    char *folder = folder_of(path);
    TRY(search, "%s/%s", folder, name);
    TRY(search, "%s/.debug/%s", folder, name);
    TRY(search, "%s/.debug/%s", folder, base_name(path));
    for (int below_symfs = symfs != NULL; below_symfs >= 0; below_symfs--) {
        const char *root = below_symfs ? symfs : "";
        TRY(search, "%s" SYSTEM_DEBUG_FOLDER "/%s/%s", root, folder, name);
        TRY(search, "%s" SYSTEM_DEBUG_FOLDER "/%s", root, path);
    }
    free(folder);
}

struct binary *binary_debug_file(struct binary *binary)
{
    if (binary->looked_for_debug_file || !binary->elf)
        return binary->debug_file;
    binary->looked_for_debug_file = true;
    const struct build_id *id = &binary->build_id;
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &checksum);
    if (!id->size && !link)
        return NULL;

    struct search search = {0};
    try_system_ids(&search, binary->binaries, id);
    char *real_path = binary->image ? NULL : realpath(binary->path, NULL);
    if (real_path)
        try_debug_names(&search, binary, real_path, link);
    if (!binary->image && (!real_path || strcmp(real_path, binary->installed_path) != 0))
        try_debug_names(&search, binary, binary->installed_path, link);
    free(real_path);
    try_caches(&search, binary->binaries, id, "/debug");
    try_caches(&search, binary->binaries, id, "/elf");

    struct error unused;
    for (size_t i = 0; i < search.paths.count && !binary->debug_file; i++) {
        struct binary *other = binaries_open(binary->binaries, search.paths.items[i], &unused);
        if (other && other != binary &&
            (elf_has_full_symbols(other) || elf_file_has_dwarf(other)) &&
            (id->size ? build_id_equal(id, &other->build_id) : has_checksum(other, checksum)))
            binary->debug_file = other;
    }
    search_free(&search);
    return binary->debug_file;
}

struct binary *binary_shared_debug_file(struct binary *binary, const char *name,
                                        const struct build_id *id)
{
    struct search search = {0};
    char *real_path = realpath(binary->path, NULL);
    char *folder = folder_of(real_path ? real_path : binary->path);
    TRY(&search, "%s/%s", *name == '/' ? "" : folder, name);
    if (binary->binaries->symfs)
        TRY(&search, "%s/%s", binary->binaries->symfs, name);
    try_system_ids(&search, binary->binaries, id);
    free(folder);
    free(real_path);

    struct binary *found = NULL;
    struct error unused;
    for (size_t i = 0; i < search.paths.count && !found; i++) {
        struct binary *other = binaries_open(binary->binaries, search.paths.items[i], &unused);
        if (other && build_id_equal(id, &other->build_id))
            found = other;
    }
    search_free(&search);
    return found;
}

struct binary *binary_mini_debug_file(struct binary *binary)
{
    const Elf_Data *packed = elf_rawdata(elf_file_section(binary, ".gnu_debugdata"), NULL);
    lzma_stream stream = LZMA_STREAM_INIT;
    if (!packed || !packed->d_buf ||
        lzma_stream_decoder(&stream, MOST_MINI_DEBUG_BYTES, 0) != LZMA_OK)
        return NULL;
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    ARRAY(uint8_t) image = {0};
    lzma_ret outcome = LZMA_OK;
    while (outcome == LZMA_OK && image.count < MOST_MINI_DEBUG_BYTES) {
        ARRAY_RESERVE(image, image.count + CHUNK_BYTES);
        stream.next_out = image.items + image.count;
        stream.avail_out = CHUNK_BYTES;
        outcome = lzma_code(&stream, LZMA_FINISH);
        image.count += CHUNK_BYTES - stream.avail_out;
    }
    lzma_end(&stream);
    struct binary *mini =
        outcome == LZMA_STREAM_END
            ? binaries_from_memory(binary->binaries, binary->path, image.items, image.count)
            : NULL;
    ARRAY_FREE(image);
    return mini;
}
