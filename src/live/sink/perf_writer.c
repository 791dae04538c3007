#include "live/sink/perf_writer.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "load/perf/header.h"
#include "load/perf/saved.h"

/* Stands for an address that was in no mapping. */
enum { UNMAPPED_ADDRESS = 1 };

static const struct perf_event_header round_mark = {RECORD_FINISHED_ROUND,
                                                    .size = sizeof round_mark};

struct perf_writer {
    const struct save *save;
    const struct plan *plan;
    struct native *native;
    FILE *file; /* NULL until the first write, or if it could not be made */
    bool has_tried_file, has_new_records;
    struct error error;
    uint64_t time;       /* of the latest record: perf wants each to be later */
    uint64_t round_time; /* what that was at the last mark of a round */
    struct text record;  /* the one in the making */
    ARRAY(uint64_t) chain;
    struct idmap named_frames; /* that have been written */
};

/* ---- What goes around the records ---- */

struct file_start {
    uint64_t magic, header_size, attr_stride;
    struct file_section attrs, data, event_types;
    uint64_t features[FEATURE_BITS / 64];
    struct perf_event_attr attr;
    struct file_section ids;
};

static struct perf_event_attr attr_of(const struct plan *plan)
{
    const struct sampling *sampling = &plan->sampling;
    return (struct perf_event_attr){
        .type = sampling->event ? sampling->event->type : PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = sampling->event ? sampling->event->config : PERF_COUNT_SW_DUMMY,
        .sample_freq = sampling->frequency,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
        .exclude_kernel = sampling->excludes_kernel,
        .freq = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        /* No copy is saved, but its size tells how the chains were found. */
        .sample_stack_user = sampling->stack_copy,
        .sample_max_stack = sampling->stack_copy ? MOST_SAVED_FRAMES : 0};
}

/* With no data size, the file reads as one that is still being written. */
static void write_start(const struct perf_writer *writer, uint64_t data_size, uint64_t features)
{
    const uint64_t stride = sizeof(struct perf_event_attr) + SECTION_SIZE;
    const struct file_start start = {.magic = PERF_MAGIC,
                                     .header_size = FILE_HEADER_SIZE,
                                     .attr_stride = stride,
                                     .attrs = {FILE_HEADER_SIZE, stride},
                                     .data = {sizeof start, data_size},
                                     .features = {features},
                                     .attr = attr_of(writer->plan)};
    fseeko(writer->file, 0, SEEK_SET);
    fwrite(&start, sizeof start, 1, writer->file);
}

static void add_number(struct text *bytes, uint32_t number)
{
    text_add_n(bytes, (const char *)&number, sizeof number);
}

static void add_counted_string(struct text *bytes, const char *string)
{
    add_number(bytes, (uint32_t)strlen(string) + 1);
    text_add_n(bytes, string, strlen(string) + 1);
}

static void write_features(const struct perf_writer *writer)
{
    static const unsigned features[] = {FEATURE_HOSTNAME, FEATURE_OS_RELEASE, FEATURE_ARCH,
                                        FEATURE_CPU_COUNT, FEATURE_EVENT_NAMES};
    const struct perf_event_attr attr = attr_of(writer->plan);
    const struct sampled_event *event = writer->plan->sampling.event;
    FILE *file = writer->file;
    struct text parts[COUNT_OF(features)] = {0};
    struct utsname system;
    uname(&system);
    add_counted_string(&parts[0], system.nodename);
    add_counted_string(&parts[1], system.release);
    add_counted_string(&parts[2], system.machine);
    add_number(&parts[3], (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
    add_number(&parts[3], (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
    add_number(&parts[4], 1); /* event */
    add_number(&parts[4], sizeof attr);
    text_add_n(&parts[4], (const char *)&attr, sizeof attr);
    add_number(&parts[4], 0); /* ids */
    add_counted_string(&parts[4], event ? event->name : "dummy");

    /* A size of zero would mean that the file is unfinished. */
    fwrite(&round_mark, sizeof round_mark, 1, file);
    const uint64_t data_end = (uint64_t)ftello(file);
    uint64_t offset = data_end + COUNT_OF(features) * SECTION_SIZE, bits = 0;
    for (size_t i = 0; i < COUNT_OF(features); offset += parts[i++].length) {
        fwrite((uint64_t[]){offset, parts[i].length}, SECTION_SIZE, 1, file);
        bits |= UINT64_C(1) << features[i];
    }
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        fwrite(parts[i].data, parts[i].length, 1, file);
        text_free(&parts[i]);
    }
    write_start(writer, data_end - sizeof(struct file_start), bits);
}

/* ---- Records ---- */

static void put(struct perf_writer *writer, const void *data, size_t size)
{
    text_add_n(&writer->record, data, size);
}

static void put_word(struct perf_writer *writer, uint64_t word)
{
    put(writer, &word, sizeof word);
}

static void put_ids(struct perf_writer *writer, int32_t first, int32_t second)
{
    put(writer, (const int32_t[]){first, second}, sizeof(uint64_t));
}

uint64_t perf_writer_take_time(struct perf_writer *writer, uint64_t time)
{
    return writer->time = MAXIMUM(time, writer->time + 1);
}

static void put_time(struct perf_writer *writer, uint64_t time)
{
    put_word(writer, perf_writer_take_time(writer, time));
}

static void put_string(struct perf_writer *writer, const char *text)
{
    const size_t length = strnlen(text, PATH_MAX);
    put(writer, text, length);
    put(writer, (const char[8]){0}, 8 - length % 8);
}

static void write_record(struct perf_writer *writer, uint32_t type, uint16_t misc)
{
    struct text *body = &writer->record;
    const struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + body->length)};
    if (!writer->has_tried_file &&
        (writer->file = save_open(writer->save, PERF_FILE_NAME, &writer->error)))
        write_start(writer, 0, 0);
    writer->has_tried_file = writer->has_new_records = true;
    if (writer->file) {
        fwrite(&header, sizeof header, 1, writer->file);
        fwrite(body->data, body->length, 1, writer->file);
    }
    body->length = 0;
}

/* Any record of the kernel's but a sample ends in its thread and time. */
static void write_dated(struct perf_writer *writer, const struct live_event *event, uint32_t type,
                        uint16_t misc)
{
    put_ids(writer, event->pid, event->tid);
    put_time(writer, event->time);
    write_record(writer, type, misc);
}

void perf_write_event(struct perf_writer *writer, const struct live_event *event)
{
    const bool is_fork = event->kind == EVENT_FORK, is_exec = event->kind == EVENT_EXEC;
    const struct loss_event *loss = event_body(event);
    if (is_fork || event->kind == EVENT_EXIT) {
        const struct fork_event parent = is_fork ? *(const struct fork_event *)event_body(event)
                                                 : (struct fork_event){event->pid, event->pid};
        put_ids(writer, event->pid, parent.parent_pid);
        put_ids(writer, event->tid, parent.parent_tid);
        put_word(writer, event->time);
        write_dated(writer, event, is_fork ? PERF_RECORD_FORK : PERF_RECORD_EXIT, 0);
    } else if (is_exec || event->kind == EVENT_NAME || event->kind == EVENT_PYTHON_NAME) {
        const char *name = tasks_find(&writer->native->tasks, event->pid, event->tid)->name;
        put_ids(writer, event->pid, event->tid);
        put_string(writer, name ? name : "");
        write_dated(writer, event, PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
    } else if (event->kind == EVENT_LOSS && loss->records) {
        put_word(writer, 0); /* the event's id */
        put_word(writer, loss->records);
        write_dated(writer, event, PERF_RECORD_LOST, 0);
    } else if (event->kind == EVENT_LOSS && loss->throttles) {
        put(writer, (const uint64_t[]){event->time, 0, 0}, 3 * sizeof(uint64_t));
        write_dated(writer, event, PERF_RECORD_THROTTLE, 0);
    }
}

void perf_write_mapping(struct perf_writer *writer, uint64_t time, const struct mapped *mapped)
{
    const struct live_event event = {
        .pid = mapped->pid, .tid = mapped->in_kernel ? 0 : mapped->pid, .time = time};
    put_ids(writer, event.pid, event.tid);
    put_word(writer, mapped->start);
    put_word(writer, mapped->end - mapped->start);
    put_word(writer, mapped->offset);
    put(writer, (const uint8_t[4]){mapped->id.size}, 4);
    put(writer, mapped->id.bytes, LONGEST_BUILD_ID);
    put_ids(writer, PROT_READ | PROT_EXEC, MAP_PRIVATE);
    put_string(writer, mapped->path);
    write_dated(writer, &event, PERF_RECORD_MMAP2,
                (mapped->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
                    (mapped->id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));
}

/* ---- Stacks ---- */

static uint64_t address_of(const struct space *space, const struct frame_position *at)
{
    ARRAY_EACH (mapping, space->mappings) {
        const uint64_t address = at->position - mapping->shift;
        if (mapping->image == at->image && address >= mapping->start && address < mapping->end)
            return address;
    }
    return UNMAPPED_ADDRESS;
}

/* For a frame that has no address. No other record may be in the making. */
static uint64_t name_frame(struct perf_writer *writer, frame_id id)
{
    const struct profile *profile = writer->native->profile;
    const struct frame *frame = &profile->frames.items[id];
    const struct function *function = &profile->functions.items[frame->function];
    const struct saved_named_frame saved = {
        NAMED_FRAME_MARK, 0, FIRST_NAMED_FRAME + 2 * (uint64_t)id, function->line, frame->line};
    if (idmap_get(&writer->named_frames, id) == NO_ID) {
        idmap_put(&writer->named_frames, id, 0);
        put(writer, &saved, sizeof saved);
        put_string(writer, function->name);
        put_string(writer, frame->file ? frame->file : "");
        write_record(writer, RECORD_EVENT_TYPE, 0);
    }
    return saved.address;
}

static bool is_in_kernel(const struct frame_position *at)
{
    return at->image && at->image->kind >= IMAGE_KERNEL;
}

/* As the kernel gives one: a mark for each context, the pc in that, and then return addresses.
 * Returns whether the stack's root says that it is cut, or it was too deep to be saved whole. */
static bool make_chain(struct perf_writer *writer, int32_t pid, stack_id stack)
{
    struct native *native = writer->native;
    const struct space *user = tasks_process(&native->tasks, pid)->space;
    const struct stacks *stacks = &native->profile->stacks;
    uint64_t context = 0;
    writer->chain.count = 0;
    for (; stack != STACK_ROOT; stack = stacks->nodes.items[stack].parent) {
        const stack_id *roots = native->stack.roots;
        if (stack == roots[ROOT_TRUNCATED] || stack == roots[ROOT_ESTIMATED] ||
            stack == roots[ROOT_PG_OVERHEAD] || writer->chain.count >= MOST_SAVED_FRAMES)
            return true;
        const frame_id frame = stacks->nodes.items[stack].frame;
        const struct frame_position *at =
            &native->positions.items[frame < native->positions.count ? frame : native->unknown];
        const uint64_t own_context = is_in_kernel(at) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
        const bool is_first = own_context != context && context != PERF_CONTEXT_USER;
        if (is_first)
            ARRAY_PUSH(writer->chain, context = own_context);
        ARRAY_PUSH(writer->chain,
                   (is_in_kernel(at)                         ? at->position
                    : !at->image && frame != native->unknown ? name_frame(writer, frame)
                                                             : address_of(user, at)) +
                       !is_first);
    }
    return false;
}

void perf_write_sample(struct perf_writer *writer, const struct resolved_sample *sample)
{
    const bool is_cut = make_chain(writer, sample->pid, sample->stack);
    const uint64_t *chain = writer->chain.items;
    put_word(writer, chain[1]);
    put_ids(writer, sample->pid, sample->tid);
    put_word(writer, sample->saved_time);
    put_word(writer, saved_code_of_cut(is_cut && !sample->cut ? CUT_BY_DEPTH : sample->cut));
    put_word(writer, sample->weight);
    put_word(writer, writer->chain.count);
    put(writer, chain, writer->chain.count * sizeof *chain);
    write_record(writer, PERF_RECORD_SAMPLE,
                 chain[0] == PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
}

static bool has_root(const struct stacks *stacks, stack_id stack, stack_id root)
{
    while (stack != STACK_ROOT && stack != root)
        stack = stacks->nodes.items[stack].parent;
    return stack != STACK_ROOT;
}

void perf_write_activity(struct perf_writer *writer, int32_t pid, int32_t tid,
                         struct activity_record record)
{
    const struct native *native = writer->native;
    uint16_t flags =
        (uint16_t)(ACTIVITY_IS_IN_ORDER | record.unsampled << ACTIVITY_UNSAMPLED_SHIFT);
    flags |=
        (record.object ? ACTIVITY_HAS_OBJECT : 0) | (record.is_blocking ? ACTIVITY_IS_BLOCKING : 0);
    if (make_chain(writer, pid, record.stack))
        flags |=
            has_root(&native->profile->stacks, record.stack, native->stack.roots[ROOT_ESTIMATED])
                ? ACTIVITY_IS_ESTIMATED
                : ACTIVITY_IS_CUT;
    const struct saved_activity activity = {.mark = ACTIVITY_MARK,
                                            .state = saved_code_of_state(record.state),
                                            .flags = flags,
                                            .waits = (uint32_t)record.waits,
                                            .pid = pid,
                                            .tid = tid,
                                            .from = record.from,
                                            .to = record.to,
                                            .duration = record.duration};
    put(writer, &activity, sizeof activity);
    if (record.object) {
        put_word(writer, strlen(record.object) / 8 * 8 + 8);
        put_string(writer, record.object);
    }
    if (writer->chain.count)
        put(writer, writer->chain.items, writer->chain.count * sizeof(uint64_t));
    write_record(writer, RECORD_EVENT_TYPE, 0);
}

/* ---- The file ---- */

struct perf_writer *perf_writer_new(const struct save *save, const struct plan *plan,
                                    struct native *native)
{
    struct perf_writer *writer = allocate(sizeof *writer);
    *writer = (struct perf_writer){.save = save, .plan = plan, .native = native};
    return writer;
}

void perf_writer_end_round(struct perf_writer *writer, uint64_t oldest_held)
{
    if (!writer->file || !writer->has_new_records)
        return;
    /* A mark promises readers that nothing older than the mark before it will follow. */
    if (oldest_held > writer->round_time) {
        writer->has_new_records = false;
        writer->round_time = writer->time;
        fwrite(&round_mark, sizeof round_mark, 1, writer->file);
    }
    fflush(writer->file);
}

bool perf_writer_finish(struct perf_writer *writer, struct error *error)
{
    if (writer->file)
        write_features(writer);
    else if (writer->has_tried_file)
        *error = writer->error;
    const bool is_saved =
        writer->file ? save_close(writer->save, writer->file, error) : !writer->has_tried_file;
    text_free(&writer->record);
    ARRAY_FREE(writer->chain);
    idmap_free(&writer->named_frames);
    free(writer);
    return is_saved;
}
