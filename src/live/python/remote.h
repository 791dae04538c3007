/* remote.h - another process's memory, a page at a time, since each read is a system call. */
#ifndef PROFTUI_PYTHON_REMOTE_H
#define PROFTUI_PYTHON_REMOTE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { REMOTE_PAGE_SIZE = 4096, REMOTE_PAGES = 64 };

/* All zeros is a new one. */
struct remote_memory {
    pid_t tid;
    uint64_t round;
    struct {
        uint64_t address, round;
    } kept[REMOTE_PAGES];
    uint8_t pages[REMOTE_PAGES][REMOTE_PAGE_SIZE];
};

/* Forgets what it has read. Any thread of the process will do. */
void remote_begin(struct remote_memory *memory, pid_t tid);
/* As the `read` of a python_memory. */
bool remote_read(void *remote_memory, uint64_t address, void *to, size_t size);

#endif
