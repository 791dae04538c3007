#include "load/chrome/sorter.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/system.h"

/* 4 MiB of calls, and 16 KiB. */
enum { RUN_LENGTH = 1 << 17, BUFFERED_CALLS = 512 };

struct sorted_run {
    struct event_call *calls; /* those in memory */
    size_t next, count;
    uint64_t stored_next, stored_end; /* the rest, in the file */
};

static int compare_calls(const void *left, const void *right, void *context)
{
    const struct event_call *a = left, *b = right;
    const enum tie_rule rule = ((const struct sorter *)context)->rule;
    return a->start != b->start                          ? COMPARE(a->start, b->start)
           : a->track != b->track                        ? COMPARE(a->track, b->track)
           : a->end != b->end && rule != EARLIER_IN_FILE ? COMPARE(b->end, a->end)
           : rule == LONGER_THEN_LATER                   ? COMPARE(b->position, a->position)
                                                         : COMPARE(a->position, b->position);
}

static void sort_calls(struct sorter *sorter)
{
    qsort_r(sorter->calls.items, sorter->calls.count, sizeof(struct event_call), compare_calls,
            sorter);
    sorter->has_sorted = true;
}

static void add_run(struct sorter *sorter, struct sorted_run run)
{
    ARRAY_PUSH(sorter->runs, copy_bytes(&run, sizeof run));
}

static void open_file(struct sorter *sorter)
{
    char *path = format_string("%s/proftui-calls-XXXXXX", temporary_folder());
    sorter->fd_plus_one = mkostemp(path, O_CLOEXEC) + 1;
    if (sorter->fd_plus_one)
        unlink(path);
    else
        sorter->error = errno;
    free(path);
}

static void store_run(struct sorter *sorter)
{
    sort_calls(sorter);
    if (!sorter->fd_plus_one)
        open_file(sorter);
    const char *bytes = (const char *)sorter->calls.items;
    const size_t size = sorter->calls.count * sizeof(struct event_call);
    for (size_t done = 0; !sorter->error && done < size;) {
        const ssize_t written = write(sorter->fd_plus_one - 1, bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            sorter->error = errno;
        done += (size_t)MAXIMUM(written, 0);
    }
    add_run(sorter, (struct sorted_run){.stored_next = sorter->stored_count,
                                        .stored_end = sorter->stored_count + sorter->calls.count});
    sorter->stored_count += sorter->calls.count;
    sorter->calls.count = 0;
}

void sorter_add(struct sorter *sorter, struct event_call call)
{
    if (sorter->error)
        return;
    if (sorter->calls.count == RUN_LENGTH)
        store_run(sorter);
    ARRAY_PUSH(sorter->calls, call);
}

/* False at the end of the run. */
static bool refill(struct sorter *sorter, struct sorted_run *run)
{
    run->next = 0;
    run->count = (size_t)MINIMUM(run->stored_end - run->stored_next, BUFFERED_CALLS);
    if (!run->count || sorter->error)
        return false;
    const size_t size = run->count * sizeof *run->calls;
    run->calls = run->calls ? run->calls : allocate(size);
    const ssize_t got = pread(sorter->fd_plus_one - 1, run->calls, size,
                              (off_t)(run->stored_next * sizeof *run->calls));
    if (got != (ssize_t)size)
        sorter->error = got < 0 ? errno : EIO;
    run->stored_next += run->count;
    return !sorter->error;
}

static bool comes_before(struct sorter *sorter, size_t left, size_t right)
{
    const struct sorted_run *a = sorter->runs.items[left], *b = sorter->runs.items[right];
    return compare_calls(&a->calls[a->next], &b->calls[b->next], sorter) < 0;
}

static void sift_down(struct sorter *sorter, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < sorter->runs.count; at = child) {
        child += child + 1 < sorter->runs.count && comes_before(sorter, child + 1, child);
        if (!comes_before(sorter, child, at))
            return;
        struct sorted_run *moved = sorter->runs.items[at];
        sorter->runs.items[at] = sorter->runs.items[child];
        sorter->runs.items[child] = moved;
    }
}

void sorter_finish(struct sorter *sorter)
{
    ARRAY_EACH (run, sorter->runs)
        refill(sorter, *run);
    if (sorter->error || !sorter->calls.count)
        return;
    sort_calls(sorter);
    add_run(sorter, (struct sorted_run){sorter->calls.items, .count = sorter->calls.count});
    sorter->calls.items = NULL;
    ARRAY_FREE(sorter->calls);
    for (size_t at = sorter->runs.count / 2; at--;)
        sift_down(sorter, at);
}

const struct event_call *sorter_first(const struct sorter *sorter)
{
    const struct sorted_run *run = sorter->runs.count ? sorter->runs.items[0] : NULL;
    return run && !sorter->error ? &run->calls[run->next] : NULL;
}

static void free_run(struct sorted_run *run)
{
    free(run->calls);
    free(run);
}

void sorter_drop_first(struct sorter *sorter)
{
    struct sorted_run *run = sorter->runs.items[0];
    if (++run->next == run->count && !refill(sorter, run)) {
        sorter->runs.items[0] = sorter->runs.items[--sorter->runs.count];
        free_run(run);
    }
    sift_down(sorter, 0);
}

void sorter_free(struct sorter *sorter)
{
    ARRAY_EACH (run, sorter->runs)
        free_run(*run);
    ARRAY_FREE(sorter->runs);
    ARRAY_FREE(sorter->calls);
    if (sorter->fd_plus_one)
        close(sorter->fd_plus_one - 1);
    *sorter = (struct sorter){0};
}
