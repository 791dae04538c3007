#include "load/formats.h"

#include "load/foreign.h"

extern const struct format callgrind_format;
extern const struct format chrome_format;
extern const struct format cprofile_format;
extern const struct format folded_format;
extern const struct format gcov_format;
extern const struct format gmem_format;
extern const struct format gmon_format;
extern const struct format heaptrack_format;
extern const struct format massif_format;
extern const struct format mlpd_format;
extern const struct format perf_format;
extern const struct format perf_script_format;
extern const struct format pprof_format;
extern const struct format snapshot_format;
extern const struct format v8_format;

/* Formats with a magic number first, and the loosest text last. */
static const struct format *const formats[] = {
    &gmon_format,      &mlpd_format,   &perf_format,      &gmem_format,        &snapshot_format,
    &cprofile_format,  &pprof_format,  &chrome_format,    &v8_format,          &gcov_format,
    &heaptrack_format, &massif_format, &callgrind_format, &perf_script_format, &folded_format,
};

const struct format *recognise_format(struct bytes head, enum probe least)
{
    head.size = MINIMUM(head.size, PROBE_SIZE);
    const struct format *maybe = NULL;
    for (size_t i = 0; head.size && i < COUNT_OF(formats); i++) {
        const enum probe fit = formats[i]->probe(head);
        if (fit == PROBE_YES)
            return formats[i];
        if (fit == PROBE_MAYBE && !maybe)
            maybe = formats[i];
    }
    return least == PROBE_YES || is_foreign(head) ? NULL : maybe;
}

char *recording_in_folder(const char *folder)
{
    char *entry = NULL;
    for (size_t i = 0; !entry && i < COUNT_OF(formats); i++)
        if (formats[i]->entry_of_folder)
            entry = formats[i]->entry_of_folder(folder);
    return entry;
}
