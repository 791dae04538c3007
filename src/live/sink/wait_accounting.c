#include "live/sink/thread_account.h"
#include "load/wait_names.h"
#include "symbols/jit.h"

#define SUBJECT "waits"
#define NOTEWORTHY_TIME (50 * MILLISECOND)
/* Claims are settled this often if the thread then sleeps, and otherwise half as often. */
#define SETTLING_TIME (200 * MILLISECOND)
#define READY_STEP (20 * MILLISECOND)
/* A thread that is queued for a processor has yet to be credited with that. */
#define LONGEST_QUEUING (50 * MILLISECOND)
#define SHORTEST_PAUSE (200 * MILLISECOND)

/* No claim gets more than this many times itself. */
enum { LARGEST_SCALE = 8, RECENT_INTERVALS = 4, REMEMBERED_PLACES = 32 };

/* ---- Places ---- */

/* Whether the innermost compiled method of the stack in hand has yet to get its name. */
static bool lacks_compiled_name(const struct native *native)
{
    ARRAY_EACH (frame, native->stack.frames) {
        const struct frame_position *at =
            *frame < native->positions.count ? &native->positions.items[*frame] : NULL;
        if (at && at->image && at->image->jit)
            return !jit_lookup(at->image->jit, at->position, at->time);
    }
    return false;
}

/* To drop a torn copy would be to miss the shortest waits. It is believed if it shows a place that
 * an intact one has, or if there is no such place in the same call to take instead. */
static struct wait_place find_place(struct sink *sink, struct thread_account *account,
                                    const struct live_event *event)
{
    const struct observation_event *seen = event_body(event);
    struct stack_builder *stack = &sink->native->stack;
    struct wait_place place = {.state = seen->state, .call = seen->call};
    if (!seen->stack.register_count && !seen->stack.user_depth)
        return place;
    struct live_thread *thread = find_thread(&sink->processes, event->pid, event->tid);
    resolve_stack(sink, thread, event->time, &seen->stack);
    if (stack->cut &&
        processes_read_maps(sink, event, stack->frames.items[0] == sink->native->unknown))
        resolve_stack(sink, thread, event->time, &seen->stack);
    place.is_cut = stack->cut;
    place.frames_hash = hash_bytes(stack->frames.items, stack->frames.count * sizeof(frame_id));

    const struct wait_place *same_call = NULL;
    ARRAY_EACH (known, account->intact_places) {
        if (known->frames_hash == place.frames_hash &&
            (seen->is_on_futex || known->state == place.state) && known->is_cut == place.is_cut) {
            known->call = place.call;
            return *known;
        }
        same_call = known->call == place.call ? known : same_call;
    }
    /* Python makes one native call from many places, so there is none to take instead. */
    if (seen->is_torn && seen->stack.python_depth) {
        resolve_native_stack(sink, thread, event->time, &seen->stack);
        place.frames_hash = hash_bytes(stack->frames.items, stack->frames.count * sizeof(frame_id));
    } else if (seen->is_torn && same_call) {
        return *same_call;
    }
    /* Only that name tells Mono's sleeps, locks and joins apart, and the kind is decided now. */
    if (seen->is_on_futex && lacks_compiled_name(sink->native))
        native_rename(sink->native);
    place.stack = stack_finish(stack, 0);
    if (seen->is_on_futex)
        place.state = wait_of_stack(sink->profile, place.stack, place.state);
    if (!seen->is_torn && account->intact_places.count == REMEMBERED_PLACES)
        account->intact_places.count = 0;
    if (!seen->is_torn)
        ARRAY_PUSH(account->intact_places, place);
    return place;
}

/* ---- Settling ---- */

static uint64_t at_least_zero(int64_t time)
{
    return (uint64_t)MAXIMUM(time, 0);
}

static void add_interval(struct sink *sink, const struct thread_account *account,
                         enum thread_state state, const struct wait_interval *interval)
{
    if (interval->duration)
        sink_add_activity(sink, account->pid, account->tid,
                          (struct activity_record){
                              .stack = interval->place.stack,
                              .state = state,
                              .from = interval->from,
                              .to = interval->to,
                              .duration = interval->duration,
                              .waits = interval->waits,
                              .object = state == WAITING_CPU ? NULL : interval->place.object});
}

static void settle_waits(struct sink *sink, struct thread_account *account, bool is_exact)
{
    uint64_t claimed = 0;
    ARRAY_EACH (wait, account->waits)
        claimed += wait->is_claim ? wait->duration : 0;
    const uint64_t granted =
        MINIMUM(at_least_zero(account->unexplained), claimed * (is_exact ? LARGEST_SCALE : 1));
    account->unexplained -= (int64_t)granted;
    ARRAY_EACH (wait, account->waits) {
        if (wait->is_claim)
            wait->duration = scale_share(wait->duration, granted, claimed);
        add_interval(sink, account, wait->place.state, wait);
        if (wait->place.state == WAITING_LOCK)
            blocking_add_wait(&account->locks, wait->place.object, wait->duration);
        sink->waits.waiting += wait->duration;
        sink->waits.cut += wait->place.is_cut ? wait->duration : 0;
        sink->waits.denied +=
            wait->place.stack == STACK_ROOT && !wait->place.is_unseen ? wait->duration : 0;
    }
    account->waits.count = 0;
}

/* Time in which it was never seen to wait went to interrupts, or to another virtual machine. The
 * perf sampler counts that as running, which is its `surplus`. */
static void settle_run_queue_waits(struct sink *sink, struct thread_account *account,
                                   stack_id last_sample, uint64_t surplus)
{
    const uint64_t stolen =
        at_least_zero(account->unexplained - (int64_t)(surplus + LONGEST_QUEUING));
    account->unexplained -= (int64_t)stolen;
    /* Or it is in the queue now, and has yet to be credited with that. */
    const uint64_t queued = account->observed == SEEN_RUNNING
                                ? MINIMUM(stolen, account->time - account->queued_since)
                                : 0;
    struct wait_interval rest = {account->settled, account->time, .duration = stolen - queued};
    add_interval(sink, account, WAITING_CPU, &rest);
    rest.duration = queued;
    ARRAY_PUSH(account->run_queue_waits, rest);
    ARRAY_EACH (ready, account->run_queue_waits) {
        const uint64_t counted = MINIMUM(ready->duration, at_least_zero(-account->unexplained));
        account->unexplained += (int64_t)counted;
        ready->duration -= counted;
        ready->place.stack = ready->place.stack == STACK_ROOT ? last_sample : ready->place.stack;
        add_interval(sink, account, WAITING_CPU, ready);
    }
    account->run_queue_waits.count = 0;
}

static void settle(struct sink *sink, struct thread_account *account, bool is_exact)
{
    const bool has_ended = account->observed == SEEN_ENDED;
    const bool has_agent = find_process(&sink->processes, account->pid)->has_agent;
    struct live_thread *thread = find_thread(&sink->processes, account->pid, account->tid);
    /* What the sampler misses, such as an ordinary user's time in the kernel. Under the timer, a
     * process that has yet to greet us may still report its start. */
    const int64_t missing = (int64_t)(account->running - thread->explained_time);
    const bool may_be_sampled = !has_ended || sink->plan->method == METHOD_TIMER;
    /* A thread's next sample from outside stands for the time since its last. */
    const uint64_t awaited = thread->has_python_samples && !has_ended ? LONGEST_PYTHON_SAMPLE : 0;
    if (!has_agent &&
        missing > (int64_t)(awaited + (may_be_sampled ? plan_period(sink->plan) + MILLISECOND : 0)))
        cpu_add_gap(sink, thread,
                    (struct sample_gap){account->pid, account->tid, account->settled, account->time,
                                        (uint64_t)missing - awaited});
    ticks_expect(sink, thread, has_agent && !has_ended ? at_least_zero(missing) : 0);
    const stack_id last_sample = thread->last_stack;
    settle_waits(sink, account, is_exact);
    blocking_settle(sink, &account->locks, has_ended ? NO_TIME : account->time);
    settle_run_queue_waits(sink, account, last_sample, at_least_zero(-missing));
    account->settled = account->time;
}

/* ---- Observations ---- */

static void add_wait(struct thread_account *account, uint64_t from, uint64_t to, uint32_t waits,
                     bool is_claim)
{
    struct wait_interval *last = account->waits.count ? &ARRAY_LAST(account->waits) : NULL;
    if (last && last->place.stack == account->place.stack &&
        last->place.state == account->place.state && last->place.object == account->place.object &&
        last->to == from && last->is_claim == is_claim) {
        last->to = to;
        last->duration += to - from;
        last->waits += waits;
    } else {
        ARRAY_PUSH(account->waits,
                   (struct wait_interval){from, to, to - from, account->place, waits, is_claim});
    }
}

/* The kernel gives no stack for a thread that is waiting for a processor, so that time goes to the
 * last place where the thread was seen. */
static void add_run_queue_wait(struct thread_account *account, stack_id last_sample, uint64_t now,
                               uint64_t duration)
{
    const bool was_woken = account->place.stack != STACK_ROOT;
    for (size_t i = 0; i < MINIMUM(account->run_queue_waits.count, RECENT_INTERVALS); i++) {
        struct wait_interval *recent =
            &account->run_queue_waits.items[account->run_queue_waits.count - 1 - i];
        if (recent->place.frames_hash == account->place.frames_hash &&
            (now - recent->from < READY_STEP || recent->duration + duration < MILLISECOND)) {
            recent->to = now;
            recent->duration += duration;
            return;
        }
    }
    struct wait_interval ready = {
        MINIMUM(account->time, now - MINIMUM(duration, now - account->settled)), now, duration,
        .place = account->place};
    ready.place.stack = was_woken ? ready.place.stack : last_sample;
    ARRAY_PUSH(account->run_queue_waits, ready);
}

static uint64_t gain(uint64_t before, uint64_t after)
{
    return after - MINIMUM(before, after);
}

static bool is_waiting(enum observed_state observed)
{
    return observed == SEEN_WAITING || observed == SEEN_STILL_WAITING;
}

/* Whether it may have slept somewhere else while no thread was looked at, as when proftui is
 * stopped. Shorter gaps are covered by the waits that looks see. */
static bool may_have_unseen_waits(const struct sink *sink, const struct thread_account *account,
                                  struct wait_place next, uint64_t wakes)
{
    const bool was_waiting = is_waiting(account->observed);
    return account->time < sink->waits.pause_end && wakes > was_waiting &&
           !(was_waiting && next.frames_hash && next.frames_hash == account->place.frames_hash);
}

static void add_unseen_waits(struct thread_account *account, uint64_t now, uint64_t duration,
                             uint64_t count)
{
    const struct wait_place nowhere = {.state = WAITING_OTHER, .is_unseen = true};
    ARRAY_PUSH(account->waits, (struct wait_interval){account->time, now, duration, nowhere,
                                                      (uint32_t)count, .is_claim = true});
}

static void take_change(struct sink *sink, struct thread_account *account,
                        const struct live_event *event)
{
    const struct observation_event *seen = event_body(event);
    const uint64_t elapsed = event->time - account->time, middle = account->time + elapsed / 2;
    const uint64_t running = gain(account->schedule.running, seen->schedule.running);
    const uint64_t ready = gain(account->schedule.ready, seen->schedule.ready);
    /* It ended halfway, on average. */
    const uint64_t lived = seen->observed != SEEN_ENDED    ? elapsed
                           : is_waiting(account->observed) ? MAXIMUM(elapsed / 2, running + ready)
                                                           : 0;
    account->unexplained += (int64_t)(lived - running - ready);
    account->running += running;
    if (running || is_waiting(account->observed))
        account->queued_since = account->time;
    const uint64_t wakes = gain(account->schedule.timeslices, seen->schedule.timeslices);
    account->mean_sleep = wakes ? 1 + gain(running + ready, elapsed) / wakes : 0;
    if (seen->observed != SEEN_ENDED)
        forget_deadlock(sink, account);
    account->awaited = 0;
    const uint64_t away = gain(running + ready, lived);
    const struct wait_place next =
        seen->observed == SEEN_WAITING ? find_place(sink, account, event) : (struct wait_place){0};
    const bool is_unseen =
        away > SHORTEST_PAUSE && may_have_unseen_waits(sink, account, next, wakes);
    if (is_unseen)
        add_unseen_waits(account, event->time, away, wakes);
    else if (is_waiting(account->observed))
        add_wait(account, account->time, middle, 0, true);
    if (ready)
        add_run_queue_wait(account,
                           find_thread(&sink->processes, event->pid, event->tid)->last_stack,
                           event->time, ready);
    if (seen->schedule.timeslices != account->schedule.timeslices)
        account->place = (struct wait_place){0};
    if (seen->observed == SEEN_WAITING) {
        account->place = next;
        /* The futex of a sleep is an accident of the runtime's. */
        const bool has_address = seen->futex && (account->place.state == WAITING_LOCK ||
                                                 account->place.state == WAITING_CONDITION);
        account->place.object = has_address ? object_at_address(sink, event->pid, seen->futex)
                                            : sink->waits.next_object;
        add_wait(account, is_unseen ? event->time - MILLISECOND : middle, event->time, 1, true);
    }
}

static void free_account(struct thread_account *account)
{
    ARRAY_FREE(account->intact_places);
    ARRAY_FREE(account->waits);
    ARRAY_FREE(account->run_queue_waits);
    lock_waiter_free(&account->locks);
    free(account);
}

struct thread_account *find_account(const struct wait_accounting *waits, uint32_t number)
{
    const uint32_t place = idmap_get(&waits->by_number, number);
    return place == NO_ID ? NULL : waits->accounts.items[place];
}

static void settle_if_due(struct sink *sink, struct thread_account *account, uint64_t time)
{
    if (time > account->settled + SETTLING_TIME * (is_waiting(account->observed) ? 1 : 2))
        settle(sink, account, is_waiting(account->observed));
}

static void take_observation(struct sink *sink, const struct live_event *event)
{
    const struct observation_event *seen = event_body(event);
    struct wait_accounting *waits = &sink->waits;
    struct tasks *tasks = &sink->native->tasks;
    uint32_t place = idmap_get(&waits->by_number, seen->account);
    struct thread_account *account =
        place == NO_ID ? allocate(sizeof *account) : waits->accounts.items[place];
    if (place != NO_ID) {
        ticks_take_look(sink, event);
        if (waits->look_time && event->time > waits->look_time + SHORTEST_PAUSE)
            waits->pause_end = event->time;
        waits->look_time = event->time;
    }
    if (place == NO_ID) {
        *account =
            (struct thread_account){event->pid, event->tid, seen->account, .settled = event->time};
        idmap_put(&waits->by_number, seen->account, place = (uint32_t)waits->accounts.count);
        ARRAY_PUSH(waits->accounts, account);
        const bool is_command = sink->options.command && event->tid == sink->options.first_pid;
        tasks_set_life(tasks, tasks_find(tasks, event->pid, event->tid),
                       seen->is_new || is_command ? event->time : 0, 0,
                       is_command ? 0 : seen->parent);
    } else if (seen->observed == SEEN_STILL_WAITING) {
        add_wait(account, account->time, event->time, 0, false);
    } else {
        take_change(sink, account, event);
    }
    if (is_waiting(seen->observed))
        traced_calls_see_stack(sink, event, account->place.stack);
    waits->next_object = NULL;
    account->gap = event->time - account->time;
    account->time = event->time;
    account->observed = seen->observed;
    account->schedule = seen->schedule;
    if (seen->observed == SEEN_ENDED) {
        settle(sink, account, true);
        tasks_set_life(tasks, tasks_find(tasks, event->pid, event->tid), 0,
                       seen->goes_on ? 0 : event->time, 0);
        waits->accounts.items[place] = waits->accounts.items[--waits->accounts.count];
        idmap_put(&waits->by_number, waits->accounts.items[place]->number, place);
        idmap_remove(&waits->by_number, seen->account);
        free_account(account);
    } else {
        /* The holder that this look saw is told next, and accounts for the time up to it. */
        const bool awaits_holder =
            is_waiting(seen->observed) && account->place.state == WAITING_LOCK;
        settle_if_due(sink, account, event->time - (awaits_holder ? account->gap : 0));
    }
}

static void name_awaited_thread(struct sink *sink, struct thread_account *account,
                                const struct thread_account *awaited)
{
    const char *name = tasks_find(&sink->native->tasks, awaited->pid, awaited->tid)->name;
    char *object = format_string("thread %s", name ? name : UNKNOWN_NAME);
    account->place.object = object_of_name(sink, object);
    free(object);
    if (account->waits.count)
        ARRAY_LAST(account->waits).place.object = account->place.object;
}

static void take_holder(struct sink *sink, const struct live_event *event)
{
    const struct holder_event *told = event_body(event);
    struct thread_account *account = find_account(&sink->waits, told->account);
    const struct thread_account *holder = find_account(&sink->waits, told->holder_account);
    if (!account || (account->place.state != WAITING_LOCK && account->place.state != WAITING_JOIN))
        return;
    if (account->awaited != told->holder_account) {
        forget_deadlock(sink, account);
        account->awaited = told->holder_account;
        account->awaited_since = event->time;
        if (holder && account->place.state == WAITING_JOIN)
            name_awaited_thread(sink, account, holder);
    }
    look_for_deadlock(sink, account);
    if (account->place.state != WAITING_LOCK)
        return;
    const int32_t unwatched = told->holder_pid ? told->holder_pid : UNKNOWN_NUMBER;
    const bool holder_waits = holder && is_waiting(holder->observed);
    blocking_add_sighting(
        sink, &account->locks,
        (struct hold_sighting){account->time, account->gap, account->place.object,
                               holder ? holder->pid : unwatched, holder ? holder->tid : unwatched,
                               holder_waits ? holder->place.state : THREAD_RUNNING,
                               holder_waits ? holder->place.stack : STACK_ROOT,
                               account->observed == SEEN_STILL_WAITING || told->is_same_hold,
                               !holder, account->mean_sleep});
    settle_if_due(sink, account, account->time);
}

void waits_take(struct sink *sink, const struct live_event *event)
{
    struct tasks *tasks = &sink->native->tasks;
    if (event->kind == EVENT_OBSERVATION) {
        take_observation(sink, event);
    } else if (event->kind == EVENT_HOLDER) {
        take_holder(sink, event);
    } else if (event->kind == EVENT_WAIT_OBJECT) {
        sink->waits.next_object = object_of_name(sink, event_body(event));
    } else {
        const thread_id thread = tasks_thread(tasks, tasks_find(tasks, event->pid, event->tid));
        sink->profile->threads.items[thread].io = *(const struct io_counts *)event_body(event);
    }
}

void waits_flush(struct sink *sink)
{
    ARRAY_EACH (account, sink->waits.accounts) {
        settle(sink, *account, is_waiting((*account)->observed));
        blocking_settle(sink, &(*account)->locks, NO_TIME);
    }
}

void waits_keep_threads(struct sink *sink)
{
    ARRAY_EACH (account, sink->waits.accounts)
        tasks_find(&sink->native->tasks, (*account)->pid, (*account)->tid);
}

void waits_describe(const struct sink *sink)
{
    const struct wait_accounting *waits = &sink->waits;
    struct notes *notes = &sink->profile->notes;
    struct note *note;
    if (waits->denied > NOTEWORTHY_TIME) {
        const bool is_restricted =
            !sink->options.command && procfs_setting("yama/ptrace_scope") > 0;
        note = note_set(notes, NOTE_LIVE_LIMITED, SUBJECT,
                        "%s of the waiting has no stack: that takes the right to trace. %s",
                        figure_share(waits->denied, waits->waiting).text,
                        is_restricted
                            ? "kernel.yama.ptrace_scope gives it only for a command that proftui "
                              "launches: use `proftui -- COMMAND`, or run as root."
                            : "A process that is privileged or another user's needs root, and in a "
                              "container the capability SYS_PTRACE.");
        note->share = note_share(waits->denied, waits->waiting);
        note->metric = sink->wall;
    }
    note_withdraw(notes, NOTE_CUT_STACKS, SUBJECT);
    if (waits->cut > MAXIMUM(NOTEWORTHY_TIME, waits->waiting / 100)) {
        note = note_set(notes, NOTE_CUT_STACKS, SUBJECT,
                        "%s of the waiting has stacks that are cut short, and start at %s. A "
                        "sleeping thread shows only two registers, which is not enough for code "
                        "without unwind tables, such as a JIT compiler's.",
                        figure_share(waits->cut, waits->waiting).text, TRUNCATED_NAME);
        note->share = note_share(waits->cut, waits->waiting) / 2;
        note->metric = sink->wall;
    }
}

void wait_accounting_free(struct wait_accounting *waits)
{
    ARRAY_EACH (account, waits->accounts)
        free_account(*account);
    ARRAY_FREE(waits->accounts);
    idmap_free(&waits->by_number);
    wait_objects_free(&waits->objects);
    blocking_free(&waits->blocking);
}
