/* rings.h - the kernel's side of the sampler: events, and one ring buffer for each CPU. */
#ifndef PROFTUI_PERF_RINGS_H
#define PROFTUI_PERF_RINGS_H

#include "live/perf/records.h"
#include "live/target.h"
#include "load/perf/abi.h"

#define NO_LOCKED_MEMORY                                                                          \
    "The perf sampler needs locked memory, and this user has none left. End other profilers, or " \
    "raise `ulimit -l` or the sysctl kernel.perf_event_mlock_kb."

struct ring {
    int cpu, fd;
    struct perf_event_mmap_page *page; /* the data follows it */
};

struct rings {
    struct perf_event_attr attr; /* set it first; its copy of the stack may shrink to fit */
    ARRAY(struct ring) list;
    ARRAY(int) other_fds; /* of the events that write to another's ring */
    size_t size;          /* of each ring's data */
    _Alignas(uint64_t) uint8_t joined[LARGEST_RECORD]; /* for a record that wraps round */
};

/* Tries the smallest rings on ourselves. All of a user's profilers share one allowance. */
bool rings_lack_memory(const struct perf_event_attr *attr, const struct target_options *options);
/* Starts on one thread, and on whatever that starts later: from its exec, if it is a command.
 * Close the rings even if it fails. */
bool rings_open(struct rings *rings, const struct target_options *options, pid_t tid,
                struct error *error);
/* Returns 0, or an errno. */
int rings_add_thread(struct rings *rings, pid_t tid);
/* How many nanoseconds a busy CPU needs to fill its ring. */
uint64_t rings_time_to_fill(const struct rings *rings);
typedef void record_taker(void *state, const struct perf_record *record);
/* Returns whether any was so full that records may have been lost. The kernel tells of a loss only
 * with the next record, which may never come. */
bool rings_drain(struct rings *rings, record_taker *take, void *state);
/* Each thread takes an open file for each CPU. Returns how many we may have for that. */
size_t raise_file_limit(void);
void rings_close(struct rings *rings);

#endif
