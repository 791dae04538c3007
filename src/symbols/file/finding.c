/* Finding the file that a recording names, and the files that hold what was stripped from it. */
#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdio.h>
#include <zlib.h>

#include "base/system.h"
#include "symbols/fetcher.h"
#include "symbols/file/file.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum { MOST_MINI_DEBUG_BYTES = 256 * 1024 * 1024, CHUNK_BYTES = 64 * 1024 };

/* The first path that is tried and fits is the one found. */
struct file_search {
    struct binaries *binaries;
    struct build_id id;
    const struct binary *stripped; /* whose debug file is wanted, if one is */
    uint32_t checksum;             /* of that debug file, for want of an id */
    struct binary *found;
    bool saw_other_build;
};

static bool has_checksum(struct binary *binary, uint32_t wanted)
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

PRINTF_LIKE(2, 3) static void try_path(struct file_search *search, const char *format, ...)
{
    if (search->found)
        return;
    struct text path = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&path, format, arguments);
    va_end(arguments);
    struct error unused;
    struct binary *file = binaries_open(search->binaries, text_string(&path), &unused);
    text_free(&path);
    if (!file || file == search->stripped ||
        (search->stripped && !file->has_full_symbols && !file->has_dwarf && !file->has_debug_frame))
        return;
    if (search->id.size ? build_id_equal(&search->id, &file->build_id)
                        : !search->stripped || has_checksum(file, search->checksum))
        search->found = file;
    else
        search->saw_other_build = true;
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
static void try_caches(struct file_search *search, const char *ending)
{
    const struct binaries *binaries = search->binaries;
    if (search->id.size && binaries->symfs)
        try_path(search, "%s/.debug/%s%s", binaries->symfs, filed_id(&search->id).text, ending);
    if (search->id.size && binaries->cache_folder)
        try_path(search, "%s/%s%s", binaries->cache_folder, filed_id(&search->id).text, ending);
}

static void try_system_folders(struct file_search *search, const char *folder, const char *name,
                               const char *ending)
{
    if (search->binaries->symfs)
        try_path(search, "%s" SYSTEM_DEBUG_FOLDER "/%s/%s%s", search->binaries->symfs, folder, name,
                 ending);
    try_path(search, SYSTEM_DEBUG_FOLDER "/%s/%s%s", folder, name, ending);
}

/* Returns whether the fetcher has nothing yet. */
static bool try_fetcher(struct file_search *search, const char *name)
{
    const struct binaries *binaries = search->binaries;
    if (search->found || !binaries->fetcher || !search->id.size)
        return false;
    const char *path = fetcher_path(binaries->fetcher, &search->id, name, binaries->awaits_fetches);
    if (path)
        try_path(search, "%s", path);
    return !path;
}

struct binary *binaries_find(struct binaries *binaries, const char *recorded_path,
                             const struct build_id *id, enum binary_miss *miss)
{
    struct file_search search = {.binaries = binaries};
    if (id)
        search.id = *id;
    if (binaries->symfs) {
        try_path(&search, "%s%s%s", binaries->symfs, *recorded_path == '/' ? "" : "/",
                 recorded_path);
        try_path(&search, "%s/%s", binaries->symfs, base_name(recorded_path));
    }
    /* With a symfs the recording is from elsewhere: only an id can vouch for a file here. */
    if (!binaries->symfs || search.id.size)
        try_path(&search, "%s", recorded_path);
    try_caches(&search, "/elf");
    try_caches(&search, "");
    if (search.found)
        search.found->installed_path = arena_string(&search.found->arena, recorded_path);
    *miss = search.found ? BINARY_FOUND : search.saw_other_build ? BINARY_DIFFERS : BINARY_ABSENT;
    return search.found;
}

static void try_debug_names(struct file_search *search, const char *path, const char *link)
{
    const char *name = link ? link : base_name(path), *ending = link ? "" : ".debug";
    char *folder = folder_of(path);
    try_path(search, "%s/%s%s", folder, name, ending);
    try_path(search, "%s/.debug/%s%s", folder, name, ending);
    try_path(search, "%s/.debug/%s", folder, base_name(path));
    try_system_folders(search, folder, name, ending);
    try_system_folders(search, folder, base_name(path), "");
    free(folder);
}

struct binary *binary_debug_file(struct binary *binary)
{
    if (binary->looked_for_debug_file || !binary->elf)
        return binary->debug_file;
    binary->looked_for_debug_file = true;
    struct file_search search = {
        .binaries = binary->binaries, .id = binary->build_id, .stripped = binary};
    const char *link = dwelf_elf_gnu_debuglink(binary_elf(binary), &search.checksum);
    if (search.id.size)
        try_system_folders(&search, ".", filed_id(&search.id).text, ".debug");
    if (!binary->image && (search.id.size || link)) {
        char *real_path = realpath(binary->path, NULL);
        if (real_path && strcmp(real_path, binary->installed_path) != 0)
            try_debug_names(&search, real_path, link);
        try_debug_names(&search, binary->installed_path, link);
        free(real_path);
    }
    try_caches(&search, "/debug");
    try_caches(&search, "/elf");
    if (!binary->has_dwarf)
        binary->awaits_debug_file = try_fetcher(&search, base_name(binary->installed_path));
    return binary->debug_file = search.found;
}

struct binary *binary_fetched_debug_file(struct binary *binary)
{
    if (!binary->awaits_debug_file || binary->debug_file)
        return NULL;
    struct file_search search = {
        .binaries = binary->binaries, .id = binary->build_id, .stripped = binary};
    binary->awaits_debug_file = try_fetcher(&search, base_name(binary->installed_path));
    return binary->debug_file = search.found;
}

struct binary *binary_shared_debug_file(struct binary *binary, const char *name,
                                        const struct build_id *id)
{
    struct file_search search = {.binaries = binary->binaries, .id = *id};
    char *real_path = realpath(binary->path, NULL);
    char *folder = folder_of(real_path ? real_path : binary->path);
    try_path(&search, "%s/%s", *name == '/' ? "" : folder, name);
    if (binary->binaries->symfs)
        try_path(&search, "%s/%s", binary->binaries->symfs, name);
    try_system_folders(&search, ".", filed_id(id).text, ".debug");
    try_fetcher(&search, base_name(name));
    free(folder);
    free(real_path);
    return search.found;
}

struct binary *binary_mini_debug_file(struct binary *binary)
{
    const Elf_Data *packed =
        elf_rawdata(elf_section_named(binary_elf(binary), ".gnu_debugdata"), NULL);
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
