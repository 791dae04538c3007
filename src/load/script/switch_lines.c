#include "load/script/switch_lines.h"

#include <string.h>

#include "load/scan.h"
#include "model/profile.h"

/* Leaves what follows the first `mark`. */
static bool skip_past(struct line *line, const char *mark)
{
    const char *found = memmem(line->text, line->length, mark, strlen(mark));
    if (!found)
        return false;
    found += strlen(mark);
    *line = (struct line){found, line->length - (size_t)(found - line->text)};
    return true;
}

/* "SWITCH OUT preempt", or "SWITCH_CPU_WIDE IN  prev pid/tid: 1/1" */
bool split_switch_record(struct line record, struct printed_switch *printed)
{
    if (!take_prefix(&record, "SWITCH"))
        return false;
    take_prefix(&record, "_CPU_WIDE");
    *printed = (struct printed_switch){.is_leaving = line_is(take_word(&record), "OUT"),
                                       .next_tid = UNKNOWN_NUMBER};
    printed->is_preempted = line_is(take_word(&record), "preempt");
    return true;
}

/* "prev_comm=a prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=b next_pid=2 next_prio=120", or
 * with libtraceevent's plugin "a:1 [120] S ==> b:2 [120]" */
bool split_switch_fields(struct line fields, struct printed_switch *printed)
{
    struct line next = fields;
    if (!fields.length || !skip_past(&next, " ==> "))
        return false;
    const char *state = next.text - strlen(" ==> ");
    while (state > fields.text && !strchr(" =", state[-1]))
        state--;
    *printed = (struct printed_switch){.is_leaving = true,
                                       .is_preempted = *state == 'R',
                                       .has_ended = strchr("XZx", *state),
                                       .next_tid = UNKNOWN_NUMBER};
    if (!skip_past(&next, " next_pid="))
        while (skip_past(&next, ":"))
            continue;
    uint64_t tid;
    if (take_decimal(&next, &tid) && tid <= INT32_MAX)
        printed->next_tid = (int64_t)tid;
    return true;
}
