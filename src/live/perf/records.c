#include "live/perf/records.h"

#include <string.h>

#include "load/perf/callchain.h"
#include "symbols/kernel.h"

#define KERNEL_ANCHOR "_text"

enum { LARGEST_MODULE_LIST = 1 << 20 };

/* The entries that follow a context's mark. The kernel's records are aligned. */
static const uint64_t *chain_in(const struct perf_sample *sample, uint64_t context, uint32_t *depth)
{
    const uint64_t *entries = (const uint64_t *)sample->chain.data;
    const size_t count = sample->chain.size / sizeof *entries;
    size_t first = 0;
    while (first < count && entries[first++] != context)
        continue;
    for (*depth = 0; first + *depth < count && entries[first + *depth] < PERF_CONTEXT_MAX;)
        ++*depth;
    return *depth ? entries + first : NULL;
}

static void add_sample(const struct perf_event *layout, const struct perf_record *record,
                       struct stack_reader *reader, struct event_buffer *events)
{
    struct perf_sample sample;
    if (!perf_sample_parse(layout, record, &sample) ||
        (sample.mode != PERF_RECORD_MISC_KERNEL && sample.mode != PERF_RECORD_MISC_USER))
        return;
    const struct live_event event = {EVENT_SAMPLE, .pid = sample.pid, .tid = sample.tid,
                                     .time = sample.time};
    struct sample_event body = {.weight = sample.period};
    struct stack_capture *stack = &body.stack;
    uint64_t registers[UNWIND_REGISTERS] = {0};
    struct capture_parts parts = {chain_in(&sample, PERF_CONTEXT_KERNEL, &stack->kernel_depth),
                                  chain_in(&sample, PERF_CONTEXT_USER, &stack->user_depth),
                                  registers, .copy = sample.stack.data};
    /* A processor's counter can fire in the kernel, though that is excluded. */
    if (sample.mode == PERF_RECORD_MISC_KERNEL && !stack->kernel_depth) {
        parts.kernel_chain = &sample.ip;
        stack->kernel_depth = 1;
    }
    /* A 32-bit process has other registers, and only its frame pointers are followed. */
    if (!(layout->sample_type & PERF_SAMPLE_STACK_USER)) {
        stack->link_register = cursor_u64(&sample.registers);
    } else if (sample.register_abi == PERF_SAMPLE_REGS_ABI_64 &&
               callchain_load_registers(layout->user_registers, sample.registers, registers)) {
        stack->register_count = live_machine->register_count;
        stack->copy_size = (uint32_t)sample.stack.size;
        stack->is_copy_short = sample.stack_is_short;
        stack_reader_follow(reader, &event, registers[live_machine->sp], stack->copy_size, events);
    }
    event_add_with_stack(events, event, &body, sizeof body, parts);
}

static void add_mapping(struct live_event event, const struct mapped *mapped,
                        struct event_buffer *events)
{
    const struct mapping_event body = {mapped->start, mapped->end, mapped->offset, mapped->id};
    event.kind = EVENT_MAPPING;
    event.pid = mapped->pid;
    event_add_with_string(events, event, &body, offsetof(struct mapping_event, path), mapped->path);
}

void add_perf_record(const struct perf_event *layout, const struct perf_record *record,
                     struct stack_reader *reader, struct event_buffer *events)
{
    if (record->type == PERF_RECORD_SAMPLE) {
        add_sample(layout, record, reader, events);
        return;
    }
    struct cursor c = record->body;
    struct live_event event = {EVENT_LOSS, .time = perf_record_time(layout, record)};
    struct mapped mapped;
    struct fork_event parent;
    struct loss_event loss = {.throttles = record->type == PERF_RECORD_THROTTLE};
    switch (record->type) {
    case PERF_RECORD_MMAP2:
        if (perf_mapping_parse(record, &mapped))
            add_mapping(event, &mapped, events);
        break;
    case PERF_RECORD_COMM:
        event.pid = (int32_t)cursor_u32(&c);
        event.tid = (int32_t)cursor_u32(&c);
        event.kind = EVENT_NAME;
        event_add_with_string(events, event, NULL, 0, cursor_string(&c));
        event.kind = EVENT_EXEC;
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
            event_add(events, event, NULL, 0);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        event.kind = record->type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT;
        event.pid = (int32_t)cursor_u32(&c);
        parent.parent_pid = (int32_t)cursor_u32(&c);
        event.tid = (int32_t)cursor_u32(&c);
        parent.parent_tid = (int32_t)cursor_u32(&c);
        event_add(events, event, &parent, event.kind == EVENT_FORK ? sizeof parent : 0);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_THROTTLE:
        cursor_u64(&c); /* the event's id */
        loss.records = loss.throttles ? 0 : cursor_u64(&c);
        event_add(events, event, &loss, sizeof loss);
        break;
    default:
        break;
    }
}

/* "NAME SIZE USERS DEPENDENTS STATE ADDRESS" */
static void add_kernel_module(const char *line, struct event_buffer *events)
{
    const uint64_t start = strtoull(procfs_after_fields(line, 5), NULL, 16),
                   size = strtoull(procfs_after_fields(line, 1), NULL, 10);
    char *name = format_string("[%.*s]", (int)strcspn(line, " "), line);
    if (start)
        add_mapping((struct live_event){0},
                    &(struct mapped){name, true, UNKNOWN_NUMBER, start, .end = start + size},
                    events);
    free(name);
}

void add_kernel_mappings(struct event_buffer *events)
{
    const uint64_t start = running_kernel_address(KERNEL_ANCHOR);
    add_mapping((struct live_event){0},
                &(struct mapped){KERNEL_NAME KERNEL_ANCHOR, true, UNKNOWN_NUMBER, start, UINT64_MAX,
                                 start, running_kernel_id()},
                events);
    struct text modules = {0};
    read_regular("/proc/modules", LARGEST_MODULE_LIST, &modules);
    for (char *rest = modules.length ? modules.data : NULL; rest;)
        add_kernel_module(strsep(&rest, "\n"), events);
    text_free(&modules);
}
