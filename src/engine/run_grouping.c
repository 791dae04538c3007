#include "engine/run_grouping.h"

#include <ctype.h>
#include <dirent.h>
#include <string.h>

#include "base/system.h"
#include "engine/reading.h"

/* Ranks do not all end at the same moment. */
#define EXIT_SPREAD (500 * MILLISECOND)

struct dated_file {
    const char *path, *program, *format; /* the last two may be NULL */
    uint64_t kind;                       /* files of different kinds are never of one run */
    uint64_t start, end;
};

struct run_finder {
    struct runs *runs;
    ARRAY(struct dated_file) files;
};

static const char *program_of(const struct origin *origin, struct arena *strings)
{
    if (origin->executable)
        return arena_string(strings, base_name(origin->executable));
    return origin->command
               ? base_name(arena_string_n(strings, origin->command, strcspn(origin->command, " ")))
               : NULL;
}

/* What gmon.out.17 and gmon.out.204 have in common. */
static uint64_t hash_without_digits(const char *name)
{
    uint64_t hash = 0;
    for (; *name; name++)
        hash = isdigit((unsigned char)*name) ? hash : hash_pair(hash, (unsigned char)*name);
    return hash;
}

/* By origin: as long as its clock ran, or else as the time that was sampled in it. */
static uint64_t *measure_durations(const struct profile *profile)
{
    uint64_t *durations = allocate_zeroed(profile->origins.count, sizeof *durations);
    for (size_t i = 0; i < profile->samples.series.count; i++) {
        const struct series *series = &profile->samples.series.items[i];
        uint64_t *duration = &durations[profile->threads.items[series->thread].origin];
        if (profile->metrics.items[series->metric].unit == UNIT_SECONDS)
            *duration = MAXIMUM(*duration, profile->samples.series_totals.items[i].value);
    }
    for (size_t i = 0; i < profile->origins.count; i++) {
        const struct clock *clock = &profile->origins.items[i].clock;
        durations[i] = clock->started ? clock->last - clock->first : durations[i];
    }
    return durations;
}

static int by_kind_then_newest(const void *left, const void *right)
{
    const struct dated_file *a = left, *b = right;
    return a->kind != b->kind ? COMPARE(a->kind, b->kind)
           : a->end != b->end ? COMPARE(b->end, a->end)
                              : strverscmp(a->path, b->path);
}

static int newest_first(const void *left, const void *right)
{
    const struct run_files *a = left, *b = right;
    return a->modified != b->modified ? COMPARE(b->modified, a->modified)
                                      : COMPARE(a->paths.start, b->paths.start);
}

static void add_file(struct run_finder *finder, struct dated_file file, uint64_t duration)
{
    /* Half, since a run that follows another at once starts just as that one ends. */
    file.start = file.end - MINIMUM(file.end, MAXIMUM(duration / 2, EXIT_SPREAD));
    file.kind =
        file.program ? hash_string(file.program) : hash_without_digits(base_name(file.path));
    file.path = arena_string(&finder->runs->strings, file.path);
    file.format = arena_string(&finder->runs->strings, file.format);
    ARRAY_PUSH(finder->files, file);
}

static struct runs *group_files(struct run_finder *finder)
{
    struct runs *runs = finder->runs;
    ARRAY_SORT(finder->files, by_kind_then_newest);
    uint64_t start = 0;
    ARRAY_EACH (file, finder->files) {
        if (file == finder->files.items || file->kind != file[-1].kind || file->end < start) {
            ARRAY_PUSH(runs->list, (struct run_files){file->program,
                                                      file->format,
                                                      {(uint32_t)runs->paths.count, 0},
                                                      file->end});
            start = file->start;
        }
        start = MINIMUM(start, file->start);
        ARRAY_PUSH(runs->paths, file->path);
        ARRAY_LAST(runs->list).paths.count++;
    }
    ARRAY_SORT(runs->list, newest_first);
    ARRAY_FREE(finder->files);
    return runs;
}

struct runs *find_runs(const struct reading *reading)
{
    const struct profile *profile = reading->context->profile;
    struct run_finder finder = {.runs = allocate_zeroed(1, sizeof *finder.runs)};
    uint64_t *durations = measure_durations(profile);
    ARRAY_EACH (file, reading->files) {
        const struct origin *origin = &profile->origins.items[file->origin];
        if (!file->put_off)
            add_file(&finder,
                     (struct dated_file){file->path, program_of(origin, &finder.runs->strings),
                                         origin->format, .end = modified_time(&file->status)},
                     durations[file->origin]);
    }
    free(durations);
    return group_files(&finder);
}

static void add_unread(void *finder, const char *path, const struct format *format,
                       uint64_t modified)
{
    add_file(finder, (struct dated_file){path, NULL, format->name, .end = modified}, 0);
}

struct runs *list_runs(const char *folder)
{
    struct run_finder finder = {.runs = allocate_zeroed(1, sizeof *finder.runs)};
    each_profile_in(folder, add_unread, &finder);
    return group_files(&finder);
}

void runs_free(struct runs *runs)
{
    if (!runs)
        return;
    ARRAY_FREE(runs->list);
    ARRAY_FREE(runs->paths);
    arena_free(&runs->strings);
    free(runs);
}

size_t count_siblings(const struct inputs *inputs)
{
    if (!inputs->is_newest)
        return 0;
    const char *path = inputs->files.items[0];
    char *folder = folder_of(path);
    DIR *listing = opendir(folder);
    free(folder);
    size_t count = 0;
    const char *name = base_name(path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        count += strcmp(entry->d_name, name) != 0 &&
                 hash_without_digits(entry->d_name) == hash_without_digits(name);
    if (listing)
        closedir(listing);
    return count;
}

static void note_siblings(const struct reading *reading, struct notes *notes)
{
    const size_t count = reading->siblings;
    char *folder = folder_of(reading->inputs.files.items[0]);
    if (count)
        note_set(notes, NOTE_MIXED_INPUTS, "",
                 "Only the newest file is open, and %zu more like it %s left out: open them with "
                 "`proftui %s`. Each process or rank writes a file of its own.",
                 count, count == 1 ? "is" : "are", folder);
    free(folder);
}

static void note_runs(const struct reading *reading, struct notes *notes)
{
    struct runs *runs = find_runs(reading);
    const char *first = NULL, *other = NULL;
    ARRAY_EACH (run, runs->list) {
        other = !other && first && run->program && strcmp(run->program, first) != 0 ? run->program
                                                                                    : other;
        first = first ? first : run->program;
    }
    /* Whoever names several runs of one program means to add them up. */
    if (other)
        note_set(notes, NOTE_MIXED_INPUTS, "",
                 "These files are of different programs, such as %s and %s, and are added up. Name "
                 "only the files of one.",
                 first, other);
    else if (runs->list.count > 1 && reading->inputs.folders.count)
        note_set(notes, NOTE_MIXED_INPUTS, "",
                 "These files seem to be of %zu runs, and are added up. Name only the files of "
                 "one: the newest has %s.",
                 runs->list.count, runs->paths.items[runs->list.items[0].paths.start]);
    runs_free(runs);
}

void note_mixed_inputs(const struct reading *reading)
{
    struct notes *notes = &reading->context->profile->notes;
    note_withdraw(notes, NOTE_MIXED_INPUTS, "");
    if (reading->inputs.passed_over)
        note_set(notes, NOTE_MIXED_INPUTS, "kinds",
                 "%s is left out, since a recording and its snapshot would count twice. The folder "
                 "holds both kinds of file, and the newer kind is open. Name any others.",
                 reading->inputs.passed_over);
    if (reading->inputs.is_newest)
        note_siblings(reading, notes);
    else if (reading->files.count > 1)
        note_runs(reading, notes);
}
