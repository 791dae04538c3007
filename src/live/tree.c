#include "live/tree.h"

bool tree_add(struct tree *tree, pid_t pid)
{
    struct member member = {.pid = pid};
    if (!procfs_state(pid, &member.state))
        return false;
    ARRAY_PUSH(tree->members, member);
    return true;
}

static void refresh(struct member *member)
{
    struct process_state state;
    member->is_reaped = !procfs_state(member->pid, &state) || state.start != member->state.start;
    if (member->is_reaped)
        member->state.has_ended = true;
    else
        member->state = state;
}

static void add_children(struct tree *tree, struct idmap *known, pid_t parent, long thread_count)
{
    struct pid_list children = {0};
    procfs_children(parent, thread_count, &children);
    ARRAY_EACH (child, children.pids)
        if (idmap_get(known, (uint64_t)*child) == NO_ID && tree_add(tree, *child))
            idmap_put(known, (uint64_t)*child, 0);
    ARRAY_FREE(children.pids);
}

void tree_update(struct tree *tree)
{
    /* A process's time moves to its parent when it is reaped. Reading parents first can miss it for
     * a round, but never counts it twice. */
    struct process_state keeper;
    struct cpu_time cpu = {0};
    if (tree->keeper && procfs_state(tree->keeper, &keeper))
        cpu = keeper.cpu;

    struct idmap known = {0};
    size_t kept = 0;
    ARRAY_EACH (member, tree->members) {
        if (member->is_reaped)
            continue;
        refresh(member);
        if (!member->is_reaped) {
            idmap_put(&known, (uint64_t)member->pid, 0);
            cpu.user += member->state.cpu.user;
            cpu.system += member->state.cpu.system;
        }
        tree->members.items[kept++] = *member;
    }
    tree->members.count = kept;
    tree->cpu =
        (struct cpu_time){MAXIMUM(cpu.user, tree->cpu.user), MAXIMUM(cpu.system, tree->cpu.system)};

    if (tree->keeper)
        add_children(tree, &known, tree->keeper, 1);
    for (size_t i = 0; i < tree->members.count; i++) {
        const struct member member = tree->members.items[i];
        if (!member.state.has_ended)
            add_children(tree, &known, member.pid, member.state.thread_count);
    }
    idmap_free(&known);
}

const struct member *tree_running_member(const struct tree *tree, pid_t pid)
{
    ARRAY_EACH (member, tree->members)
        if (member->pid == pid && !member->state.has_ended)
            return member;
    return NULL;
}

void tree_free(struct tree *tree)
{
    ARRAY_FREE(tree->members);
}
