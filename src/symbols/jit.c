#include "symbols/jit.h"

#include <ctype.h>
#include <unistd.h>

#include "base/system.h"
#include "symbols/table/table.h"

enum {
    /* A longer line, or a longer name in a dump, is skipped. */
    WINDOW = 256 * 1024,
    MOST_FILES = 16,
    MOST_SYMBOLS = 1 << 24,
    /* How many symbols that start below an address are tried. */
    MOST_OVERLAPS = 4096,
};

enum {
    DUMP_MAGIC = 0x4A695444,
    DUMP_HEADER_SIZE = 40,
    DUMP_TIMES_ARE_TICKS = 1,
    DUMP_RECORD_HEADER_SIZE = 16,
    DUMP_LOAD = 0,
    DUMP_MOVE = 1,
    DUMP_UNWINDING = 4,
};

struct jit_file {
    enum jit_file_kind kind;
    const char *path;
    uint64_t offset; /* of the first unread byte */
    off_t size;      /* when it was last read */
    ino_t inode;
    uint64_t end_hash; /* of a map: of the last bytes that were read */
    bool distrusted, broken;
    bool in_long_line;
    bool swap, timed;
    struct jit_symbol next; /* has the unwinding record that awaits its code */
};

struct jit {
    uid_t trusted_owner;
    struct arena strings;
    ARRAY(struct jit_file) files;
    ARRAY(struct jit_symbol) symbols; /* by start */
    ARRAY(uint64_t) reach;            /* the highest end of the symbols up to each */
    ARRAY(struct jit_symbol) loaded;
    struct idmap loaded_of_index; /* from a dump's code index */
    bool has_times;
};

struct jit *jit_new(uid_t trusted_owner)
{
    struct jit *jit = allocate_zeroed(1, sizeof *jit);
    jit->trusted_owner = trusted_owner;
    return jit;
}

void jit_free(struct jit *jit)
{
    if (!jit)
        return;
    arena_free(&jit->strings);
    ARRAY_FREE(jit->files);
    ARRAY_FREE(jit->symbols);
    ARRAY_FREE(jit->reach);
    ARRAY_FREE(jit->loaded);
    idmap_free(&jit->loaded_of_index);
    free(jit);
}

void jit_add_file(struct jit *jit, enum jit_file_kind kind, const char *path)
{
    ARRAY_EACH (file, jit->files)
        if (strcmp(file->path, path) == 0)
            return;
    if (jit->files.count < MOST_FILES)
        ARRAY_PUSH(jit->files,
                   (struct jit_file){.kind = kind, .path = arena_string(&jit->strings, path)});
}

static void add_symbol(struct jit *jit, uint64_t start, uint64_t size, struct jit_symbol symbol)
{
    symbol.start = start;
    symbol.end = start + size;
    symbol.serial = (uint32_t)jit->symbols.count;
    if (symbol.end > start && *symbol.name)
        ARRAY_PUSH(jit->symbols, symbol);
}

/* "START SIZE NAME", ending in a NUL. */
static void read_map_line(struct jit *jit, const char *line)
{
    char *after_start, *name;
    const uint64_t start = strtoull(line, &after_start, 16);
    const uint64_t size = strtoull(after_start, &name, 16);
    if (!isblank((unsigned char)*after_start) || !isblank((unsigned char)*name))
        return;
    name += strspn(name, " \t");
    size_t length = strlen(name);
    while (length && isspace((unsigned char)name[length - 1]))
        length--;
    add_symbol(jit, start, size,
               (struct jit_symbol){.name = arena_string_n(&jit->strings, name, length)});
}

/* These return how many bytes they are done with. */
static uint64_t read_map(struct jit *jit, struct jit_file *file, char *text, size_t size)
{
    char *line = text;
    for (char *end; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
        *end = '\0';
        if (!file->in_long_line)
            read_map_line(jit, line);
        file->in_long_line = false;
    }
    if (line == text && size == WINDOW) {
        file->in_long_line = true;
        return size;
    }
    /* A last line with no end counts for now. If more of it comes, the whole line outranks it. */
    if (line == text && size && !file->in_long_line) {
        text[size] = '\0';
        read_map_line(jit, line);
    }
    return (uint64_t)(line - text);
}

static uint64_t read_dump_header(struct jit_file *file, struct cursor c)
{
    if (c.size < DUMP_HEADER_SIZE)
        return 0;
    const uint32_t magic = cursor_u32(&c);
    c.swap = file->swap = magic != DUMP_MAGIC;
    cursor_u32(&c); /* version */
    const uint32_t size = cursor_u32(&c);
    cursor_seek(&c, DUMP_HEADER_SIZE - sizeof(uint64_t));
    file->timed = !(cursor_u64(&c) & DUMP_TIMES_ARE_TICKS);
    file->broken = (c.swap && __builtin_bswap32(magic) != DUMP_MAGIC) || size < DUMP_HEADER_SIZE;
    return size;
}

/* Writers put the table first and its header after it, whatever the specification says. */
static void read_unwinding(struct jit *jit, struct jit_file *file, struct cursor c)
{
    const uint64_t size = cursor_u64(&c), header_size = cursor_u64(&c);
    cursor_u64(&c); /* how much of it is mapped */
    const uint8_t *table = cursor_take(&c, size);
    file->next.eh_frame_size = table && header_size < size ? (uint32_t)(size - header_size) : 0;
    if (file->next.eh_frame_size)
        file->next.eh_frame = memcpy(arena_take(&jit->strings, file->next.eh_frame_size), table,
                                     file->next.eh_frame_size);
}

static void read_dump_record(struct jit *jit, struct jit_file *file, uint32_t kind, uint64_t time,
                             struct cursor c)
{
    cursor_take(&c, kind == DUMP_MOVE ? 24 : 16); /* pid, tid and other addresses */
    const uint64_t start = cursor_u64(&c), size = cursor_u64(&c), index = cursor_u64(&c);
    const char *name = kind == DUMP_LOAD ? cursor_string(&c) : "";
    if (c.failed)
        return;
    if (kind == DUMP_LOAD) {
        file->next.name = arena_string(&jit->strings, name);
        idmap_put(&jit->loaded_of_index, index, (uint32_t)jit->loaded.count);
        ARRAY_PUSH(jit->loaded, file->next);
        file->next.eh_frame_size = 0;
    }
    const uint32_t id = idmap_get(&jit->loaded_of_index, index);
    if (id == NO_ID)
        return;
    jit->loaded.items[id].time = time;
    add_symbol(jit, start, size, jit->loaded.items[id]);
}

static uint64_t read_dump(struct jit *jit, struct jit_file *file, const uint8_t *data, size_t size)
{
    if (!file->offset)
        return read_dump_header(file, (struct cursor){.data = data, .size = size});
    uint64_t done = 0;
    while (done + DUMP_RECORD_HEADER_SIZE <= size) {
        struct cursor c = {.data = data + done, .size = size - done, .swap = file->swap};
        const uint32_t kind = cursor_u32(&c), length = cursor_u32(&c);
        const uint64_t time = cursor_u64(&c);
        file->broken = length < DUMP_RECORD_HEADER_SIZE;
        /* The name comes before the code, so the start of a huge record is enough. */
        if (file->broken || (length > c.size && c.size < WINDOW))
            break;
        c.size = MINIMUM(c.size, length);
        if (kind == DUMP_LOAD || kind == DUMP_MOVE)
            read_dump_record(jit, file, kind, file->timed ? time : 0, c);
        else if (kind == DUMP_UNWINDING)
            read_unwinding(jit, file, c);
        jit->has_times |= file->timed;
        done += length;
    }
    return done;
}

static bool is_trusted(const struct jit *jit, const struct stat *status)
{
    return status->st_uid == 0 || status->st_uid == geteuid() ||
           status->st_uid == jit->trusted_owner;
}

static uint64_t hash_before(int fd, uint64_t offset)
{
    char bytes[256] = {0};
    const size_t size = (size_t)MINIMUM(offset, sizeof bytes);
    return size && pread(fd, bytes, size, (off_t)(offset - size)) > 0 ? hash_bytes(bytes, size) : 0;
}

static void refresh_file(struct jit *jit, struct jit_file *file)
{
    struct stat link, status;
    const int fd = lstat(file->path, &link) == 0 ? open_regular(file->path, &status) : -1;
    if (fd < 0)
        return;
    file->distrusted = !is_trusted(jit, &link) || !is_trusted(jit, &status);
    /* A map that has shrunk, or been replaced or written anew as Java's is, is read from its start.
     */
    if (file->kind == JIT_MAP && (status.st_size < file->size || status.st_ino != file->inode ||
                                  hash_before(fd, file->offset) != file->end_hash))
        *file = (struct jit_file){.path = file->path,
                                  .kind = JIT_MAP,
                                  .inode = status.st_ino,
                                  .distrusted = file->distrusted};
    void *window = NULL;
    const bool is_worth_reading = !file->distrusted && status.st_size != file->size;
    file->size = file->distrusted ? 0 : status.st_size;
    while (is_worth_reading && !file->broken && file->offset < (uint64_t)status.st_size &&
           jit->symbols.count < MOST_SYMBOLS) {
        window = window ? window : allocate(WINDOW);
        const ssize_t got = pread(fd, window, WINDOW, (off_t)file->offset);
        const size_t size = (size_t)MAXIMUM(got, 0);
        const uint64_t done = file->kind == JIT_MAP ? read_map(jit, file, window, size)
                                                    : read_dump(jit, file, window, size);
        if (!done)
            break;
        file->offset += done;
    }
    file->end_hash = hash_before(fd, file->offset);
    free(window);
    close(fd);
}

static int compare_starts(const void *a, const void *b)
{
    const struct jit_symbol *left = a, *right = b;
    return left->start != right->start ? COMPARE(left->start, right->start)
                                       : COMPARE(left->serial, right->serial);
}

/* Merges from the back, so that a few new lines do not cost a whole sort. */
static void sort_in(struct jit *jit, size_t old_count)
{
    struct jit_symbol *symbols = jit->symbols.items;
    size_t new_count = jit->symbols.count - old_count;
    struct jit_symbol *added = copy_bytes(symbols + old_count, new_count * sizeof *added);
    qsort(added, new_count, sizeof *added, compare_starts);
    for (size_t to = jit->symbols.count; new_count;)
        symbols[--to] = old_count && symbols[old_count - 1].start > added[new_count - 1].start
                            ? symbols[--old_count]
                            : added[--new_count];
    free(added);
    ARRAY_EXTEND(jit->reach, jit->symbols.count);
    for (size_t i = old_count; i < jit->symbols.count; i++)
        jit->reach.items[i] = MAXIMUM(symbols[i].end, i ? jit->reach.items[i - 1] : 0);
}

bool jit_refresh(struct jit *jit)
{
    const size_t old_count = jit->symbols.count;
    ARRAY_EACH (file, jit->files)
        refresh_file(jit, file);
    if (jit->symbols.count == old_count)
        return false;
    sort_in(jit, old_count);
    return true;
}

static bool fits_better(const struct jit_symbol *a, const struct jit_symbol *b, uint64_t time)
{
    if (a->time == b->time)
        return a->serial > b->serial;
    return a->time <= time && b->time <= time ? a->time > b->time : a->time < b->time;
}

const struct jit_symbol *jit_lookup(const struct jit *jit, uint64_t address, uint64_t time)
{
    const size_t low = count_starting_by(jit->symbols.items, jit->symbols.count,
                                         sizeof(struct jit_symbol), address);
    const struct jit_symbol *best = NULL;
    for (size_t i = low; i && low - i < MOST_OVERLAPS && jit->reach.items[i - 1] > address; i--) {
        const struct jit_symbol *symbol = &jit->symbols.items[i - 1];
        if (address < symbol->end && (!best || fits_better(symbol, best, time)))
            best = symbol;
    }
    return best;
}

bool jit_has_times(const struct jit *jit)
{
    return jit->has_times;
}

const char *jit_distrusted_file(const struct jit *jit)
{
    ARRAY_EACH (file, jit->files)
        if (file->distrusted)
            return file->path;
    return NULL;
}
