#include "live/family.h"

#include <envz.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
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

static const char *const rank_variables[] = {"PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                             "PALS_RANKID", "SLURM_PROCID"};

/* Slurm calls a batch script task 0 too, and so it does a shell or a step of one task. */
static bool is_lone_slurm_task(const char *variable, const char *rank)
{
    const char *step = getenv("SLURM_STEP_ID"), *tasks = getenv("SLURM_STEP_NUM_TASKS");
    /* The steps that srun did not start have ids just below 2^32. */
    const bool is_by_srun = step ? strtoul(step, NULL, 10) <= INT32_MAX : tasks != NULL;
    return strcmp(variable, "SLURM_PROCID") == 0 && strcmp(rank, "0") == 0 &&
           (!is_by_srun || (tasks && strcmp(tasks, "1") == 0));
}

int32_t own_rank(void)
{
    for (size_t i = 0; i < COUNT_OF(rank_variables); i++) {
        const char *rank = getenv(rank_variables[i]);
        if (rank && !is_lone_slurm_task(rank_variables[i], rank))
            return (int32_t)(strtol(rank, NULL, 10) & INT32_MAX);
    }
    return NO_RANK;
}

static int32_t rank_of(const struct member *member)
{
    for (size_t i = 0; i < COUNT_OF(rank_variables); i++) {
        const char *rank = member_variable(member, rank_variables[i]);
        /* One that we have too was only inherited, from a batch job. */
        if (rank && !getenv(rank_variables[i]))
            return (int32_t)(strtol(rank, NULL, 10) & INT32_MAX);
    }
    return NO_RANK;
}

/* An ordinary user is not even shown the file of a process that has gained privileges. */
static bool has_changed_privileges(const char *executable)
{
    struct stat status;
    if (stat(executable, &status) != 0)
        return errno == EACCES;
    return (status.st_mode & S_ISUID && status.st_uid != geteuid()) ||
           (status.st_mode & S_ISGID && status.st_gid != getegid());
}

static void identify(struct family *family, struct member *member)
{
    struct identity *identity =
        &family->identities.items[idmap_get(&family->identity_of_pid, (uint64_t)member->pid)];
    char *path = format_string("/proc/%d/exe", member->pid);
    const uint64_t version = member->state.has_ended ? 0 : file_version(path);
    /* In the middle of an exec the environment is empty, and is asked for again. */
    const bool is_new = version != member->executable_version || !member->environment.length;
    member->executable_version = version;
    if (is_new && version && procfs_read(member->pid, "environ", &member->environment))
        identity->rank = rank_of(member);
    if (is_new && !member->state.has_ended && has_changed_privileges(path))
        memcpy(family->privileged_name, member->state.name, PROCESS_NAME_SIZE);
    free(path);
    char *command = procfs_command(member->pid);
    if (command) {
        free(identity->command);
        identity->command = command;
        memcpy(identity->name, member->state.name, PROCESS_NAME_SIZE);
    }
}

static void add_identity(struct family *family, pid_t pid)
{
    idmap_put(&family->identity_of_pid, (uint64_t)pid, (uint32_t)family->identities.count);
    ARRAY_PUSH(family->identities, (struct identity){.pid = pid, .rank = NO_RANK});
    family->next_number++;
    ARRAY_EXTEND(family->past_pids, (size_t)pid / CHAR_BIT + 1);
    family->past_pids.items[pid / CHAR_BIT] |= (uint8_t)(1U << pid % CHAR_BIT);
}

void family_remember(struct family *family, pid_t pid)
{
    if (pid > 0 && !family_identity(family, pid))
        add_identity(family, pid);
}

void family_recall(struct family *family, const struct identity *seen)
{
    family_remember(family, seen->pid);
    struct identity *identity =
        &family->identities.items[idmap_get(&family->identity_of_pid, (uint64_t)seen->pid)];
    const bool runs = family_running_member(family, seen->pid);
    /* A process that sets its title may have overwritten its environment between two looks. */
    if (seen->rank != NO_RANK && (!runs || identity->rank == NO_RANK))
        identity->rank = seen->rank;
    if (runs)
        return;
    free(identity->command);
    identity->command = copy_string(seen->command);
    identity->was_gone = false;
    memcpy(identity->name, seen->name, PROCESS_NAME_SIZE);
}

bool family_add(struct family *family, pid_t pid)
{
    struct member member = {.pid = pid, .number = family->next_number};
    if (!procfs_state(pid, &member.state))
        return false;
    ARRAY_PUSH(family->members, member);
    add_identity(family, pid);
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
        identify(family, &family->members.items[i]);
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

const struct identity *family_identity(const struct family *family, pid_t pid)
{
    const uint32_t at = idmap_get(&family->identity_of_pid, (uint64_t)pid);
    return at == NO_ID ? NULL : &family->identities.items[at];
}

bool family_has_had(const struct family *family, pid_t pid)
{
    return pid > 0 && (size_t)pid / CHAR_BIT < family->past_pids.count &&
           family->past_pids.items[pid / CHAR_BIT] >> pid % CHAR_BIT & 1;
}

void family_forget(struct family *family, const struct idmap *kept_pids)
{
    struct idmap members = {0};
    ARRAY_EACH (member, family->members)
        idmap_put(&members, (uint64_t)member->pid, 0);
    idmap_free(&family->identity_of_pid);
    uint32_t kept = 0;
    ARRAY_EACH (identity, family->identities) {
        const uint64_t pid = (uint64_t)identity->pid;
        const bool is_gone =
            idmap_get(&members, pid) == NO_ID && idmap_get(kept_pids, pid) == NO_ID;
        if (is_gone && identity->was_gone) {
            free(identity->command);
        } else {
            identity->was_gone = is_gone;
            idmap_put(&family->identity_of_pid, pid, kept);
            family->identities.items[kept++] = *identity;
        }
    }
    family->identities.count = kept;
    idmap_free(&members);
}

void family_free(struct family *family)
{
    ARRAY_EACH (member, family->members)
        text_free(&member->environment);
    ARRAY_FREE(family->members);
    ARRAY_EACH (identity, family->identities)
        free(identity->command);
    ARRAY_FREE(family->identities);
    idmap_free(&family->identity_of_pid);
    ARRAY_FREE(family->past_pids);
}
