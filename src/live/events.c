#include "live/events.h"

#include <string.h>

#if defined(__x86_64__)
const struct unwind_machine *const live_machine = &unwind_x86_64;
#elif defined(__aarch64__)
const struct unwind_machine *const live_machine = &unwind_aarch64;
#else
const struct unwind_machine *const live_machine = NULL;
#endif

static char *put(char *to, const void *from, size_t size)
{
    return size ? mempcpy(to, from, size) : to;
}

void event_buffer_move(struct event_buffer *to, struct event_buffer *from)
{
    ARRAY_RESERVE(to->words, to->words.count + from->words.count);
    put((char *)(to->words.items + to->words.count), from->words.items,
        from->words.count * sizeof(uint64_t));
    to->words.count += from->words.count;
    from->words.count = 0;
}

void event_add(struct event_buffer *buffer, struct live_event event, const void *body, size_t size)
{
    event.size = (uint32_t)size;
    put(event_reserve(buffer, event), body, size);
}

void event_add_with_string(struct event_buffer *buffer, struct live_event event, const void *body,
                           size_t size, const char *string)
{
    const size_t length = strlen(string) + 1;
    event.size = (uint32_t)(size + length);
    put(put(event_reserve(buffer, event), body, size), string, length);
}

void event_add_with_stack(struct event_buffer *buffer, struct live_event event, const void *body,
                          size_t size, struct capture_parts parts)
{
    const struct stack_capture *stack =
        (const struct stack_capture *)((const char *)body + size) - 1;
    const size_t kernel = stack->kernel_depth * sizeof(uint64_t),
                 user = stack->user_depth * sizeof(uint64_t),
                 registers = stack->register_count * sizeof(uint64_t),
                 python = stack->python_depth * sizeof *parts.python;
    event.size = (uint32_t)(size + kernel + user + registers + python + stack->copy_size);
    char *at = put(event_reserve(buffer, event), body, size);
    at = put(at, parts.kernel_chain, kernel);
    at = put(at, parts.user_chain, user);
    at = put(at, parts.registers, registers);
    at = put(at, parts.python, python);
    put(at, parts.copy, stack->copy_size);
}
