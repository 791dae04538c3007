#include "model/blocks.h"

#include <string.h>

#include "base/system.h"

/* Events are summed for this long at least, and for this part of the time so far. */
#define SHORTEST_STEP MILLISECOND
enum { STEPS = 1024, FIRST_SLOTS = 1024 };

struct allocation_site {
    thread_id thread;
    stack_id stack;
    uint64_t held, leaked, ever_allocated;
    double ever_allocations;
    /* What it held at the peak, which is `held` while it has not changed since. */
    uint64_t at_peak, peak_seen;
    /* Not yet in the profile. */
    uint64_t allocated;
    double allocations;
    bool is_listed;
    /* What the profile has. */
    uint64_t shown_held, shown_peak, shown_leaked;
};

struct block {
    uint64_t address, bytes, others;
    uint32_t heap, site_plus_one;
};

struct heap_sums {
    size_t blocks;
    uint64_t others;
};

struct block_tracker {
    struct profile *profile;
    struct heap_metrics metrics;
    ARRAY(struct allocation_site) sites;
    struct idmap site_of_stack;
    ARRAY(site_id) changed;
    uint64_t held, peak, peaks;
    uint64_t first_time, time, step_end;
    struct block *slots;
    size_t mask, block_count;
    ARRAY(struct heap_sums) heaps;
};

static metric_id add_level(struct profile *profile, const char *name, metric_id moment_of)
{
    struct metric metric = {.name = name, .unit = UNIT_BYTES, .sum = LEVEL_OVER_TIME, .order = 5};
    if (moment_of != NO_ID) {
        metric.sum = LEVEL_AT_ONE_MOMENT;
        metric.over_time = moment_of;
    }
    return profile_metric(profile, metric);
}

struct heap_metrics profile_heap_levels(struct profile *profile)
{
    struct heap_metrics ids = {.allocated = NO_ID, .allocations = NO_ID, .leaked = NO_ID};
    ids.held = add_level(profile, "heap-bytes", NO_ID);
    ids.peak = add_level(profile, "peak-bytes", ids.held);
    return ids;
}

struct heap_metrics profile_heap_metrics(struct profile *profile)
{
    struct heap_metrics ids = profile_heap_levels(profile);
    ids.allocated = profile_metric(
        profile, (struct metric){.name = "alloc-bytes", .unit = UNIT_BYTES, .order = 3});
    ids.allocations = profile_count_metric(profile, ids.allocated,
                                           (struct metric){.name = "alloc-count", .order = 4});
    ids.leaked = add_level(profile, "leak-bytes", ids.held);
    return ids;
}

void heap_metrics_fold_runtime(struct profile *profile, struct heap_metrics metrics)
{
    const metric_id ids[] = {metrics.allocated, metrics.allocations, metrics.held, metrics.peak,
                             metrics.leaked};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (ids[i] != NO_ID)
            profile->metrics.items[ids[i]].measure = MEASURE_HEAP;
}

struct block_tracker *tracker_new(struct profile *profile, struct heap_metrics metrics)
{
    struct block_tracker *tracker = allocate(sizeof *tracker);
    *tracker = (struct block_tracker){.profile = profile,
                                      .metrics = metrics,
                                      .time = NO_TIME,
                                      .slots = allocate_zeroed(FIRST_SLOTS, sizeof(struct block)),
                                      .mask = FIRST_SLOTS - 1};
    return tracker;
}

void tracker_free(struct block_tracker *tracker)
{
    if (!tracker)
        return;
    ARRAY_FREE(tracker->sites);
    idmap_free(&tracker->site_of_stack);
    ARRAY_FREE(tracker->changed);
    ARRAY_FREE(tracker->heaps);
    free(tracker->slots);
    free(tracker);
}

site_id tracker_site(struct block_tracker *tracker, thread_id thread, stack_id stack)
{
    const uint64_t key = (uint64_t)thread << 32 | stack;
    site_id id = idmap_get(&tracker->site_of_stack, key);
    if (id == NO_ID) {
        idmap_put(&tracker->site_of_stack, key, id = (site_id)tracker->sites.count);
        ARRAY_PUSH(tracker->sites, (struct allocation_site){.thread = thread,
                                                            .stack = stack,
                                                            .peak_seen = tracker->peaks});
    }
    return id;
}

static void show_level(const struct block_tracker *tracker, metric_id metric,
                       const struct allocation_site *site, uint64_t time, uint64_t level,
                       uint64_t *shown)
{
    if (level != *shown)
        samples_add(&tracker->profile->samples,
                    profile_series(tracker->profile, metric, site->thread), site->stack, time,
                    level - *shown, 0);
    *shown = level;
}

static void show_changes(struct block_tracker *tracker)
{
    struct profile *profile = tracker->profile;
    ARRAY_EACH (id, tracker->changed) {
        struct allocation_site *site = &tracker->sites.items[*id];
        const uint64_t count = (uint64_t)MINIMUM(MAXIMUM(site->allocations + 0.5, 0), 0x1p62);
        if ((site->allocated || count) && tracker->metrics.allocated != NO_ID)
            samples_add(&profile->samples,
                        profile_series(profile, tracker->metrics.allocated, site->thread),
                        site->stack, tracker->time, site->allocated, count);
        site->allocated = 0;
        site->allocations = MINIMUM(site->allocations - (double)count, 0.5);
        site->is_listed = false;
        show_level(tracker, tracker->metrics.held, site, tracker->time, site->held,
                   &site->shown_held);
    }
    tracker->changed.count = 0;
}

void tracker_set_time(struct block_tracker *tracker, uint64_t time)
{
    if (tracker->time == NO_TIME) {
        tracker->first_time = tracker->time = time;
        samples_mark_time(&tracker->profile->samples, time);
    }
    if (time >= tracker->step_end) {
        show_changes(tracker);
        tracker->step_end =
            time + MAXIMUM((time - MINIMUM(time, tracker->first_time)) / STEPS, SHORTEST_STEP);
    }
    tracker->time = MAXIMUM(tracker->time, time);
}

/* Copying every site at each new peak would take quadratic time, so each catches up when it is next
 * touched. */
static inline struct allocation_site *caught_up(const struct block_tracker *tracker, site_id id)
{
    struct allocation_site *site = &tracker->sites.items[id];
    if (site->peak_seen != tracker->peaks)
        site->at_peak = site->held;
    site->peak_seen = tracker->peaks;
    return site;
}

static inline struct allocation_site *change(struct block_tracker *tracker, site_id id)
{
    struct allocation_site *site = caught_up(tracker, id);
    if (!site->is_listed)
        ARRAY_PUSH(tracker->changed, id);
    site->is_listed = true;
    return site;
}

static void add_block(struct block_tracker *tracker, struct sampled_block block)
{
    struct allocation_site *site = change(tracker, block.site);
    site->allocated += block.allocated;
    site->ever_allocated += block.allocated;
    site->allocations += block.count;
    site->ever_allocations += block.count;
    site->held += block.held;
    tracker->held += block.held;
    tracker->peaks += tracker->held > tracker->peak;
    tracker->peak = MAXIMUM(tracker->peak, tracker->held);
}

void tracker_allocate(struct block_tracker *tracker, site_id id, uint64_t bytes, double count)
{
    add_block(tracker, (struct sampled_block){
                           .site = id, .allocated = bytes, .count = count, .held = bytes});
}

void tracker_release(struct block_tracker *tracker, site_id id, uint64_t bytes)
{
    struct allocation_site *site = change(tracker, id);
    bytes = MINIMUM(bytes, site->held);
    site->held -= bytes;
    tracker->held -= bytes;
}

site_id *tracker_move_threads(struct block_tracker *tracker, const thread_id *heirs)
{
    for (site_id id = 0; id < tracker->sites.count; id++) {
        struct allocation_site *site = caught_up(tracker, id);
        site->thread = heirs[site->thread];
    }
    show_changes(tracker);
    struct allocation_site *old = tracker->sites.items;
    const size_t count = tracker->sites.count;
    site_id *moved = reallocate(NULL, count, sizeof *moved);
    memset(&tracker->sites, 0, sizeof tracker->sites);
    idmap_free(&tracker->site_of_stack);
    for (site_id id = 0; id < count; id++) {
        moved[id] = tracker_site(tracker, old[id].thread, old[id].stack);
        struct allocation_site *site = &tracker->sites.items[moved[id]];
        site->held += old[id].held;
        site->leaked += old[id].leaked;
        site->ever_allocated += old[id].ever_allocated;
        site->ever_allocations += old[id].ever_allocations;
        site->at_peak += old[id].at_peak;
        site->allocations += old[id].allocations;
        site->shown_held += old[id].shown_held;
        site->shown_peak += old[id].shown_peak;
        site->shown_leaked += old[id].shown_leaked;
    }
    for (struct block *slot = tracker->slots; slot <= &tracker->slots[tracker->mask]; slot++)
        if (slot->site_plus_one)
            slot->site_plus_one = moved[slot->site_plus_one - 1] + 1;
    for (site_id id = 0; id < count; id++)
        if (tracker->profile->threads.items[old[id].thread].has_ended)
            moved[id] = NO_ID;
    free(old);
    return moved;
}

static size_t home_of(const struct block_tracker *tracker, uint32_t heap, uint64_t address)
{
    return hash_number(address ^ (uint64_t)heap << 48) & tracker->mask;
}

/* The slot that holds the block, or the empty one where it belongs. */
static struct block *slot_of(const struct block_tracker *tracker, uint32_t heap, uint64_t address)
{
    for (size_t at = home_of(tracker, heap, address);; at = (at + 1) & tracker->mask) {
        struct block *slot = &tracker->slots[at];
        if (!slot->site_plus_one || (slot->address == address && slot->heap == heap))
            return slot;
    }
}

static void grow(struct block_tracker *tracker)
{
    struct block *old = tracker->slots;
    const size_t old_count = tracker->mask + 1;
    tracker->mask = 2 * old_count - 1;
    tracker->slots = allocate_zeroed(2 * old_count, sizeof *old);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].site_plus_one)
            *slot_of(tracker, old[i].heap, old[i].address) = old[i];
    free(old);
}

/* Later blocks of the same run move up, so that no search stops short at the hole. */
static void vacate(struct block_tracker *tracker, struct block *slot)
{
    tracker->heaps.items[slot->heap].blocks--;
    tracker->heaps.items[slot->heap].others -= slot->others;
    tracker->block_count--;
    const size_t mask = tracker->mask;
    size_t hole = (size_t)(slot - tracker->slots);
    for (size_t at = (hole + 1) & mask; tracker->slots[at].site_plus_one; at = (at + 1) & mask) {
        const struct block *later = &tracker->slots[at];
        if (((at - home_of(tracker, later->heap, later->address)) & mask) >= ((at - hole) & mask)) {
            tracker->slots[hole] = *later;
            hole = at;
        }
    }
    tracker->slots[hole].site_plus_one = 0;
}

void tracker_allocate_at(struct block_tracker *tracker, uint32_t heap, struct sampled_block block)
{
    if (tracker->block_count * 3 >= tracker->mask * 2)
        grow(tracker);
    ARRAY_EXTEND(tracker->heaps, (size_t)heap + 1);
    struct heap_sums *sums = &tracker->heaps.items[heap];
    struct block *slot = slot_of(tracker, heap, block.address);
    if (slot->site_plus_one) {
        tracker_release(tracker, slot->site_plus_one - 1, slot->bytes);
        sums->others -= slot->others;
    } else {
        tracker->block_count++;
        sums->blocks++;
    }
    *slot = (struct block){block.address, block.held, block.others, heap, block.site + 1};
    sums->others += block.others;
    add_block(tracker, block);
}

uint64_t tracker_others(const struct block_tracker *tracker, uint32_t heap)
{
    return heap < tracker->heaps.count ? tracker->heaps.items[heap].others : 0;
}

bool tracker_release_at(struct block_tracker *tracker, uint32_t heap, uint64_t address)
{
    struct block *slot = slot_of(tracker, heap, address);
    if (!slot->site_plus_one)
        return false;
    tracker_release(tracker, slot->site_plus_one - 1, slot->bytes);
    vacate(tracker, slot);
    return true;
}

static void list_leaks(const struct block_tracker *tracker)
{
    tracker->profile->metrics.items[tracker->metrics.leaked].always_listed = true;
}

void tracker_end_heap(struct block_tracker *tracker, uint32_t heap, enum heap_ending ending)
{
    if (ending != HEAP_REPLACED)
        list_leaks(tracker);
    ARRAY_EXTEND(tracker->heaps, (size_t)heap + 1);
    for (size_t at = 0; tracker->heaps.items[heap].blocks; at = (at + 1) & tracker->mask) {
        for (struct block *slot = &tracker->slots[at]; slot->site_plus_one && slot->heap == heap;) {
            if (ending != HEAP_REPLACED)
                tracker->sites.items[slot->site_plus_one - 1].leaked += slot->bytes;
            if (ending != HEAP_EXITED_LAST)
                tracker_release(tracker, slot->site_plus_one - 1, slot->bytes);
            vacate(tracker, slot);
        }
    }
}

void tracker_leak_all(struct block_tracker *tracker)
{
    list_leaks(tracker);
    ARRAY_EACH (site, tracker->sites)
        site->leaked = site->held;
}

struct site_totals tracker_site_totals(const struct block_tracker *tracker, site_id id)
{
    const struct allocation_site *site = caught_up(tracker, id);
    return (struct site_totals){site->ever_allocated, site->held, site->at_peak, site->leaked,
                                site->ever_allocations};
}

uint64_t tracker_held(const struct block_tracker *tracker)
{
    return tracker->held;
}

uint64_t tracker_peak(const struct block_tracker *tracker)
{
    return tracker->peak;
}

void tracker_settle(struct block_tracker *tracker)
{
    show_changes(tracker);
    /* A heap that is empty now still has a past. */
    tracker->profile->metrics.items[tracker->metrics.held].always_listed |=
        tracker->sites.count > 0;
    if (tracker->time != NO_TIME)
        samples_mark_time(&tracker->profile->samples, tracker->time);
    for (site_id id = 0; id < tracker->sites.count; id++) {
        struct allocation_site *site = caught_up(tracker, id);
        show_level(tracker, tracker->metrics.peak, site, NO_TIME, site->at_peak, &site->shown_peak);
        show_level(tracker, tracker->metrics.leaked, site, NO_TIME, site->leaked,
                   &site->shown_leaked);
    }
}
