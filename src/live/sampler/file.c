#include "live/sampler/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "live/source.h"
#include "load/perf/header.h"

struct file_start {
    uint64_t magic, header_size, attr_stride;
    struct file_section attrs, data, event_types;
    uint64_t features[FEATURE_BITS / 64];
    struct perf_event_attr attr;
    struct file_section ids;
};

struct sampler_file {
    char *path;
    const char *event_name;
    FILE *stream;
    int failure; /* the first errno */
    struct file_start start;
    uint64_t data_size;
};

static void check(struct sampler_file *file, bool succeeded)
{
    if (!succeeded && !file->failure)
        file->failure = errno ? errno : EIO;
}

static void put(struct sampler_file *file, const void *data, size_t size)
{
    if (!file->failure)
        check(file, fwrite(data, 1, size, file->stream) == size);
}

struct sampler_file *sampler_file_create(const char *folder, const struct perf_event_attr *attr,
                                         const char *event_name, struct error *error)
{
    char *path = format_string("%s/perf.data", folder);
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, 0600);
    if (fd < 0) {
        cannot_save(path, error);
        free(path);
        return NULL;
    }
    struct sampler_file *file = allocate(sizeof *file);
    const uint64_t stride = sizeof *attr + SECTION_SIZE;
    *file = (struct sampler_file){.path = path,
                                  .event_name = event_name,
                                  .stream = fdopen(fd, "w"),
                                  .start = {.magic = PERF_MAGIC,
                                            .header_size = FILE_HEADER_SIZE,
                                            .attr_stride = stride,
                                            .attrs = {FILE_HEADER_SIZE, stride},
                                            .data = {.offset = sizeof file->start},
                                            .attr = *attr}};
    if (!file->stream)
        out_of_memory();
    put(file, &file->start, sizeof file->start);
    return file;
}

void sampler_file_add(struct sampler_file *file, const struct perf_record *record)
{
    put(file, record->body.data, record->body.size);
    file->data_size += record->body.size;
}

void sampler_file_flush(struct sampler_file *file)
{
    check(file, fflush(file->stream) == 0);
}

static void add_number(struct text *bytes, uint32_t number)
{
    text_add_n(bytes, (const char *)&number, sizeof number);
}

static void add_string(struct text *bytes, const char *string)
{
    add_number(bytes, (uint32_t)strlen(string) + 1);
    text_add_n(bytes, string, strlen(string) + 1);
}

static void put_features(struct sampler_file *file)
{
    static const unsigned features[] = {FEATURE_HOSTNAME, FEATURE_OS_RELEASE, FEATURE_ARCH,
                                        FEATURE_EVENT_NAMES};
    struct text parts[COUNT_OF(features)] = {0};
    struct utsname system;
    uname(&system);
    add_string(&parts[0], system.nodename);
    add_string(&parts[1], system.release);
    add_string(&parts[2], system.machine);
    add_number(&parts[3], 1); /* event */
    add_number(&parts[3], sizeof file->start.attr);
    text_add_n(&parts[3], (const char *)&file->start.attr, sizeof file->start.attr);
    add_number(&parts[3], 0); /* ids */
    add_string(&parts[3], file->event_name);

    uint64_t offset = sizeof file->start + file->data_size + COUNT_OF(features) * SECTION_SIZE;
    for (size_t i = 0; i < COUNT_OF(features); offset += parts[i++].length) {
        put(file, &(struct file_section){offset, parts[i].length}, SECTION_SIZE);
        file->start.features[0] |= UINT64_C(1) << features[i];
    }
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        put(file, parts[i].data, parts[i].length);
        text_free(&parts[i]);
    }
}

bool sampler_file_close(struct sampler_file *file, struct error *error)
{
    /* A size of zero would mean that the file is unfinished. */
    const struct perf_event_header mark = {.type = RECORD_FINISHED_ROUND, .size = sizeof mark};
    put(file, &mark, sizeof mark);
    file->data_size += sizeof mark;
    put_features(file);
    file->start.data.size = file->data_size;
    check(file, fseek(file->stream, 0, SEEK_SET) == 0);
    put(file, &file->start, sizeof file->start);
    check(file, fclose(file->stream) == 0);
    errno = file->failure;
    const bool saved = !errno || cannot_save(file->path, error);
    free(file->path);
    free(file);
    return saved;
}
