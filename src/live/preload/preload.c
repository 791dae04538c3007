#include "live/preload/preload.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "agent/shared/environment.h"
#include "live/preload/library.h"
#include "live/recorder.h"

#define LIBRARY_NAME "proftui-agent.so"
#define COLLECTING_PERIOD (25 * MILLISECOND)
/* Every allocation of a busy thread would fill its channel in the usual one. */
#define SHORT_PERIOD (10 * MILLISECOND)

enum { MOST_NOTED_PROGRAMS = 8, MOST_WAITING_EVENTS = 4 << 20 /* in bytes */ };

extern const char timer_agent[], timer_agent_end[], heap_agent[], heap_agent_end[];

struct preload {
    struct watched *watched;
    enum job_letter job;
    struct library library;
    struct channels *channels;
    struct recorder *recorder;

    struct text backlog;
    size_t taken;
    uint64_t time;
    bool has_caught_up, is_loaded;
    struct pool noted_programs;
    struct idmap checked_members; /* by number and executable */
    bool has_barrier;             /* an obstacle that all the descendants of a process share */
    struct error why_absent;
};

static const char *way_to_perf(const struct watched *watched)
{
    return watched->lacks_locked_memory
               ? "use the perf sampler, which needs locked memory: end other profilers, or raise "
                 "`ulimit -l`"
               : "use the perf sampler, which takes the sysctl kernel.perf_event_paranoid=2 or "
                 "less, and in a container CAP_PERFMON";
}

void preload_explain(const struct watched *watched, enum job_letter job, enum obstacle obstacle,
                     const char *path, struct error *words)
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
    if (job == JOB_TIMER)
        fail(words, "%s is not sampled, because %s. %s, or %s.", path, reasons[obstacle].cause,
             reasons[obstacle].remedy, way_to_perf(watched));
    else
        fail(words, "The heap of %s cannot be seen, because %s. %s.", path, reasons[obstacle].cause,
             obstacle == OBSTACLE_STATIC ? "Link it dynamically" : reasons[obstacle].remedy);
}

void preload_warn(const struct preload *preload, const char *path, const char *words)
{
    /* Other sources have notes of their own about this path. */
    char *subject = format_string("preloading %s", path);
    note_set(&preload->watched->profile->notes, NOTE_LIVE_LIMITED, subject, "%s", words);
    free(subject);
    /* A report gives its notes only after the run, which may be hours away. */
    if (preload->watched->options->output_fd == STDERR_FILENO) {
        struct text line = {0};
        text_add_clean(&line, words);
        dprintf(STDERR_FILENO, "proftui: %s\n", line.data);
        text_free(&line);
    }
}

static void note_obstacle(struct preload *preload, enum obstacle obstacle, const char *path)
{
    const size_t known = preload->noted_programs.entries.count;
    preload->has_barrier |= obstacle != OBSTACLE_STATIC && obstacle != OBSTACLE_BYPASSED;
    if (known == MOST_NOTED_PROGRAMS ||
        pool_id(&preload->noted_programs, path, strlen(path)) < known)
        return;
    struct error said;
    preload_explain(preload->watched, preload->job, obstacle, path, &said);
    preload_warn(preload, path, said.text);
    if (!known)
        preload->why_absent = said;
}

static bool make_word(char word[WORD_LENGTH + 1])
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
    if (!make_word(name) || !make_word(secret)) {
        fail(error, "proftui cannot get random numbers: %s. It takes Linux 3.17.", strerror(errno));
        return NULL;
    }
    struct preload *preload = allocate_zeroed(1, sizeof *preload);
    preload->watched = watched;
    preload->job = job;
    preload->has_caught_up = true;
    if (!library_place(&preload->library, LIBRARY_NAME, job == JOB_HEAP ? heap_agent : timer_agent,
                       job == JOB_HEAP ? heap_agent_end : timer_agent_end, error) ||
        !(preload->channels = channels_open(name, secret, error))) {
        preload_free(preload);
        return NULL;
    }
    channels_listen_beside(preload->channels, preload->library.path);
    fail(&preload->why_absent, "It did not load proftui's library%s%s.",
         job == JOB_TIMER ? ": " : "", job == JOB_TIMER ? way_to_perf(watched) : "");
    char *setting =
        format_string("%s %s %c%" PRIu64 " %s", name, secret, job, interval, preload->library.path);
    if (!obstacle_of(watched->program) &&
        environment_takes_agent(watched->command.environment.items))
        set_environment(preload, setting);
    free(setting);
    return preload;
}

bool preload_start(struct preload *preload, struct error *error)
{
    const enum obstacle obstacle = obstacle_of(preload->watched->program);
    if (obstacle)
        note_obstacle(preload, obstacle, preload->watched->program);
    preload->recorder = recorder_start(
        channels_collect, preload->channels,
        preload->watched->options->alloc_interval ? SHORT_PERIOD : COLLECTING_PERIOD, error);
    if (preload->recorder && preload->job == JOB_HEAP)
        recorder_limit(preload->recorder, MOST_WAITING_EVENTS, channels_hold);
    return preload->recorder;
}

static void take_obstacle(struct preload *preload, const char *body, size_t size)
{
    uint32_t obstacle;
    if (size <= sizeof obstacle)
        return;
    memcpy(&obstacle, body, sizeof obstacle);
    char *path = format_string("%.*s", (int)MINIMUM(size - sizeof obstacle, PATH_MAX),
                               body + sizeof obstacle);
    if (obstacle != OBSTACLE_NONE && obstacle < OBSTACLE_COUNT)
        note_obstacle(preload, obstacle, path);
    free(path);
}

/* The dynamic linker maps the agent before libc, so this is never true of an exec half done. */
static bool lacks_agent(pid_t pid)
{
    struct text maps = {0};
    const bool lacks = procfs_read(pid, "maps", &maps) && strstr(text_string(&maps), "/libc.so") &&
                       !strstr(maps.data, LIBRARY_NAME);
    text_free(&maps);
    return lacks;
}

/* No agent can tell us of these. Any other obstacle has been sent by the time they are checked. */
static void note_bypassed_members(struct preload *preload)
{
    struct idmap checked = {0};
    ARRAY_EACH (member, preload->watched->family.members) {
        const uint64_t key = hash_pair(member->number, member->executable_version);
        const bool is_new = idmap_get(&preload->checked_members, key) == NO_ID;
        if (is_new && (member->state.is_fork || procfs_age(&member->state) < 4 * COLLECTING_PERIOD))
            continue;
        idmap_put(&checked, key, 0);
        char *path = is_new && lacks_agent(member->pid) ? procfs_link(member->pid, "exe") : NULL;
        if (path)
            note_obstacle(preload, OBSTACLE_BYPASSED, path);
        free(path);
    }
    idmap_free(&preload->checked_members);
    preload->checked_members = checked;
}

const struct agent_message *preload_next(struct preload *preload)
{
    if (preload->has_caught_up) {
        preload->time = monotonic_now();
        preload->taken = 0;
        recorder_take(preload->recorder, &preload->backlog);
    }
    if ((preload->has_caught_up = preload->taken == preload->backlog.length)) {
        if (!preload->has_barrier)
            note_bypassed_members(preload);
        return NULL;
    }
    const struct agent_message *message = (const void *)(preload->backlog.data + preload->taken);
    preload->taken = (size_t)((const char *)message_after(message) - preload->backlog.data);
    preload->is_loaded = true;
    /* It may end before any look at the family. */
    if (message->kind == MESSAGE_GREETING)
        family_remember(&preload->watched->family, message->pid);
    if (message->kind == AGENT_OBSTACLE)
        take_obstacle(preload, (const char *)(message + 1), message->size);
    return message;
}

uint64_t preload_time(const struct preload *preload)
{
    return preload->time;
}

void preload_take_mappings(const struct preload *preload, const struct agent_message *message,
                           struct idmap *known, region_taker *take, void *state)
{
    struct idmap current = {0};
    struct text maps = {0};
    text_add_n(&maps, (const char *)(message + 1), message->size);
    char *rest = maps.data;
    for (struct region region; procfs_next_region(&rest, &region);) {
        if (!region.is_code)
            continue;
        const uint64_t key = hash_pair(hash_pair(region.start, region.end) + region.offset,
                                       hash_bytes(region.path, strlen(region.path)));
        idmap_put(&current, key, 0);
        if (starts_with(region.path, "/memfd:" LIBRARY_NAME))
            region.path = preload->library.path;
        else if (!*region.path)
            region.path = "//anon";
        if (idmap_get(known, key) == NO_ID)
            take(state, message->pid, &region);
    }
    idmap_free(known);
    *known = current;
    text_free(&maps);
}

const char *preload_library_path(const struct preload *preload)
{
    return preload->library.path;
}

const char *preload_why_absent(const struct preload *preload)
{
    return preload->is_loaded ? NULL : preload->why_absent.text;
}

void preload_free(struct preload *preload)
{
    if (!preload)
        return;
    recorder_free(preload->recorder);
    channels_close(preload->channels);
    if (family_running_member(&preload->watched->family, ANY_MEMBER))
        library_remove_later(&preload->library);
    else
        library_remove(&preload->library);
    text_free(&preload->backlog);
    pool_free(&preload->noted_programs);
    idmap_free(&preload->checked_members);
    free(preload);
}
