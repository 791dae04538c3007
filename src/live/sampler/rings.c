#include "live/sampler/rings.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "live/procfs.h"
#include "live/sampler/event.h"
#include "live/sampler/records.h"
#include "load/perf/events.h"

/* A ring must hold this much, or a busy machine costs samples. The copies shrink to make it so. */
#define SHORTEST_FILL (15 * MILLISECOND)

enum {
    SMALLEST_STACK_COPY = 2048,
    /* A sample's own fields and its registers, with room to spare. */
    SAMPLE_OVERHEAD = 320,
    SMALLEST_WANTED_RING = 512 * 1024,
    LARGEST_RING = 16 << 20,
    LARGEST_TOTAL = 256 << 20,
    FILLS_A_SECOND = 3,
    TOUCHED_PAGES = 16,
    TOUCHES_A_ROUND = 4,
};

static uint64_t sample_size(const struct rings *rings)
{
    return MINIMUM(SAMPLE_OVERHEAD + PERF_MAX_STACK_DEPTH * sizeof(uint64_t) +
                       rings->attr.sample_stack_user,
                   LARGEST_RECORD);
}

static uint64_t bytes_a_second(const struct rings *rings)
{
    return MAXIMUM(rings->attr.sample_freq, 1) * sample_size(rings);
}

uint64_t rings_time_to_fill(const struct rings *rings)
{
    return rings->size * SECOND / bytes_a_second(rings);
}

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void unmap_rings(struct rings *rings)
{
    ARRAY_EACH (ring, rings->list) {
        if (ring->page)
            munmap(ring->page, page_size() + rings->size);
        ring->page = NULL;
    }
}

static bool try_to_map(struct rings *rings)
{
    ARRAY_EACH (ring, rings->list) {
        void *page =
            mmap(NULL, page_size() + rings->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
        if (page == MAP_FAILED) {
            unmap_rings(rings);
            return false;
        }
        ring->page = page;
    }
    return true;
}

static size_t smallest_size(const struct rings *rings)
{
    size_t size = page_size();
    while (size < 2 * sample_size(rings))
        size *= 2;
    return size;
}

static size_t wanted_size(const struct rings *rings)
{
    size_t size = SMALLEST_WANTED_RING;
    while (size * FILLS_A_SECOND < bytes_a_second(rings) && size < LARGEST_RING &&
           size * rings->list.count < LARGEST_TOTAL)
        size *= 2;
    return size;
}

/* Rings are locked memory, of which an ordinary user has little. */
static bool map_rings(struct rings *rings, size_t largest, struct error *error)
{
    for (rings->size = largest; rings->size >= smallest_size(rings); rings->size /= 2)
        if (try_to_map(rings))
            return true;
    return fail(error, NO_LOCKED_MEMORY);
}

/* The kernel would give an offline one a ring too, out of the little that a user may lock. */
static bool is_online(int cpu)
{
    struct text state = {0};
    char *path = format_string("/sys/devices/system/cpu/cpu%d/online", cpu);
    const bool is_off = read_regular(path, 16, &state) && *text_string(&state) == '0';
    text_free(&state);
    free(path);
    return !is_off;
}

static bool open_events(struct rings *rings, const struct target_options *options, pid_t tid,
                        struct error *error)
{
    const long cpu_count = sysconf(_SC_NPROCESSORS_CONF);
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        if (!is_online(cpu))
            continue;
        const int fd = event_open(&rings->attr, tid, cpu);
        if (fd >= 0)
            ARRAY_PUSH(rings->list, (struct ring){.cpu = cpu, .fd = fd});
        else if (errno != ENODEV)
            return event_explain(options, error);
    }
    errno = ENODEV;
    return rings->list.count || event_explain(options, error);
}

bool rings_lack_memory(const struct perf_event_attr *attr, const struct target_options *options)
{
    struct error ignored;
    struct rings *trial = allocate_zeroed(1, sizeof *trial);
    trial->attr = *attr;
    const bool lacks = open_events(trial, options, 0, &ignored) &&
                       !map_rings(trial, smallest_size(trial), &ignored);
    rings_close(trial);
    free(trial);
    return lacks;
}

static bool open_and_map(struct rings *rings, const struct target_options *options, pid_t tid,
                         struct error *error)
{
    return open_events(rings, options, tid, error) && map_rings(rings, wanted_size(rings), error);
}

bool rings_open(struct rings *rings, const struct target_options *options, pid_t tid,
                struct error *error)
{
    if (!open_and_map(rings, options, tid, error))
        return false;
    const uint32_t first_copy = rings->attr.sample_stack_user;
    while (!options->stack_copy && rings->attr.sample_stack_user >= 2 * SMALLEST_STACK_COPY &&
           rings_time_to_fill(rings) < SHORTEST_FILL)
        rings->attr.sample_stack_user = (rings->attr.sample_stack_user + 8) / 16 * 8;
    if (rings->attr.sample_stack_user == first_copy)
        return true;
    rings_close(rings);
    return open_and_map(rings, options, tid, error);
}

int rings_add_thread(struct rings *rings, pid_t tid)
{
    const size_t old_count = rings->other_fds.count;
    ARRAY_EACH (ring, rings->list) {
        const int fd = event_open(&rings->attr, tid, ring->cpu);
        if (fd >= 0)
            ARRAY_PUSH(rings->other_fds, fd);
        if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0)
            continue;
        const int code = errno;
        while (rings->other_fds.count > old_count)
            close(rings->other_fds.items[--rings->other_fds.count]);
        return code;
    }
    return 0;
}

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
static void touch_stack(struct rings *rings, const struct perf_sample *sample)
{
    const uint64_t sp = event_stack_pointer(sample->registers);
    const uint64_t key = hash_pair((uint64_t)sample->tid, sp / (TOUCHED_PAGES / 2 * page_size()));
    uint64_t *touched = &rings->touched[key % COUNT_OF(rings->touched)];
    if (*touched == key || !rings->touches_left)
        return;
    *touched = key;
    rings->touches_left--;
    touch_pages(sample->tid, sp, (int64_t)page_size());
    touch_pages(sample->tid, sp, -(int64_t)page_size());
}

/* A sample ends with the size of its copy of the stack, the copy, and how much of it is in use. */
static void add_record(struct rings *rings, const uint8_t *data, struct text *bytes)
{
    const struct perf_event layout = {.sample_type = rings->attr.sample_type,
                                      .user_registers = rings->attr.sample_regs_user};
    const struct perf_record record = perf_record_at(data, NATIVE_ORDER);
    struct perf_sample sample;
    if (record.type != PERF_RECORD_SAMPLE || !perf_sample_parse(&layout, &record, &sample) ||
        !sample.stack.data) {
        text_add_n(bytes, (const char *)data, record.body.size);
        return;
    }
    touch_stack(rings, &sample);
    const size_t at = (size_t)(sample.stack.data - data), start = bytes->length;
    const uint64_t used = sample.stack.size, kept = MAXIMUM((used + 7) / 8, 1) * 8;
    const uint16_t size = (uint16_t)(at + kept + sizeof used);
    text_add_n(bytes, (const char *)data, at + kept);
    text_add_n(bytes, (const char *)&used, sizeof used);
    memcpy(bytes->data + start + at - sizeof kept, &kept, sizeof kept);
    memcpy(bytes->data + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

static void drain(struct rings *rings, const struct ring *ring, struct text *bytes)
{
    const uint8_t *data = (const uint8_t *)ring->page + page_size();
    const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    /* The kernel tells of a loss only with the next record, which may never come. */
    if (head - ring->page->data_tail + sample_size(rings) > rings->size)
        rings->was_full = true;
    for (uint64_t tail = ring->page->data_tail; tail < head;) {
        /* Records are whole words, so a header never wraps. */
        const size_t at = (size_t)tail & (rings->size - 1), to_end = rings->size - at;
        const size_t size = perf_record_at(data + at, NATIVE_ORDER).body.size;
        if (size > to_end) {
            memcpy(rings->joined, data + at, to_end);
            memcpy(rings->joined + to_end, data, size - to_end);
        }
        add_record(rings, size > to_end ? rings->joined : data + at, bytes);
        __atomic_store_n(&ring->page->data_tail, tail += size, __ATOMIC_RELEASE);
    }
}

void rings_drain(void *state, struct text *bytes)
{
    struct rings *rings = state;
    const size_t old_length = bytes->length;
    rings->touches_left = TOUCHES_A_ROUND;
    ARRAY_EACH (ring, rings->list)
        drain(rings, ring, bytes);
    if (bytes->length > old_length)
        text_add_n(bytes, (const char *)&round_mark, sizeof round_mark);
}

void rings_close(struct rings *rings)
{
    unmap_rings(rings);
    ARRAY_EACH (fd, rings->other_fds)
        close(*fd);
    ARRAY_EACH (ring, rings->list)
        close(ring->fd);
    ARRAY_FREE(rings->other_fds);
    ARRAY_FREE(rings->list);
}
