#include "ui/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "ui/sheet.h"

enum { SHOWN_TAIL = 256 * 1024, MOST_PRINTED = 32 * 1024 };

static char *path;

int output_open(struct error *error)
{
    const char *folder = temporary_folder();
    path = format_string("%s/proftui-output-XXXXXX", folder);
    const int fd = mkostemp(path, O_APPEND | O_CLOEXEC);
    if (fd < 0)
        fail(error,
             "%s: cannot keep the command's output there: %s. Set TMPDIR to a folder that you can "
             "write to.",
             folder, strerror(errno));
    return fd;
}

static off_t size_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_size : 0;
}

void output_mark_new_run(int fd)
{
    if (size_of(fd))
        dprintf(fd, "\n---- the next run ----\n");
}

/* What a terminal would be left showing: no colours, and only the last of a progress line. */
static void add_line(struct sheet *sheet, const char *at, const char *end)
{
    struct text line = {0};
    for (; at < end; at++) {
        if (*at == '\033' && at + 1 < end && at[1] == '[') {
            for (at += 2; at + 1 < end && *at < '@';)
                at++;
        } else if (*at == '\t') {
            text_format(&line, "%*s", (int)(8 - line.length % 8), "");
        } else if (*at == '\r' && at + 1 < end) {
            text_clear(&line);
        } else if (*at != '\r') {
            text_add_n(&line, *at ? at : " ", 1);
        }
    }
    sheet_entry(sheet, STYLE_PLAIN, "", text_string(&line));
    text_free(&line);
}

void output_draw(struct app *app, struct area area)
{
    const off_t size = size_of(app->output_fd), start = MAXIMUM(size - SHOWN_TAIL, 0);
    char *bytes = allocate(SHOWN_TAIL);
    const ssize_t got = pread(app->output_fd, bytes, SHOWN_TAIL, start);
    struct sheet sheet = {.width = area.width};
    struct text heading = {0};
    text_add(&heading, got > 0 ? "The command's output" : "The command has printed nothing.");
    if (start)
        text_format(&heading, ": its end. All of it is in %s", path);
    struct pen pen = pen_in(take_top(&area, 1), 0);
    pen_skip(&pen, 1);
    pen_write_cut(&pen, STYLE_STRONG, text_string(&heading));
    text_free(&heading);
    for (const char *at = bytes, *end = bytes + MAXIMUM(got, 0); at < end;) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        add_line(&sheet, at, line_end ? line_end : end);
        at = line_end ? line_end + 1 : end;
    }
    free(bytes);
    /* At the end it stays at the end, as more arrives. */
    const size_t last_top = sheet.lines.count - MINIMUM(sheet.lines.count, (size_t)area.height);
    size_t top = app->overlay_follows ? last_top : app->overlay_top;
    sheet_draw(&sheet, area, &top);
    app->overlay_top = top;
    app->overlay_follows = top == last_top;
}

void output_close(int fd)
{
    char bytes[MOST_PRINTED];
    const off_t size = size_of(fd);
    const ssize_t got = size <= MOST_PRINTED ? pread(fd, bytes, sizeof bytes, 0) : -1;
    if (got == 0 || (got > 0 && write(STDOUT_FILENO, bytes, (size_t)got) == got))
        unlink(path);
    else
        fprintf(stderr, "The command's output (%s) is kept in %s\n",
                figure_bytes((uint64_t)size).text, path);
    close(fd);
    free(path);
}
