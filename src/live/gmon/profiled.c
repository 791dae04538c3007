#include "live/gmon/profiled.h"

#include "live/gmon/counters.h"

/* libc sets its tables up before main, but loading libraries can take a while. */
#define START_UP_TIME (2 * SECOND)

enum executable_kind { NOT_PROFILED, MAYBE_PROFILED, PROFILED };

/* One program in one process. An exec starts another. */
struct profiled_process {
    pid_t pid;
    uint64_t executable_version;
    enum executable_kind kind;
    struct binary *executable;
    uint64_t first_seen, next_search;

    struct counters *counters;
    uint64_t read_in_round, ended_in_round; /* 0 until then */
    bool waited_for_parent;
    uint64_t cpu; /* as last seen */
    thread_id thread;
    char *file; /* where it will write, and what was there while it had yet to */
    uint64_t file_version_before;
};

static struct profiled_process **process_of(const struct profiled *profiled,
                                            const struct member *member)
{
    return &profiled->processes.items[member->number];
}

/* ---- Executables ---- */

static enum executable_kind kind_of(struct profiled *profiled, const char *path, uint64_t version)
{
    uint32_t kind = idmap_get(&profiled->executable_kinds, version);
    if (kind != NO_ID)
        return (enum executable_kind)kind;
    struct error ignored;
    struct binaries *scratch = binaries_new(NULL);
    struct binary *binary = binaries_open(scratch, path, &ignored);
    kind = NOT_PROFILED;
    if (binary && gmon_is_profiled(binary))
        kind = PROFILED;
    else if (binary && binary_layout(binary).is_static && binary_is_stripped(binary))
        kind = MAYBE_PROFILED;
    /* If the process ended meanwhile, that says nothing about the file. */
    if (binary)
        idmap_put(&profiled->executable_kinds, version, kind);
    binaries_free(scratch);
    return (enum executable_kind)kind;
}

void profiled_expect(struct profiled *profiled, const char *path)
{
    struct error ignored;
    char *real = realpath(path, NULL);
    struct binary *binary =
        real && kind_of(profiled, real, file_version(real)) == PROFILED
            ? binaries_open(profiled->harvest.watched->context->binaries, real, &ignored)
            : NULL;
    if (binary)
        ARRAY_PUSH(harvest_collection(&profiled->harvest)->expected, binary);
    free(real);
}

/* By its own name if possible. In a container, or after a rebuild, that leads elsewhere. */
static struct binary *open_executable(struct profiled *profiled,
                                      const struct profiled_process *process)
{
    char *name = procfs_link(process->pid, "exe");
    if (!name)
        return NULL;
    char *paths[] = {name, format_string("/proc/%d/root%s", process->pid, name),
                     format_string("/proc/%d/exe", process->pid)};
    struct binary *binary = NULL;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct error ignored;
        if (!binary && file_version(paths[i]) == process->executable_version)
            binary =
                binaries_open(profiled->harvest.watched->context->binaries, paths[i], &ignored);
        free(paths[i]);
    }
    return binary;
}

/* ---- A process's beginning and end ---- */

static struct profiled_process *meet(struct profiled *profiled, const struct member *member)
{
    char *path = format_string("/proc/%d/exe", member->pid);
    struct profiled_process *process = allocate(sizeof *process);
    *process =
        (struct profiled_process){.pid = member->pid,
                                  .executable_version = member->executable_version,
                                  .kind = kind_of(profiled, path, member->executable_version),
                                  .first_seen = monotonic_now(),
                                  .thread = NO_ID};
    free(path);
    if (process->kind != NOT_PROFILED &&
        !(process->executable = open_executable(profiled, process)))
        process->kind = NOT_PROFILED;
    return process;
}

/* The file goes to whichever folder is current at exit. NULL if that cannot be told. */
static char *coming_file(const struct member *member)
{
    const char *prefix = member_variable(member, PREFIX_VARIABLE);
    char *folder = procfs_link(member->pid, "cwd"), *path = NULL;
    if (prefix && prefix[0] == '/')
        path = format_string("%s.%d", prefix, member->pid);
    else if (folder && prefix)
        path = format_string("%s/%s.%d", folder, prefix, member->pid);
    else if (folder)
        path = format_string("%s/gmon.out", folder);
    free(folder);
    return path;
}

static void add_news(struct profiled *profiled, struct profiled_process *process,
                     const struct gmon_recording *news)
{
    struct gmon_program *program =
        gmon_program_of(harvest_collection(&profiled->harvest), process->executable);
    struct profile *profile = program->profile;
    program->is_read_live = true;
    ARRAY_EACH (histogram, news->histograms)
        gmon_histogram_metric(program, histogram);
    if (!news->bins.count && !news->arcs.count)
        return;
    if (process->thread == NO_ID)
        process->thread = profile_add_thread(profile, process->pid, UNKNOWN_NUMBER,
                                             profile->modules.items[program->module].name, NULL);
    /* What is there when we attach was counted at times unknown. */
    const bool is_attaching = !profiled->harvest.watched->program && profiled->round == 1;
    harvest_add(program, process->thread, is_attaching ? NO_TIME : monotonic_now(), news);
}

/* Adds whatever the file holds beyond what we have read. */
static bool conclude_from_file(struct profiled *profiled, struct profiled_process *process,
                               bool is_fork)
{
    struct harvest *harvest = &profiled->harvest;
    struct gmon_recording file = {0}, news = {0};
    bool concluded = process->file && file_version(process->file) != process->file_version_before &&
                     harvest_read(harvest, process->file, process->executable, &file);
    if (concluded && process->read_in_round) {
        concluded = counters_conclude(process->counters, &file, &news);
        add_news(profiled, process, &news);
    } else if (concluded && !is_fork) {
        add_news(profiled, process, &file);
        harvest_keep(harvest, process->pid, &file);
    }
    if (concluded) {
        harvest_settle_file(harvest, process->file);
        harvest->read_any_process = true;
    }
    gmon_recording_free(&file);
    gmon_recording_free(&news);
    return concluded;
}

static void free_process(struct profiled_process *process)
{
    counters_free(process->counters);
    free(process->file);
    free(process);
}

static void part_with(struct profiled *profiled, const struct member *member, bool expects_file)
{
    struct profiled_process *process = *process_of(profiled, member);
    if (!process)
        return;
    *process_of(profiled, member) = NULL;
    const bool concluded = conclude_from_file(profiled, process, member->state.is_fork);
    if (concluded || process->read_in_round)
        idmap_put(&profiled->harvest.followed_pids, (uint64_t)process->pid, 0);
    if (!process->read_in_round) {
        free_process(process);
        return;
    }
    /* One that we stop was read just before, so nothing is missing. */
    profiled->unfinished += expects_file && !profiled->harvest.watched->is_stopping && !concluded &&
                            process->thread != NO_ID;
    if (process->thread != NO_ID || !member->state.is_fork) {
        struct gmon_recording totals = {0};
        counters_totals(process->counters, &totals);
        harvest_keep(&profiled->harvest, process->pid, &totals);
    }
    process->ended_in_round = profiled->round;
    ARRAY_PUSH(profiled->just_ended, process);
}

/* ---- Looking ---- */

static void note_denial(struct profiled *profiled, const struct profiled_process *process)
{
    const long level = procfs_setting("yama/ptrace_scope");
    const char *advice = "It belongs to another user, or a sandbox forbids process_vm_readv: run "
                         "proftui as its owner, or with CAP_SYS_PTRACE.";
    if (level == 1)
        advice = "Yama's ptrace_scope is 1, which allows only descendants: launch it with `proftui "
                 "-- COMMAND`, run as root, or set kernel.yama.ptrace_scope to 0.";
    else if (level > 1)
        advice = "Yama's ptrace_scope forbids it: at 2 it takes CAP_SYS_PTRACE, and at 3 nothing "
                 "helps.";
    note_set(
        &profiled->harvest.watched->profile->notes, NOTE_LIVE_LIMITED, "memory",
        "No permission to read the -pg counters of %s. %s Its gmon.out is added when it exits.",
        base_name(binary_path(process->executable)), advice);
}

static void search(struct profiled *profiled, struct profiled_process *process)
{
    const uint64_t now = monotonic_now();
    if (now < process->next_search)
        return;
    const enum counters_result result =
        counters_find(process->pid, process->executable, &process->counters);
    const bool is_late = now - process->first_seen > START_UP_TIME;
    const char *path = binary_path(process->executable);
    struct notes *notes = &profiled->harvest.watched->profile->notes;
    if (result == COUNTERS_READ) {
        process->kind = PROFILED;
        note_withdraw(notes, NOTE_LIVE_LIMITED, path);
    } else if (process->kind == MAYBE_PROFILED) {
        process->kind = is_late ? NOT_PROFILED : MAYBE_PROFILED;
    } else if (result == COUNTERS_DENIED) {
        note_denial(profiled, process);
    } else if (is_late) {
        note_set(notes, NOTE_LIVE_LIMITED, path,
                 "The -pg counters of %s were not found in its memory. It may not be linked with "
                 "-pg, or not with glibc. Any gmon.out is added when it exits.",
                 base_name(path));
    }
    process->next_search = is_late ? now + START_UP_TIME : now;
}

static bool could_be_parent(const struct profiled_process *other,
                            const struct profiled_process *process)
{
    return other && other != process && other->read_in_round &&
           counters_are_related(other->counters, process->counters);
}

/* An orphan's parent has just ended, or is out of sight; any relative shares part of its past. */
static const struct profiled_process *parent_of(const struct profiled *profiled,
                                                const struct member *member)
{
    const struct profiled_process *child = *process_of(profiled, member), *relative = NULL;
    ARRAY_EACH (other, profiled->just_ended)
        if (!relative && could_be_parent(*other, child))
            relative = *other;
    ARRAY_EACH (other, profiled->processes)
        if (could_be_parent(*other, child) && (!relative || (*other)->pid == member->state.parent))
            relative = *other;
    return relative;
}

/* A fork's first reading is taken less its parent's, so calls that both have made along one arc
 * since the fork can be undercounted. */
static enum counters_result read_counters(struct profiled *profiled, const struct member *member)
{
    struct profiled_process *process = *process_of(profiled, member);
    const struct profiled_process *parent =
        member->state.is_fork && !process->read_in_round ? parent_of(profiled, member) : NULL;
    /* A parent that could not be read just now is exiting, and its file will tell the rest. */
    if (parent && parent->read_in_round != profiled->round && !parent->ended_in_round &&
        !process->waited_for_parent) {
        process->waited_for_parent = true;
        return COUNTERS_PAUSED;
    }
    struct gmon_recording news = {0};
    const enum counters_result result =
        counters_look(process->counters, parent ? parent->counters : NULL, &news);
    if (result == COUNTERS_READ) {
        process->read_in_round = profiled->round;
        profiled->harvest.read_any_process = true;
        add_news(profiled, process, &news);
    }
    gmon_recording_free(&news);
    if (counters_overflowed(process->counters))
        note_set(&profiled->harvest.watched->profile->notes, NOTE_LIVE_LIMITED, "overflow",
                 "%s has filled libc's table of calls, so later calls are missing. Its time is "
                 "complete, but it will write no gmon.out; --save keeps one. For a larger table, "
                 "run it with "
                 "GLIBC_TUNABLES=glibc.gmon.minarcs=1000000 (glibc 2.38 or later), or link with "
                 "-static.",
                 base_name(binary_path(process->executable)));
    return result;
}

/* False once its tables have gone. */
static bool follow(struct profiled *profiled, const struct member *member)
{
    struct profiled_process *process = *process_of(profiled, member);
    if (!process->counters)
        search(profiled, process);
    char *file = coming_file(member);
    const uint64_t version = file ? file_version(file) : 0;
    const enum counters_result result =
        process->counters ? read_counters(profiled, member) : COUNTERS_PAUSED;
    /* Only counters that were running afterwards prove that the file was not yet its own. */
    if (file && (result == COUNTERS_READ || !process->file || strcmp(file, process->file) != 0)) {
        free(process->file);
        process->file = file;
        process->file_version_before = version;
    } else {
        free(file);
    }
    return result != COUNTERS_MISSING;
}

static void look_at(struct profiled *profiled, const struct member *member)
{
    const uint64_t version = member->executable_version;
    struct profiled_process **process = process_of(profiled, member);
    if (member->state.has_ended ||
        (version && *process && (*process)->executable_version != version))
        part_with(profiled, member, true);
    if (version && !*process)
        *process = meet(profiled, member);
    if (!version || (*process)->kind == NOT_PROFILED)
        return;
    const uint64_t cpu = member->state.own_cpu;
    profiled->fork_time += member->state.is_fork ? cpu - (*process)->cpu : 0;
    (*process)->cpu = cpu;
    if (follow(profiled, member))
        profiled->running += (*process)->kind == PROFILED;
    else
        part_with(profiled, member, true);
}

static void forget_ended(struct profiled *profiled, uint64_t before_round)
{
    size_t kept = 0;
    ARRAY_EACH (process, profiled->just_ended)
        if ((*process)->ended_in_round < before_round)
            free_process(*process);
        else
            profiled->just_ended.items[kept++] = *process;
    profiled->just_ended.count = kept;
}

void profiled_look(struct profiled *profiled)
{
    forget_ended(profiled, profiled->round++);
    profiled->running = 0;
    ARRAY_EXTEND(profiled->processes, profiled->harvest.watched->family.next_number);
    ARRAY_EACH (member, profiled->harvest.watched->family.members)
        look_at(profiled, member);
}

void profiled_finish(struct profiled *profiled)
{
    ARRAY_EACH (member, profiled->harvest.watched->family.members)
        if (member->number < profiled->processes.count)
            part_with(profiled, member, false);
    forget_ended(profiled, UINT64_MAX);
    profiled->running = 0;
}

void profiled_free(struct profiled *profiled)
{
    profiled_finish(profiled);
    harvest_free(&profiled->harvest);
    ARRAY_FREE(profiled->processes);
    idmap_free(&profiled->executable_kinds);
    ARRAY_FREE(profiled->just_ended);
}
