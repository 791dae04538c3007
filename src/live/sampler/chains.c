#include "live/sampler/chains.h"

#include <sys/uio.h>

#include "base/system.h"
#include "load/perf/callchain.h"

#define READING_INTERVAL (40 * MILLISECOND)
#define STALE_AGE (100 * MILLISECOND)
#define FREE_READING_TIME (50 * MILLISECOND)

enum {
    /* The header, ip, pid and tid, time, period, and the length of the chain. */
    LEADING_WORDS = 6,
    MOST_WORDS = LARGEST_RECORD / sizeof(uint64_t),
    MOST_ACTIVATIONS = 1 << 20,
    /* libc's own, which start a program or a thread and have no frame pointers. */
    STARTING_FRAMES = 3,
    LARGE_FRAME = 4096,
    FIRST_READING = 256 * 1024,
    LARGEST_READING = 16 << 20,
    /* Reading stacks takes no more than this part of a core, as 1/N. */
    READING_SHARE = 50,
};

/* One sample on its way. */
struct chain_walk {
    struct chains *chains;
    const struct space *space;
    struct perf_sample sample;
    struct cursor pointer_chain; /* the user's part of the kernel's chain */
};

struct perf_event_attr chains_attr(struct perf_event_attr attr)
{
    if (!(attr.sample_type & PERF_SAMPLE_STACK_USER))
        return attr;
    /* The size of the copy stays, to tell how the chains were found. */
    attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    attr.sample_regs_user = 0;
    attr.sample_max_stack = MOST_WORDS;
    return attr;
}

/* Fills the trail, and says whether it reaches the root. */
static bool unwind(struct chain_walk *walk, const struct perf_sample *sample)
{
    struct native *native = walk->chains->native;
    walk->chains->trail.steps.count = 0;
    native->trail = &walk->chains->trail;
    callchain_read(native, walk->space, walk->chains->event, sample, false);
    native->trail = NULL;
    return !native->stack.cut;
}

static function_id function_of(const struct chain_walk *walk, frame_id frame)
{
    return walk->chains->native->profile->frames.items[frame].function;
}

/* Whether the instruction before the return address could have called that frame's function. A
 * tail call in between makes it seem not to have. */
static bool may_have_called(const struct chain_walk *walk, uint64_t return_address, frame_id callee)
{
    struct native *native = walk->chains->native;
    const struct profile *profile = native->profile;
    const frame_id caller = native_frame(native, walk->space, return_address, true);
    const module_id module = profile->functions.items[function_of(walk, caller)].module;
    struct binary *binary = profile->modules.items[module].binary;
    uint8_t code[5];
    int32_t operand;
    if (!binary || module != profile->functions.items[function_of(walk, callee)].module ||
        !binary_read(binary, profile->frames.items[caller].address - 4, code, sizeof code))
        return caller != native->unknown;
    memcpy(&operand, code + 1, sizeof operand);
#ifdef __aarch64__
    const bool is_direct = (uint32_t)operand >> 26 == 0x25;
    const int64_t distance = (int32_t)((uint32_t)operand << 6) / 16 - 4;
#else
    const bool is_direct = code[0] == 0xe8;
    const int64_t distance = operand;
#endif
    if (!is_direct)
        return true;
    const frame_id target =
        native_frame(native, walk->space, return_address + (uint64_t)distance, false);
    return target == native->unknown || function_of(walk, target) == function_of(walk, callee);
}

/* ---- What other samples have shown ---- */

static uint64_t key_of(const struct chain_walk *walk, const struct unwind_step *step)
{
    return hash_pair((uint64_t)walk->sample.tid << 32 | function_of(walk, step->frame), step->sp);
}

static uint64_t starting_key(const struct chain_walk *walk, uint64_t return_address)
{
    return hash_pair((uint64_t)walk->sample.pid, ~return_address);
}

/* The outermost call of a recursive function. */
static uint64_t recursion_key(const struct chain_walk *walk, const struct unwind_step *step)
{
    return key_of(walk, &(struct unwind_step){.frame = step->frame});
}

static bool calls_itself(const struct chain_walk *walk, size_t caller)
{
    const struct unwind_step *steps = walk->chains->trail.steps.items;
    return caller && caller < walk->chains->trail.steps.count &&
           function_of(walk, steps[caller].frame) == function_of(walk, steps[caller - 1].frame);
}

/* From a whole trail, of which the frames from `first_read` on return as a later stack says. */
static void learn(struct chain_walk *walk, size_t first_read, bool is_doubtful)
{
    struct chains *chains = walk->chains;
    const size_t count = chains->trail.steps.count;
    const bool is_stale = first_read < count && monotonic_now() > walk->sample.time + STALE_AGE;
    struct activation seen = {.caller = NO_ID};
    for (size_t i = count; i-- > 0;) {
        const struct unwind_step *step = &chains->trail.steps.items[i];
        const uint64_t key = key_of(walk, step);
        uint32_t id = idmap_get(&chains->activation_ids, key);
        if (id == NO_ID) {
            idmap_put(&chains->activation_ids, key, id = (uint32_t)chains->activations.count);
            ARRAY_PUSH(chains->activations, seen);
        }
        struct activation *known = &chains->activations.items[id];
        /* Another call from the same function makes no difference to most views. */
        seen.is_doubtful =
            known->is_doubtful || known->caller != seen.caller || (is_doubtful && i == first_read);
        seen.is_from_memory = i >= first_read;
        const bool is_late = is_stale && seen.is_from_memory;
        seen.was_seen_in_time = known->was_seen_in_time || !is_late;
        seen.next_reading = known->next_reading;
        /* A late reading may be of another call altogether. */
        if (is_late && known->was_seen_in_time)
            known->is_doubtful = seen.is_doubtful;
        else
            *known = seen;
        if (calls_itself(walk, i) && !calls_itself(walk, i + 1))
            idmap_put(&chains->activation_ids, recursion_key(walk, step), id);
        if (i && count - i <= STARTING_FRAMES)
            idmap_put(&chains->activation_ids, starting_key(walk, step->address), id);
        seen = (struct activation){.return_address = step->address, .caller = id};
    }
}

static void add_word(struct chains *chains, uint64_t word)
{
    if (chains->words.count < MOST_WORDS)
        ARRAY_PUSH(chains->words, word);
}

static void add_known_callers(struct chains *chains, uint32_t id, bool is_guess)
{
    for (const struct activation *known = &chains->activations.items[id];
         known->caller != NO_ID && chains->words.count < MOST_WORDS;
         known = &chains->activations.items[known->caller]) {
        add_word(chains, known->return_address);
        is_guess |= known->is_doubtful;
    }
    chains->guessed_samples += is_guess;
}

/* ---- The stack as it is now ---- */

/* Unwinds the copy with the thread's memory behind it. */
static bool unwind_with_memory(struct chain_walk *walk, uint64_t sp)
{
    struct chains *chains = walk->chains;
    struct perf_sample longer = walk->sample;
    const size_t copied = longer.stack.size;
    for (size_t wanted = FIRST_READING; wanted <= LARGEST_READING; wanted *= 8) {
        ARRAY_RESERVE(chains->stack, copied + wanted);
        memcpy(chains->stack.items, walk->sample.stack.data, copied);
        const struct iovec ours = {chains->stack.items + copied, wanted},
                           theirs = {(void *)(uintptr_t)(sp + copied), wanted};
        const ssize_t got = process_vm_readv(longer.tid, &ours, 1, &theirs, 1, 0);
        longer.stack =
            cursor_over(chains->stack.items, copied + (size_t)MAXIMUM(got, 0), NATIVE_ORDER);
        if (got > 0 && unwind(walk, &longer))
            return true;
        if (got < (ssize_t)wanted)
            break;
    }
    return false;
}

/* Learns the callers of the trail's last frame, and spoils the trail. No copy reaches past a frame
 * that is larger than itself, so there is no other way. */
static void learn_from_memory(struct chain_walk *walk, uint32_t known)
{
    struct chains *chains = walk->chains;
    const size_t last = chains->trail.steps.count - 1;
    const struct unwind_step cut = chains->trail.steps.items[last];
    const uint64_t now = monotonic_now(), key = key_of(walk, &cut);
    const uint32_t second = (uint32_t)(now / SECOND);
    chains->first_time = chains->first_time ? chains->first_time : now;
    if ((known != NO_ID && walk->sample.time < chains->activations.items[known].next_reading) ||
        idmap_get(&chains->unreadable, key) == second ||
        chains->reading_time > FREE_READING_TIME + (now - chains->first_time) / READING_SHARE)
        return;
    const uint64_t began = thread_time();
    bool is_usable = unwind_with_memory(walk, chains->trail.steps.items[0].sp) &&
                     chains->trail.steps.count > last + 1;
    if (is_usable) {
        /* The function may have returned since, and another have taken its place. */
        const struct unwind_step *caller = &chains->trail.steps.items[last + 1];
        const bool fits = may_have_called(walk, caller->address, cut.frame);
        is_usable = fits || (known == NO_ID && caller->sp - cut.sp > LARGE_FRAME);
        if (is_usable)
            learn(walk, last, !fits);
    }
    chains->reading_time += thread_time() - began;
    known = idmap_get(&chains->activation_ids, key);
    if (known != NO_ID)
        chains->activations.items[known].next_reading = walk->sample.time + READING_INTERVAL;
    else
        idmap_put(&chains->unreadable, key, second);
}

/* ---- The frame pointers ---- */

/* What they give beyond the trail; nothing unless they agree with it. They skip the caller of each
 * function that keeps none. */
static struct cursor pointers_beyond(const struct chain_walk *walk)
{
    const struct unwind_trail *trail = &walk->chains->trail;
    struct cursor rest = walk->pointer_chain, next = rest;
    bool has_matched = true;
    cursor_u64(&rest);
    for (size_t i = 1; i < trail->steps.count; i++) {
        next = rest;
        if ((has_matched = cursor_u64(&next) == trail->steps.items[i].address))
            rest = next;
    }
    next = rest;
    return has_matched && may_have_called(walk, cursor_u64(&next), ARRAY_LAST(trail->steps).frame)
               ? rest
               : (struct cursor){0};
}

/* False, having added them all, unless they lead to frames that are known to start the thread. */
static bool add_pointers(struct chain_walk *walk, struct cursor pointers)
{
    struct chains *chains = walk->chains;
    while (cursor_left(&pointers)) {
        const uint64_t address = cursor_u64(&pointers);
        if (native_frame(chains->native, walk->space, address, true) == chains->native->unknown)
            break;
        add_word(chains, address);
        const uint32_t start = idmap_get(&chains->activation_ids, starting_key(walk, address));
        if (start != NO_ID) {
            add_known_callers(chains, start, false);
            return true;
        }
    }
    return false;
}

/* ---- Samples ---- */

/* Whether it got to the root. */
static bool add_missing_callers(struct chain_walk *walk)
{
    struct chains *chains = walk->chains;
    const uint64_t key = key_of(walk, &ARRAY_LAST(chains->trail.steps));
    const struct cursor pointers = pointers_beyond(walk);
    const size_t unwound = chains->words.count;
    if (add_pointers(walk, pointers))
        return true;
    /* How deep a recursion went may never be seen, but that changes no function's total. */
    const uint32_t outermost =
        calls_itself(walk, chains->trail.steps.count - 1)
            ? idmap_get(&chains->activation_ids,
                        recursion_key(walk, &ARRAY_LAST(chains->trail.steps)))
            : NO_ID;
    uint32_t known = idmap_get(&chains->activation_ids, key);
    if (known == NO_ID || chains->activations.items[known].is_from_memory) {
        learn_from_memory(walk, known);
        known = idmap_get(&chains->activation_ids, key);
    }
    if (known == NO_ID && outermost == NO_ID)
        return false;
    chains->words.count = unwound;
    if (!add_pointers(walk, pointers)) {
        chains->words.count = unwound;
        add_known_callers(chains, known == NO_ID ? outermost : known, known == NO_ID);
    }
    return true;
}

static void add_user_chain(struct chain_walk *walk)
{
    struct chains *chains = walk->chains;
    bool is_whole = unwind(walk, &walk->sample);
    const enum gap why = chains->native->stack.cut;
    add_word(chains, PERF_CONTEXT_USER);
    /* We do not unwind a 32-bit process. */
    if (!chains->trail.steps.count) {
        while (cursor_left(&walk->pointer_chain))
            add_word(chains, cursor_u64(&walk->pointer_chain));
        return;
    }
    ARRAY_EACH (step, chains->trail.steps)
        add_word(chains, step->address);
    if (is_whole)
        learn(walk, SIZE_MAX, false);
    else
        is_whole = add_missing_callers(walk);
    if (is_whole && chains->words.count < MOST_WORDS)
        return;
    chains->is_cut = true;
    chains->words.count = MINIMUM(chains->words.count, MOST_WORDS - 3);
    add_word(chains, CHAIN_IS_CUT);
    if (why != CUT_BY_COPY && why != CUT_BY_UNTOUCHED_PAGE)
        add_word(chains, CHAIN_IS_CUT);
    if (why == CUT_BY_EMPTY_COPY)
        add_word(chains, CHAIN_IS_CUT);
}

void chains_forget(struct chains *chains)
{
    ARRAY_FREE(chains->activations);
    idmap_free(&chains->activation_ids);
    idmap_free(&chains->unreadable);
}

struct perf_record chains_finish(struct chains *chains, const struct perf_record *record)
{
    struct chain_walk walk = {.chains = chains};
    chains->is_cut = false;
    if (!(chains->event->sample_type & PERF_SAMPLE_STACK_USER) ||
        !perf_sample_parse(chains->event, record, &walk.sample))
        return *record;
    if (chains->activations.count + chains->unreadable.count > MOST_ACTIVATIONS)
        chains_forget(chains);
    walk.space = tasks_process(&chains->native->tasks, walk.sample.pid)->space;
    ARRAY_RESERVE(chains->words, (size_t)MOST_WORDS);
    chains->words.count = LEADING_WORDS;
    memcpy(chains->words.items, record->body.data, LEADING_WORDS * sizeof(uint64_t));

    walk.pointer_chain = walk.sample.chain;
    for (uint64_t word; cursor_left(&walk.pointer_chain) &&
                        (word = cursor_u64(&walk.pointer_chain)) != PERF_CONTEXT_USER;)
        add_word(chains, word);
    if (walk.sample.register_abi)
        add_user_chain(&walk);

    const struct perf_event_header header = {record->type, record->misc,
                                             (uint16_t)(chains->words.count * sizeof(uint64_t))};
    memcpy(chains->words.items, &header, sizeof header);
    chains->words.items[LEADING_WORDS - 1] = chains->words.count - LEADING_WORDS;
    return perf_record_at((const uint8_t *)chains->words.items, NATIVE_ORDER);
}

void chains_free(struct chains *chains)
{
    chains_forget(chains);
    ARRAY_FREE(chains->trail.steps);
    ARRAY_FREE(chains->words);
    ARRAY_FREE(chains->stack);
}
