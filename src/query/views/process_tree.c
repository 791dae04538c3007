/* The rows of the Threads view in order of start, each process below its parent. */
#include "query/views/view.h"

enum { DEEPEST_LEVEL = 64 };

void complete_process_tree(const struct lens *lens, bool *listed)
{
    const struct profile *profile = lens->catalog->profile;
    ARRAY_EACH (series, profile->samples.series)
        listed[series->thread] |= lens->selection.thread_passes[series->thread];
    /* A parent that has no samples was added before its children, so one pass finds all. */
    struct idmap parents = {0};
    for (thread_id id = (thread_id)profile->threads.count; id-- > 0;) {
        const struct thread *thread = &profile->threads.items[id];
        const uint64_t process = hash_pair((uint64_t)thread->pid, thread->origin);
        if (thread->tid == thread->pid && idmap_get(&parents, process) != NO_ID) {
            listed[id] |= lens->selection.thread_passes[id];
            idmap_remove(&parents, process);
        }
        if (listed[id] && thread->parent > 0)
            idmap_put(&parents, hash_pair((uint64_t)thread->parent, thread->origin), id);
    }
    idmap_free(&parents);
}

static int by_start(const void *left, const void *right)
{
    const struct thread_row *a = ((const struct row *)left)->thread,
                            *b = ((const struct row *)right)->thread;
    return a->start != b->start ? COMPARE(a->start + 1, b->start + 1) /* unknown is before all */
           : a->pid != b->pid   ? COMPARE(a->pid, b->pid)
                                : COMPARE(a->tid, b->tid);
}

void arrange_as_process_tree(struct answer *answer)
{
    const uint32_t count = (uint32_t)answer->rows.count;
    struct row *rows = answer->rows.items;
    ARRAY_SORT(answer->rows, by_start);
    /* A pid can be used again, so a row's parent is the latest to have started before it. */
    struct row_links {
        uint32_t first_child, last_child, next, parent;
    } *links = reallocate(NULL, (size_t)count + 1, sizeof *links);
    struct idmap row_of_pid = {0};
    links[count] = (struct row_links){NO_ID, NO_ID, NO_ID, NO_ID};
    for (uint32_t i = 0; i < count; i++) {
        const struct thread_row *thread = rows[i].thread;
        uint32_t parent =
            thread->parent > 0 ? idmap_get(&row_of_pid, (uint64_t)thread->parent) : NO_ID;
        parent = parent == NO_ID ? count : parent;
        rows[i].depth = parent == count ? 0 : MINIMUM(rows[parent].depth + 1, DEEPEST_LEVEL);
        links[i] = (struct row_links){NO_ID, NO_ID, NO_ID, parent};
        *(links[parent].last_child == NO_ID ? &links[parent].first_child
                                            : &links[links[parent].last_child].next) = i;
        links[parent].last_child = i;
        if (thread->pid > 0 && (thread->tid == thread->pid || thread->tid < 0))
            idmap_put(&row_of_pid, (uint64_t)thread->pid, i);
    }
    struct row *unordered = copy_bytes(rows, count * sizeof *rows);
    for (uint32_t at = links[count].first_child, placed = 0; placed < count;) {
        rows[placed++] = unordered[at];
        if (links[at].first_child != NO_ID) {
            at = links[at].first_child;
            continue;
        }
        while (links[at].next == NO_ID && links[at].parent != NO_ID)
            at = links[at].parent;
        at = links[at].next;
    }
    free(unordered);
    idmap_free(&row_of_pid);
    free(links);
}
