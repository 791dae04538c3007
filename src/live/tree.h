/* tree.h - a process and its descendants, followed through /proc. */
#ifndef PROFTUI_TREE_H
#define PROFTUI_TREE_H

#include "base/table.h"
#include "live/procfs.h"

struct member {
    pid_t pid;
    struct process_state state;
    bool is_reaped;
    struct profiled_process *profiled; /* profiled.c keeps it, and clears it when the member ends */
};

/* Start with all zeros, and tree_add the root. */
struct tree {
    ARRAY(struct member) members; /* parents before their children */
    pid_t keeper;                 /* adopts the orphans, and is no member; or 0 */
    struct cpu_time cpu;          /* of all members, past and present */
};

bool tree_add(struct tree *tree, pid_t pid);
/* Refreshes the members and finds new ones. One that has ended stays for at least this round. */
void tree_update(struct tree *tree);
/* NULL unless it is a member and runs. */
const struct member *tree_running_member(const struct tree *tree, pid_t pid);
void tree_free(struct tree *tree);

#endif
