#include "live/calls/probe_points.h"

#include "model/ids.h"

enum { TRIAL_CALLS = 200, MOST_STUDIED_SITES = 1 << 12 };

static size_t free_slots(const struct probe_points *points)
{
    return MOST_PLACES - points->located.code->entries.count;
}

static bool has_address(const uint64_t *addresses, size_t count, uint64_t address)
{
    while (count && addresses[count - 1] != address)
        count--;
    return count;
}

bool is_entry_point(const struct probe_points *points, uint64_t address)
{
    return places_have(&points->located.code->entries, address - points->located.shift);
}

static bool has_few_direct_calls(const struct probe_points *points)
{
    const size_t count = points->located.code->return_addresses.count;
    return count && count <= free_slots(points);
}

/* What the function calls by a jump has other callers too, whose hits would only cost time. */
static bool returns_suffice(const struct probe_points *points)
{
    const struct function_exits *exits = &points->located.code->exits;
    return exits->is_complete && exits->returns.count <= free_slots(points) &&
           (exits->returns.count == exits->own_returns.count || !has_few_direct_calls(points) ||
            points->site_count > free_slots(points));
}

bool misses_some_ends(const struct probe_points *points)
{
    return !returns_suffice(points) && points->site_count > free_slots(points);
}

uint64_t watched_since(const struct probe_points *points, uint64_t address)
{
    for (size_t slot = 0; slot < MOST_PLACES; slot++)
        if (points->placed[slot].address == address)
            return points->placed[slot].since;
    return NO_TIME;
}

/* False if they are not known, or are more than there are breakpoints. */
static bool find_guards(const struct probe_points *points, uint64_t return_address,
                        bool is_at_return, struct places *guards)
{
    const uint32_t place = idmap_get(&points->guards_of_site, return_address);
    if (place == NO_ID || !points->guards.items[place].are_known)
        return false;
    const struct site_guards *site = &points->guards.items[place];
    *guards = is_at_return ? (struct places){0} : site->jumps;
    if (site->shared_call)
        places_add(guards, site->shared_call);
    return guards->count <= MOST_PLACES;
}

uint64_t guarded_since(const struct probe_points *points, uint64_t return_address,
                       bool is_at_return)
{
    struct places guards;
    if (!find_guards(points, return_address, is_at_return, &guards))
        return NO_TIME;
    uint64_t since = 0;
    for (size_t i = 0; i < guards.count; i++)
        since = MAXIMUM(since, watched_since(points, guards.addresses[i]));
    return since;
}

bool sees_end(const struct probe_points *points, uint64_t start, uint64_t return_address)
{
    return returns_suffice(points) || watched_since(points, return_address) <= start;
}

bool needs_site_guards(const struct probe_points *points, uint64_t return_address)
{
    const struct function_exits *exits = &points->located.code->exits;
    return (!returns_suffice(points) || exits->returns.count > exits->own_returns.count) &&
           points->guards.count < MOST_STUDIED_SITES &&
           idmap_get(&points->guards_of_site, return_address) == NO_ID;
}

void add_site_guards(struct probe_points *points, uint64_t return_address,
                     struct site_guards guards)
{
    idmap_put(&points->guards_of_site, return_address, (uint32_t)points->guards.count);
    ARRAY_PUSH(points->guards, guards);
    points->is_outdated = true;
}

void review_site_guards(struct probe_points *points)
{
    if (points->unwinding != NEVER_UNWINDS)
        return;
    points->unwinding = UNWINDING_UNKNOWN;
    probe_points_free(points);
}

void count_call_site(struct probe_points *points, uint64_t return_address)
{
    points->calls++;
    points->calls_on_returns += points->is_on_returns;
    size_t at = 0;
    while (at < points->site_count && points->sites[at].return_address != return_address)
        at++;
    /* The busiest sites are weighed again each time that the calls have doubled. */
    points->is_outdated |= (points->calls & (points->calls - 1)) == 0 ||
                           (points->is_on_returns && points->calls_on_returns == TRIAL_CALLS);
    if (at == MOST_CALL_SITES)
        return;
    if (at == points->site_count) {
        points->sites[points->site_count++] = (struct call_site){return_address, 0};
        points->is_outdated = true;
    }
    points->sites[at].calls++;
}

void count_call_end(struct probe_points *points)
{
    points->ends_on_returns += points->is_on_returns;
}

static int busiest_first(const void *left, const void *right)
{
    return COMPARE(((const struct call_site *)right)->calls,
                   ((const struct call_site *)left)->calls);
}

static bool own_returns_catch_more(const struct probe_points *points)
{
    if (points->site_count <= free_slots(points) || !points->located.code->exits.own_returns.count)
        return false;
    uint64_t calls_at_sites = 0;
    for (size_t i = 0; i < free_slots(points); i++)
        calls_at_sites += points->sites[i].calls;
    return points->calls_on_returns < TRIAL_CALLS ||
           (double)points->ends_on_returns / (double)points->calls_on_returns >
               (double)calls_at_sites / (double)points->calls;
}

static void want(struct places *wanted, uint64_t address)
{
    if (wanted->count < MOST_PLACES && !places_have(wanted, address))
        places_add(wanted, address);
}

static void want_all(struct places *wanted, const struct places *places, uint64_t shift)
{
    for (size_t i = 0; i < MINIMUM(places->count, MOST_PLACES); i++)
        want(wanted, places->addresses[i] + shift);
}

static void want_guards(struct places *wanted, const struct probe_points *points, bool is_at_return)
{
    struct places guards;
    for (size_t i = 0; i < points->site_count && !points->does_without_guards; i++)
        if (find_guards(points, points->sites[i].return_address, is_at_return, &guards) &&
            wanted->count + guards.count <= MOST_PLACES)
            want_all(wanted, &guards, 0);
}

static struct places wanted_points(struct probe_points *points)
{
    const struct traced_code *code = points->located.code;
    const uint64_t shift = points->located.shift;
    struct places wanted = {0};
    want_all(&wanted, &code->entries, shift);
    if (returns_suffice(points)) {
        want_all(&wanted, &code->exits.returns, shift);
        want_guards(&wanted, points, true);
        return wanted;
    }
    qsort(points->sites, points->site_count, sizeof *points->sites, busiest_first);
    points->is_on_returns = own_returns_catch_more(points);
    if (points->is_on_returns)
        want_all(&wanted, &code->exits.own_returns, shift);
    for (size_t i = 0; i < points->site_count; i++)
        want(&wanted, points->sites[i].return_address);
    if (has_few_direct_calls(points))
        want_all(&wanted, &code->return_addresses, shift);
    want_guards(&wanted, points, false);
    want_all(&wanted, &code->exits.own_returns, shift);
    want_all(&wanted, &code->return_addresses, shift);
    return wanted;
}

void choose_probe_points(struct probe_points *points, uint64_t addresses[MOST_PLACES])
{
    const struct places wanted = wanted_points(points);
    points->is_outdated = false;
    for (size_t slot = 0; slot < MOST_PLACES; slot++)
        if (!places_have(&wanted, addresses[slot]))
            addresses[slot] = 0;
    for (size_t i = 0, slot = 0; i < wanted.count; i++) {
        if (has_address(addresses, MOST_PLACES, wanted.addresses[i]))
            continue;
        while (addresses[slot])
            slot++;
        addresses[slot] = wanted.addresses[i];
    }
}

void probe_points_free(struct probe_points *points)
{
    ARRAY_FREE(points->guards);
    idmap_free(&points->guards_of_site);
}
