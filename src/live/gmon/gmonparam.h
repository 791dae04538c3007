/* gmonparam.h - finding glibc's `struct gmonparam` in another process. libc exports no name for it,
 * but its fields are so bound to one another that nothing else looks like it. */
#ifndef PROFTUI_GMONPARAM_H
#define PROFTUI_GMONPARAM_H

#include <sys/types.h>

#include "symbols/binary.h"

/* One word each, named as in <sys/gmon.h>. */
enum gmonparam_field {
    GMON_STATE,
    GMON_KCOUNT, /* the bins */
    GMON_KCOUNTSIZE,
    GMON_FROMS, /* for every two words of code, the first entry of a chain */
    GMON_FROMSSIZE,
    GMON_TOS, /* the entries: self, count, link */
    GMON_TOSSIZE,
    GMON_TOLIMIT,
    GMON_LOWPC,
    GMON_HIGHPC,
    GMON_TEXTSIZE,
    GMON_HASHFRACTION,
    GMON_FIELD_COUNT
};

enum { GMON_STATE_OVERFLOWED = 2, GMON_STATE_OFF = 3 };

struct gmonparam {
    pid_t pid;
    size_t word;
    enum byte_order order;
    uint64_t address;
    uint64_t bias; /* from the executable's link-time addresses to the process's */
    uint64_t fields[GMON_FIELD_COUNT];
};

/* False with errno set, to ENOENT if the memory could be read. */
bool gmonparam_find(pid_t pid, struct binary *executable, struct gmonparam *found);
/* Reads its fields again. */
bool gmonparam_refresh(struct gmonparam *param);
bool gmonparam_same_tables(const struct gmonparam *a, const struct gmonparam *b);
/* From the memory of its process. */
bool gmonparam_copy(const struct gmonparam *param, uint64_t address, void *out, size_t size);

#endif
