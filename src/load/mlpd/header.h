/* header.h - the start of an .mlpd file, and the process that it names. */
#ifndef PROFTUI_MLPD_HEADER_H
#define PROFTUI_MLPD_HEADER_H

#include "load/loader.h"

enum { OLDEST_VERSION = 4, NEWEST_VERSION = 17, MAGIC_SIZE = 4 };
enum { LONGEST_MLPD_HEADER = 64 * 1024 };

#define FILE_MAGIC "\x01ZPM"

struct mlpd_header {
    unsigned major, minor, version, pointer_size;
    uint64_t start_ms;
    uint32_t clock_cost, pid, port;
    const char *options, *cpu, *os; /* in the profile's pool; NULL with major 0 */
    size_t size;
};

/* Sets the error unless the header was read. */
enum step mlpd_read_header(struct mlpd_header *header, struct input *input, struct profile *profile,
                           struct error *error);
/* The header that was last read into this profile, or NULL. */
const struct mlpd_header *mlpd_latest_header(struct load_context *context);
void mlpd_describe_header(const struct mlpd_header *header, struct facts *facts);

/* Whether an option starts with `name`. */
bool mlpd_has_option(const struct mlpd_header *header, const char *name);
/* The number after `name`, which ends in "=". */
uint64_t mlpd_option_number(const struct mlpd_header *header, const char *name, uint64_t otherwise);

/* Whether the header's process has this very file open for writing. A pid alone proves nothing. */
bool mlpd_writer_is_alive(const struct mlpd_header *header, const struct input *input);

#endif
