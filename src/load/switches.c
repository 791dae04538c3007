#include "load/switches.h"

#include "base/text.h"
#include "load/wait_names.h"

/* Most text has no switch at all. So an early record must last this many nanoseconds for each one
 * before it, and their number grows only with the root of the time. */
enum { EARLY_RECORD_GROWTH = 100 };

static struct switched_thread *thread_of(struct switches *switches, thread_id thread)
{
    ARRAY_EXTEND(switches->threads, (size_t)thread + 1);
    return &switches->threads.items[thread];
}

static enum thread_state state_of(struct switches *switches, stack_id stack)
{
    ARRAY_EXTEND(switches->state_of_stack, (size_t)stack + 1);
    uint8_t *state = &switches->state_of_stack.items[stack];
    if (!*state)
        *state = (uint8_t)wait_of_stack(switches->profile, stack, WAITING_OTHER);
    return *state;
}

static void add(struct switches *switches, struct activity_record record)
{
    if (switches->wall == NO_ID)
        switches->wall = profile_wall_metric(switches->profile, NO_ID);
    /* In text, a clock can turn up after the cycles. */
    for (size_t i = 0; i < switches->early.count && !switches->has_clock; i++)
        profile_add_activity(switches->profile, switches->wall, switches->early.items[i]);
    switches->early.count = 0;
    if (record.duration)
        profile_add_activity(switches->profile, switches->wall, record);
}

static void account_until(struct switches *switches, thread_id id, uint64_t time, stack_id stack,
                          enum thread_state state)
{
    struct switched_thread *thread = thread_of(switches, id);
    if (time == NO_TIME || time < thread->since)
        return;
    const uint64_t duration = thread->since ? time - thread->since : 0;
    const struct activity_record record = {
        id,    stack,
        state, thread->since,
        time,  duration,
        1,     .unsampled = stack == STACK_ROOT ? UNSAMPLED_ANYWHERE : UNSAMPLED_LIKE_SAMPLE};
    if (state != THREAD_RUNNING || (!switches->has_clock && switches->wall != NO_ID)) {
        add(switches, record);
    } else if (!switches->has_clock && duration) {
        if (duration < switches->early.count * EARLY_RECORD_GROWTH)
            return; /* the next sample stands for this one too */
        ARRAY_PUSH(switches->early, record);
    }
    if (state > WAITING_CPU) {
        switches->waiting += duration;
        switches->waiting_without_stack += stack == STACK_ROOT ? duration : 0;
    }
    thread->since = time;
    switches->latest = MAXIMUM(switches->latest, time);
}

void switches_arrive(struct switches *switches, thread_id id, uint64_t time)
{
    struct switched_thread *thread = thread_of(switches, id);
    if (!thread->leaving && thread->since)
        return;
    if (!thread->leaving)
        account_until(switches, id, time, STACK_ROOT, THREAD_RUNNING);
    else if (thread->is_preempted)
        account_until(switches, id, time,
                      thread->exit_stack ? thread->exit_stack : thread->last_sample, WAITING_CPU);
    else
        account_until(switches, id, time, thread->exit_stack,
                      state_of(switches, thread->exit_stack));
    switches->ended_waits += thread->leaving != NOT_LEFT;
    thread->leaving = NOT_LEFT;
    thread->exit_stack = STACK_ROOT;
}

/* It is running again, though nothing said so. A clock would have sampled it had that been for
 * long. */
static void notice_return(struct switches *switches, thread_id id, uint64_t time)
{
    struct switched_thread *thread = thread_of(switches, id);
    switches->unseen_returns += thread->leaving != NOT_LEFT;
    if (thread->leaving && switches->has_clock) {
        switches_arrive(switches, id, MAXIMUM(time, thread->since));
    } else if (thread->leaving) {
        switches->endless_waits++;
        *thread = (struct switched_thread){.last_sample = thread->last_sample};
    }
}

void switches_sample(struct switches *switches, thread_id id, uint64_t time, stack_id stack,
                     uint64_t period)
{
    notice_return(switches, id, time - MINIMUM(time, period / 2));
    thread_of(switches, id)->last_sample = stack;
    account_until(switches, id, time, stack, THREAD_RUNNING);
}

void switches_set_stack(struct switches *switches, thread_id id, uint64_t time, stack_id stack)
{
    notice_return(switches, id, time);
    thread_of(switches, id)->exit_stack = stack;
}

void switches_leave(struct switches *switches, thread_id id, uint64_t time, enum leaving how,
                    bool is_preempted)
{
    struct switched_thread *thread = thread_of(switches, id);
    if (how == LEFT_BY_RECORD) {
        switches->has_records = true;
        add(switches, (struct activity_record){0});
    }
    /* The record follows the tracepoint of the same switch. */
    if (thread->leaving != LEFT_BY_TRACEPOINT || how != LEFT_BY_RECORD) {
        notice_return(switches, id, time);
        account_until(switches, id, time, thread->last_sample, THREAD_RUNNING);
    }
    thread->leaving = how;
    thread->is_preempted = is_preempted;
}

void switches_forget(struct switches *switches, thread_id id)
{
    *thread_of(switches, id) = (struct switched_thread){0};
}

void switches_add_wait(struct switches *switches, thread_id id, stack_id stack, uint64_t end,
                       uint64_t duration)
{
    add(switches,
        (struct activity_record){id, stack, state_of(switches, stack), end - MINIMUM(end, duration),
                                 end, duration, .waits = 1});
}

void switches_settle(struct switches *switches, const char *subject, bool has_ended)
{
    const bool sees_returns =
        switches->has_records || switches->unseen_returns <= switches->ended_waits / 20;
    for (thread_id id = 0; has_ended && sees_returns && id < switches->threads.count; id++)
        if (switches->threads.items[id].leaving)
            switches_arrive(switches, id, switches->latest);

    struct notes *notes = &switches->profile->notes;
    char *own_subject = format_string("%s switches", subject);
    const uint64_t waits = switches->endless_waits + switches->ended_waits;
    note_withdraw(notes, NOTE_UNSAMPLED, own_subject);
    note_withdraw(notes, NOTE_NO_STACKS, own_subject);
    if (switches->endless_waits > waits / 20) {
        struct note *note =
            note_set(notes, NOTE_UNSAMPLED, own_subject,
                     "%s of the waits cannot be timed: nothing says when they ended. To get them "
                     "in the metric wall, record with --switch-events too.",
                     figure_share(switches->endless_waits, waits).text);
        note->share = note_share(switches->endless_waits, waits) / 2;
        note->metric = switches->wall;
    }
    if (switches->waiting_without_stack > switches->waiting / 20) {
        struct note *note =
            note_set(notes, NOTE_NO_STACKS, own_subject,
                     "%s of the waiting has no stack, and so no kind. As root, record with `-g -e "
                     "%s` too; or use `proftui -- COMMAND`.",
                     figure_share(switches->waiting_without_stack, switches->waiting).text,
                     SWITCH_TRACEPOINT);
        note->share = note_share(switches->waiting_without_stack, switches->waiting);
        note->metric = switches->wall;
    }
    free(own_subject);
}

void switches_free(struct switches *switches)
{
    ARRAY_FREE(switches->threads);
    ARRAY_FREE(switches->early);
    ARRAY_FREE(switches->state_of_stack);
}
