/* agent_records.h - the records of one process's agent into events. What a process writes is not
 * trusted, and it can change a record while we read it. */
#ifndef PROFTUI_PRELOAD_AGENT_RECORDS_H
#define PROFTUI_PRELOAD_AGENT_RECORDS_H

#include "agent/shared/protocol.h"
#include "live/events.h"

/* A process, since it started or ran its latest program. Start with the first two set. */
struct agent_process {
    int32_t pid, own_pid; /* as we see it, and as it sees itself */
    uint64_t time;        /* of its latest event: its events keep their order */
    uint64_t now;         /* the caller keeps it: a process can have a clock of its own, or lie */
    uint64_t first_unmapped; /* the time of its first sample since its last mappings; or 0 */
    struct idmap code_starts, named_tids;
    ARRAY(int32_t) active_tids; /* those that have sent new stacks */
    struct idmap active_set;
    /* In a pid namespace of its own: our numbers for its threads, and the set of those. */
    struct idmap outer_tids, outer_set;
    uint64_t search_time; /* for new ones */
};

/* A fork or an exec. */
void add_agent_greeting(struct agent_process *process, const struct greeting *greeting,
                        struct event_buffer *events);
/* Any but an AGENT_OBSTACLE. */
void add_agent_record(struct agent_process *process, uint32_t kind, const void *body, size_t size,
                      struct event_buffer *events);
/* Code was mapped before it was sampled, so this is dated before the samples that lacked it. */
void add_agent_maps(struct agent_process *process, const char *maps, struct event_buffer *events);
void agent_process_clear_active(struct agent_process *process);
void agent_process_free(struct agent_process *process);

#endif
