#include "live/calls/breakpoints.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "live/perf/attr.h"

/* perf's numbers for them on x86-64, which is also their order in a sample. */
enum { AX = 0, DX = 3, SI = 4, DI = 5, SP = 7 };

static const struct perf_event hit_layout = {
    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                   PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
    .flags = UINT64_C(1) << EVENT_SAMPLE_ID_ALL,
    .user_registers = 1 << AX | 1 << DX | 1 << SI | 1 << DI | 1 << SP};

static struct perf_event_attr common_attr(void)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .sample_type =
                                        PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
                                    .inherit = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .sample_id_all = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

struct perf_event_attr breakpoint_rings_attr(void)
{
    struct perf_event_attr attr = common_attr();
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
    /* This keeps a parent and its child from swapping their events at a context switch, which would
     * leave the child's slots taken after an exec. Linux allows it since 6.12. */
    attr.sample_type |= PERF_SAMPLE_READ;
    const int fd = attr_open(&attr, 0, -1);
    if (fd < 0)
        attr.sample_type &= ~(uint64_t)PERF_SAMPLE_READ;
    else
        close(fd);
    return attr;
}

/* One that is not in use still takes its slot, so that it can be moved into use later. */
static struct perf_event_attr slot_attr(const struct breakpoints *set, size_t slot)
{
    struct perf_event_attr attr = common_attr();
    attr.type = PERF_TYPE_BREAKPOINT;
    attr.bp_type = HW_BREAKPOINT_X;
    attr.bp_len = sizeof(long);
    attr.bp_addr = set->addresses[set->addresses[slot] ? slot : 0];
    attr.sample_period = 1;
    attr.sample_type = hit_layout.sample_type;
    attr.sample_regs_user = hit_layout.user_registers;
    attr.sample_stack_user = sizeof(uint64_t);
    attr.disabled = !slot || !set->addresses[slot];
    attr.remove_on_exec = !set->outlasts_exec;
    return attr;
}

bool hit_parse(const struct perf_record *record, struct hit *hit)
{
    struct perf_sample sample;
    if (record->type != PERF_RECORD_SAMPLE || !perf_sample_parse(&hit_layout, record, &sample))
        return false;
    *hit = (struct hit){
        sample.time,       sample.ip,         .top_of_stack = cursor_u64(&sample.stack),
        .pid = sample.pid, .tid = sample.tid, .cpu = sample.cpu};
    hit->values[CALL_RESULT] = cursor_u64(&sample.registers);
    for (size_t argument = TRACED_ARGUMENTS; argument-- > 0;)
        hit->values[argument] = cursor_u64(&sample.registers);
    hit->sp = cursor_u64(&sample.registers);
    return true;
}

uint64_t record_time(const struct perf_record *record)
{
    return perf_record_time(&hit_layout, record);
}

static int open_slot(const struct breakpoints *set, size_t slot, pid_t tid, int cpu, int leader)
{
    struct perf_event_attr attr = slot_attr(set, slot);
    return (int)syscall(SYS_perf_event_open, &attr, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

int breakpoints_add_thread(struct breakpoints *set, const struct rings *rings, pid_t tid)
{
    const size_t old_count = set->fds.count;
    ARRAY_EACH (ring, rings->list) {
        for (size_t slot = 0; slot < MOST_PLACES; slot++) {
            const int fd = open_slot(set, slot, tid, ring->cpu,
                                     slot ? set->fds.items[set->fds.count - slot] : -1);
            if (fd >= 0)
                ARRAY_PUSH(set->fds, fd);
            if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0)
                continue;
            const int code = errno;
            while (set->fds.count > old_count)
                close(set->fds.items[--set->fds.count]);
            return code;
        }
    }
    return 0;
}

/* The others of a group follow its first. */
void breakpoints_enable(const struct breakpoints *set, bool is_on)
{
    for (size_t i = 0; i < set->fds.count; i += MOST_PLACES)
        ioctl(set->fds.items[i], is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void breakpoints_move(struct breakpoints *set, size_t slot, uint64_t address)
{
    set->addresses[slot] = address;
    for (size_t i = slot; i < set->fds.count; i += MOST_PLACES) {
        struct perf_event_attr attr = slot_attr(set, slot);
        ioctl(set->fds.items[i], PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr);
    }
}

void breakpoints_close(struct breakpoints *set)
{
    /* Without its first, the others of a group would go on by themselves. */
    while (set->fds.count)
        close(set->fds.items[--set->fds.count]);
    ARRAY_FREE(set->fds);
}

bool breakpoints_explain(int code, struct error *error)
{
    if (code == ENOSPC)
        return fail(error, "A debugger or another profiler holds the processor's breakpoints. "
                           "Detach it first.");
    if (code == EMFILE || code == ENFILE)
        return fail(error, "It takes five open files for each thread and CPU. Raise the limit "
                           "with `ulimit -n`.");
    if (code == ENOMEM)
        return fail(error, "It needs locked memory, and this user has none left. Raise `ulimit "
                           "-l`, or leave some with --call-graph fp.");
    if (code == EACCES || code == EPERM)
        return fail(error, "perf_event_open is refused. It takes the process's owner with the "
                           "sysctl kernel.perf_event_paranoid at 2 or less, or root, and in a "
                           "container the capability PERFMON.");
    return fail(error,
                "This system has no hardware breakpoints for it (%s). It takes x86-64 and Linux "
                "5.13, outside any emulator.",
                strerror(code));
}

int breakpoint_on_own_thread(uint64_t address)
{
    struct perf_event_attr attr = slot_attr(&(struct breakpoints){{address}, .fds = {0}}, 0);
    attr.inherit = attr.disabled = 0;
#ifdef __x86_64__
    return attr_open(&attr, 0, -1);
#else
    errno = ENOTSUP;
    return -1;
#endif
}
