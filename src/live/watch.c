#include "live/watch.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/system.h"
#include "base/table.h"

#define AFTER_CLOSE (40 * MILLISECOND)
#define WHILE_OPEN (400 * MILLISECOND)
#define POLL_PERIOD (400 * MILLISECOND)

struct watch {
    int fd;
    struct idmap names;             /* by folder and name; the empty name stands for every one */
    bool is_remote, has_lost_track; /* either calls for polling */
    uint64_t due;                   /* or 0 */
};

struct watch *watch_new(void)
{
    struct watch *watch = allocate_zeroed(1, sizeof *watch);
    watch->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    return watch;
}

void watch_free(struct watch *watch)
{
    if (!watch)
        return;
    if (watch->fd >= 0)
        close(watch->fd);
    idmap_free(&watch->names);
    free(watch);
}

/* inotify sees only writes made on this machine, so a folder that may be remote is polled. */
static bool is_local(const char *folder)
{
    static const uint32_t kinds[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                     F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC,
                                     RAMFS_MAGIC,      0x2fc12fc1 /* ZFS */};
    struct statfs system;
    if (statfs(folder, &system) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i])
            return true;
    return false;
}

static uint64_t key_of(int folder, const char *name)
{
    return hash_pair((uint64_t)folder, hash_string(name));
}

static void add(struct watch *watch, const char *folder, const char *name)
{
    const int added = inotify_add_watch(watch->fd, folder,
                                        IN_MODIFY | IN_CLOSE_WRITE | IN_MOVED_TO | IN_CREATE |
                                            IN_ATTRIB | IN_DELETE | IN_MOVE_SELF | IN_ONLYDIR);
    idmap_put(&watch->names, key_of(added, name), 0);
    watch->is_remote |= added < 0 || !is_local(folder);
    watch->has_lost_track = false;
    /* Any folder on the way there can be moved aside. What else goes on in it must not wake us. */
    char *path = copy_string(folder);
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/';)
        path[--end] = '\0';
    while (strcmp(path, ".") != 0 && strcmp(path, "/") != 0) {
        char *parent = folder_of(path);
        inotify_add_watch(watch->fd, parent, IN_MOVE_SELF | IN_MASK_ADD);
        free(path);
        path = parent;
    }
    free(path);
}

static void add_by_name(struct watch *watch, const char *path)
{
    char *folder = folder_of(path);
    add(watch, folder, base_name(path));
    free(folder);
}

void watch_file(struct watch *watch, const char *path)
{
    add_by_name(watch, path);
    struct stat status;
    char *target =
        lstat(path, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
    if (target)
        add_by_name(watch, target);
    free(target);
}

void watch_folder(struct watch *watch, const char *path)
{
    add(watch, path, "");
}

int watch_fd(const struct watch *watch)
{
    return watch->fd;
}

static void take_event(struct watch *watch, const struct inotify_event *event, uint64_t now)
{
    if (event->len && idmap_get(&watch->names, key_of(event->wd, event->name)) == NO_ID &&
        idmap_get(&watch->names, key_of(event->wd, "")) == NO_ID)
        return;
    /* With the folder gone, only polling can see another take its place. The kernel tells of that
     * only once every file that was in it has been closed, so a file's removal must do. */
    watch->has_lost_track |= event->mask & (IN_IGNORED | IN_MOVE_SELF | IN_DELETE);
    const uint64_t due = now + (event->mask & (IN_MODIFY | IN_CREATE) ? WHILE_OPEN : AFTER_CLOSE);
    watch->due = watch->due ? MINIMUM(watch->due, due) : due;
}

bool watch_is_due(struct watch *watch)
{
    _Alignas(struct inotify_event) char events[16 * 1024];
    const uint64_t now = monotonic_now();
    for (ssize_t size; (size = read(watch->fd, events, sizeof events)) > 0;) {
        for (const char *at = events; at < events + size;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            take_event(watch, event, now);
            at += sizeof *event + event->len;
        }
    }
    const bool is_due = watch->due && now >= watch->due;
    if (is_due || !watch->due)
        watch->due = watch->is_remote || watch->has_lost_track ? now + POLL_PERIOD : 0;
    return is_due;
}

int watch_patience(const struct watch *watch)
{
    const uint64_t now = monotonic_now();
    if (!watch->due)
        return watch->is_remote || watch->has_lost_track ? 0 : -1;
    return watch->due > now ? (int)((watch->due - now) / MILLISECOND) + 1 : 0;
}
