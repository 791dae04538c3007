#include "engine/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"
#include "load/formats.h"
#include "report/output.h"

enum { GLANCE_SIZE = 1024 };

struct candidate {
    char *path;
    uint64_t modified;
    const struct format *format;
    bool is_certain;
};

struct candidates {
    ARRAY(struct candidate) list;
};

static const char *keep(struct inputs *inputs, const char *path)
{
    return pool_intern(&inputs->names, path, strlen(path));
}

static bool is_known(struct inputs *inputs, const char *path)
{
    const size_t before = inputs->names.entries.count;
    keep(inputs, path);
    return inputs->names.entries.count == before;
}

static void add_file(struct inputs *inputs, const char *path)
{
    if (!is_known(inputs, path))
        ARRAY_PUSH(inputs->files, keep(inputs, path));
}

static struct bytes glance_at(int fd, uint8_t head[GLANCE_SIZE])
{
    const ssize_t got = pread(fd, head, GLANCE_SIZE, 0);
    return (struct bytes){head, got > 0 ? (size_t)got : 0};
}

static bool is_executable(const char *path)
{
    const int fd = open_regular(path, NULL);
    if (fd < 0)
        return false;
    uint8_t head[GLANCE_SIZE];
    const struct bytes start = glance_at(fd, head);
    close(fd);
    return binary_recognise(start.data, start.size);
}

/* Most files show what they are at a glance, which matters with thousands of them. */
static void examine(struct candidate *candidate)
{
    struct stat status;
    const int fd = open_regular(candidate->path, &status);
    if (fd < 0)
        return;
    candidate->modified = modified_time(&status);
    struct input *input = input_from_fd(fd, candidate->path);
    uint8_t head[GLANCE_SIZE];
    const struct bytes start = glance_at(fd, head);
    candidate->format = recognise_format(start, PROBE_YES);
    if (!candidate->format && !binary_recognise(start.data, start.size))
        candidate->format = recognise_format(input_peek(input, PROBE_SIZE), PROBE_YES);
    candidate->is_certain = candidate->format;
    if (!candidate->format && !binary_recognise(start.data, start.size))
        candidate->format = recognise_format(input_peek(input, PROBE_SIZE), PROBE_MAYBE);
    input_close(input);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && !ends_with(entry->d_name, DRAFT_ENDING);
}

/* In the natural order of their names. */
static void examine_folder(const char *folder, struct candidates *found)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_visible, versionsort);
    const bool is_current = strcmp(folder, ".") == 0;
    for (int i = 0; i < count; i++) {
        struct candidate candidate = {
            .path =
                format_string("%s%s%s", is_current ? "" : folder,
                              is_current || ends_with(folder, "/") ? "" : "/", entries[i]->d_name)};
        char *entry = entries[i]->d_type == DT_REG ? NULL : recording_in_folder(candidate.path);
        if (entry) {
            free(candidate.path);
            candidate.path = entry;
        }
        examine(&candidate);
        ARRAY_PUSH(found->list, candidate);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

static void find_candidates(const char *folder, struct candidates *found)
{
    examine_folder(folder, found);
    bool any_certain = false;
    ARRAY_EACH (candidate, found->list)
        any_certain |= candidate->is_certain;
    /* Files that only might be profiles count where no other is. */
    ARRAY_EACH (candidate, found->list)
        if (any_certain && !candidate->is_certain)
            candidate->format = NULL;
}

static void free_candidates(struct candidates *found)
{
    ARRAY_EACH (candidate, found->list)
        free(candidate->path);
    ARRAY_FREE(found->list);
}

/* perf keeps the run before as NAME.old, and gprof -s adds files up in gmon.sum. Beside the others,
 * each would count twice or spoil the sum. */
static bool is_by_product(const char *path)
{
    return ends_with(path, ".old") || strcmp(base_name(path), "gmon.sum") == 0;
}

static unsigned kind_of(const struct candidate *candidate)
{
    return strcmp(candidate->format->name, "snapshot") == 0 ? FOLDER_SNAPSHOTS : FOLDER_RECORDINGS;
}

/* A snapshot beside a recording is most likely of that recording, and would count twice. So a
 * folder gives the kind of its newest file, and later on only more of what it gave. */
static void keep_one_kind(struct inputs *inputs, struct candidates *found, bool is_rescan)
{
    const struct candidate *newest = NULL;
    ARRAY_EACH (candidate, found->list)
        if (candidate->format && (!newest || candidate->modified > newest->modified))
            newest = candidate;
    const unsigned kinds = is_rescan ? inputs->folder_kinds : newest ? kind_of(newest) : 0;
    inputs->folder_kinds |= kinds;
    ARRAY_EACH (candidate, found->list)
        if (candidate->format && !(kind_of(candidate) & kinds)) {
            if (!is_rescan)
                inputs->passed_over = arena_string(&inputs->names.arena, candidate->path);
            candidate->format = NULL;
        }
}

static size_t add_folder(struct inputs *inputs, const char *folder, bool is_rescan)
{
    struct candidates found = {0};
    find_candidates(folder, &found);
    keep_one_kind(inputs, &found, is_rescan);
    size_t added = 0;
    for (int by_products = 0; by_products <= 1 && !added; by_products++)
        ARRAY_EACH (candidate, found.list)
            if (candidate->format && is_by_product(candidate->path) == by_products) {
                add_file(inputs, candidate->path);
                added++;
            }
    free_candidates(&found);
    return added;
}

static int newest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    /* Counts of lines are written at the same exit as the profile that they belong beside. */
    const bool a_adds = a->format && a->format->loads_last,
               b_adds = b->format && b->format->loads_last;
    return a_adds != b_adds ? COMPARE(a_adds, b_adds) : COMPARE(b->modified, a->modified);
}

static bool belongs_to(const struct candidate *candidate, struct binary *binary)
{
    struct error unused;
    struct input *input =
        candidate->format->belongs_to ? input_open(candidate->path, &unused) : NULL;
    const bool belongs = input && candidate->format->belongs_to(input, binary);
    input_close(input);
    return belongs;
}

static bool add_newest(struct inputs *inputs, struct error *error)
{
    struct binaries *binaries = binaries_new(NULL);
    struct binary *binary =
        inputs->executable ? binaries_open(binaries, inputs->executable, error) : NULL;
    const bool usable = binary || !inputs->executable;
    struct candidates found = {0};
    if (usable)
        find_candidates(".", &found);
    char *beside = binary ? folder_of(inputs->executable) : NULL;
    if (beside && strcmp(beside, ".") != 0)
        find_candidates(beside, &found);
    ARRAY_SORT(found.list, newest_first);
    ARRAY_EACH (candidate, found.list)
        if (!inputs->files.count && candidate->format && (!binary || belongs_to(candidate, binary)))
            add_file(inputs, candidate->path);
    free(beside);
    free_candidates(&found);
    binaries_free(binaries);

    if (inputs->files.count || !usable)
        return usable;
    if (inputs->executable)
        return fail(
            error,
            "%s: no profile of this program is in the current folder or beside it. Name "
            "one, or make one: build it with -pg and run it, or use `proftui -- %s%s [ARG]...`.",
            inputs->executable,
            ends_with(inputs->executable, ".exe") ? "mono "
            : strchr(inputs->executable, '/')     ? ""
                                                  : "./",
            inputs->executable);
    return fail(error,
                "no profile in the current folder. Name one (gmon.out, perf.data, .mlpd), or "
                "run a program with `proftui -- COMMAND`. See `proftui --help`.");
}

static bool add_path(struct inputs *inputs, const char *path, struct error *error)
{
    struct stat status;
    if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        char *entry = recording_in_folder(path);
        const bool is_recording = entry;
        if (is_recording)
            add_file(inputs, entry);
        else
            ARRAY_PUSH(inputs->folders, keep(inputs, path));
        free(entry);
        if (!is_recording && access(path, R_OK | X_OK) != 0)
            return fail(error, "%s: %s. Ask its owner for access, or run as that user.", path,
                        strerror(errno));
        return is_recording || add_folder(inputs, path, false) ||
               fail(error,
                    "%s: no profile in this folder. Name the folder that the program ran in, "
                    "or use --wait if it is still running.",
                    path);
    }
    if (!is_executable(path)) {
        add_file(inputs, path);
        return true;
    }
    if (inputs->executable && strcmp(inputs->executable, path) != 0)
        return fail(error,
                    "%s: two executables were given, this and %s. Give only the one that was "
                    "profiled.",
                    path, inputs->executable);
    inputs->executable = keep(inputs, path);
    return true;
}

bool inputs_find(struct inputs *inputs, struct paths_given paths, const char *executable,
                 struct error *error)
{
    inputs->executable = arena_string(&inputs->names.arena, executable);
    for (size_t i = 0; i < paths.count; i++)
        if (!add_path(inputs, paths.list[i], error))
            return false;
    inputs->is_newest = !inputs->files.count;
    return !inputs->is_newest || add_newest(inputs, error);
}

bool inputs_rescan(struct inputs *inputs)
{
    const size_t before = inputs->files.count;
    ARRAY_EACH (folder, inputs->folders)
        add_folder(inputs, *folder, true);
    return inputs->files.count > before;
}

void each_profile_in(const char *folder,
                     void (*visit)(void *state, const char *path, const struct format *format,
                                   uint64_t modified),
                     void *state)
{
    struct candidates found = {0};
    examine_folder(folder, &found);
    ARRAY_EACH (candidate, found.list)
        if (candidate->format)
            visit(state, candidate->path, candidate->format, candidate->modified);
    free_candidates(&found);
}

void inputs_free(struct inputs *inputs)
{
    ARRAY_FREE(inputs->files);
    ARRAY_FREE(inputs->folders);
    pool_free(&inputs->names);
    *inputs = (struct inputs){0};
}
