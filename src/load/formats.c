#include "load/formats.h"

#include <string.h>

#include "base/system.h"

extern const struct format callgrind_format;
extern const struct format folded_format;
extern const struct format gcov_format;
extern const struct format gmem_format;
extern const struct format gmon_format;
extern const struct format mlpd_format;
extern const struct format perf_format;
extern const struct format perf_script_format;
extern const struct format pprof_format;

/* Formats with a magic number first, and the loosest text last. */
static const struct format *const formats[] = {
    &gmon_format, &mlpd_format,      &perf_format,        &gmem_format,   &pprof_format,
    &gcov_format, &callgrind_format, &perf_script_format, &folded_format,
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
    return least == PROBE_YES ? NULL : maybe;
}

char *recording_in_folder(const char *folder)
{
    char *entry = NULL;
    for (size_t i = 0; !entry && i < COUNT_OF(formats); i++)
        if (formats[i]->entry_of_folder)
            entry = formats[i]->entry_of_folder(folder);
    return entry;
}

static bool is_source_file(const char *name)
{
    static const char *const suffixes[] = {".c",   ".h",  ".cc",  ".cpp", ".cxx",
                                           ".hpp", ".f",  ".f90", ".F90", ".adb",
                                           ".ads", ".ml", ".rs",  ".cs",  ".go"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (ends_with(name, suffixes[i]))
            return true;
    return false;
}

static const char *explanation(const char *name, struct bytes head)
{
    static const char gprof_report[] =
        "this is gprof's printed report. Open the gmon.out that it was made from.";
    static const struct {
        const char *mark, *explanation;
    } lookalikes[] = {
        {"version https://git-lfs",
         "this is a Git LFS pointer, not the profile. Fetch the file with `git lfs pull`."},
        {"Flat profile:", gprof_report},
        {"index % time", gprof_report},
        {"# Overhead", "this is the text of `perf report`. Open the perf.data that it was made "
                       "from, or the output of `perf script`."},
        {"# Children", "this is the text of `perf report`. Open the perf.data that it was made "
                       "from, or the output of `perf script`."},
        {"Mono log profiler data",
         "this is the text of mprof-report. Open the .mlpd that it was made from."},
        {"Profile data file '",
         "this is the text of callgrind_annotate. Open the callgrind.out that it was made from."},
        {"0:Source:", "this is gcov's annotated source. Open the .gcda file, or the output of "
                      "`gcov --json-format`."},
    };
    if (!head.size)
        return "the file is empty. Its profiler has written nothing yet, or was stopped first: "
               "let the program exit normally and open it again.";
    if (is_source_file(name))
        return "this is source code, not a profile. Build it with -g -pg, run it, and open the "
               "gmon.out that it writes; or run it under `proftui -- COMMAND`.";
    if (ends_with(name, ".gcno"))
        return "this is the compiler's half of gcov's data, with no counts. Open the .gcda file "
               "that the program writes beside it.";
    if (head.size >= 2 && memcmp(head.data, "\xff\xfe", 2) == 0)
        return "this text is in UTF-16. Convert it with `iconv -f UTF-16 -t UTF-8`.";
    if (!memchr(head.data, '\n', head.size) && !memchr(head.data, '\0', head.size) &&
        memchr(head.data, '\r', head.size))
        return "its lines end in carriage returns alone. Convert it with `tr '\\r' '\\n'`.";
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (memmem(head.data, MINIMUM(head.size, PROBE_SIZE), lookalikes[i].mark,
                   strlen(lookalikes[i].mark)))
            return lookalikes[i].explanation;
    return "not a profile that proftui knows, or its start is damaged. Open a gmon.out, "
           "perf.data, .mlpd, callgrind, gcov, gmem.out or pprof file, `perf script` text or "
           "folded stacks.";
}

void explain_unrecognised(const char *name, struct bytes head, struct error *error)
{
    fail(error, "%s: %s", name, explanation(name, head));
}
