#include "report/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const struct file_kind *file_kind_of(const char *path)
{
    static const struct file_kind kinds[] = {
        {".svg", true, EXPORT_SVG},     {".folded", true, EXPORT_FOLDED},
        {".pb.gz", true, EXPORT_PPROF}, {".pprof", true, EXPORT_PPROF},
        {".json", false, REPORT_JSON},  {".tsv", false, REPORT_TSV},
        {"", false, REPORT_TEXT},
    };
    const struct file_kind *kind = kinds;
    while (!ends_with(path, kind->ending))
        kind++;
    return kind;
}

answer_writer *report_writer(enum report_format format)
{
    static answer_writer *const writers[] = {write_text_report, write_tsv_report,
                                             write_json_report};
    return writers[format];
}

answer_writer *export_writer(enum export_format format)
{
    static answer_writer *const writers[] = {write_folded, write_svg, write_pprof};
    return writers[format];
}

/* Closes `fd`. Returns 0 or the reason. */
static int write_to(int fd, answer_writer *writer, const struct answer *answer)
{
    FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
    if (!out)
        return errno;
    char buffer[64 * 1024];
    setvbuf(out, buffer, _IOFBF, sizeof buffer);
    errno = 0;
    writer(out, answer);
    int failure = 0;
    if (fflush(out) != 0 || ferror(out))
        failure = errno ? errno : EIO;
    if (fclose(out) != 0 && !failure)
        failure = errno;
    return failure == EPIPE ? 0 : failure;
}

static int replace(const char *path, const struct stat *old, answer_writer *writer,
                   const struct answer *answer)
{
    if (old && access(path, W_OK) != 0)
        return errno;
    char *target = old ? realpath(path, NULL) : copy_string(path);
    if (!target)
        return errno;
    char *draft = format_string("%s.%d.part", target, (int)getpid());
    const int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0 && old)
        fchmod(fd, old->st_mode & 0777);
    int failure = write_to(fd, writer, answer);
    if (!failure && rename(draft, target) != 0)
        failure = errno;
    if (failure && fd >= 0)
        unlink(draft);
    free(draft);
    free(target);
    return failure;
}

bool write_output(const char *path, answer_writer *writer, const struct answer *answer,
                  struct error *error)
{
    struct stat old;
    int failure;
    if (!path || strcmp(path, "-") == 0) {
        path = "standard output";
        failure = write_to(dup(STDOUT_FILENO), writer, answer);
    } else if (stat(path, &old) != 0) {
        failure = replace(path, NULL, writer, answer);
    } else if (S_ISREG(old.st_mode)) {
        failure = replace(path, &old, writer, answer);
    } else {
        failure = write_to(open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY), writer, answer);
    }
    const bool is_full = failure == ENOSPC || failure == EDQUOT || failure == EFBIG;
    return !failure ||
           fail(error, "%s: cannot write: %s. %s.", path, strerror(failure),
                is_full ? "Free some space, or write it elsewhere"
                        : "Check the folder and its permissions, or write it elsewhere");
}
