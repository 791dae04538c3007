#include "live/calls/probe_points.h"

#include "model/ids.h"

enum { TRIAL_CALLS = 200, MOST_LEARNT_SITES = 1 << 16, UNKNOWN_SITE = UINT8_MAX };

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

static bool have_slots(const struct probe_points *points, size_t ends)
{
    return ends + points->shared_count <= free_slots(points) && !points->has_unknown_site;
}

static bool returns_fit(const struct probe_points *points)
{
    const struct function_exits *exits = &points->located.code->exits;
    return exits->is_complete && exits->returns.count <= free_slots(points);
}

static bool own_returns_suffice(const struct probe_points *points)
{
    const struct function_exits *exits = &points->located.code->exits;
    return returns_fit(points) && exits->returns.count == exits->own_returns.count;
}

/* What the function calls by a jump has other callers too, whose hits would only cost time. */
static bool are_returns_best(const struct probe_points *points)
{
    return own_returns_suffice(points) ||
           (returns_fit(points) &&
            (!have_slots(points, points->site_count) ||
             (!has_few_direct_calls(points) &&
              have_slots(points, points->located.code->exits.returns.count))));
}

bool misses_some_ends(const struct probe_points *points)
{
    return !own_returns_suffice(points) &&
           !have_slots(points, are_returns_best(points) ? points->located.code->exits.returns.count
                                                        : points->site_count);
}

uint64_t watched_since(const struct probe_points *points, uint64_t address)
{
    for (size_t slot = 0; slot < MOST_PLACES; slot++)
        if (points->placed[slot].address == address)
            return points->placed[slot].since;
    return NO_TIME;
}

static uint32_t call_length(const struct probe_points *points, uint64_t return_address)
{
    return MINIMUM(idmap_get(&points->call_lengths, return_address), UNKNOWN_SITE);
}

uint64_t told_apart_since(const struct probe_points *points, uint64_t return_address)
{
    const uint32_t length = call_length(points, return_address);
    return length == UNKNOWN_SITE ? NO_TIME
           : length               ? watched_since(points, return_address - length)
                                  : 0;
}

bool sees_end(const struct probe_points *points, uint64_t start, uint64_t return_address)
{
    return are_returns_best(points) || watched_since(points, return_address) <= start;
}

bool lacks_call_site(const struct probe_points *points, uint64_t return_address)
{
    return !own_returns_suffice(points) && points->call_lengths.count < MOST_LEARNT_SITES &&
           idmap_get(&points->call_lengths, return_address) == NO_ID;
}

void learn_call_site(struct probe_points *points, uint64_t return_address, struct site_kind kind)
{
    idmap_put(&points->call_lengths, return_address,
              kind.callees == SITE_UNKNOWN ? UNKNOWN_SITE : (uint32_t)kind.call_length);
    points->shared_count += kind.callees == SITE_SHARED;
    points->has_unknown_site |=
        kind.callees == SITE_UNKNOWN || points->call_lengths.count == MOST_LEARNT_SITES;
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

/* Takes the busiest of the sites for which there is room. Returns how many calls those have had. */
static uint64_t want_sites(struct places *wanted, const struct probe_points *points, bool with_ends)
{
    uint64_t calls = 0;
    for (size_t i = 0; i < points->site_count; i++) {
        const struct call_site *site = &points->sites[i];
        const uint32_t length = call_length(points, site->return_address);
        if (length == UNKNOWN_SITE || wanted->count + with_ends + (length != 0) > MOST_PLACES)
            continue;
        if (length)
            want(wanted, site->return_address - length);
        if (with_ends)
            want(wanted, site->return_address);
        calls += site->calls;
    }
    return calls;
}

static bool own_returns_catch_more(const struct probe_points *points, struct places entries)
{
    if (have_slots(points, points->site_count) || !points->located.code->exits.own_returns.count)
        return false;
    return points->calls_on_returns < TRIAL_CALLS ||
           (double)points->ends_on_returns / (double)points->calls_on_returns >
               (double)want_sites(&entries, points, true) / (double)points->calls;
}

static struct places wanted_points(struct probe_points *points)
{
    const struct traced_code *code = points->located.code;
    const uint64_t shift = points->located.shift;
    struct places wanted = {0};
    want_all(&wanted, &code->entries, shift);
    qsort(points->sites, points->site_count, sizeof *points->sites, busiest_first);
    if (are_returns_best(points)) {
        want_all(&wanted, &code->exits.returns, shift);
        want_sites(&wanted, points, false);
        return wanted;
    }
    points->is_on_returns = own_returns_catch_more(points, wanted);
    if (points->is_on_returns)
        want_all(&wanted, &code->exits.own_returns, shift);
    want_sites(&wanted, points, true);
    if (has_few_direct_calls(points))
        want_all(&wanted, &code->return_addresses, shift);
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
    idmap_free(&points->call_lengths);
}
