#include "live/calls/spaces.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "live/procfs.h"

/* Threads that start meanwhile are caught by looking again. */
enum { MOST_SEARCHES = 4 };

struct traced_space *space_of(const struct traced_spaces *spaces, pid_t pid)
{
    const uint32_t place = idmap_get(&spaces->place_of_pid, (uint32_t)pid);
    return place == NO_ID ? NULL : spaces->list.items[place];
}

static void remove_member(struct traced_spaces *spaces, struct traced_space *space, pid_t pid)
{
    idmap_remove(&spaces->place_of_pid, (uint32_t)pid);
    for (size_t i = 0; i < space->members.count; i++)
        if (space->members.items[i].pid == pid)
            space->members.items[i] = space->members.items[--space->members.count];
}

/* A thread that a traced one has started has no slot left, since it has inherited all four. */
static int add_threads(struct traced_spaces *spaces, struct traced_space *space, pid_t pid)
{
    struct idmap tried = {0};
    int failure = 0;
    for (size_t search = 0, known = SIZE_MAX; search < MOST_SEARCHES && tried.count != known;
         search++) {
        struct pid_list threads = procfs_threads(pid);
        known = tried.count;
        ARRAY_EACH (tid, threads.pids) {
            if (failure || idmap_get(&tried, (uint32_t)*tid) != NO_ID)
                continue;
            idmap_put(&tried, (uint32_t)*tid, 0);
            const int code = breakpoints_add_thread(&space->breakpoints, spaces->rings, *tid);
            failure = code == ESRCH || (code == ENOSPC && search) ? 0 : code;
        }
        ARRAY_FREE(threads.pids);
    }
    idmap_free(&tried);
    return failure;
}

static void free_space(struct traced_space *space)
{
    breakpoints_close(&space->breakpoints);
    probe_points_free(&space->points);
    ARRAY_FREE(space->members);
    free(space);
}

void spaces_announce(struct traced_spaces *spaces, pid_t pid, uint64_t time,
                     struct event_buffer *events)
{
    struct traced_space *space = space_of(spaces, pid);
    const struct live_event event = {EVENT_TRACING, .pid = pid, .tid = pid, .time = time};
    /* Events are taken in order of time, and a hit can be from before we knew of the function. */
    if (space->announced_at && space->announced_at <= time)
        return;
    event_add_with_string(events, event, space->breakpoints.addresses, sizeof(uint64_t),
                          spaces->lookup.name);
    space->announced_at = time;
    spaces->has_announced = true;
}

static void add_member(struct traced_spaces *spaces, uint32_t place, pid_t pid)
{
    ARRAY_PUSH(spaces->list.items[place]->members, (struct space_member){.pid = pid});
    idmap_put(&spaces->place_of_pid, (uint32_t)pid, place);
}

/* Returns 0, or an errno. */
static int open_space(struct traced_spaces *spaces, pid_t pid, struct located_code located,
                      bool before_exec)
{
    struct traced_space *space = allocate(sizeof *space);
    *space = (struct traced_space){
        {.located = located}, {.outlasts_exec = before_exec}, pid, .awaits_exec = before_exec};
    if (!before_exec && needs_unwinding(&space->points))
        space->points.unwinding = find_unwinding(&spaces->lookup, pid);
    choose_probe_points(&space->points, space->breakpoints.addresses);
    for (size_t slot = 0; slot < MOST_PLACES; slot++)
        space->points.placed[slot].address = space->breakpoints.addresses[slot];
    const int failure = add_threads(spaces, space, pid);
    if (failure) {
        free_space(space);
        return failure;
    }
    spaces->has_found = true;
    breakpoints_enable(&space->breakpoints, spaces->is_on);
    ARRAY_PUSH(spaces->list, space);
    add_member(spaces, (uint32_t)spaces->list.count - 1, pid);
    return 0;
}

/* A process's slots come free only when the descriptors close, which ends the breakpoints of all
 * that share them. So the others get their own. */
static void dissolve(struct traced_spaces *spaces, struct traced_space *space)
{
    breakpoints_close(&space->breakpoints);
    while (space->members.count) {
        const pid_t pid = ARRAY_LAST(space->members).pid;
        remove_member(spaces, space, pid);
        spaces->has_gap |= open_space(spaces, pid, space->points.located, false) ||
                           ARRAY_LAST(spaces->list)->breakpoints.fds.count;
    }
}

bool spaces_lack(const struct traced_spaces *spaces, pid_t pid, struct located_code located)
{
    const struct traced_space *space = space_of(spaces, pid);
    return located.code && (!space || space->points.located.code != located.code ||
                            space->points.located.shift != located.shift);
}

void spaces_set(struct traced_spaces *spaces, pid_t pid, struct located_code located,
                bool before_exec, struct event_buffer *events)
{
    if (located.code && *located.code->obstacle.text) {
        spaces->obstacle = *spaces->obstacle.text ? spaces->obstacle : located.code->obstacle;
        return;
    }
    struct traced_space *old = space_of(spaces, pid);
    if (located.code ? !spaces_lack(spaces, pid, located) : !old) {
        if (old)
            spaces_announce(spaces, pid, monotonic_now(), events);
        return;
    }
    if (old)
        remove_member(spaces, old, pid);
    const size_t count = spaces->list.count;
    for (size_t i = 0; i < count; i++)
        if (spaces->list.items[i] == old || spaces->list.items[i]->owner == pid)
            dissolve(spaces, spaces->list.items[i]);
    int failure = located.code ? open_space(spaces, pid, located, before_exec) : 0;
    /* Before Linux 6.12, a child's slots can stay with its parent's breakpoints after an exec. */
    for (size_t i = count; failure == ENOSPC && i-- > 0;) {
        dissolve(spaces, spaces->list.items[i]);
        failure = open_space(spaces, pid, located, before_exec);
    }
    spaces->has_gap |= failure != 0;
    if (failure && !*spaces->obstacle.text)
        breakpoints_explain(failure, &spaces->obstacle);
    if (space_of(spaces, pid) && !before_exec)
        spaces_announce(spaces, pid, monotonic_now(), events);
}

void spaces_fork(struct traced_spaces *spaces, pid_t parent, pid_t child)
{
    /* It may have been given its own before we heard of its start. */
    struct traced_space *space = space_of(spaces, parent), *earlier = space_of(spaces, child);
    if (earlier && earlier->owner != child)
        remove_member(spaces, earlier, child);
    if (space && !space_of(spaces, child))
        add_member(spaces, idmap_get(&spaces->place_of_pid, (uint32_t)parent), child);
}

void spaces_exec(struct traced_spaces *spaces, pid_t pid)
{
    struct traced_space *space = space_of(spaces, pid);
    if (space && !space->awaits_exec)
        remove_member(spaces, space, pid);
    if (space)
        space->awaits_exec = false;
}

void spaces_enable(struct traced_spaces *spaces, bool is_on)
{
    spaces->is_on = is_on;
    ARRAY_EACH (space, spaces->list)
        breakpoints_enable(&(*space)->breakpoints, is_on);
}

void spaces_follow_calls(struct traced_spaces *spaces, bool drops_guards)
{
    ARRAY_EACH (each, spaces->list) {
        struct traced_space *space = *each;
        if (drops_guards)
            drop_costly_guards(&space->points);
        if (!space->points.is_outdated)
            continue;
        uint64_t addresses[MOST_PLACES];
        memcpy(addresses, space->breakpoints.addresses, sizeof addresses);
        choose_probe_points(&space->points, addresses);
        for (size_t slot = 0; slot < MOST_PLACES; slot++) {
            if (addresses[slot] == space->breakpoints.addresses[slot])
                continue;
            breakpoints_move(&space->breakpoints, slot, addresses[slot]);
            space->points.placed[slot] = (struct placed_point){addresses[slot], monotonic_now()};
        }
    }
}

void spaces_sweep(struct traced_spaces *spaces)
{
    size_t kept = 0;
    ARRAY_EACH (each, spaces->list) {
        struct traced_space *space = *each;
        for (size_t i = space->members.count; i-- > 0;) {
            struct space_member *member = &space->members.items[i];
            if (member->has_ended) {
                remove_member(spaces, space, member->pid);
                continue;
            }
            member->has_ended = kill(member->pid, 0) != 0 && errno == ESRCH;
            idmap_put(&spaces->place_of_pid, (uint32_t)member->pid, (uint32_t)kept);
        }
        if (space->members.count)
            spaces->list.items[kept++] = space;
        else
            free_space(space);
    }
    spaces->list.count = kept;
}

void spaces_close(struct traced_spaces *spaces)
{
    ARRAY_EACH (space, spaces->list)
        free_space(*space);
    ARRAY_FREE(spaces->list);
    idmap_free(&spaces->place_of_pid);
    lookup_free(&spaces->lookup);
}
