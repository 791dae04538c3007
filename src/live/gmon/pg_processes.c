#include "live/gmon/pg_processes.h"

#include <envz.h>

#include "live/gmon/counters.h"

/* libc sets its tables up before main, but loading libraries can take a while. */
#define START_UP_TIME (2 * SECOND)

enum executable_kind { NOT_PROFILED, MAYBE_PROFILED, PROFILED };

/* One program in one process. An exec starts another. */
struct pg_process {
    struct tracked_process seen; /* at the last look */
    char *prefix;                /* its GMON_OUT_PREFIX, or NULL */
    enum executable_kind kind;
    struct binary *executable;
    uint64_t first_seen, next_search;

    struct counters *counters;
    uint64_t read_in_round, ended_in_round; /* 0 until then */
    bool waited_for_parent;
    uint64_t counted_cpu, latest_fork_cpu; /* the second is between the last two looks */
    thread_id thread;
    char *file; /* where it will write, and what was there while it had yet to */
    uint64_t file_version_before;
};

/* ---- Executables ---- */

static enum executable_kind kind_of(struct pg_processes *all, const char *path, uint64_t version)
{
    uint32_t kind = idmap_get(&all->executable_kinds, version);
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
        idmap_put(&all->executable_kinds, version, kind);
    binaries_free(scratch);
    return (enum executable_kind)kind;
}

void pg_processes_expect(struct pg_processes *all, const char *path)
{
    struct error ignored;
    char *real = realpath(path, NULL);
    struct binary *binary =
        real && kind_of(all, real, file_version(real)) == PROFILED
            ? binaries_open(all->files.watched->context->binaries, real, &ignored)
            : NULL;
    if (binary)
        ARRAY_PUSH(gmon_files_collection(&all->files)->expected, binary);
    free(real);
}

/* By its own name if possible. In a container, or after a rebuild, that leads elsewhere. */
static struct binary *open_executable(struct pg_processes *all, const struct pg_process *process)
{
    char *name = procfs_link(process->seen.pid, "exe");
    if (!name)
        return NULL;
    char *paths[] = {name, format_string("/proc/%d/root%s", process->seen.pid, name),
                     format_string("/proc/%d/exe", process->seen.pid)};
    struct binary *binary = NULL;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct error ignored;
        if (!binary && file_version(paths[i]) == process->seen.executable_version)
            binary = binaries_open(all->files.watched->context->binaries, paths[i], &ignored);
        free(paths[i]);
    }
    return binary;
}

/* ---- A process's beginning and end ---- */

static struct pg_process *begin_process(struct pg_processes *all,
                                        const struct tracked_process *seen)
{
    char *path = format_string("/proc/%d/exe", seen->pid);
    struct pg_process *process = allocate(sizeof *process);
    *process = (struct pg_process){.seen = *seen,
                                   .kind = kind_of(all, path, seen->executable_version),
                                   .first_seen = monotonic_now(),
                                   .thread = NO_ID};
    free(path);
    if (process->kind != NOT_PROFILED && !(process->executable = open_executable(all, process)))
        process->kind = NOT_PROFILED;
    return process;
}

/* In the middle of an exec the environment is empty, so it is read until the counters are there. */
static void read_prefix(struct pg_process *process)
{
    struct text environment = {0};
    if (procfs_read(process->seen.pid, "environ", &environment) && environment.length) {
        const char *prefix = envz_get(environment.data, environment.length, PREFIX_VARIABLE);
        free(process->prefix);
        process->prefix = prefix ? copy_string(prefix) : NULL;
    }
    text_free(&environment);
}

/* The file goes to whichever folder is current at exit. NULL if that cannot be told. */
static char *output_path(const struct pg_process *process)
{
    const char *prefix = process->prefix;
    char *folder = procfs_link(process->seen.pid, "cwd"), *path = NULL;
    if (prefix && prefix[0] == '/')
        path = format_string("%s.%d", prefix, process->seen.pid);
    else if (folder && prefix)
        path = format_string("%s/%s.%d", folder, prefix, process->seen.pid);
    else if (folder)
        path = format_string("%s/gmon.out", folder);
    free(folder);
    return path;
}

static void add_delta(struct pg_processes *all, struct pg_process *process,
                      const struct gmon_recording *delta)
{
    struct gmon_program *program =
        gmon_program_of(gmon_files_collection(&all->files), process->executable);
    struct profile *profile = program->profile;
    program->is_read_live = true;
    ARRAY_EACH (histogram, delta->histograms)
        gmon_histogram_metric(program, histogram);
    if (!delta->bins.count && !delta->arcs.count)
        return;
    if (process->thread == NO_ID)
        process->thread = profile_add_thread(profile, process->seen.pid, UNKNOWN_NUMBER,
                                             profile->modules.items[program->module].name, NULL);
    /* What is there when we attach was counted at times unknown. */
    const bool is_attaching = !all->files.watched->program && all->round == 1;
    gmon_files_add(program, process->thread, is_attaching ? NO_TIME : monotonic_now(), delta);
}

/* Adds whatever the file holds beyond what we have read. */
static bool add_final_file(struct pg_processes *all, struct pg_process *process, bool is_fork)
{
    struct gmon_files *files = &all->files;
    struct gmon_recording file = {0}, delta = {0};
    bool has_final_file = process->file &&
                          file_version(process->file) != process->file_version_before &&
                          gmon_files_read(files, process->file, process->executable, &file);
    if (has_final_file && process->read_in_round) {
        has_final_file = counters_read_final(process->counters, &file, &delta);
        add_delta(all, process, &delta);
    } else if (has_final_file && !is_fork) {
        add_delta(all, process, &file);
        gmon_files_keep(files, process->seen.pid, &file);
    }
    if (has_final_file) {
        gmon_files_mark_counted(files, process->file);
        files->read_any_process = true;
    }
    gmon_recording_free(&file);
    gmon_recording_free(&delta);
    return has_final_file;
}

static void free_process(struct pg_process *process)
{
    counters_free(process->counters);
    free(process->prefix);
    free(process->file);
    free(process);
}

static void end_process(struct pg_processes *all, struct pg_process *process, bool expects_file)
{
    /* It ran on after the last look, for no longer than between two. */
    all->fork_time += process->latest_fork_cpu;
    const bool has_final_file = add_final_file(all, process, process->seen.state.is_fork);
    if (has_final_file || process->read_in_round)
        idmap_put(&all->files.followed_pids, (uint64_t)process->seen.pid, 0);
    if (!process->read_in_round) {
        free_process(process);
        return;
    }
    /* One that we stop was read just before, so nothing is missing. */
    all->unfinished += expects_file && !all->files.watched->is_stopping && !has_final_file &&
                       process->thread != NO_ID;
    if (process->thread != NO_ID || !process->seen.state.is_fork) {
        struct gmon_recording totals = {0};
        counters_totals(process->counters, &totals);
        gmon_files_keep(&all->files, process->seen.pid, &totals);
    }
    process->ended_in_round = all->round;
    ARRAY_PUSH(all->just_ended, process);
}

/* ---- Looking ---- */

static void note_denial(struct pg_processes *all, const struct pg_process *process)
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
        &all->files.watched->profile->notes, NOTE_LIVE_LIMITED, "memory",
        "No permission to read the -pg counters of %s. %s Its gmon.out is added when it exits.",
        base_name(binary_path(process->executable)), advice);
}

static void search(struct pg_processes *all, struct pg_process *process)
{
    const uint64_t now = monotonic_now();
    if (now < process->next_search)
        return;
    const enum counters_result result =
        counters_find(process->seen.pid, process->executable, &process->counters);
    const bool is_late = now - process->first_seen > START_UP_TIME;
    const char *path = binary_path(process->executable);
    struct notes *notes = &all->files.watched->profile->notes;
    if (result == COUNTERS_READ) {
        process->kind = PROFILED;
        note_withdraw(notes, NOTE_LIVE_LIMITED, path);
    } else if (process->kind == MAYBE_PROFILED) {
        process->kind = is_late ? NOT_PROFILED : MAYBE_PROFILED;
    } else if (result == COUNTERS_DENIED) {
        note_denial(all, process);
    } else if (is_late) {
        note_set(notes, NOTE_LIVE_LIMITED, path,
                 "The -pg counters of %s were not found in its memory. It may not be linked with "
                 "-pg, or not with glibc. Any gmon.out is added when it exits.",
                 base_name(path));
    }
    process->next_search = is_late ? now + START_UP_TIME : now;
}

static bool could_be_parent(const struct pg_process *other, const struct pg_process *process)
{
    return other != process && other->read_in_round &&
           counters_are_related(other->counters, process->counters);
}

/* An orphan's parent has just ended, or is out of sight; any relative shares part of its past. */
static const struct pg_process *parent_of(const struct pg_processes *all,
                                          const struct pg_process *child)
{
    const struct pg_process *relative = NULL;
    ARRAY_EACH (other, all->just_ended)
        if (!relative && could_be_parent(*other, child))
            relative = *other;
    ARRAY_EACH (other, all->list)
        if (*other && could_be_parent(*other, child) &&
            (!relative || (*other)->seen.pid == child->seen.state.parent))
            relative = *other;
    return relative;
}

/* A fork's first reading is taken less its parent's, so calls that both have made along one arc
 * since the fork can be undercounted. */
static enum counters_result read_counters(struct pg_processes *all, struct pg_process *process)
{
    const struct pg_process *parent =
        process->seen.state.is_fork && !process->read_in_round ? parent_of(all, process) : NULL;
    /* A parent that could not be read just now is exiting, and its file will tell the rest. */
    if (parent && parent->read_in_round != all->round && !parent->ended_in_round &&
        !process->waited_for_parent) {
        process->waited_for_parent = true;
        return COUNTERS_PAUSED;
    }
    struct gmon_recording delta = {0};
    const enum counters_result result =
        counters_look(process->counters, parent ? parent->counters : NULL, &delta);
    if (result == COUNTERS_READ) {
        process->read_in_round = all->round;
        all->files.read_any_process = true;
        add_delta(all, process, &delta);
    }
    gmon_recording_free(&delta);
    if (counters_overflowed(process->counters))
        note_set(&all->files.watched->profile->notes, NOTE_LIVE_LIMITED, "overflow",
                 "%s has filled libc's table of calls, so later calls are missing. Its time is "
                 "complete, but it will write no gmon.out; --save keeps one. For a larger table, "
                 "run it with "
                 "GLIBC_TUNABLES=glibc.gmon.minarcs=1000000 (glibc 2.38 or later), or link with "
                 "-static.",
                 base_name(binary_path(process->executable)));
    return result;
}

/* False once its tables have gone. */
static bool follow(struct pg_processes *all, struct pg_process *process)
{
    if (!process->counters) {
        search(all, process);
        read_prefix(process);
    }
    char *file = output_path(process);
    const uint64_t version = file ? file_version(file) : 0;
    const enum counters_result result =
        process->counters ? read_counters(all, process) : COUNTERS_PAUSED;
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

/* Returns it, or NULL once it has been ended. */
static struct pg_process *look_at(struct pg_processes *all, struct pg_process *process,
                                  const struct tracked_process *seen)
{
    const uint64_t version = seen->executable_version;
    if (version && process && process->seen.executable_version != version) {
        end_process(all, process, true);
        process = NULL;
    }
    if (!version)
        return process;
    process = process ? process : begin_process(all, seen);
    process->seen = *seen;
    if (process->kind == NOT_PROFILED)
        return process;
    process->latest_fork_cpu = seen->state.is_fork ? seen->state.own_cpu - process->counted_cpu : 0;
    all->fork_time += process->latest_fork_cpu;
    process->counted_cpu = seen->state.own_cpu;
    if (follow(all, process)) {
        all->running += process->kind == PROFILED;
        return process;
    }
    end_process(all, process, true);
    return NULL;
}

static void forget_ended(struct pg_processes *all, uint64_t before_round)
{
    size_t kept = 0;
    ARRAY_EACH (process, all->just_ended)
        if ((*process)->ended_in_round < before_round)
            free_process(*process);
        else
            all->just_ended.items[kept++] = *process;
    all->just_ended.count = kept;
}

static int by_number(const void *left, const void *right)
{
    return COMPARE((*(struct pg_process *const *)left)->seen.number,
                   (*(struct pg_process *const *)right)->seen.number);
}

static void drop_empty_places(struct pg_processes *all)
{
    size_t kept = 0;
    ARRAY_EACH (process, all->list)
        if (*process)
            all->list.items[kept++] = *process;
    all->list.count = kept;
    ARRAY_SORT(all->list, by_number);
}

/* Both lists are in the order of the processes' numbers. */
void pg_processes_look(struct pg_processes *all)
{
    forget_ended(all, all->round++);
    all->running = 0;
    const size_t known_count = all->list.count;
    size_t next = 0;
    ARRAY_EACH (seen, all->files.watched->processes.list) {
        for (; next < known_count && all->list.items[next]->seen.number < seen->number; next++) {
            end_process(all, all->list.items[next], true);
            all->list.items[next] = NULL;
        }
        const bool is_known =
            next < known_count && all->list.items[next]->seen.number == seen->number;
        if (!is_known)
            ARRAY_PUSH(all->list, NULL);
        const size_t place = is_known ? next++ : all->list.count - 1;
        struct pg_process *process = all->list.items[place];
        all->list.items[place] = NULL;
        all->list.items[place] = look_at(all, process, seen);
    }
    for (; next < known_count; next++) {
        end_process(all, all->list.items[next], true);
        all->list.items[next] = NULL;
    }
    drop_empty_places(all);
}

void pg_processes_finish(struct pg_processes *all)
{
    ARRAY_EACH (process, all->list)
        end_process(all, *process, false);
    all->list.count = 0;
    forget_ended(all, UINT64_MAX);
    all->running = 0;
}

void pg_processes_free(struct pg_processes *all)
{
    pg_processes_finish(all);
    gmon_files_free(&all->files);
    ARRAY_FREE(all->list);
    idmap_free(&all->executable_kinds);
    ARRAY_FREE(all->just_ended);
}
