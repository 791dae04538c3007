#include "live/perf/rings.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "live/perf/attr.h"
#include "live/procfs.h"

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
    /* Of the open files that we may have, those kept for binaries and inputs. */
    SPARE_FILES = 256,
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
        const int fd = attr_open(&rings->attr, tid, cpu);
        if (fd >= 0)
            ARRAY_PUSH(rings->list, (struct ring){.cpu = cpu, .fd = fd});
        else if (errno != ENODEV)
            return explain_refusal(options, error);
    }
    errno = ENODEV;
    return rings->list.count || explain_refusal(options, error);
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
        const int fd = attr_open(&rings->attr, tid, ring->cpu);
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

static bool drain(struct rings *rings, const struct ring *ring, record_taker *take, void *state)
{
    const uint8_t *data = (const uint8_t *)ring->page + page_size();
    const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    const bool was_full = head - ring->page->data_tail + sample_size(rings) > rings->size;
    for (uint64_t tail = ring->page->data_tail; tail < head;) {
        /* Records are whole words, so a header never wraps. */
        const size_t at = (size_t)tail & (rings->size - 1), to_end = rings->size - at;
        struct perf_record record = perf_record_at(data + at, NATIVE_ORDER);
        const size_t size = record.body.size;
        if (size > to_end) {
            memcpy(rings->joined, data + at, to_end);
            memcpy(rings->joined + to_end, data, size - to_end);
            record = perf_record_at(rings->joined, NATIVE_ORDER);
        }
        take(state, &record);
        __atomic_store_n(&ring->page->data_tail, tail += size, __ATOMIC_RELEASE);
    }
    return was_full;
}

bool rings_drain(struct rings *rings, record_taker *take, void *state)
{
    bool was_full = false;
    ARRAY_EACH (ring, rings->list)
        was_full |= drain(rings, ring, take, state);
    return was_full;
}

size_t raise_file_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    getrlimit(RLIMIT_NOFILE, &limit);
    return (size_t)(limit.rlim_cur - MINIMUM(limit.rlim_cur / 2, SPARE_FILES));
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
