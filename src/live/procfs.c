#include "live/procfs.h"

#include <argz.h>
#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/table.h"

enum { LARGEST_FILE = 64 << 20, FORKED_WITHOUT_EXEC = 0x40 };

/* As proc(5) numbers them. */
enum stat_field {
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_USER = 14,
    FIELD_SYSTEM,
    FIELD_CHILDREN_USER,
    FIELD_CHILDREN_SYSTEM,
    FIELD_THREADS = 20,
    FIELD_START = 22,
    FIELD_RESIDENT_PAGES = 24,
    FIELD_STACK_TOP = 28,
};

uint64_t file_version(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    return hash_pair(hash_pair(status.st_dev, status.st_ino),
                     hash_pair(modified_time(&status), (uint64_t)status.st_size));
}

bool procfs_read(pid_t pid, const char *leaf, struct text *content)
{
    char path[128];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, leaf);
    text_clear(content);
    return read_regular(path, LARGEST_FILE, content);
}

char *procfs_link(pid_t pid, const char *leaf)
{
    char path[128], target[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, leaf);
    const ssize_t length = readlink(path, target, sizeof target);
    return length > 0 ? copy_string_n(target, (size_t)length) : NULL;
}

/* The name, in brackets, can hold anything. */
static bool parse_state(const char *line, struct process_state *state)
{
    const char *name = strchr(line, '('), *name_end = strrchr(line, ')');
    if (!name || !name_end || strlen(name_end) < 4)
        return false;
    uint64_t fields[FIELD_STACK_TOP + 1];
    const char *at = name_end + 3;
    for (size_t i = FIELD_PARENT; i <= FIELD_STACK_TOP; i++) {
        char *end;
        fields[i] = strtoull(at, &end, 10);
        at = end;
    }
    const uint64_t tick = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    *state = (struct process_state){
        .parent = (pid_t)fields[FIELD_PARENT],
        .has_ended = strchr("ZX", name_end[2]) && fields[FIELD_THREADS] <= 1,
        .is_zombie = strchr("ZX", name_end[2]),
        .is_fork = fields[FIELD_FLAGS] & FORKED_WITHOUT_EXEC,
        .stack_top = fields[FIELD_STACK_TOP],
        .start = fields[FIELD_START] * tick,
        .resident_size = fields[FIELD_RESIDENT_PAGES] * (uint64_t)getpagesize(),
        .own_cpu = (fields[FIELD_USER] + fields[FIELD_SYSTEM]) * tick,
        .cpu = {(fields[FIELD_USER] + fields[FIELD_CHILDREN_USER]) * tick,
                (fields[FIELD_SYSTEM] + fields[FIELD_CHILDREN_SYSTEM]) * tick}};
    snprintf(state->name, sizeof state->name, "%.*s", (int)(name_end - name - 1), name + 1);
    return true;
}

static bool read_state(pid_t pid, const char *leaf, struct process_state *state)
{
    struct text line = {0};
    const bool is_read = procfs_read(pid, leaf, &line) && parse_state(text_string(&line), state);
    text_free(&line);
    return is_read;
}

bool procfs_state(pid_t pid, struct process_state *state)
{
    return read_state(pid, "stat", state);
}

bool procfs_thread_state(pid_t pid, pid_t tid, struct process_state *state)
{
    char leaf[64];
    snprintf(leaf, sizeof leaf, "task/%d/stat", tid);
    return read_state(pid, leaf, state);
}

int procfs_processor(const char *stat_line, bool *makes_way)
{
    /* Counted from the state. */
    enum { PROCESSOR_FIELD = 36, POLICY_FIELD = 38 };
    const char *state = strrchr(stat_line, ')');
    if (!state || !starts_with(state, ") R"))
        return -1;
    const long policy = strtol(procfs_after_fields(state + 2, POLICY_FIELD), NULL, 10);
    *makes_way = policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE;
    return (int)strtol(procfs_after_fields(state + 2, PROCESSOR_FIELD), NULL, 10);
}

uint64_t procfs_age(const struct process_state *state)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    const uint64_t since_boot = (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
    return since_boot - MINIMUM(state->start, since_boot);
}

char *procfs_command(pid_t pid)
{
    struct text words = {0};
    procfs_read(pid, "cmdline", &words);
    /* A title is padded with spaces or NULs to the length of the arguments that it replaced. strchr
     * matches both. */
    while (words.length && strchr(" ", words.data[words.length - 1]))
        words.data[--words.length] = '\0';
    argz_stringify(words.data, words.length ? words.length + 1 : 0, ' ');
    if (!words.length)
        text_free(&words);
    return words.data;
}

static void add_children_of_thread(pid_t pid, long tid, struct pid_list *children)
{
    char leaf[64], *end;
    struct text list = {0};
    snprintf(leaf, sizeof leaf, "task/%ld/children", tid);
    procfs_read(pid, leaf, &list);
    long child;
    for (const char *at = text_string(&list); (child = strtol(at, &end, 10)) > 0; at = end)
        ARRAY_PUSH(children->pids, (pid_t)child);
    text_free(&list);
}

static struct pid_list numbers_in(const char *path)
{
    struct pid_list numbers = {0};
    DIR *listing = opendir(path);
    if (!listing)
        return numbers;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            ARRAY_PUSH(numbers.pids, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(listing);
    return numbers;
}

struct pid_list procfs_threads(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return numbers_in(path);
}

/* For a kernel without CONFIG_PROC_CHILDREN. */
static void search_for_children(pid_t pid, struct pid_list *children)
{
    struct pid_list all = numbers_in("/proc");
    struct process_state state;
    ARRAY_EACH (other, all.pids)
        if (procfs_state(*other, &state) && state.parent == pid)
            ARRAY_PUSH(children->pids, *other);
    ARRAY_FREE(all.pids);
}

static bool has_lists_of_children(void)
{
    static _Thread_local int has_lists = -1;
    if (has_lists < 0)
        has_lists = access("/proc/thread-self/children", F_OK) == 0;
    return has_lists;
}

struct pid_list procfs_children(pid_t pid)
{
    struct pid_list children = {0};
    if (!has_lists_of_children()) {
        search_for_children(pid, &children);
        return children;
    }
    struct pid_list threads = procfs_threads(pid);
    ARRAY_EACH (thread, threads.pids)
        add_children_of_thread(pid, *thread, &children);
    ARRAY_FREE(threads.pids);
    return children;
}

long procfs_latest_pid(void)
{
    struct text load = {0};
    read_regular("/proc/loadavg", LARGEST_FILE, &load);
    const char *field = strrchr(text_string(&load), ' ');
    const long latest = field ? strtol(field, NULL, 10) : 0;
    text_free(&load);
    return latest;
}

bool procfs_pid_is_recent(pid_t pid, pid_t earlier)
{
    const long known = procfs_latest_pid(), latest = known ? known : earlier;
    if (latest >= earlier)
        return pid > earlier && pid <= latest;
    /* The numbers have wrapped around. One above them all is another host's. */
    return pid <= latest || (pid > earlier && pid < procfs_setting("pid_max"));
}

uint64_t procfs_own_resident_size(void)
{
    struct text sizes = {0};
    procfs_read(getpid(), "statm", &sizes);
    const uint64_t pages = strtoull(procfs_after_fields(text_string(&sizes), 1), NULL, 10);
    text_free(&sizes);
    return pages * (uint64_t)getpagesize();
}

long procfs_setting(const char *name)
{
    struct text text = {0};
    char *path = format_string("/proc/sys/kernel/%s", name);
    const long value =
        read_regular(path, 64, &text) ? strtol(text_string(&text), NULL, 10) : NO_SETTING;
    free(path);
    text_free(&text);
    return value;
}

const char *procfs_after_fields(const char *line, size_t count)
{
    while (count--) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    return line;
}

/* "START-END PERMISSIONS OFFSET DEVICE INODE [PATH]" */
bool procfs_next_region(char **maps, struct region *region)
{
    const char *line = strsep(maps, "\n");
    if (!line || strlen(procfs_after_fields(line, 1)) < 3)
        return false;
    const char *permissions = procfs_after_fields(line, 1);
    char *dash;
    region->start = strtoull(line, &dash, 16);
    region->end = strtoull(dash + 1, NULL, 16);
    region->offset = strtoull(procfs_after_fields(line, 2), NULL, 16);
    region->is_writable = permissions[1] == 'w';
    region->is_code = permissions[2] == 'x';
    region->path = procfs_after_fields(line, 5);
    return true;
}

/* The last number of its line "NSpid:". */
pid_t procfs_own_tid(pid_t tid)
{
    struct text status = {0};
    char *line = procfs_read(tid, "status", &status) && status.length
                     ? strstr(status.data, "\nNSpid:")
                     : NULL;
    if (line)
        line[1 + strcspn(line + 1, "\n")] = '\0';
    const pid_t own_tid =
        line && strrchr(line, '\t') ? (pid_t)strtol(strrchr(line, '\t'), NULL, 10) : tid;
    text_free(&status);
    return own_tid;
}
