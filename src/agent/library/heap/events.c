#include "agent/library/heap/events.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "agent/library/heap/allocator.h"
#include "agent/library/heap/code.h"
#include "agent/library/python.h"
#include "agent/library/vdso.h"

/* Before glibc 2.34, only a program with threads has it. */
#pragma weak pthread_getcpuclockid

enum {
    SITE_SLOTS = 1 << 15,
    /* A block dated too early can seem to overlap the heap of a process that had ended. */
    BYTES_FOR_EACH_TIME = 64 << 10,
    LONGEST_TICK_NS = 50000000,
    /* For other threads, and for the records that do not wait. */
    SPARE_SHARE = 8, /* of the channel, as 1/N */
    /* proftui is taken to be stopped or gone once it has left a record unread for this long. */
    READER_TIMEOUT_NS = 100000000,
    FIXED_INTERVAL_READER_TIMEOUT_NS = 400000000,
    /* What a sample takes, here and in proftui. */
    SAMPLE_COST_NS = 600,
    FRAME_COST_NS = 10,
    NEW_FRAME_COST_NS = 60,
    PYTHON_FRAME_COST_NS = 200,
    OBJECT_COST_NS = 50000,
    /* It counts for more while the channel fills, so that the program need not wait. */
    CROWDED_COST_FACTOR = 16,
};

/* The kernel clears this in a child, which so sends nothing to its parent's channel, even if no
 * handler of fork has run. */
static struct {
    _Alignas(LARGEST_PAGE) _Atomic bool is_on;
    _Atomic uint64_t heartbeat, heartbeat_time; /* when that was first seen */
    char name[THREAD_NAME_SIZE];
    _Atomic uint64_t sent_sites[SITE_SLOTS];
} process;

_Thread_local struct hooked_thread hooked_thread __attribute__((tls_model("initial-exec")));

static _Thread_local struct {
    int32_t tid;   /* 0 before its first block */
    uint64_t salt; /* of its sites' keys: a later thread may get the same tid */
    uint64_t time; /* the latest that it has sent */
    int64_t sampled_growth, dated_growth;
    char name[THREAD_NAME_SIZE]; /* if it has named itself */
} thread __attribute__((tls_model("initial-exec")));

/* ---- Sending ---- */

/* libc gets it from the vDSO, if the machine's clock allows, by an instruction that a confined
 * process may have forbidden. Another library may also have put a false clock there. */
static uint64_t exact_time(void)
{
    const uint64_t tick = vdso_tick_time();
    struct timespec time = {0};
    if (agent_may_call_at_once())
        clock_gettime(CLOCK_MONOTONIC, &time);
    const uint64_t exact = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
    return exact - tick < LONGEST_TICK_NS ? exact : tick;
}

static bool is_proftui_reading(uint64_t now)
{
    const uint64_t heartbeat = channel_heartbeat();
    if (heartbeat != process.heartbeat) {
        process.heartbeat_time = now;
        process.heartbeat = heartbeat;
    }
    return now < process.heartbeat_time +
                     (agent.interval ? FIXED_INTERVAL_READER_TIMEOUT_NS : READER_TIMEOUT_NS);
}

/* Waits for room while proftui is only slow. It spins, since sleeping is a system call. */
static struct reservation reserve(enum agent_record_kind kind, size_t size)
{
    while (!channel_has_room(size + channel_capacity() / SPARE_SHARE) &&
           is_proftui_reading(vdso_tick_time()))
        continue;
    return channel_reserve(kind, size);
}

static bool commit_word(struct reservation reserved, uint64_t word)
{
    if (!reserved.body)
        return false;
    *(uint64_t *)reserved.body = word;
    channel_commit(reserved);
    return true;
}

static void send_time(uint64_t time)
{
    thread.time = time;
    commit_word(reserve(AGENT_TIME, sizeof time), time);
}

static bool send_release(uint64_t address)
{
    return commit_word(reserve(AGENT_RELEASE, sizeof address), address);
}

/* The true time is read only once the thread's heap has grown. Returns the coarse one. */
static uint64_t date_event(int64_t new_bytes)
{
    const uint64_t now = vdso_tick_time();
    if (now > thread.time)
        is_proftui_reading(now);
    thread.sampled_growth += new_bytes;
    const int64_t growth = thread.sampled_growth + (own_counter ? *own_counter : 0);
    const bool has_grown = growth > thread.dated_growth + BYTES_FOR_EACH_TIME;
    if (has_grown || growth < thread.dated_growth)
        thread.dated_growth = growth;
    if (has_grown || now > thread.time)
        send_time(has_grown ? exact_time() : now);
    return now;
}

/* The stack is walked again, straight into the channel, since a buffer for the addresses could
 * overflow a small stack. */
static bool send_site(struct frame_registers from, struct walked_stack stack,
                      struct python_stack python, uint64_t key)
{
    const size_t python_size = python.depth * sizeof *python.frames;
    const struct reservation reserved = reserve(
        AGENT_SITE, sizeof(struct site_record) + python_size + stack.depth * sizeof(uint64_t));
    struct site_record *record = reserved.body;
    if (!record)
        return false;
    *record = (struct site_record){
        .key = key, .tid = thread.tid, .ending = stack.ending, .python_depth = python.depth};
    memcpy(record->name, *thread.name ? thread.name : process.name, sizeof record->name);
    if (python_size)
        memcpy(record + 1, python.frames, python_size);
    walk_stack(from, (uint64_t *)((char *)(record + 1) + python_size), stack.depth);
    channel_commit(reserved);
    return true;
}

/* A thread may end before proftui looks at it, and asking the kernel would be a system call. */
HOOK int pthread_setname_np(pthread_t id, const char *name)
{
    const int failure = NEXT(pthread_setname_np)(id, name);
    if (!failure && pthread_equal(id, pthread_self()) && strlen(name) < sizeof thread.name)
        memcpy(thread.name, name, strlen(name) + 1);
    return failure;
}

/* ---- Releases ---- */

/* A block that is only PERHAPS_SAMPLED counts as unsampled, coming and going. */
static void count_unless_sampled(const void *block, enum sampling sampling, int64_t bytes)
{
    if (sampling != SAMPLED && bytes)
        unsampled_add(block, bytes);
}

struct pending_release begin_release(void *block)
{
    if (!block || hooked_thread.is_paused)
        return (struct pending_release){0};
    struct pending_release pending = {block, sampled_remove(block), {0}};
    const int64_t bytes = usable_size_of(block);
    count_unless_sampled(block, pending.sampling, -bytes);
    if (pending.sampling != NOT_SAMPLED && process.is_on) {
        const bool was_paused = pause_hooks(true);
        date_event(pending.sampling == SAMPLED ? -bytes : 0);
        pending.reserved = reserve(AGENT_RELEASE, sizeof(uint64_t));
        pause_hooks(was_paused);
        /* A lost release would look like a leak. */
        if (!pending.reserved.body && pending.sampling == SAMPLED)
            sampled_postpone(block);
    }
    return pending;
}

void end_release(const struct pending_release *pending, bool has_happened)
{
    const bool is_sent =
        commit_word(pending->reserved, has_happened ? (uintptr_t)pending->block : 0);
    if (pending->block && !has_happened)
        count_unless_sampled(pending->block,
                             is_sent && pending->sampling == SAMPLED ? sampled_add(pending->block)
                                                                     : NOT_SAMPLED,
                             usable_size_of(pending->block));
}

void release_slowly(void *block)
{
    const struct pending_release pending = begin_release(block);
    end_release(&pending, true);
}

/* ---- Allocations ---- */

static void turn_off(void)
{
    process.is_on = false;
    rate_stop();
}

static bool send_allocation(void *block, size_t size, uint64_t key, uint64_t chance)
{
    const struct reservation reserved = reserve(AGENT_ALLOCATION, sizeof(struct allocation_record));
    if (!reserved.body)
        return false;
    const int64_t padding = usable_size_of(block) - (int64_t)size;
    *(struct allocation_record *)reserved.body = (struct allocation_record){
        .address = (uintptr_t)block,
        .size = size,
        .site_key = key,
        .miss_chance = (uint32_t)(CERTAIN - chance),
        .padding = padding > 0 ? (uint32_t)padding : 0,
        .unsampled = chance < CERTAIN ? unsampled_total() : UNKNOWN_BYTES};
    channel_commit(reserved);
    return true;
}

/* Adds to `cost` what the stack took. */
static bool send_block(void *block, size_t size, uint64_t chance, uint64_t *cost)
{
    /* With no room, this only counts the loss. */
    if (!channel_has_room(channel_capacity() / SPARE_SHARE) &&
        !is_proftui_reading(vdso_tick_time()))
        return channel_reserve(AGENT_ALLOCATION, channel_capacity()).body;
    /* Postponed releases go first, since this block may have the address of one of them. */
    while (!sampled_send_postponed(send_release))
        if (!is_proftui_reading(vdso_tick_time()))
            return false;
    const struct frame_registers from = registers_here();
    const struct walked_stack stack = walk_stack(from, NULL, MOST_WALKED_FRAMES);
    const struct python_stack python = python_take_stack();
    uint64_t key = mix_hash(stack.hash, thread.salt);
    for (uint32_t i = 0; i < python.depth; i++)
        key = mix_hash(mix_hash(key, python.frames[i].key), python.frames[i].line);
    _Atomic uint64_t *sent = &process.sent_sites[key % SITE_SLOTS];
    const bool is_new = *sent != key;
    *cost += (uint64_t)stack.new_objects * OBJECT_COST_NS +
             (uint64_t)python.depth * PYTHON_FRAME_COST_NS +
             stack.depth * (uint64_t)(is_new ? NEW_FRAME_COST_NS : FRAME_COST_NS);
    const bool has_site = !is_new || send_site(from, stack, python, key);
    python_release_stack(python);
    if (!has_site)
        return false;
    if (is_new)
        *sent = key;
    return send_allocation(block, size, key, chance);
}

/* libc makes the id of a thread's clock from its tid, which it has at hand. */
static int32_t own_tid(void)
{
    clockid_t clock;
    return pthread_getcpuclockid && pthread_getcpuclockid(pthread_self(), &clock) == 0
               ? ~(clock >> 3)
               : (int32_t)agent.pid;
}

/* Called for a thread's first block, whose random number was 0 and is drawn again. */
static void start_thread(struct draw *draw)
{
    /* Other libraries' constructors allocate before ours runs, and the dynamic linker before libc
     * has its environment. */
    hooked_thread.random = 0;
    if (!environ)
        return;
    agent_start();
    stack_bounds_find();
    thread.tid = own_tid();
    thread.salt = mix_hash(vdso_tick_time(), (uint64_t)thread.tid);
    hooked_thread.random = mix_hash(thread.salt, (uintptr_t)&thread);
    draw->random = next_random();
}

void sample_block(void *block, struct draw draw)
{
    enum sampling sampling = NOT_SAMPLED;
    pause_hooks(true);
    if (!thread.tid)
        start_thread(&draw);
    if (thread.tid && (!process.is_on || channel_is_abandoned()))
        turn_off();
    const uint64_t chance = process.is_on ? rate_chance(draw) : 0;
    if (draw.random < chance) {
        struct sample_cost cost = {date_event((int64_t)draw.size), SAMPLE_COST_NS, sampled_count()};
        if (send_block(block, draw.size, chance, &cost.nanoseconds))
            sampling = sampled_add(block);
        if (!channel_has_room(channel_capacity() / 2))
            cost.nanoseconds *= CROWDED_COST_FACTOR;
        rate_count_sample(draw, chance, cost);
    }
    count_unless_sampled(block, sampling, usable_size_of(block));
    pause_hooks(false);
}

/* ---- The job ---- */

static void turn_on(void)
{
    KERNEL(SYS_prctl, PR_GET_NAME, process.name);
    sampled_start(agent.interval == 1);
    rate_start();
    code_start();
    send_time(exact_time());
    process.is_on = true;
}

static void start(void)
{
    const bool was_paused = pause_hooks(true);
    KERNEL(SYS_madvise, &process, sizeof process, MADV_WIPEONFORK);
    stack_bounds_start();
    if (!allocator_hook())
        channel_send_obstacle(OBSTACLE_OWN_MALLOC, program_invocation_name);
    turn_on();
    pause_hooks(was_paused);
}

/* Recording goes on, since it needs no system call. But `flush` will not run at exit, so the
 * unsampled total is sent as unknown. */
static void stop(void)
{
    commit_word(reserve(AGENT_UNSAMPLED, sizeof(int64_t)), (uint64_t)UNKNOWN_BYTES);
}

static void start_in_child(void)
{
    if (!agent.pid) {
        turn_off();
        return;
    }
    /* Linux before 4.14 has not cleared it. */
    KERNEL(SYS_madvise, &process, sizeof process, MADV_DONTNEED);
    unsampled_start_in_child();
    thread.tid = 0;
    hooked_thread.random = 0;
    turn_on();
}

static void flush(void)
{
    if (!process.is_on)
        return;
    const bool was_paused = pause_hooks(true);
    sampled_send_postponed(send_release);
    send_time(exact_time());
    commit_word(reserve(AGENT_UNSAMPLED, sizeof(int64_t)), (uint64_t)unsampled_total());
    pause_hooks(was_paused);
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
    .flush = flush,
    .stop = stop,
    .unload = unload,
};
