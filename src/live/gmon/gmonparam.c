#include "live/gmon/gmonparam.h"

#include <elf.h>
#include <errno.h>
#include <sys/uio.h>

#include "live/procfs.h"

/* libc's data comes first or last in a mapping, whatever large arrays lie between. */
enum { SCANNED_AT_EACH_END = 4 << 20, SCAN_CHUNK = 64 * 1024, MOST_ENTRIES = 1 << 26 };

bool gmonparam_copy(const struct gmonparam *param, uint64_t address, void *out, size_t size)
{
    const struct iovec local = {out, size}, remote = {(void *)(uintptr_t)address, size};
    return process_vm_readv(param->pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static void decode(struct gmonparam *param, const uint8_t *bytes)
{
    struct cursor c = cursor_over(bytes, GMON_FIELD_COUNT * param->word, param->order);
    for (size_t i = 0; i < GMON_FIELD_COUNT; i++)
        param->fields[i] = cursor_word(&c, param->word);
}

bool gmonparam_refresh(struct gmonparam *param)
{
    uint8_t bytes[sizeof param->fields];
    if (!gmonparam_copy(param, param->address, bytes, GMON_FIELD_COUNT * param->word))
        return false;
    decode(param, bytes);
    return true;
}

bool gmonparam_same_tables(const struct gmonparam *a, const struct gmonparam *b)
{
    return memcmp(a->fields + GMON_KCOUNT, b->fields + GMON_KCOUNT,
                  sizeof a->fields - sizeof a->fields[GMON_STATE]) == 0;
}

/* The sizes are bounded by the executable's, since they size our own copies. */
static bool is_plausible(const struct gmonparam *param, const struct binary_layout *layout)
{
    const uint64_t *f = param->fields, text = f[GMON_TEXTSIZE];
    return f[GMON_HASHFRACTION] == 2 && f[GMON_STATE] <= GMON_STATE_OFF && text &&
           text == f[GMON_HIGHPC] - f[GMON_LOWPC] &&
           f[GMON_LOWPC] - param->bias >= layout->lowest_address &&
           text <= layout->code_segment_end - layout->lowest_address + 16 &&
           f[GMON_KCOUNTSIZE] >= 2 && f[GMON_KCOUNTSIZE] <= MINIMUM(text, UINT32_MAX) &&
           f[GMON_FROMSSIZE] <= text && f[GMON_TOLIMIT] && f[GMON_TOLIMIT] <= MOST_ENTRIES &&
           f[GMON_TOSSIZE] == f[GMON_TOLIMIT] * 3 * param->word &&
           f[GMON_KCOUNT] == f[GMON_TOS] + f[GMON_TOSSIZE] &&
           f[GMON_FROMS] == f[GMON_KCOUNT] + f[GMON_KCOUNTSIZE];
}

static bool scan(struct gmonparam *param, const struct binary_layout *layout, uint64_t start,
                 uint64_t end)
{
    uint8_t chunk[SCAN_CHUNK];
    const size_t size = GMON_FIELD_COUNT * param->word;
    for (; start + size <= end; start += SCAN_CHUNK - size) {
        const size_t length = (size_t)MINIMUM(end - start, SCAN_CHUNK);
        if (!gmonparam_copy(param, start, chunk, length))
            return false;
        for (size_t at = 0; at + size <= length; at += param->word) {
            if (!memchr(chunk + at + GMON_HASHFRACTION * param->word, 2, param->word))
                continue;
            decode(param, chunk + at);
            param->address = start + at;
            if (is_plausible(param, layout))
                return true;
        }
    }
    return false;
}

static bool find_bias(struct gmonparam *param, const struct binary_layout *layout,
                      struct text *buffer)
{
    if (!procfs_read(param->pid, "auxv", buffer))
        return false;
    struct cursor c = cursor_over(text_string(buffer), buffer->length, param->order);
    while (!c.failed) {
        const uint64_t type = cursor_word(&c, param->word), value = cursor_word(&c, param->word);
        if (type == AT_ENTRY) {
            param->bias = layout->is_pie ? value - layout->entry : 0;
            return true;
        }
    }
    return false;
}

/* It is in the writable data of libc or, linked statically, of the executable. That data runs on
 * into the mapping that follows, which has no file. */
static bool scan_mappings(struct gmonparam *param, const struct binary_layout *layout, char *maps)
{
    uint64_t data_end = 0;
    for (struct region region; procfs_next_region(&maps, &region);) {
        const uint64_t start = region.start, end = region.end;
        const bool has_file = region.path[0] == '/';
        const bool is_libc = strstr(region.path, "/libc.so") || strstr(region.path, "/libc-2.");
        if (!region.is_writable || !(has_file ? is_libc || layout->is_static : start == data_end))
            continue;
        data_end = has_file ? end : 0;
        const uint64_t reach = MINIMUM(end - start, SCANNED_AT_EACH_END);
        if (scan(param, layout, start, start + reach) ||
            (reach < end - start && scan(param, layout, end - reach, end)))
            return true;
    }
    return false;
}

bool gmonparam_find(pid_t pid, struct binary *executable, struct gmonparam *found)
{
    const struct binary_layout layout = binary_layout(executable);
    *found = (struct gmonparam){.pid = pid, .word = layout.word_size, .order = layout.byte_order};
    struct text buffer = {0};
    errno = ENOENT;
    const bool is_found = find_bias(found, &layout, &buffer) && procfs_read(pid, "maps", &buffer) &&
                          scan_mappings(found, &layout, buffer.data);
    const int failure = errno ? errno : ENOENT;
    text_free(&buffer);
    errno = failure;
    return is_found;
}
