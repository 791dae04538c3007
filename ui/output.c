#include "ui/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"
#include "live/transcript.h"
#include "ui/sheet.h"

enum { SHOWN_TAIL = 256 * 1024, MOST_PRINTED = 32 * 1024 };

static struct transcript *transcript;
static uint64_t drawn_size;

int output_open(struct error *error)
{
    int fd = -1;
    transcript = transcript_open(&fd, error);
    return fd;
}

void output_mark_new_run(int fd)
{
    struct text nothing = {0};
    if (transcript_end(transcript, 0, &nothing))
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

bool output_has_grown(void)
{
    struct text nothing = {0};
    return transcript_end(transcript, 0, &nothing) != drawn_size;
}

void output_draw(struct app *app, struct area area)
{
    struct text bytes = {0};
    const uint64_t size = transcript_end(transcript, SHOWN_TAIL, &bytes);
    drawn_size = size;
    struct sheet sheet = {.width = area.width};
    struct text heading = {0};
    text_add(&heading, size ? "The command's output" : "The command has printed nothing.");
    if (size > SHOWN_TAIL)
        text_format(&heading, ": the end of %s. More is kept in a file when you quit",
                    figure_bytes(size).text);
    struct pen pen = pen_in(take_top(&area, 1), 0);
    pen_skip(&pen, 1);
    pen_write_cut(&pen, STYLE_STRONG, text_string(&heading));
    text_free(&heading);
    for (const char *at = text_string(&bytes), *end = at + bytes.length; at < end;) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        add_line(&sheet, at, line_end ? line_end : end);
        at = line_end ? line_end + 1 : end;
    }
    text_free(&bytes);
    /* At the end it stays at the end, as more arrives. */
    const size_t last_top = sheet.lines.count - MINIMUM(sheet.lines.count, (size_t)area.height);
    size_t top = app->overlay_follows ? last_top : app->overlay_top;
    sheet_draw(&sheet, area, &top);
    app->overlay_top = top;
    app->overlay_follows = top == last_top;
}

static void keep_in_file(const struct text *kept, uint64_t size)
{
    char *path = format_string("%s/proftui-output-XXXXXX", temporary_folder());
    const int fd = mkostemp(path, O_CLOEXEC);
    errno = fd < 0 ? errno : ENOSPC;
    const bool is_kept = fd >= 0 && write(fd, kept->data, kept->length) == (ssize_t)kept->length;
    if (!is_kept) {
        const char *cause = strerror(errno);
        fwrite(kept->data + kept->length - MOST_PRINTED, MOST_PRINTED, 1, stdout);
        fflush(stdout);
        fprintf(stderr,
                "That is the end of the command's output. The rest could not be kept in %s: %s.\n",
                temporary_folder(), cause);
    } else if (size > 2 * TRANSCRIPT_PART) {
        fprintf(stderr, "The first and the last %s of the command's output (%s) are kept in %s\n",
                figure_bytes(TRANSCRIPT_PART).text, figure_bytes(size).text, path);
    } else {
        fprintf(stderr, "The command's output (%s) is kept in %s\n", figure_bytes(size).text, path);
    }
    if (fd >= 0 && (!is_kept || ferror(stderr)))
        unlink(path);
    close(fd);
    free(path);
}

void output_close(bool is_attended)
{
    struct text kept = {0};
    const uint64_t size = transcript_finish(transcript, &kept);
    const size_t printed = (size_t)MINIMUM(size, MOST_PRINTED);
    if (size > printed && is_attended)
        keep_in_file(&kept, size);
    else if (size)
        fwrite(kept.data + kept.length - printed, printed, 1, stdout);
    fflush(stdout);
    transcript_close(transcript);
    text_free(&kept);
}
