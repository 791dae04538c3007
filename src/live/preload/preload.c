#include "live/preload/preload.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "agent/shared/environment.h"
#include "live/preload/channels.h"
#include "live/preload/library.h"
#include "live/warning.h"

#define COLLECTING_PERIOD (25 * MILLISECOND)
/* Every allocation of a busy thread would fill its channel in the usual one. */
#define SHORT_PERIOD (10 * MILLISECOND)

enum { MOST_NOTED_PROGRAMS = 8, MOST_WAITING_EVENTS = 4 << 20 /* in bytes */ };

extern const char timer_agent[], timer_agent_end[], heap_agent[], heap_agent_end[], loading_agent[],
    loading_agent_end[];

struct preload {
    struct watched *watched;
    enum job_letter job;
    struct library library;
    struct channels *channels;

    struct pool noted_programs;
    struct idmap checked_processes; /* by number and executable */
    bool has_inherited_obstacle;    /* which all the descendants of a process share */
    struct error why_absent;
};

static const char *advice_to_use_perf(const struct plan *plan)
{
    if (plan->prefers_timer)
        return "add --sampler perf, which shows Python's CPU time only in its interpreter";
    return plan->lacks_locked_memory
               ? "use the perf sampler, which needs locked memory: end other profilers, or raise "
                 "`ulimit -l`"
               : "use the perf sampler, which takes the sysctl kernel.perf_event_paranoid=2 or "
                 "less, and in a container CAP_PERFMON";
}

void preload_explain(const struct plan *plan, enum obstacle obstacle, const char *path,
                     struct error *words)
{
    static const struct {
        const char *cause, *remedy;
    } reasons[OBSTACLE_COUNT] = {
        [OBSTACLE_STATIC] = {"it is linked statically, which also hides its children",
                             "Link it dynamically (for Go, with -ldflags=-linkmode=external)"},
        [OBSTACLE_PRIVILEGED] = {"it gains privileges when it starts", "Run proftui as root"},
        [OBSTACLE_FOREIGN] = {"it is built for another architecture", "Build it for this one"},
        [OBSTACLE_SANDBOX] = {"it confines itself with seccomp, and a sample could kill it",
                              "Turn its sandbox off"},
        [OBSTACLE_UNREACHABLE] = {"it runs under another root or user, where proftui's library "
                                  "cannot be read",
                                  "Start proftui there"},
        [OBSTACLE_OWN_MALLOC] = {"it has a malloc of its own",
                                 "Link its allocator as a shared library, or build it without one"},
        [OBSTACLE_BYPASSED] = {"a static or Go program started it without proftui's library",
                               "Have that program run it under proftui"},
    };
    if (plan->method == METHOD_TIMER)
        fail(words, "%s is not sampled, because %s. %s, or %s.", path, reasons[obstacle].cause,
             reasons[obstacle].remedy, advice_to_use_perf(plan));
    else if (obstacle == OBSTACLE_SANDBOX)
        fail(words,
             "%s confines itself with seccomp, so the heaps of processes that it starts "
             "from then on cannot be seen.",
             path);
    else
        fail(words, "The heap of %s cannot be seen, because %s. %s.", path, reasons[obstacle].cause,
             obstacle == OBSTACLE_STATIC ? "Link it dynamically" : reasons[obstacle].remedy);
}

static void note_obstacle(struct preload *preload, enum obstacle obstacle, const char *path)
{
    const size_t known = preload->noted_programs.entries.count;
    preload->has_inherited_obstacle |= obstacle != OBSTACLE_STATIC && obstacle != OBSTACLE_BYPASSED;
    if (known == MOST_NOTED_PROGRAMS ||
        pool_id(&preload->noted_programs, path, strlen(path)) < known)
        return;
    struct error said;
    const struct watched *watched = preload->watched;
    preload_explain(&watched->plan, obstacle, path, &said);
    /* Other sources have notes of their own about this path. */
    char *subject = format_string("preloading %s", path);
    warn_at_once(watched->profile, watched->options, subject, said.text);
    free(subject);
    if (!known)
        preload->why_absent = said;
}

static bool make_random_word(char word[WORD_LENGTH + 1])
{
    uint8_t bytes[WORD_LENGTH];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return false;
    for (size_t i = 0; i < WORD_LENGTH; i++)
        word[i] = (char)('a' + bytes[i] % 26);
    word[WORD_LENGTH] = '\0';
    return true;
}

static void set_environment(struct preload *preload, const char *setting)
{
    struct command *command = &preload->watched->command;
    char *const *old = command->environment.items;
    void *room = arena_take(&command->additions, environment_room(old, setting));
    char **entries = environment_add_agent(old, setting, room);
    command->environment.count = 0;
    do
        ARRAY_PUSH(command->environment, *entries);
    while (*entries++);
    fact_text(&preload->watched->profile->facts, "run", "preloaded",
              "%s, through LD_PRELOAD, with " AGENT_VARIABLE ", and " SANITIZER_OPTION
              " in ASAN_OPTIONS; all are put back as they were before main",
              preload->library.path);
}

struct preload *preload_open(struct watched *watched, enum job_letter job, uint64_t interval,
                             struct error *error)
{
    char name[WORD_LENGTH + 1], secret[WORD_LENGTH + 1];
    if (!make_random_word(name) || !make_random_word(secret)) {
        fail(error, "proftui cannot get random numbers: %s. It takes Linux 3.17.", strerror(errno));
        return NULL;
    }
    struct preload *preload = allocate_zeroed(1, sizeof *preload);
    preload->watched = watched;
    preload->job = job;
    if (!library_place(&preload->library, AGENT_FILE_NAME,
                       job == JOB_HEAP    ? heap_agent
                       : job == JOB_TIMER ? timer_agent
                                          : loading_agent,
                       job == JOB_HEAP    ? heap_agent_end
                       : job == JOB_TIMER ? timer_agent_end
                                          : loading_agent_end,
                       error) ||
        !(preload->channels = channels_open(name, secret, preload->library.path, error))) {
        preload_close(preload);
        return NULL;
    }
    watched->plan.agent_path = profile_string(watched->profile, preload->library.path);
    fail(&preload->why_absent, "It did not load proftui's library%s%s.",
         job == JOB_TIMER ? ": " : "", job == JOB_TIMER ? advice_to_use_perf(&watched->plan) : "");
    char *setting =
        format_string("%s %s %c%" PRIu64 " %s", name, secret, job, interval, preload->library.path);
    if (!obstacle_of(watched->program) &&
        environment_takes_agent(watched->command.environment.items))
        set_environment(preload, setting);
    free(setting);
    return preload;
}

struct channels *preload_channels(const struct preload *preload)
{
    return preload->channels;
}

static uint64_t usual_period(void *state)
{
    (void)state;
    return COLLECTING_PERIOD;
}

static uint64_t short_period(void *state)
{
    (void)state;
    return SHORT_PERIOD;
}

bool preload_start(void *state, struct error *error)
{
    struct preload *preload = state;
    struct watched *watched = preload->watched;
    const enum obstacle obstacle = obstacle_of(watched->program);
    if (obstacle)
        note_obstacle(preload, obstacle, watched->program);
    const struct recorder_job job = {
        preload->channels, channels_collect,
        watched->options->alloc_interval ? short_period : usual_period,
        .most_bytes = preload->job == JOB_HEAP ? MOST_WAITING_EVENTS : 0, .hold = channels_hold};
    return stream_add_recorder(&watched->stream, job, (struct event_buffer){0}, error);
}

/* The dynamic linker maps the agent before libc, so this is never true of an exec half done. */
static bool lacks_agent(pid_t pid)
{
    struct text maps = {0};
    const bool lacks = procfs_read(pid, "maps", &maps) && strstr(text_string(&maps), "/libc.so") &&
                       !strstr(maps.data, AGENT_FILE_NAME);
    text_free(&maps);
    return lacks;
}

/* Finds programs that were started without the agent, which no agent can report. It waits for a few
 * collections, so that an obstacle that an agent does report comes first. */
static void note_bypassed_processes(struct preload *preload)
{
    struct idmap checked = {0};
    ARRAY_EACH (process, preload->watched->processes.list) {
        const uint64_t key = hash_pair(process->number, process->executable_version);
        const bool is_new = idmap_get(&preload->checked_processes, key) == NO_ID;
        if (is_new &&
            (process->state.is_fork || procfs_age(&process->state) < 4 * COLLECTING_PERIOD))
            continue;
        idmap_put(&checked, key, 0);
        char *path = is_new && lacks_agent(process->pid) ? procfs_link(process->pid, "exe") : NULL;
        if (path)
            note_obstacle(preload, OBSTACLE_BYPASSED, path);
        free(path);
    }
    idmap_free(&preload->checked_processes);
    preload->checked_processes = checked;
}

static void note_reported_obstacles(struct preload *preload)
{
    enum obstacle obstacle;
    for (char *path; (path = channels_take_obstacle(preload->channels, &obstacle)); free(path))
        note_obstacle(preload, obstacle, path);
}

void preload_look(void *state)
{
    struct preload *preload = state;
    note_reported_obstacles(preload);
    if (!preload->has_inherited_obstacle)
        note_bypassed_processes(preload);
}

bool preload_finish(void *state, struct error *error)
{
    (void)error;
    struct preload *preload = state;
    note_reported_obstacles(preload);
    if (!channels_have_had_any(preload->channels))
        preload->watched->why_nothing_recorded = preload->why_absent;
    channels_close(preload->channels);
    preload->channels = NULL;
    return true;
}

void preload_close(void *state)
{
    struct preload *preload = state;
    if (!preload)
        return;
    channels_close(preload->channels);
    if (preload->watched->processes.list.count)
        library_remove_later(&preload->library);
    else
        library_remove(&preload->library);
    pool_free(&preload->noted_programs);
    idmap_free(&preload->checked_processes);
    free(preload);
}
