#include "agent/library/heap/events.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "agent/library/heap/allocator.h"
#include "agent/library/heap/interval.h"
#include "agent/library/heap/walk.h"

enum {
    /* A mark has a bit for each slot of its bucket. With this one, all its releases are sent. */
    BUCKET_SLOTS = 7,
    OVERFLOWED = 1 << BUCKET_SLOTS,
    SITE_SLOTS = 1 << 16,
    EVENTS_FOR_EACH_TIME = 128,
    /* A block dated too early can seem to overlap the heap of a process that had ended. */
    BYTES_FOR_EACH_TIME = 64 << 10,
    LONGEST_WAIT_MS = 2000,
    /* What a sample takes, here and in proftui. */
    SAMPLE_COST_NS = 500,
    FRAME_COST_NS = 6,
    NEW_FRAME_COST_NS = 30,
    MAPPINGS_COST_NS = 50000,
#if defined(__x86_64__)
    LARGEST_PAGE = SMALLEST_PAGE,
#else
    LARGEST_PAGE = 64 << 10,
#endif
};

/* The kernel clears this in a child, which so sends nothing to its parent's channel, even if no
 * handler of fork has run. */
static struct {
    _Alignas(LARGEST_PAGE) _Atomic uint8_t marks[1 << BUCKET_BITS];
    _Atomic bool is_on, has_sent_mappings;
    _Atomic bool has_given_up; /* waiting for room, until there is some again */
    _Atomic uint64_t live_samples;
    _Alignas(64) _Atomic uint32_t tags[1 << BUCKET_BITS][BUCKET_SLOTS + 1];
    _Atomic uint64_t sent_sites[SITE_SLOTS];
} process;

_Atomic uint8_t *const bucket_marks = process.marks;
_Thread_local struct byte_count byte_count __attribute__((tls_model("initial-exec")));

static _Thread_local struct {
    bool is_busy;      /* what we call may allocate, if another library has taken it over */
    uint64_t interval; /* that the next sample was drawn with; 0 before the first draw */
    uint64_t random;
    uint64_t salt; /* of its sites' keys: a later thread may get the same tid */
    int32_t tid;
    uint32_t events;
    struct timespec tick;
    uint64_t undated_bytes; /* that its blocks since `time` stand for */
    uint64_t time;
} thread __attribute__((tls_model("initial-exec")));

/* ---- Sending ---- */

/* A lost release would look like a leak, so this waits for proftui, unless that seems to be gone.
 */
static struct reservation reserve(enum agent_record_kind kind, size_t size)
{
    /* For other threads, and for the mappings, which do not wait. */
    enum { SPARE_ROOM = 2 << 20 };
    for (uint64_t waited = 0, pulse = 0; !channel_has_room(size + SPARE_ROOM); waited++) {
        if (pulse != channel_pulse())
            waited = 0;
        pulse = channel_pulse();
        if (process.has_given_up || waited == LONGEST_WAIT_MS) {
            process.has_given_up = true;
            return channel_reserve(kind, size);
        }
        KERNEL(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000});
    }
    if (process.has_given_up)
        process.has_given_up = false;
    return channel_reserve(kind, size);
}

static void commit_word(struct reservation reserved, uint64_t word)
{
    if (!reserved.body)
        return;
    *(uint64_t *)reserved.body = word;
    channel_commit(reserved);
}

static void send_time(void)
{
    thread.time = read_clock(CLOCK_MONOTONIC);
    thread.undated_bytes = 0;
    commit_word(reserve(AGENT_TIME, sizeof thread.time), thread.time);
}

/* The true time costs more than an event, so it is read when the cheap clock has ticked. */
static void date_event(uint64_t new_bytes)
{
    struct timespec tick = {0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &tick);
    thread.undated_bytes += new_bytes;
    if (tick.tv_nsec != thread.tick.tv_nsec || tick.tv_sec != thread.tick.tv_sec ||
        ++thread.events % EVENTS_FOR_EACH_TIME == 0 || thread.undated_bytes > BYTES_FOR_EACH_TIME)
        send_time();
    thread.tick = tick;
}

/* The stack is walked again, straight into the channel, since the thread may have no room for it.
 */
static bool send_site(struct frame_registers from, struct walked_stack stack, uint64_t key)
{
    /* A child's walks meet code that only its parent has announced. */
    if (!process.has_sent_mappings) {
        if (!stack.has_sent_mappings)
            channel_send_mappings();
        process.has_sent_mappings = true;
    }
    const struct reservation reserved =
        reserve(AGENT_SITE, sizeof(struct site_record) + stack.depth * sizeof(uint64_t));
    struct site_record *record = reserved.body;
    if (!record)
        return false;
    *record = (struct site_record){.key = key, .tid = thread.tid, .ending = stack.ending};
    KERNEL(SYS_prctl, PR_GET_NAME, record->name);
    walk_stack(from, (uint64_t *)(record + 1), stack.depth);
    channel_commit(reserved);
    return true;
}

/* ---- The sampled blocks. Only a block's owner adds or removes it, so there is no lock. ---- */

static void remember(const void *block)
{
    const size_t bucket = bucket_of(block);
    for (unsigned slot = 0; !(process.marks[bucket] & OVERFLOWED); slot++) {
        const uint8_t bit = (uint8_t)(1U << slot);
        if (!(atomic_fetch_or(&process.marks[bucket], bit) & bit) && slot < BUCKET_SLOTS) {
            process.tags[bucket][slot] = tag_of(block);
            process.live_samples++;
            return;
        }
    }
}

/* False if it was certainly not sampled. */
static bool forget(const void *block)
{
    const size_t bucket = bucket_of(block);
    const unsigned mark = process.marks[bucket];
    for (unsigned slots = mark & (OVERFLOWED - 1); slots; slots &= slots - 1) {
        const int slot = __builtin_ctz(slots);
        if (process.tags[bucket][slot] == tag_of(block)) {
            process.tags[bucket][slot] = 0;
            process.marks[bucket] &= (uint8_t) ~(1U << slot);
            process.live_samples--;
            return true;
        }
    }
    return mark & OVERFLOWED;
}

struct pending_release begin_release(const void *block)
{
    if (!block || !forget(block) || !process.is_on)
        return (struct pending_release){0};
    if (!thread.is_busy) {
        thread.is_busy = true;
        date_event(0);
        thread.is_busy = false;
    }
    return (struct pending_release){reserve(AGENT_RELEASE, sizeof(uint64_t)), true};
}

void end_release(struct pending_release pending, const void *block, bool has_happened)
{
    commit_word(pending.reserved, has_happened ? (uintptr_t)block : 0);
    if (pending.was_sampled && !has_happened)
        remember(block);
}

void release_if_sampled(const void *block)
{
    end_release(begin_release(block), block, true);
}

/* ---- Allocations ---- */

bool pause_sampling(bool is_paused)
{
    const bool was_paused = thread.is_busy;
    thread.is_busy = is_paused;
    return was_paused;
}

static void draw_next_sample(uint64_t from)
{
    thread.random += UINT64_C(0x9e3779b97f4a7c15);
    thread.interval = interval_now();
    byte_count.next_sample =
        from + interval_draw(thread.interval, mix_hash(mix_hash(0, thread.random), 0));
}

static void send_block(struct frame_registers from, const void *block, size_t size)
{
    date_event(size > thread.interval ? size : thread.interval);
    const struct walked_stack stack = walk_stack(from, NULL, MOST_WALKED_FRAMES);
    const uint64_t key = mix_hash(stack.hash, thread.salt);
    _Atomic uint64_t *sent = &process.sent_sites[key % SITE_SLOTS];
    const bool is_new = *sent != key;
    if (is_new && !send_site(from, stack, key))
        return;
    if (is_new)
        *sent = key;
    const struct reservation reserved = reserve(AGENT_ALLOCATION, sizeof(struct allocation_record));
    if (!reserved.body)
        return;
    *(struct allocation_record *)reserved.body =
        (struct allocation_record){(uintptr_t)block, size, key, thread.interval};
    channel_commit(reserved);
    remember(block);
    interval_review(thread.time,
                    SAMPLE_COST_NS + (uint64_t)stack.has_sent_mappings * MAPPINGS_COST_NS +
                        stack.depth * (uint64_t)(is_new ? NEW_FRAME_COST_NS : FRAME_COST_NS),
                    process.live_samples);
}

/* For its first block. False if that is not to be sampled. */
static bool start_thread(size_t size)
{
    /* Other libraries' constructors allocate before ours runs, and the dynamic linker before libc
     * has its environment. */
    if (!environ)
        return false;
    agent_start();
    if (!process.is_on)
        return false;
    thread.tid = (int32_t)KERNEL(SYS_gettid);
    thread.salt = thread.random = mix_hash(read_clock(CLOCK_MONOTONIC), (uint64_t)thread.tid);
    draw_next_sample(byte_count.allocated - (size ? size : 1));
    return byte_count.allocated > byte_count.next_sample;
}

void sample_block(const void *block, size_t size)
{
    if (thread.is_busy) {
        byte_count.next_sample += size ? size : 1;
        return;
    }
    thread.is_busy = true;
    if (thread.interval ? process.is_on : start_thread(size)) {
        send_block(registers_here(), block, size);
        draw_next_sample(byte_count.allocated);
    }
    thread.is_busy = false;
}

/* ---- The job ---- */

static void turn_on(void)
{
    for (size_t i = 0; agent.interval == 1 && i < sizeof process.marks; i++)
        atomic_store_explicit(&process.marks[i], OVERFLOWED, memory_order_relaxed);
    interval_start();
    send_time();
    process.is_on = true;
}

static void start(void)
{
    KERNEL(SYS_madvise, &process, sizeof process, MADV_WIPEONFORK);
    if (!allocator_is_hooked())
        channel_send_obstacle(OBSTACLE_OWN_MALLOC, program_invocation_name);
    turn_on();
}

/* What it inherits stays its parent's. */
static void start_in_child(void)
{
    if (agent.has_left)
        return;
    /* Linux before 4.14 has not cleared it. */
    KERNEL(SYS_madvise, &process, sizeof process, MADV_DONTNEED);
    thread.interval = byte_count.next_sample = 0;
    if (agent.pid)
        turn_on();
}

static void stop(void)
{
    process.is_on = false;
}

static int take_unloads(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = info->dlpi_subs;
    return 1;
}

static uint64_t count_unloads(void)
{
    uint64_t count = 0;
    dl_iterate_phdr(take_unloads, &count);
    return count;
}

/* Many calls only drop a reference, and learning the code again takes far longer than that. */
static int unload(void *library)
{
    const uint64_t before = count_unloads();
    const int result = NEXT(dlclose)(library);
    if (count_unloads() != before)
        walk_forget_code();
    return result;
}

const struct agent_job agent_job = {
    .start = start,
    .start_in_child = start_in_child,
    .flush = send_time,
    .stop = stop,
    .unload = unload,
};
