/* family.h - a process and its descendants, followed through /proc. */
#ifndef PROFTUI_FAMILY_H
#define PROFTUI_FAMILY_H

#include "base/table.h"
#include "live/procfs.h"

struct member {
    pid_t pid;
    struct process_state state;
    bool is_reaped;
    uint32_t number;             /* counts up from 0, so that a source can keep an array */
    uint64_t executable_version; /* an exec changes it; 0 when it cannot be seen */
    struct text environment;     /* as of its latest exec; empty when it cannot be read */
};

enum { NO_RANK = -1 };

/* What tells a process from others, as it was last seen. It outlasts the member for a while. */
struct identity {
    pid_t pid;
    bool was_gone; /* at the last family_forget */
    int32_t rank;  /* MPI's */
    char *command; /* its arguments or title; may be NULL */
    char name[PROCESS_NAME_SIZE];
};

/* Start with all zeros, and family_add the root. */
struct family {
    ARRAY(struct member) members; /* parents before their children */
    pid_t keeper;                 /* adopts the orphans, and is no member; or 0 */
    struct cpu_time cpu;          /* of all members, past and present */
    ARRAY(struct identity) identities;
    struct idmap identity_of_pid;
    ARRAY(uint8_t) past_pids; /* a bit for each that has had an identity */
    uint32_t next_number;
    char privileged_name[PROCESS_NAME_SIZE]; /* of a set-user-ID program that it ran, or "" */
};

/* Changes when the file is rewritten. 0 if there is none. */
uint64_t file_version(const char *path);

/* That of proftui itself, where a launcher starts one for each rank; or NO_RANK. */
int32_t own_rank(void);

/* The value in its environment, or NULL. */
const char *member_variable(const struct member *member, const char *name);

bool family_add(struct family *family, pid_t pid);
/* Gives an identity to a descendant that ended before any update saw it. */
void family_remember(struct family *family, pid_t pid);
/* The same, for one that was seen meanwhile. The command is copied. Of one that still runs, only a
 * missing rank is taken. */
void family_recall(struct family *family, const struct identity *seen);
/* Refreshes the members and finds new ones. One that has ended stays for at least this round. */
void family_update(struct family *family);
enum { ANY_MEMBER = 0 };

/* NULL unless it is a member and runs. */
const struct member *family_running_member(const struct family *family, pid_t pid);
/* Of the latest member with that pid, or NULL. */
const struct identity *family_identity(const struct family *family, pid_t pid);
bool family_has_had(const struct family *family, pid_t pid);
/* Drops the identities of those that were gone at the call before, and are not among `kept_pids`.
 */
void family_forget(struct family *family, const struct idmap *kept_pids);
void family_free(struct family *family);

#endif
