#include "live/sampler/rings.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "live/procfs.h"
#include "live/sampler/records.h"
#include "load/perf/events.h"

enum {
    STACK_COPY_SIZE = 8192,
    /* A sample's own fields and its registers, with room to spare. */
    SAMPLE_OVERHEAD = 320,
    SMALLEST_WANTED_RING = 512 * 1024,
    LARGEST_RING = 8 << 20,
    LARGEST_TOTAL = 256 << 20,
    /* A ring should hold a third of a second, so that a busy machine costs no samples. */
    FILLS_A_SECOND = 3,
};

/* The registers that unwinding needs, by perf's numbers. */
#if defined(__x86_64__)
#define UNWINDING_REGISTERS UINT64_C(0xff0fff)
#elif defined(__aarch64__)
#define UNWINDING_REGISTERS UINT64_C(0x1ffffffff)
#else
#define UNWINDING_REGISTERS UINT64_C(0)
#endif

static struct perf_event_attr wanted_attr(const struct target_options *options)
{
    const long limit = procfs_setting("perf_event_max_sample_rate");
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_freq =
            limit > 0 ? MINIMUM(options->frequency, (uint64_t)limit) : options->frequency,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD |
                       PERF_SAMPLE_CALLCHAIN,
        .disabled = options->command != NULL,
        .enable_on_exec = options->command != NULL,
        .inherit = 1,
        .freq = 1,
        .mmap = 1,
        .mmap2 = 1,
        .build_id = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    if (options->call_graph == CALL_GRAPH_DWARF) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_regs_user = UNWINDING_REGISTERS;
        attr.sample_stack_user = STACK_COPY_SIZE;
        attr.exclude_callchain_user = 1;
        /* perf finds the unwind tables through the mappings that hold them. */
        attr.mmap_data = options->save_folder != NULL;
    }
    return attr;
}

static int open_event(struct rings *rings, pid_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, &rings->attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Gives up what this user or this kernel cannot have. Recent kernels refuse an ordinary user who
 * excludes the kernel's samples but not its call chains. */
static int open_first_event(struct rings *rings, pid_t tid, int cpu)
{
    for (;;) {
        const int fd = open_event(rings, tid, cpu);
        if (fd < 0 && (errno == EACCES || errno == EPERM) && !rings->attr.exclude_kernel)
            rings->attr.exclude_kernel = rings->attr.exclude_callchain_kernel =
                rings->attr.exclude_hv = 1;
        else if (fd < 0 && errno == EINVAL && rings->attr.build_id)
            rings->attr.build_id = 0;
        else
            return fd;
    }
}

static bool explain_refusal(const struct target_options *options, int code, struct error *error)
{
    const long paranoia = procfs_setting("perf_event_paranoid");
    if (code == ESRCH)
        return fail(error, "Process %d cannot be sampled: it has ended. Check the pid.",
                    options->pid);
    if (paranoia == NO_SETTING || code == ENOSYS || code == ENOENT || code == ENODEV)
        return fail(error, "Sampling is not available: there is no perf_event_open here. Use a "
                           "kernel with CONFIG_PERF_EVENTS, outside any emulator or sandbox that "
                           "hides it, or build the program with -pg.");
    if (code == EACCES && paranoia > 2)
        return fail(error,
                    "Sampling is not allowed: kernel.perf_event_paranoid is %ld. Run `sudo sysctl "
                    "kernel.perf_event_paranoid=2`, or run as root.",
                    paranoia);
    if (code == EACCES && options->pid)
        return fail(error,
                    "Process %d may not be sampled: it is another user's, or is privileged. Run as "
                    "its owner, or as root.",
                    options->pid);
    if (code == EACCES || code == EPERM)
        return fail(error,
                    "Sampling is not allowed: a security policy blocks perf_event_open. In "
                    "a container, add the capability PERFMON (docker run --cap-add PERFMON).");
    if (code == EMFILE || code == ENFILE)
        return fail(error, "Sampling needs an open file for each CPU, and none is left. Raise the "
                           "limit with `ulimit -n`.");
    return fail(error,
                "Sampling could not start: %s. It needs Linux 4.1 or later, and a frequency "
                "within kernel.perf_event_max_sample_rate.",
                strerror(code));
}

bool rings_are_allowed(const struct target_options *options, struct error *error)
{
    struct rings trial = {.attr = wanted_attr(options)};
    const int fd = open_first_event(&trial, 0, -1);
    return fd >= 0 ? !close(fd) : explain_refusal(options, errno, error);
}

static uint64_t bytes_a_second(const struct rings *rings)
{
    return MAXIMUM(rings->attr.sample_freq, 1) *
           (SAMPLE_OVERHEAD + PERF_MAX_STACK_DEPTH * sizeof(uint64_t) +
            rings->attr.sample_stack_user);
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

/* Rings are locked memory, of which an ordinary user has little. */
static bool map_rings(struct rings *rings, struct error *error)
{
    rings->size = SMALLEST_WANTED_RING;
    while (rings->size * FILLS_A_SECOND < bytes_a_second(rings) && rings->size < LARGEST_RING &&
           rings->size * rings->list.count < LARGEST_TOTAL)
        rings->size *= 2;
    for (; rings->size >= MAXIMUM(page_size(), 2 * rings->attr.sample_stack_user); rings->size /= 2)
        if (try_to_map(rings))
            return true;
    return fail(error, "Sampling needs locked memory, and this user has none left. End other "
                       "profilers, or raise `ulimit -l` or the sysctl kernel.perf_event_mlock_kb.");
}

bool rings_open(struct rings *rings, const struct target_options *options, pid_t tid,
                struct error *error)
{
    if (options->call_graph == CALL_GRAPH_DWARF && !UNWINDING_REGISTERS)
        return fail(error, "DWARF stacks are sampled on x86-64 and AArch64 only. Use --call-graph "
                           "fp.");
    rings->attr = wanted_attr(options);
    const long cpu_count = sysconf(_SC_NPROCESSORS_CONF);
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        const int fd = (rings->list.count ? open_event : open_first_event)(rings, tid, cpu);
        if (fd >= 0)
            ARRAY_PUSH(rings->list, (struct ring){.cpu = cpu, .fd = fd});
        else if (errno != ENODEV) /* it is offline */
            return explain_refusal(options, errno, error);
    }
    return rings->list.count ? map_rings(rings, error) : explain_refusal(options, ENODEV, error);
}

int rings_add_thread(struct rings *rings, pid_t tid)
{
    const size_t old_count = rings->other_fds.count;
    ARRAY_EACH (ring, rings->list) {
        const int fd = open_event(rings, tid, ring->cpu);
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

/* A sample ends with the size of its copy of the stack, the copy, and how much of it is in use. */
static void keep_used_stack(struct text *bytes, size_t start, const struct perf_event *layout)
{
    uint8_t *data = (uint8_t *)bytes->data + start;
    const struct perf_record record = perf_record_at(data, NATIVE_ORDER);
    struct perf_sample sample;
    if (record.type != PERF_RECORD_SAMPLE || !perf_sample_parse(layout, &record, &sample) ||
        !sample.stack.data)
        return;
    const size_t at = (size_t)(sample.stack.data - data);
    const uint64_t used = sample.stack.size, kept = MAXIMUM((used + 7) / 8, 1) * 8;
    const uint16_t size = (uint16_t)(at + kept + sizeof used);
    memcpy(data + at - sizeof kept, &kept, sizeof kept);
    memcpy(data + at + kept, &used, sizeof used);
    memcpy(data + offsetof(struct perf_event_header, size), &size, sizeof size);
    bytes->length = start + size;
}

static void drain(const struct rings *rings, const struct ring *ring, struct text *bytes)
{
    const struct perf_event layout = {.sample_type = rings->attr.sample_type,
                                      .user_registers = rings->attr.sample_regs_user};
    const char *data = (const char *)ring->page + page_size();
    const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->page->data_tail; tail < head;) {
        /* Records are whole words, so a header never wraps. */
        const size_t at = (size_t)tail & (rings->size - 1), start = bytes->length;
        const size_t size = perf_record_at((const uint8_t *)data + at, NATIVE_ORDER).body.size;
        const size_t before_end = MINIMUM(size, rings->size - at);
        text_add_n(bytes, data + at, before_end);
        text_add_n(bytes, data, size - before_end);
        keep_used_stack(bytes, start, &layout);
        __atomic_store_n(&ring->page->data_tail, tail += size, __ATOMIC_RELEASE);
    }
}

void rings_drain(void *state, struct text *bytes)
{
    const struct rings *rings = state;
    const size_t old_length = bytes->length;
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
