#include "live/waits/sites.h"

#include <sys/uio.h>

#include "live/sampler/records.h"
#include "load/perf/activity.h"

enum {
    MOST_SITES = 64,
    /* Reading mappings again takes no more than this part of a core, as 1/N. */
    READING_SHARE = 200,
};

#if defined(__x86_64__)
static const struct unwind_machine *const machine = &unwind_x86_64;
#elif defined(__aarch64__)
static const struct unwind_machine *const machine = &unwind_aarch64;
#else
static const struct unwind_machine *const machine = NULL;
#endif

/* Frames beyond the copy are old ones, which are most likely still there. */
static bool read_memory(void *process, uint64_t address, void *out, size_t size)
{
    const struct iovec ours = {out, size}, theirs = {(void *)(uintptr_t)address, size};
    return process_vm_readv(*(const pid_t *)process, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

/* Fills the trail, and returns whether that reaches the root. */
static bool unwind(struct site_finder *finder, const struct observation *seen, const void *copy)
{
    struct native *native = finder->recording->decoder->native;
    finder->trail.steps.count = 0;
    if (!machine) {
        ARRAY_PUSH(finder->trail.steps, (struct unwind_step){.address = seen->pc});
        return false;
    }
    pid_t tid = seen->tid;
    struct unwind_state state = {.machine = machine,
                                 .unknown_registers = unwind_all_but_sp_and_pc(machine),
                                 .stack = cursor_over(copy, seen->stack_size, NATIVE_ORDER),
                                 .stack_address = seen->sp,
                                 .read_memory = read_memory,
                                 .process = &tid};
    state.registers[machine->sp] = seen->sp;
    state.registers[machine->pc] = seen->pc;
    native->time = native->images.has_jit_dump ? seen->time : NO_TIME;
    native->stack.frames.count = 0;
    native->stack.cut = CUT_NOT;
    native->trail = &finder->trail;
    native_add_callers(native, tasks_process(&native->tasks, seen->pid)->space, &state);
    native->trail = NULL;
    return !native->stack.cut && finder->trail.steps.count <= MOST_ACTIVITY_FRAMES;
}

/* Only the perf sampler hears of every mapping. Returns whether any was new. */
static bool learn_mappings(struct site_finder *finder, const struct observation *seen)
{
    struct tasks *tasks = &finder->recording->decoder->native->tasks;
    const bool is_new = !space_find(tasks_process(tasks, seen->pid)->space, seen->pc);
    if (idmap_get(&finder->read_in_round, (uint64_t)seen->pid) != NO_ID ||
        (!is_new && monotonic_now() < finder->reading.due))
        return false;
    idmap_put(&finder->read_in_round, (uint64_t)seen->pid, 0);
    pace_begin(&finder->reading);
    struct text maps = {0}, records = {0};
    procfs_read(seen->tid, "maps", &maps);
    char *rest = maps.data;
    for (struct region region; procfs_next_region(&rest, &region);) {
        /* By its end, since a JIT compiler's next block of code may join the last one. */
        const struct space *space = tasks_process(tasks, seen->pid)->space;
        const struct mapping *known =
            space_find(space, region.end - 1) ? space_find(space, region.start) : NULL;
        if (region.is_code && (!known || (known->end != region.end && *region.path == '/' &&
                                          strcmp(known->image->path, region.path) != 0)))
            describe_region(&records, seen->pid, &region);
    }
    const bool has_news = records.length;
    recording_add_all(finder->recording, &records);
    text_free(&records);
    text_free(&maps);
    pace_end(&finder->reading, 0, READING_SHARE);
    return has_news;
}

static uint32_t latest_like(const struct sites *sites, uint64_t call)
{
    uint32_t found = NO_ID;
    uint64_t latest = 0;
    ARRAY_EACH (site, sites->list) {
        if (site->call == call && site->confirmed > latest) {
            latest = site->confirmed;
            found = (uint32_t)(site - sites->list.items);
        }
    }
    return found;
}

/* Its addresses are the last ones, and go again if it is known. */
static uint32_t intern(struct sites *sites, struct site added)
{
    const uint64_t *addresses = sites->addresses.items;
    ARRAY_EACH (site, sites->list) {
        if (site->state == added.state && site->is_cut == added.is_cut &&
            site->address_count == added.address_count &&
            memcmp(addresses + site->first_address, addresses + added.first_address,
                   added.address_count * sizeof *addresses) == 0) {
            sites->addresses.count = added.first_address;
            site->call = added.call;
            site->confirmed = MAXIMUM(site->confirmed, added.confirmed);
            return (uint32_t)(site - sites->list.items);
        }
    }
    ARRAY_PUSH(sites->list, added);
    return (uint32_t)sites->list.count - 1;
}

uint32_t sites_find(struct sites *sites, struct site_finder *finder, const struct observation *seen,
                    const void *copy)
{
    struct site site = {.state = seen->state,
                        .call = hash_pair(hash_pair(seen->pc, seen->sp), seen->argument),
                        .confirmed = seen->is_torn ? 0 : seen->time,
                        .first_address = sites->addresses.count};
    if (seen->pc) {
        site.is_cut = !unwind(finder, seen, copy) &&
                      !(learn_mappings(finder, seen) && unwind(finder, seen, copy));
        site.address_count = MINIMUM(finder->trail.steps.count, MOST_ACTIVITY_FRAMES);
    }
    ARRAY_RESERVE(sites->addresses, site.first_address + site.address_count);
    for (size_t i = 0; i < site.address_count; i++)
        ARRAY_PUSH(sites->addresses, finder->trail.steps.items[i].address);
    const uint32_t found = intern(sites, site);
    /* To drop a torn copy would be to miss the shortest waits. It is believed if it shows a place
     * that an intact one has, or if there is no such place to take instead. */
    const uint32_t alike =
        sites->list.items[found].confirmed ? NO_ID : latest_like(sites, site.call);
    return alike == NO_ID ? found : alike;
}

uint32_t sites_trim(struct sites *sites, uint32_t kept)
{
    if (sites->list.count <= MOST_SITES)
        return kept;
    sites->list.count = sites->addresses.count = 0;
    if (kept == NO_ID)
        return NO_ID;
    struct site site = sites->list.items[kept];
    memmove(sites->addresses.items, sites->addresses.items + site.first_address,
            site.address_count * sizeof *sites->addresses.items);
    sites->addresses.count = site.address_count;
    site.first_address = 0;
    ARRAY_PUSH(sites->list, site);
    return 0;
}

void sites_free(struct sites *sites)
{
    ARRAY_FREE(sites->list);
    ARRAY_FREE(sites->addresses);
}

void site_finder_begin_round(struct site_finder *finder)
{
    idmap_free(&finder->read_in_round);
}

void site_finder_free(struct site_finder *finder)
{
    idmap_free(&finder->read_in_round);
    ARRAY_FREE(finder->trail.steps);
}
