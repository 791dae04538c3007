#include "live/family.h"

#include <envz.h>
#include <unistd.h>

uint64_t file_version(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    return hash_pair(hash_pair(status.st_dev, status.st_ino),
                     hash_pair(modified_time(&status), (uint64_t)status.st_size));
}

const char *member_variable(const struct member *member, const char *name)
{
    return envz_get(member->environment.data, member->environment.length, name);
}

static void learn_rank(struct family *family, const struct member *member)
{
    static const char *const variables[] = {"PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                            "PALS_RANKID", "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *rank = member_variable(member, variables[i]);
        /* One that we have too was only inherited, from a batch job. */
        if (rank && !getenv(variables[i])) {
            idmap_put(&family->ranks, (uint64_t)member->pid,
                      (uint32_t)strtol(rank, NULL, 10) & INT32_MAX);
            return;
        }
    }
}

/* In the middle of an exec the environment is empty, and is asked for again. */
static void notice_exec(struct family *family, struct member *member)
{
    char *path = format_string("/proc/%d/exe", member->pid);
    const uint64_t version = member->state.has_ended ? 0 : file_version(path);
    free(path);
    if (version && (version != member->executable_version || !member->environment.length) &&
        procfs_read(member->pid, "environ", &member->environment))
        learn_rank(family, member);
    member->executable_version = version;
}

bool family_add(struct family *family, pid_t pid)
{
    struct member member = {.pid = pid, .number = family->next_number++};
    if (!procfs_state(pid, &member.state))
        return false;
    ARRAY_PUSH(family->members, member);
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

static void add_children(struct family *family, struct idmap *known, pid_t parent,
                         long thread_count)
{
    struct pid_list children = {0};
    procfs_children(parent, thread_count, &children);
    /* The shell that started us has us among its children. */
    ARRAY_EACH (child, children.pids)
        if (*child != getpid() && idmap_get(known, (uint64_t)*child) == NO_ID &&
            family_add(family, *child))
            idmap_put(known, (uint64_t)*child, 0);
    ARRAY_FREE(children.pids);
}

void family_update(struct family *family)
{
    /* A process's time moves to its parent when it is reaped. Reading parents first can miss it for
     * a round, but never counts it twice. */
    struct process_state keeper;
    struct cpu_time cpu = {0};
    if (family->keeper && procfs_state(family->keeper, &keeper))
        cpu = keeper.cpu;

    struct idmap known = {0};
    size_t kept = 0;
    ARRAY_EACH (member, family->members) {
        if (member->is_reaped) {
            text_free(&member->environment);
            continue;
        }
        refresh(member);
        if (!member->is_reaped) {
            idmap_put(&known, (uint64_t)member->pid, 0);
            cpu.user += member->state.cpu.user;
            cpu.system += member->state.cpu.system;
        }
        family->members.items[kept++] = *member;
    }
    family->members.count = kept;
    family->cpu = (struct cpu_time){MAXIMUM(cpu.user, family->cpu.user),
                                    MAXIMUM(cpu.system, family->cpu.system)};

    if (family->keeper)
        add_children(family, &known, family->keeper, 1);
    for (size_t i = 0; i < family->members.count; i++) {
        notice_exec(family, &family->members.items[i]);
        const struct member member = family->members.items[i];
        if (!member.state.has_ended)
            add_children(family, &known, member.pid, member.state.thread_count);
    }
    idmap_free(&known);
}

const struct member *family_running_member(const struct family *family, pid_t pid)
{
    ARRAY_EACH (member, family->members)
        if ((member->pid == pid || pid == ANY_MEMBER) && !member->state.has_ended)
            return member;
    return NULL;
}

void family_free(struct family *family)
{
    ARRAY_EACH (member, family->members)
        text_free(&member->environment);
    ARRAY_FREE(family->members);
    idmap_free(&family->ranks);
}
