#include "live/perf/attr.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "live/procfs.h"

/* The registers that unwinding needs, by perf's numbers. */
#if defined(__x86_64__)
#define UNWINDING_REGISTERS UINT64_C(0xff0fff)
#elif defined(__aarch64__)
#define UNWINDING_REGISTERS UINT64_C(0x1ffffffff)
#define LINK_REGISTER (UINT64_C(1) << 30)
#else
#define UNWINDING_REGISTERS UINT64_C(0)
#endif

const struct sampled_event sampled_events[] = {
    {CLOCK_METRIC, PERF_COUNT_SW_CPU_CLOCK, PERF_TYPE_SOFTWARE, false},
    {"page-faults", PERF_COUNT_SW_PAGE_FAULTS, PERF_TYPE_SOFTWARE, false},
    {"minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN, PERF_TYPE_SOFTWARE, false},
    {"major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ, PERF_TYPE_SOFTWARE, false},
    {"context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_TYPE_SOFTWARE, true},
    {"cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS, PERF_TYPE_SOFTWARE, true},
    {"cycles", PERF_COUNT_HW_CPU_CYCLES, PERF_TYPE_HARDWARE, false},
    {"instructions", PERF_COUNT_HW_INSTRUCTIONS, PERF_TYPE_HARDWARE, false},
    {"cache-references", PERF_COUNT_HW_CACHE_REFERENCES, PERF_TYPE_HARDWARE, false},
    {"cache-misses", PERF_COUNT_HW_CACHE_MISSES, PERF_TYPE_HARDWARE, false},
    {"branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, PERF_TYPE_HARDWARE, false},
    {"branch-misses", PERF_COUNT_HW_BRANCH_MISSES, PERF_TYPE_HARDWARE, false},
    {0},
};

static struct perf_event_attr wanted_attr(const struct sampled_event *kind,
                                          const struct target_options *options)
{
    const long limit = procfs_setting("perf_event_max_sample_rate");
    struct perf_event_attr attr = {
        .type = kind->type,
        .size = sizeof attr,
        .config = kind->config,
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
    if (options->call_graph != CALL_GRAPH_FP && UNWINDING_REGISTERS != 0) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_regs_user = UNWINDING_REGISTERS;
        attr.sample_stack_user = options->stack_copy ? options->stack_copy : LARGEST_STACK_COPY;
        return attr;
    }
#ifdef LINK_REGISTER
    /* It holds the caller of a function that has no frame. */
    attr.sample_type |= PERF_SAMPLE_REGS_USER;
    attr.sample_regs_user = LINK_REGISTER;
#endif
    return attr;
}

int attr_open(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
    /* The kernel may write to it. */
    struct perf_event_attr copy = *attr;
    return (int)syscall(SYS_perf_event_open, &copy, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

bool explain_refusal(const struct target_options *options, struct error *error)
{
    const int code = errno;
    const long paranoia = procfs_setting("perf_event_paranoid");
    if (code == ESRCH && !options->command)
        return fail(error, "Process %d cannot be sampled: it has ended. Check the pid.",
                    options->pids[0]);
    if (paranoia == NO_SETTING || code == ENOSYS || code == ENOENT || code == ENODEV)
        return fail(error, "Sampling is not available: there is no perf_event_open here. Use a "
                           "kernel with CONFIG_PERF_EVENTS, outside any emulator or sandbox that "
                           "hides it, or build the program with -pg.");
    if (code == EACCES && paranoia > 2)
        return fail(error,
                    "Sampling is not allowed: kernel.perf_event_paranoid is %ld. Run `sudo sysctl "
                    "kernel.perf_event_paranoid=2`, or run as root.",
                    paranoia);
    if (code == EACCES && !options->command)
        return fail(error,
                    "Process %d may not be sampled: it is another user's, or is privileged. Run as "
                    "its owner, or as root.",
                    options->pids[0]);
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

/* It tries the event on ourselves. Recent kernels refuse an ordinary user who excludes the kernel's
 * samples but not its call chains. */
bool attr_choose(const struct sampled_event *kind, const struct target_options *options,
                 struct perf_event_attr *attr, struct error *error)
{
    if (options->call_graph == CALL_GRAPH_DWARF && !UNWINDING_REGISTERS)
        return fail(error, "DWARF stacks are sampled on x86-64 and AArch64 only. Use --call-graph "
                           "fp.");
    *attr = wanted_attr(kind, options);
    int fd;
    while ((fd = attr_open(attr, 0, -1)) < 0) {
        if ((errno == EACCES || errno == EPERM) && !attr->exclude_kernel)
            attr->exclude_kernel = attr->exclude_callchain_kernel = attr->exclude_hv = 1;
        else if (errno == EINVAL && attr->build_id)
            attr->build_id = 0;
        else if (kind->type == PERF_TYPE_HARDWARE && (errno == ENOENT || errno == EOPNOTSUPP))
            return fail(error, "This processor does not offer that counter, as is usual in a "
                               "virtual machine. Leave out -m, to sample CPU time.");
        else
            return explain_refusal(options, error);
    }
    close(fd);
    return !kind->is_in_kernel || !attr->exclude_kernel ||
           fail(error, "It happens in the kernel, which this user may not sample. Run as root, or "
                       "set the sysctl kernel.perf_event_paranoid to 1.");
}
