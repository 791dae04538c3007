#include "engine/rescue.h"

#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/system.h"
#include "report/output.h"

/* Its time is that of the last mention. */
#define MENTION_STAMP ".mentioned"

enum { MOST_KEPT = 5, LONGEST_STEM = 40 };

/* NULL if there is no home. */
static char *state_folder(void)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && *state == '/')
        return format_string("%s/proftui/", state);
    return home && *home ? format_string("%s/.local/state/proftui/", home) : NULL;
}

char *rescue_path(const char *program)
{
    char *folder = state_folder(), when[32];
    const bool is_usable = folder && make_folders(folder, 0700);
    char *stem = copy_string_n(program, LONGEST_STEM);
    for (char *at = stem; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '_';
    strftime(when, sizeof when, "%Y%m%d-%H%M%S",
             localtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    char *path =
        format_string("%s%s-%s-%d" SNAPSHOT_ENDING, is_usable ? folder : "", stem, when, getpid());
    free(stem);
    free(folder);
    return path;
}

static uint64_t time_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? modified_time(&status) : 0;
}

static int newest_first(const void *left, const void *right)
{
    const uint64_t a = time_of(*(char *const *)left), b = time_of(*(char *const *)right);
    return COMPARE(b, a);
}

static glob_t list_rescued(const char *folder)
{
    glob_t found = {0};
    char *pattern = format_string("%s*" SNAPSHOT_ENDING, folder);
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, newest_first);
    free(pattern);
    return found;
}

void rescue_prune(void)
{
    char *folder = state_folder();
    if (!folder)
        return;
    glob_t found = list_rescued(folder);
    for (size_t i = MOST_KEPT; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
    free(folder);
}

char *rescue_mention(bool may_repeat)
{
    char *folder = state_folder(), *sentence = NULL;
    if (!folder)
        return NULL;
    glob_t found = list_rescued(folder);
    char *stamp = format_string("%s" MENTION_STAMP, folder);
    if (found.gl_pathc && (may_repeat || time_of(found.gl_pathv[0]) > time_of(stamp))) {
        sentence =
            format_string("An unsaved run was kept. Open it with: proftui %s", found.gl_pathv[0]);
        const int fd = open(stamp, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
        futimens(fd, NULL);
        close(fd);
    }
    globfree(&found);
    free(stamp);
    free(folder);
    return sentence;
}
