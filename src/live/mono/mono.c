/* A Mono that we launch: its log profiler's options, and the file that it writes. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live/source.h"
#include "load/mlpd/header.h"
#include "load/reader.h"

#define FILE_NAME "output.mlpd"
#define FLUSH_INTERVAL (150 * MILLISECOND)
#define LONGEST_SHOT (10 * SECOND)

enum {
    SHORTEST_HEADER = 64,
    /* Mono writes this much at a time. */
    BUFFER_SIZE = 64 * 1024,
    FLUSH_WAIT_MS = 150,
    SAMPLE_SILENCE_MS = 1200,
    RELEASE_STEP = 64 << 20
};

struct mono {
    struct watched *watched;
    char *path, *saved_path;
    bool is_temporary;
    bool is_sampled;
    bool is_kept;         /* in a report or a saved file, so its last moments are worth a wait */
    uint64_t old_version; /* of a file that an earlier run left at the path */
    struct reader *reader;
    bool is_read, has_filled_disk;
    /* Mono ignores a request for a shot that it reads together with another byte, so those have a
     * connection of their own. */
    int port, socket, shot_socket, writable_fd;
    uint64_t next_flush, released;
};

/* ---- Options ---- */

/* The events that each metric takes. Stacks are as deep as the profiler allows. */
static const struct {
    const char *metric, *events;
} recordings[] = {
    {"samples", NULL},        {"time", "calls,calldepth=10000"}, {"calls", "calls,calldepth=10000"},
    {"alloc-bytes", "alloc"}, {"alloc-count", "alloc"},          {"throws", "exception"},
    {"lock-wait", "monitor"}, {"heap-bytes", "heapshot,alloc"},  {"wall", NULL},
};

static bool is_mono(const char *command)
{
    static const char *const names[] = {"mono", "mono-sgen", "mono-boehm", "mono32", "mono64"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(base_name(command), names[i]) == 0)
            return true;
    return false;
}

/* What follows --profile=log among Mono's own arguments, or NULL. */
static const char *given_options(char *const *command)
{
    static const char start[] = "--profile=log";
    for (command++; *command && !ends_with(*command, ".exe"); command++)
        if (starts_with(*command, start))
            return *command + strlen(start);
    const char *variable = getenv("MONO_ENV_OPTIONS");
    const char *found = variable ? strstr(variable, start) : NULL;
    return found ? found + strlen(start) : NULL;
}

static char *given_output(const char *options)
{
    const char *name = strstr(options, "output=");
    if (!name)
        return copy_string(FILE_NAME);
    name += strlen("output=");
    if (*name == '"' || *name == '\'')
        return copy_string_n(name + 1, strcspn(name + 1, (char[]){*name, 0}));
    return copy_string_n(name, strcspn(name, ","));
}

static bool use_given_options(struct mono *mono, const char *options, struct error *error)
{
    mono->path = given_output(options);
    /* A "-" once meant "overwrite", and a "+" asks for the pid at the end. */
    if (mono->path[0] == '-' || mono->path[0] == '+') {
        char *path = format_string("%s%s", mono->path + 1, mono->path[0] == '+' ? ".%p" : "");
        free(mono->path);
        mono->path = path;
    }
    if (strchr("|#", mono->path[0]) || strstr(mono->path, "%t") || strstr(options, ",report") ||
        starts_with(options, ":report"))
        return fail(error, "Mono's options send its profile where proftui cannot follow. Give it "
                           "output=FILE, or leave --profile out.");
    return true;
}

static bool choose_options(struct mono *mono, const char *events, struct error *error)
{
    mono->is_temporary = !mono->saved_path;
    mono->path = mono->saved_path ? copy_string(mono->saved_path)
                                  : format_string("%s/proftui-XXXXXX", temporary_folder());
    if (mono->is_temporary) {
        const int fd = mkostemp(mono->path, O_CLOEXEC);
        mono->is_temporary = fd >= 0;
        if (fd < 0)
            return fail(error, "Mono has nowhere to record. %s: %s. Set TMPDIR, or use --save.",
                        mono->path, strerror(errno));
        close(fd);
    }
    /* Samples on the CPU clock are held back until exit, so these are on the wall clock. */
    char *sampling = format_string("sample-real=%u", mono->watched->options->frequency);
    char *option = format_string("--profile=log:%s,maxframes=32,output=\"%s\"",
                                 events ? events : sampling, mono->path);
    command_add_option(&mono->watched->command, 0, option);
    fact_text(&mono->watched->profile->facts, "run", "added_option", "%s", option);
    free(sampling);
    free(option);
    return true;
}

static void close_mono(void *state)
{
    struct mono *mono = state;
    if (mono->is_temporary && !mono->reader)
        unlink(mono->path);
    reader_close(mono->reader);
    close(mono->socket);
    close(mono->shot_socket);
    close(mono->writable_fd);
    free(mono->path);
    free(mono->saved_path);
    free(mono);
}

static bool open_mono(struct watched *watched, void **state, struct error *error)
{
    const struct target_options *options = watched->options;
    if (!watched->program || !is_mono(options->command[0]))
        return true;
    size_t chosen = options->metric ? SIZE_MAX : 0;
    for (size_t i = 0; i < COUNT_OF(recordings); i++)
        chosen = offer_metric(watched, recordings[i].metric) ? i : chosen;
    if (chosen == SIZE_MAX)
        return true;
    struct mono *mono = allocate(sizeof *mono);
    *mono = (struct mono){.watched = watched, .socket = -1, .shot_socket = -1, .writable_fd = -1};
    if (options->save_folder)
        mono->saved_path = format_string("%s/" FILE_NAME, watched->save.folder);
    const char *given = given_options(options->command), *events = recordings[chosen].events;
    if (!(given ? use_given_options(mono, given, error) : choose_options(mono, events, error))) {
        note_set(&watched->profile->notes, NOTE_LIVE_LIMITED, "mono", "%s", error->text);
        close_mono(mono);
        return !options->metric;
    }
    mono->is_sampled = given ? strstr(given, "sample") != NULL : !events;
    mono->is_kept = options->save_folder || options->output_fd == STDERR_FILENO;
    watched->sampler = "mono";
    watched->coverage.lacks_clock = true;
    profile_origin(watched->profile)->format = "mlpd";
    *state = mono;
    return save_is_possible(&watched->save, FILE_NAME, error);
}

static bool start(void *state, struct error *error)
{
    (void)error;
    struct mono *mono = state;
    for (const char *mark; (mark = strstr(mono->path, "%p"));) {
        char *path = format_string("%.*s%d%s", (int)(mark - mono->path), mono->path,
                                   mono->watched->pid, mark + 2);
        free(mono->path);
        mono->path = path;
    }
    mono->old_version = file_version(mono->path);
    return true;
}

/* ---- The command port ---- */

/* If it fails, so do the sends, and Mono's own flush each second has to do. */
static int connect_locally(int port)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)port),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    (void)connect(fd, (const struct sockaddr *)&address, sizeof address);
    return fd;
}

/* A port number means nothing unless the header is that of our own, running, Mono. */
static void connect_to_port(struct mono *mono)
{
    const struct mlpd_header *header = mlpd_latest_header(mono->watched->context);
    if (mono->port || !header || header->pid != (uint32_t)mono->watched->pid ||
        !(mono->port = (int)header->port))
        return;
    note_set(&mono->watched->profile->notes, NOTE_OPEN_PORT, "",
             "Mono's profiler listens on TCP port %d while the program runs. It does so on every "
             "interface, with no password, and takes requests for heap shots. On an open network, "
             "block that port.",
             mono->port);
    if (mono->watched->end)
        return;
    mono->socket = connect_locally(mono->port);
    mono->watched->takes_shots = mlpd_has_option(header, "heapshot");
    if (mono->watched->takes_shots)
        mono->shot_socket = connect_locally(mono->port);
}

static void take_shot(void *state)
{
    static const char request[] = "heapshot\n";
    const struct mono *mono = state;
    if (mono->watched->takes_shots && !mono->watched->end)
        send(mono->shot_socket, request, strlen(request), MSG_NOSIGNAL);
}

/* Any byte makes its threads write what they hold. */
static bool ask_for_flush(struct mono *mono)
{
    mono->next_flush = monotonic_now() + FLUSH_INTERVAL;
    return !mono->watched->end && send(mono->socket, "\n", 1, MSG_NOSIGNAL) == 1;
}

/* The port does not reach the samples, but a second without any makes Mono write them. So the one
 * thread that takes them is held for that long. */
static void starve_of_samples(pid_t pid)
{
    const pid_t thread = procfs_thread_named(pid, "Profiler Sampl");
    if (!thread || ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0)
        return;
    ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
    waitpid(thread, NULL, __WALL);
    poll(NULL, 0, SAMPLE_SILENCE_MS);
    /* A traced thread that has ended stays until its tracer collects it. */
    if (ptrace(PTRACE_DETACH, thread, NULL, NULL) != 0)
        waitpid(thread, NULL, __WALL);
}

/* ---- The file ---- */

static void open_file(struct mono *mono)
{
    struct stat status;
    const int fd =
        file_version(mono->path) == mono->old_version ? -1 : open_regular(mono->path, &status);
    if (fd < 0)
        return;
    if (status.st_size < (mono->watched->end ? 1 : SHORTEST_HEADER)) {
        close(fd);
        return;
    }
    mono->reader =
        reader_open(mono->watched->context,
                    input_from_fd(fd, mono->is_temporary ? "Mono's log" : mono->path), NULL);
    /* Both of us have it open, so from now on nothing is left behind however we end. */
    if (mono->is_temporary) {
        mono->writable_fd = open(mono->path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
        unlink(mono->path);
    }
}

/* A log of calls grows by many megabytes a second. What has been read goes back to the disk. */
static void release_space(struct mono *mono)
{
    const uint64_t read = input_file_offset(reader_input(mono->reader));
    if (mono->writable_fd < 0 || read - mono->released < RELEASE_STEP)
        return;
    fallocate(mono->writable_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)read);
    mono->released = read;
}

static void give_up(struct mono *mono, const char *what, const char *why)
{
    fail(&mono->watched->why_unsampled, "%s %s", what, why);
    mono->watched->sampler = NULL;
    note_set(&mono->watched->profile->notes, NOTE_LIVE_LIMITED, "mono", "%s %s", what, why);
}

/* Mono says nothing when its writes fail. */
static void check_disk(struct mono *mono)
{
    struct statvfs disk;
    char *folder = folder_of(mono->path);
    mono->has_filled_disk |=
        statvfs(folder, &disk) == 0 && disk.f_blocks &&
        (geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize < BUFFER_SIZE;
    free(folder);
}

static int step_log(void *state)
{
    struct mono *mono = state;
    check_disk(mono);
    if (!mono->reader)
        open_file(mono);
    if (!mono->reader && mono->watched->end && !mono->has_filled_disk)
        give_up(mono, "Mono wrote no profile. See its own output for why.",
                "Its log profiler is a package of its own: on Debian, libmono-profiler.");
    if (!mono->reader || mono->is_read)
        return LONGEST_PATIENCE;
    if (mono->watched->end)
        reader_stop_following(mono->reader);
    struct error error;
    const enum step step = reader_step(mono->reader, &error);
    mono->is_read = step == STEP_DONE || step == STEP_FAILED;
    if (step == STEP_FAILED)
        give_up(mono, "Mono's profile cannot be read.", error.text);
    release_space(mono);
    connect_to_port(mono);
    if (step == STEP_WAITING && monotonic_now() >= mono->next_flush)
        ask_for_flush(mono);
    return step == STEP_MORE ? 0 : LONGEST_PATIENCE;
}

/* Mono takes a shot when it exits, but not when a signal ends it. Its clock is ours. */
static void await_last_shot(struct mono *mono)
{
    const struct heap *heap = &mono->watched->profile->heap;
    const uint64_t asked = monotonic_now();
    take_shot(mono);
    while (!(heap->shots.count && ARRAY_LAST(heap->shots).time >= asked) &&
           monotonic_now() < asked + LONGEST_SHOT &&
           mlpd_writer_is_alive(mlpd_latest_header(mono->watched->context),
                                reader_input(mono->reader)))
        poll(NULL, 0, step_log(mono));
}

static void flush(void *state)
{
    struct mono *mono = state;
    if (mono->is_kept && mono->is_sampled)
        starve_of_samples(mono->watched->pid);
    if (mono->is_kept && mono->watched->takes_shots)
        await_last_shot(mono);
    if (ask_for_flush(mono))
        poll(NULL, 0, FLUSH_WAIT_MS);
}

static void settle(void *state)
{
    struct mono *mono = state;
    if (mono->reader && !mono->is_read)
        reader_settle(mono->reader, SETTLE_PROGRESS);
}

static bool blame_disk(struct mono *mono, struct error *error)
{
    struct profile *profile = mono->watched->profile;
    char *folder = folder_of(mono->path);
    fail(error,
         "The disk that holds %s filled up, so Mono's log ends early. Free some space, or %s.",
         folder,
         mono->is_temporary ? "set TMPDIR to a folder on another disk" : "record to another disk");
    free(folder);
    const origin_id before =
        profile_feed_from(profile, mono->reader ? reader_origin(mono->reader) : RUN_ORIGIN);
    origin_truncated(profile, "%s", error->text);
    profile_feed_from(profile, before);
    mono->watched->why_unsampled = *error;
    mono->watched->sampler = NULL;
    return !mono->saved_path;
}

static bool finish(void *state, struct error *error)
{
    struct mono *mono = state;
    if (mono->has_filled_disk && (!mono->reader || profile_flaw(mono->watched->profile)))
        return blame_disk(mono, error);
    return !mono->saved_path || !mono->reader ||
           save_copy(&mono->watched->save, FILE_NAME, input_fd(reader_input(mono->reader)), error);
}

const struct live_source mono_source = {
    .open = open_mono,
    .start = start,
    .step = step_log,
    .take_shot = take_shot,
    .flush = flush,
    .finish = finish,
    .settle = settle,
    .close = close_mono,
};
