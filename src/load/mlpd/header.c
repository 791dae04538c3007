#include "load/mlpd/header.h"

#include <dirent.h>
#include <fcntl.h>
#include <time.h>

#include "base/cursor.h"
#include "base/text.h"

static const char *read_string(struct cursor *c, struct profile *profile)
{
    const uint32_t size = cursor_u32(c);
    const uint8_t *text = cursor_take(c, size);
    return text ? profile_string_n(profile, (const char *)text, size) : NULL;
}

enum step mlpd_read_header(struct mlpd_header *header, struct input *input, struct profile *profile,
                           struct error *error)
{
    const struct bytes bytes = input_peek(input, LONGEST_MLPD_HEADER);
    struct cursor c =
        cursor_over(bytes.data, MINIMUM(bytes.size, LONGEST_MLPD_HEADER), LITTLE_ENDIAN_ORDER);
    cursor_take(&c, MAGIC_SIZE);
    header->major = cursor_u8(&c);
    header->minor = cursor_u8(&c);
    header->version = cursor_u8(&c);
    if (!c.failed && (header->version < OLDEST_VERSION || header->version > NEWEST_VERSION)) {
        fail(error,
             "%s: this .mlpd has data version %u, and proftui reads versions %d to %d. Use the "
             "mprof-report of the Mono that wrote it.",
             input_name(input), header->version, OLDEST_VERSION, NEWEST_VERSION);
        return STEP_FAILED;
    }
    header->pointer_size = cursor_u8(&c);
    header->start_ms = cursor_u64(&c);
    if (header->major >= 3)
        cursor_u64(&c); /* the start on the events' clock, which many events precede */
    header->clock_cost = cursor_u32(&c);
    cursor_u32(&c); /* flags */
    header->pid = cursor_u32(&c);
    header->port = cursor_u16(&c);
    if (header->major == 0) {
        cursor_u16(&c);
    } else {
        header->options = read_string(&c, profile);
        header->cpu = read_string(&c, profile);
        header->os = read_string(&c, profile);
    }
    header->size = c.pos;
    if (!c.failed)
        return STEP_DONE;
    fail(error,
         "%s: the .mlpd header is cut short or damaged. Mono has written no more yet, or was "
         "stopped first: let the program exit normally and open the file again.",
         input_name(input));
    return c.size < LONGEST_MLPD_HEADER && !input_ended(input) ? STEP_WAITING : STEP_FAILED;
}

void mlpd_describe_header(const struct mlpd_header *header, struct facts *facts)
{
    fact_id(facts, "header", "data_version", header->version);
    fact_text(facts, "header", "profiler_version", "%u.%u", header->major, header->minor);
    if (header->options) {
        fact_text(facts, "header", "options", "%s", header->options);
        fact_text(facts, "header", "cpu", "%s", header->cpu);
        fact_text(facts, "header", "os", "%s", header->os);
    }
    const time_t start = (time_t)(header->start_ms / 1000);
    struct tm parts;
    char date[64];
    if (gmtime_r(&start, &parts) && strftime(date, sizeof date, "%F %T UTC", &parts))
        fact_text(facts, "header", "started", "%s", date);
    fact_id(facts, "header", "pid", header->pid);
    if (header->port)
        fact_id(facts, "header", "port", header->port);
    fact_amount(facts, "header", "pointer_size", header->pointer_size, UNIT_BYTES);
    fact_amount(facts, "header", "clock_cost", header->clock_cost, UNIT_SECONDS);
}

/* What follows `name` in the last option that starts with it, or NULL. */
static const char *find_option(const struct mlpd_header *header, const char *name)
{
    const char *found = NULL;
    for (const char *at = header->options; at && *at; at += strspn(at, ":,")) {
        if (starts_with(at, name))
            found = at + strlen(name);
        at += strcspn(at, ":,");
    }
    return found;
}

bool mlpd_has_option(const struct mlpd_header *header, const char *name)
{
    return find_option(header, name);
}

uint64_t mlpd_option_number(const struct mlpd_header *header, const char *name, uint64_t otherwise)
{
    const char *value = find_option(header, name);
    return value ? strtoull(value, NULL, 10) : otherwise;
}

bool mlpd_writer_is_alive(const struct mlpd_header *header, const struct input *input)
{
    char *path = format_string("/proc/%u/fd", header->pid);
    DIR *descriptors = opendir(path);
    free(path);
    if (!descriptors)
        return false;
    const struct stat *ours = input_status(input);
    bool found = false;
    /* The mode of the link itself says how the file was opened. */
    struct stat file, link;
    const int folder = dirfd(descriptors);
    for (const struct dirent *entry; !found && (entry = readdir(descriptors));)
        found = fstatat(folder, entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
                link.st_mode & S_IWUSR && fstatat(folder, entry->d_name, &file, 0) == 0 &&
                file.st_dev == ours->st_dev && file.st_ino == ours->st_ino;
    closedir(descriptors);
    return found;
}
