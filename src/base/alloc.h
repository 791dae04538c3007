/* alloc.h - allocation that never returns NULL. */
#ifndef PROFTUI_ALLOC_H
#define PROFTUI_ALLOC_H

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define RETURNS_MEMORY __attribute__((returns_nonnull, warn_unused_result))

/* Runs the hook, prints one message and exits with status 1. Any thread. */
_Noreturn void out_of_memory(void);
/* The viewer's hook restores the terminal. */
void set_out_of_memory_hook(void (*hook)(void));

/* Sets at least this much address space aside, if it can; it takes no memory. The first allocation
 * that fails gets it, and from then on memory is low: it is time to keep what there is. */
void memory_reserve(size_t size);
bool memory_is_low(void);

RETURNS_MEMORY void *allocate(size_t size);
RETURNS_MEMORY void *allocate_zeroed(size_t count, size_t size);
RETURNS_MEMORY void *reallocate(void *old, size_t count, size_t size);
RETURNS_MEMORY void *copy_bytes(const void *data, size_t size);
RETURNS_MEMORY char *copy_string(const char *text);
RETURNS_MEMORY char *copy_string_n(const char *text, size_t length);
RETURNS_MEMORY char *format_string(const char *format, ...) PRINTF_LIKE(1, 2);

/* Asks for large pages, and keeps freed memory for reuse. Otherwise page faults take a quarter of
 * the time that a profile needs to open. Call it first. */
void prepare_heap(void);

#endif
