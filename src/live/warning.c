#include "live/warning.h"

#include "base/text.h"

#include <unistd.h>

void warn_at_once(struct profile *profile, const struct target_options *options,
                  const char *subject, const char *text)
{
    note_set(&profile->notes, NOTE_LIVE_LIMITED, subject, "%s", text);
    if (options->output_fd != STDERR_FILENO)
        return;
    struct text line = {0};
    text_add_clean(&line, text);
    dprintf(STDERR_FILENO, "proftui: %s\n", line.data);
    text_free(&line);
}
