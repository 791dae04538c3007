#include "live/perf/stack_reader.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "live/stack_top.h"

/* An exec moves the stack. */
#define TOP_LIFETIME (100 * MILLISECOND)
#define FIRST_RETRY (MILLISECOND / 2)

enum {
    /* Reading takes no more than this part of a core, as 1/N. */
    READING_SHARE = 16,
    TOUCHED_PAGES = 16,
    TOUCHES_A_ROUND = 4,
};

/* Reads a byte of each page, for as far as there are any. */
static void touch_pages(pid_t tid, uint64_t first, int64_t stride)
{
    char bytes[TOUCHED_PAGES];
    struct iovec pages[TOUCHED_PAGES];
    for (int64_t i = 0; i < TOUCHED_PAGES; i++)
        pages[i] = (struct iovec){(void *)(uintptr_t)(first + (uint64_t)(i * stride)), 1};
    process_vm_readv(tid, &(struct iovec){bytes, sizeof bytes}, 1, pages, TOUCHED_PAGES, 0);
}

/* The kernel's copy stops at a page that was never touched, as in a buffer that is partly used.
 * Reading such a page maps the shared page of zeros there, which the thread cannot tell. */
static void touch_stack(struct stack_reader *reader, pid_t tid, uint64_t sp)
{
    const int64_t page = getpagesize();
    const uint64_t key = hash_pair((uint64_t)tid, sp / (uint64_t)(TOUCHED_PAGES / 2 * page));
    uint64_t *touched = &reader->touched[key % COUNT_OF(reader->touched)];
    if (*touched == key || !reader->touches_left)
        return;
    *touched = key;
    reader->touches_left--;
    touch_pages(tid, sp, page);
    touch_pages(tid, sp, -page);
}

static struct known_stack *find_stack(struct stack_reader *reader, const struct live_event *sample,
                                      uint64_t sp)
{
    struct known_stack *stack = &reader->stacks[(uint32_t)sample->tid % COUNT_OF(reader->stacks)];
    if (stack->tid == sample->tid && sample->time <= stack->found + stack->lifetime &&
        (!stack->top || stack->top - sp < LARGEST_FOLLOWED_STACK))
        return stack;
    const uint64_t top = stack_top_of(sample->pid, sample->tid, sp);
    /* A sample from within an exec has the old stack's pointer, so a failure is soon retried. */
    const uint64_t retry =
        stack->tid == sample->tid && !stack->top ? 2 * stack->lifetime : FIRST_RETRY;
    *stack = (struct known_stack){.tid = sample->tid,
                                  .top = top,
                                  .found = sample->time,
                                  .lifetime = top ? TOP_LIFETIME : MINIMUM(retry, TOP_LIFETIME)};
    return stack;
}

static void send_changed_pages(struct stack_reader *reader, struct live_event event, uint64_t start,
                               size_t size, struct event_buffer *events)
{
    event.kind = EVENT_STACK_PAGE;
    event.size = sizeof(struct stack_page_event);
    for (size_t at = 0; at < size; at += STACK_PAGE_SIZE) {
        const uint8_t *bytes = reader->bytes.items + at;
        const uint64_t hash = hash_pair(hash_pair((uint64_t)event.tid, start + at),
                                        hash_bytes(bytes, STACK_PAGE_SIZE));
        uint64_t *sent = &reader->sent[stack_page_slot(event.tid, start + at)];
        if (*sent == hash)
            continue;
        *sent = hash;
        struct stack_page_event *page = event_reserve(events, event);
        page->address = start + at;
        memcpy(page->bytes, bytes, STACK_PAGE_SIZE);
    }
}

void stack_reader_follow(struct stack_reader *reader, const struct live_event *sample, uint64_t sp,
                         size_t size, struct event_buffer *events)
{
    touch_stack(reader, sample->tid, sp);
    struct known_stack *stack = find_stack(reader, sample, sp);
    /* It overlaps the copy, so that it still serves when the stack has grown. */
    const uint64_t start = (sp + size / 2) / STACK_PAGE_SIZE * STACK_PAGE_SIZE;
    if (!size || sp + size >= stack->top)
        return;
    reader->last_need = sample->time;
    if (!reader->may_read ||
        (stack->read_in_round == reader->round && stack->read_from <= sp + size))
        return;
    if (!reader->has_read)
        pace_begin(&reader->reading);
    reader->has_read = true;
    stack->read_in_round = reader->round;
    stack->read_from = start;

    const size_t wanted =
        (size_t)(stack->top / STACK_PAGE_SIZE * STACK_PAGE_SIZE + STACK_PAGE_SIZE - start);
    ARRAY_RESERVE(reader->bytes, wanted);
    const uint64_t now = monotonic_now();
    const ssize_t got =
        process_vm_readv(sample->tid, &(struct iovec){reader->bytes.items, wanted}, 1,
                         &(struct iovec){(void *)(uintptr_t)start, wanted}, 1, 0);
    if (got != (ssize_t)wanted)
        return;
    /* Dated before all the samples of this round, whichever ring they are in. */
    const struct live_event event = {EVENT_STACK_READING, .pid = sample->pid, .tid = sample->tid,
                                     .time = reader->round_time};
    send_changed_pages(reader, event, start, wanted, events);
    event_add(events, event, &(struct stack_reading_event){start, start + wanted, now},
              sizeof(struct stack_reading_event));
}

void stack_reader_begin_round(struct stack_reader *reader)
{
    reader->round++;
    reader->touches_left = TOUCHES_A_ROUND;
    reader->may_read = monotonic_now() >= reader->reading.due;
    reader->has_read = false;
}

void stack_reader_end_round(struct stack_reader *reader)
{
    if (reader->has_read)
        pace_end(&reader->reading, 0, READING_SHARE);
    reader->round_time = monotonic_now();
}

void stack_reader_free(struct stack_reader *reader)
{
    ARRAY_FREE(reader->bytes);
}
