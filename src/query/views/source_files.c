#include "query/views/source_files.h"

#include <fts.h>
#include <string.h>

#include "base/system.h"

enum { LARGEST_SOURCE = 64 << 20, MOST_SEARCHED = 50000, TAB_WIDTH = 8, LONGEST_SHOWN_LINE = 4096 };

static bool is_below(const char *real_path, const char *folder)
{
    char *top = folder ? realpath(folder, NULL) : NULL;
    const bool is_inside = top && starts_with(real_path, top) &&
                           (real_path[strlen(top)] == '/' || strcmp(top, "/") == 0);
    free(top);
    return is_inside;
}

/* The path to read it by, or NULL. */
static const char *within_reach(struct source_files *files, struct source_file *file,
                                const char *path)
{
    if (files->reach == ANY_FILE)
        return path;
    char *real = realpath(path, NULL);
    const bool is_allowed =
        real && (is_below(real, files->folder) ||
                 (files->reach == NAMED_FILE && strcmp(base_name(real), base_name(path)) == 0));
    file->is_withheld = !is_allowed;
    file->real_path = is_allowed ? arena_string(files->strings, real) : NULL;
    free(real);
    return file->real_path;
}

static bool try_path(struct source_files *files, struct source_file *file, const char *path)
{
    struct stat status;
    text_clear(&file->content);
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size <= 0)
        return false;
    const char *readable = within_reach(files, file, path);
    file->found = readable && read_regular(readable, LARGEST_SOURCE, &file->content);
    if (file->found) {
        file->path = arena_string(files->strings, path);
        file->modified = modified_time(&status);
    }
    return file->found;
}

/* Tries ever shorter tails of the recorded path, since a tree is usually moved as a whole. */
static bool try_below(struct source_files *files, struct source_file *file, const char *folder)
{
    for (const char *tail = file->recorded_path; tail && !file->found; tail = strchr(tail, '/')) {
        tail += *tail == '/';
        char *path = format_string("%s/%s", folder, tail);
        try_path(files, file, path);
        free(path);
    }
    return file->found;
}

static bool search_by_name(struct source_files *files, struct source_file *file)
{
    char *roots[] = {copy_string(files->folder), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    const FTSENT *entry;
    for (int left = MOST_SEARCHED; walk && left && !file->found && (entry = fts_read(walk)); left--)
        if (strcmp(entry->fts_name, base_name(file->recorded_path)) == 0)
            try_path(files, file, entry->fts_path);
    if (walk)
        fts_close(walk);
    free(roots[0]);
    return file->found;
}

static void split_lines(struct source_file *file)
{
    char *at = file->content.data, *const end = at + file->content.length;
    if (starts_with(at, "\xef\xbb\xbf"))
        at += 3;
    while (at < end) {
        char *line_end = memchr(at, '\n', (size_t)(end - at));
        line_end = line_end ? line_end : end;
        *line_end = '\0';
        if (line_end > at && line_end[-1] == '\r')
            line_end[-1] = '\0';
        ARRAY_PUSH(file->lines, at);
        at = line_end + 1;
    }
}

static const char not_kept[] = "";

static void take_kept(struct source_files *files, struct source_file *file,
                      const struct kept_source *kept)
{
    file->found = true;
    file->path = arena_string(files->strings, kept->path);
    file->modified = kept->modified;
    while (file->lines.count < kept->line_count)
        ARRAY_PUSH(file->lines, not_kept);
    ARRAY_EACH (line, kept->lines)
        if (line->number - 1 < file->lines.count)
            file->lines.items[line->number - 1] = line->text;
}

bool source_has_line(const struct source_file *file, uint32_t line)
{
    return line && line <= file->lines.count && file->lines.items[line - 1] != not_kept;
}

const struct source_file *source_file(struct source_files *files, const char *recorded_path)
{
    ARRAY_EACH (known, files->files)
        if (known->recorded_path == recorded_path)
            return known;
    struct source_file file = {.recorded_path = recorded_path,
                               .path = arena_string(files->strings, recorded_path)};
    const struct kept_source *kept = sources_find(files->kept, recorded_path);
    if (kept)
        take_kept(files, &file, kept);
    else if (try_path(files, &file, recorded_path) ||
             (files->folder &&
              (try_below(files, &file, files->folder) || search_by_name(files, &file))))
        split_lines(&file);
    ARRAY_PUSH(files->files, file);
    return &ARRAY_LAST(files->files);
}

const char *source_line(struct source_files *files, const struct source_file *file, uint32_t line)
{
    if (!source_has_line(file, line))
        return NULL;
    char expanded[LONGEST_SHOWN_LINE + TAB_WIDTH];
    size_t length = 0;
    for (const char *at = file->lines.items[line - 1]; *at && length < LONGEST_SHOWN_LINE; at++) {
        do
            expanded[length++] = (char)(*at == '\t' || *at == '\f' ? ' ' : *at);
        while (*at == '\t' && length % TAB_WIDTH);
    }
    return arena_string_n(files->strings, expanded, length);
}

void source_files_free(struct source_files *files)
{
    ARRAY_EACH (file, files->files) {
        text_free(&file->content);
        ARRAY_FREE(file->lines);
    }
    ARRAY_FREE(files->files);
}
