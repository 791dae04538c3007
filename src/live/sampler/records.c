#include "live/sampler/records.h"

#include <sys/mman.h>

#include "symbols/kernel.h"

#define KERNEL_ANCHOR "_text"

enum {
    /* The pid, tid and time that end each of the sampler's records. */
    TRAILER_SIZE = 16,
    NAME_ROOM = PATH_MAX + 2 * TRAILER_SIZE,
    LARGEST_MODULE_LIST = 1 << 20,
};

const struct perf_event_header round_mark = {RECORD_FINISHED_ROUND, .size = sizeof round_mark};

struct name_record {
    struct perf_event_header header;
    int32_t pid, tid;
    char name[NAME_ROOM];
};

struct mapping_record {
    struct perf_event_header header;
    int32_t pid, tid;
    uint64_t start, length, offset;
    uint8_t id_size, spare[3], id[LONGEST_BUILD_ID];
    uint32_t protection, flags;
    char name[NAME_ROOM];
};

/* `name` is the record's last field, and all zeros. */
static void append(struct text *records, struct perf_event_header *header, char *name,
                   const char *text)
{
    const size_t length = strnlen(text, PATH_MAX);
    memcpy(name, text, length);
    header->size =
        (uint16_t)((size_t)(name - (char *)header) + (length / 8 + 1) * 8 + TRAILER_SIZE);
    text_add_n(records, (const char *)header, header->size);
}

void describe_name(struct text *records, pid_t pid, pid_t tid, const char *name)
{
    struct name_record record = {.header.type = PERF_RECORD_COMM, .pid = pid, .tid = tid};
    append(records, &record.header, record.name, name);
}

void describe_thread(struct text *records, pid_t pid, pid_t tid)
{
    struct text name = {0};
    if (procfs_read(tid, "comm", &name) && name.length) {
        name.data[name.length - 1] = '\0';
        describe_name(records, pid, tid, name.data);
    }
    text_free(&name);
}

static struct mapping_record mapping_of(pid_t pid, uint64_t start, uint64_t length)
{
    const bool in_kernel = pid < 0;
    return (struct mapping_record){
        .header = {.type = PERF_RECORD_MMAP2,
                   .misc = in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER},
        .pid = pid,
        .tid = in_kernel ? 0 : pid,
        .start = start,
        .length = length,
        .protection = PROT_READ | PROT_EXEC,
        .flags = MAP_PRIVATE};
}

void describe_region(struct text *records, pid_t pid, const struct region *region)
{
    struct mapping_record record = mapping_of(pid, region->start, region->end - region->start);
    record.offset = region->offset;
    append(records, &record.header, record.name, *region->path ? region->path : "//anon");
}

void describe_mappings(struct text *records, pid_t pid, pid_t tid)
{
    struct text maps = {0};
    procfs_read(tid, "maps", &maps);
    char *rest = maps.data;
    for (struct region region; procfs_next_region(&rest, &region);)
        if (region.is_code)
            describe_region(records, pid, &region);
    text_free(&maps);
}

/* "NAME SIZE USERS DEPENDENTS STATE ADDRESS" */
static void describe_module(struct text *records, const char *line)
{
    struct mapping_record record = mapping_of(-1, strtoull(procfs_after_fields(line, 5), NULL, 16),
                                              strtoull(procfs_after_fields(line, 1), NULL, 10));
    char *name = format_string("[%.*s]", (int)strcspn(line, " "), line);
    if (record.start)
        append(records, &record.header, record.name, name);
    free(name);
}

void describe_kernel(struct text *records)
{
    const uint64_t start = running_kernel_address(KERNEL_ANCHOR);
    const struct build_id id = running_kernel_id();
    struct mapping_record record = mapping_of(-1, start, UINT64_MAX - start);
    record.offset = start;
    record.header.misc |= id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0;
    record.id_size = id.size;
    memcpy(record.id, id.bytes, sizeof record.id);
    append(records, &record.header, record.name, KERNEL_NAME KERNEL_ANCHOR);

    struct text modules = {0};
    read_regular("/proc/modules", LARGEST_MODULE_LIST, &modules);
    for (char *rest = modules.length ? modules.data : NULL; rest;)
        describe_module(records, strsep(&rest, "\n"));
    text_free(&modules);
}
