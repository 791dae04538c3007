#include "live/sampler/file.h"

#include <sys/utsname.h>

#include "base/text.h"
#include "live/sampler/records.h"
#include "load/perf/header.h"

struct file_start {
    uint64_t magic, header_size, attr_stride;
    struct file_section attrs, data, event_types;
    uint64_t features[FEATURE_BITS / 64];
    struct perf_event_attr attr;
    struct file_section ids;
};

static void put_start(FILE *file, const struct perf_event_attr *attr, uint64_t data_size,
                      uint64_t features)
{
    const uint64_t stride = sizeof *attr + SECTION_SIZE;
    const struct file_start start = {.magic = PERF_MAGIC,
                                     .header_size = FILE_HEADER_SIZE,
                                     .attr_stride = stride,
                                     .attrs = {FILE_HEADER_SIZE, stride},
                                     .data = {sizeof start, data_size},
                                     .features = {features},
                                     .attr = *attr};
    fseeko(file, 0, SEEK_SET);
    fwrite(&start, sizeof start, 1, file);
}

void perf_file_begin(FILE *file, const struct perf_event_attr *attr)
{
    put_start(file, attr, 0, 0);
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

void perf_file_complete(FILE *file, const struct perf_event_attr *attr, const char *event_name)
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
    add_number(&parts[3], sizeof *attr);
    text_add_n(&parts[3], (const char *)attr, sizeof *attr);
    add_number(&parts[3], 0); /* ids */
    add_string(&parts[3], event_name);

    /* A size of zero would mean that the file is unfinished. */
    fwrite(&round_mark, sizeof round_mark, 1, file);
    const uint64_t data_end = (uint64_t)ftello(file);
    uint64_t offset = data_end + COUNT_OF(features) * SECTION_SIZE, bits = 0;
    for (size_t i = 0; i < COUNT_OF(features); offset += parts[i++].length) {
        fwrite((uint64_t[]){offset, parts[i].length}, SECTION_SIZE, 1, file);
        bits |= UINT64_C(1) << features[i];
    }
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        fwrite(parts[i].data, parts[i].length, 1, file);
        text_free(&parts[i]);
    }
    put_start(file, attr, data_end - sizeof(struct file_start), bits);
}
