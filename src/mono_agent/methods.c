#include "mono_agent/methods.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "mono_agent/mono_api.h"
#include "mono_agent/protocol.h"

enum { LONGEST_PATH = 64, USUAL_TABLE = 256, LARGEST_TABLE = 100000, LONGEST_HEAD = 4 };
enum { ENTRIES_FOLLOW = 2, FLAG_BITS = 2 };

/* How a MonoJitInfo starts. No function of Mono gives its table of IL offsets. */
struct jit_info_start {
    void *method, *next, *code;
    uint32_t unwind_info, code_size, flags;
    void *gc_info, *sequence_points;
};

static int map = -1;

/* Mono may have freed the memory. Returns how much of it could be read. */
static size_t copy_safely(void *to, void *from, size_t size)
{
    const ssize_t got =
        process_vm_readv(getpid(), &(struct iovec){to, size}, 1, &(struct iovec){from, size}, 1, 0);
    return got < 0 ? 0 : (size_t)got;
}

/* A table starts with its length and two flags, seven bits a byte. Its entries follow that, or in
 * precompiled code, their address does. Returns NULL if there is none. The caller frees it. */
static char *table_in_hexadecimal(uint8_t *table, bool is_precompiled)
{
    uint8_t start[USUAL_TABLE] = {0};
    size_t got = copy_safely(start, table, sizeof start), head = 0, head_size = 0;
    do
        head |= (size_t)(start[head_size] & 0x7f) << 7 * head_size;
    while (start[head_size++] >= 0x80 && head_size < LONGEST_HEAD);
    const size_t size = head_size + (head >> FLAG_BITS);
    uint8_t *entries = table + head_size;
    if (!(head & ENTRIES_FOLLOW)) {
        memcpy(&entries, start + head_size, sizeof entries);
        got = is_precompiled ? head_size : 0;
    }
    uint8_t *text = got && size <= LARGEST_TABLE ? calloc(2 * size + 1, 1) : NULL;
    if (!text)
        return NULL;
    memcpy(text, start, got < size ? got : size);
    if (got < size &&
        copy_safely(text + head_size, entries, size - head_size) != size - head_size) {
        free(text);
        return NULL;
    }
    for (size_t i = size; i--;) {
        const uint8_t byte = text[i];
        text[2 * i + 1] = (uint8_t) "0123456789abcdef"[byte & 15];
        text[2 * i] = (uint8_t) "0123456789abcdef"[byte >> 4];
    }
    return (char *)text;
}

/* One that was loaded from memory has a made-up path. */
static const char *path_or_name(MonoImage *image)
{
    const char *path = mono_image_get_filename(image), *name = mono_image_get_name(image);
    const char *ending = path ? strrchr(path, '.') : NULL;
    if (ending && (strcmp(ending, ".dll") == 0 || strcmp(ending, ".exe") == 0))
        return path;
    return name ? name : "";
}

/* Not by dladdr, whose lock another thread may hold while it waits for Mono. */
static int holds_code(struct dl_phdr_info *object, size_t size, void *code)
{
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            (uintptr_t)code - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return 1;
    }
    return 0;
}

/* Mono also calls this as it first reaches a precompiled method. */
static void add_method(void *unused, MonoMethod *asked_for, MonoJitInfo *info)
{
    (void)unused, (void)asked_for;
    if (!info)
        return;
    const int errno_before = errno;
    MonoMethod *method = mono_jit_info_get_method(info);
    MonoImage *image = mono_class_get_image(mono_method_get_class(method));
    const char *path = path_or_name(image);
    void *code = mono_jit_info_get_code_start(info);
    const uint32_t token = mono_method_get_token(method);
    const struct jit_info_start *fields = (const void *)info;
    char *name = dl_iterate_phdr(holds_code, code) ? mono_method_full_name(method, true) : NULL;
    /* Every program starts thousands of the precompiled methods that come with Mono. */
    const bool is_monos = name && strstr(path, "/lib/mono/");
    char *table = !is_monos && token && fields->code == code && fields->sequence_points
                      ? table_in_hexadecimal(fields->sequence_points, name)
                      : NULL;
    const char *version = mono_image_get_guid(image);
    char *line;
    const int length = asprintf(&line, "%p %x %x\t%s\t%s\t%s\t%s\t.\n", code,
                                (unsigned)mono_jit_info_get_code_size(info), token,
                                name ? name : "", table ? table : "", version ? version : "", path);
    if (length > 0) {
        (void)!write(map, line, (size_t)length);
        free(line);
    }
    free(table);
    mono_free(name);
    errno = errno_before;
}

void start_method_map(void)
{
    if (!mono_profiler_create || map >= 0)
        return;
    char path[LONGEST_PATH];
    snprintf(path, sizeof path, "/tmp/" MONO_MAP_PREFIX "%d.map", getpid());
    unlink(path);
    map = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (map >= 0)
        mono_profiler_set_jit_done_callback(mono_profiler_create(NULL), add_method);
}
