#include "live/source.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

const char *command_line(struct profile *profile, char *const *words)
{
    struct text line = {0};
    for (char *const *word = words; *word; word++) {
        const char *quote = !**word || strpbrk(*word, " \t") ? "'" : "";
        text_format(&line, "%s%s%s%s", word == words ? "" : " ", quote, *word, quote);
    }
    const char *kept = profile_string(profile, text_string(&line));
    text_free(&line);
    return kept;
}

metric_id clock_metric(const struct profile *profile)
{
    for (metric_id id = 0; id < profile->metrics.count; id++)
        if (strcmp(profile->metrics.items[id].name, CLOCK_METRIC) == 0)
            return id;
    return NO_ID;
}

uint64_t sampled_time(const struct watched *watched)
{
    const metric_id clock = clock_metric(watched->profile);
    return clock == NO_ID
               ? 0
               : profile_metric_total(watched->profile, clock).value - watched->earlier.sampled;
}

bool offer_metric(struct watched *watched, const char *name)
{
    const char *asked = watched->options->metric;
    const bool is_chosen = asked && !watched->has_asked_metric && strcmp(asked, name) == 0;
    watched->has_asked_metric |= is_chosen;
    pool_id(&watched->offered_metrics, name, strlen(name));
    return is_chosen;
}

static bool cannot_save(const char *path, struct error *error)
{
    return fail(error,
                "%s: cannot save there: %s. Give --save a folder that you can write to, with room "
                "on its disk.",
                path, strerror(errno));
}

bool target_make_save_folder(const char *folder, struct error *error)
{
    char *path = format_string("%s/", folder);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    const bool is_usable = access(path, W_OK | X_OK) == 0 || cannot_save(folder, error);
    free(path);
    return is_usable;
}

bool save_is_possible(const struct watched *watched, const char *name, struct error *error)
{
    if (!watched->options->save_folder)
        return true;
    char *path = format_string("%s/%s", watched->options->save_folder, name);
    const int fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    const bool is_possible = fd >= 0 || errno == ENOENT || cannot_save(path, error);
    close(fd);
    free(path);
    return is_possible;
}

FILE *save_open(const struct watched *watched, const char *name, mode_t mode, struct error *error)
{
    char *path = format_string("%s/%s", watched->options->save_folder, name);
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, mode);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file)
        cannot_save(path, error);
    free(path);
    return file;
}

bool save_close(const struct watched *watched, FILE *file, struct error *error)
{
    const bool failed = ferror(file);
    return (fclose(file) == 0 && !failed) || cannot_save(watched->options->save_folder, error);
}

bool save_copy(const struct watched *watched, const char *name, int fd, struct error *error)
{
    FILE *file = save_open(watched, name, 0666, error);
    char chunk[64 * 1024];
    for (off_t at = 0, got; file && (got = pread(fd, chunk, sizeof chunk, at)) > 0; at += got)
        fwrite(chunk, (size_t)got, 1, file);
    return file && save_close(watched, file, error);
}
