#include "live/calls/probe_points.h"

#include "model/ids.h"

enum { TRIAL_CALLS = 200, MOST_STUDIED_SITES = 1 << 12, USUAL_HITS_OF_CALL = 4 };

static size_t free_slots(const struct probe_points *points)
{
    return MOST_PLACES - points->located.code->entries.count - points->slots_for_guards;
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
    *guards = (struct places){0};
    if (points->unwinding.state == NEVER_UNWINDS)
        return true;
    const uint32_t place = idmap_get(&points->guards_of_site, return_address);
    if (place == NO_ID || !points->guards.items[place].are_known)
        return false;
    const struct site_guards *site = &points->guards.items[place];
    if (!is_at_return)
        *guards = site->jumps;
    if (site->shared_call)
        places_add(guards, site->shared_call);
    return guards->count <= MOST_PLACES;
}

static uint64_t all_watched_since(const struct probe_points *points, const struct places *places)
{
    uint64_t since = places->count > MOST_PLACES ? NO_TIME : 0;
    for (size_t i = 0; i < MINIMUM(places->count, MOST_PLACES); i++)
        since = MAXIMUM(since, watched_since(points, places->addresses[i]));
    return since;
}

uint64_t guarded_since(const struct probe_points *points, uint64_t return_address,
                       bool is_at_return, bool has_unwound)
{
    const struct places *unwinders = &points->unwinding.unwinders;
    struct places guards;
    const uint64_t since = find_guards(points, return_address, is_at_return, &guards)
                               ? all_watched_since(points, &guards)
                               : NO_TIME;
    if (has_unwound || !unwinders->count || points->unwinding.state != MAY_UNWIND)
        return since;
    return MINIMUM(since, all_watched_since(points, unwinders));
}

bool sees_end(const struct probe_points *points, uint64_t start, uint64_t return_address)
{
    return returns_suffice(points) || watched_since(points, return_address) <= start;
}

static bool has_only_own_returns(const struct probe_points *points)
{
    const struct function_exits *exits = &points->located.code->exits;
    return returns_suffice(points) && exits->returns.count == exits->own_returns.count;
}

bool needs_unwinding(const struct probe_points *points)
{
    return points->unwinding.state == UNWINDING_UNKNOWN && !has_only_own_returns(points);
}

bool needs_site_guards(const struct probe_points *points, uint64_t return_address)
{
    return points->unwinding.state != NEVER_UNWINDS && !has_only_own_returns(points) &&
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

void review_unwinding(struct probe_points *points)
{
    points->unwinding.state = UNWINDING_UNKNOWN;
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

bool count_other_hit(struct probe_points *points, uint64_t address)
{
    const bool is_unwinder = places_have(&points->unwinding.unwinders, address);
    ++*(is_unwinder ? &points->unwinder_hits : &points->other_hits);
    return is_unwinder;
}

void drop_costly_guards(struct probe_points *points)
{
    const uint64_t usual = USUAL_HITS_OF_CALL * (points->calls + TRIAL_CALLS / 10);
    if (points->unwinder_hits > usual && !points->does_without_unwinders)
        points->is_outdated = points->does_without_unwinders = true;
    if (points->other_hits > usual && !points->does_without_site_guards)
        points->is_outdated = points->does_without_site_guards = true;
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

/* The addresses so far, and how many there may be. */
struct wishes {
    struct places places;
    size_t limit;
};

static void want(struct wishes *wanted, uint64_t address)
{
    if (wanted->places.count < wanted->limit && !places_have(&wanted->places, address))
        places_add(&wanted->places, address);
}

static void want_all(struct wishes *wanted, const struct places *places, uint64_t shift)
{
    for (size_t i = 0; i < MINIMUM(places->count, MOST_PLACES); i++)
        want(wanted, places->addresses[i] + shift);
}

/* Some of a set of guards would prove nothing. Returns whether all are wanted now. */
static bool want_if_all_fit(struct wishes *wanted, const struct places *guards)
{
    struct places with = wanted->places;
    for (size_t i = 0; i < MINIMUM(guards->count, MOST_PLACES); i++)
        if (!places_have(&with, guards->addresses[i]))
            places_add(&with, guards->addresses[i]);
    if (with.count <= wanted->limit)
        wanted->places = with;
    return with.count <= wanted->limit;
}

/* None unless they leave a breakpoint for an end. */
static struct places usable_unwinders(const struct probe_points *points)
{
    const struct places *unwinders = &points->unwinding.unwinders;
    return points->does_without_unwinders ||
                   points->located.code->entries.count + unwinders->count >= MOST_PLACES
               ? (struct places){0}
               : *unwinders;
}

/* Returns how many slots it would take to guard the busiest site that is left without; or 0. */
static size_t want_guards(struct wishes *wanted, const struct probe_points *points,
                          bool is_at_return)
{
    const struct places ends = wanted->places, unwinders = usable_unwinders(points);
    bool needs_guards = !points->site_count;
    size_t lacking = 0;
    wanted->limit = MOST_PLACES;
    if (points->slots_for_guards)
        want_if_all_fit(wanted, &unwinders);
    for (size_t i = 0; i < points->site_count; i++) {
        struct places guards;
        const uint64_t site = points->sites[i].return_address;
        const bool are_known = find_guards(points, site, is_at_return, &guards);
        if ((are_known && !guards.count) || !(is_at_return || places_have(&ends, site)))
            continue;
        needs_guards = true;
        const bool are_usable = are_known && !points->does_without_site_guards;
        if (!(are_usable && want_if_all_fit(wanted, &guards)) && !lacking)
            lacking = unwinders.count ? unwinders.count : are_usable ? guards.count : 0;
    }
    return needs_guards && unwinders.count && want_if_all_fit(wanted, &unwinders) ? 0 : lacking;
}

/* Returns as want_guards. */
static size_t want_points(struct probe_points *points, struct places *places)
{
    const struct traced_code *code = points->located.code;
    const uint64_t shift = points->located.shift;
    struct wishes wanted = {.limit = MOST_PLACES - points->slots_for_guards};
    size_t lacking = 0;
    qsort(points->sites, points->site_count, sizeof *points->sites, busiest_first);
    want_all(&wanted, &code->entries, shift);
    if (returns_suffice(points)) {
        want_all(&wanted, &code->exits.returns, shift);
        lacking = has_only_own_returns(points) ? 0 : want_guards(&wanted, points, true);
    } else {
        points->is_on_returns = own_returns_catch_more(points);
        if (points->is_on_returns)
            want_all(&wanted, &code->exits.own_returns, shift);
        for (size_t i = 0; i < points->site_count; i++)
            want(&wanted, points->sites[i].return_address);
        if (has_few_direct_calls(points))
            want_all(&wanted, &code->return_addresses, shift);
        /* Until a call has shown its site, only the function's own returns can end one. */
        if (!points->site_count)
            want_all(&wanted, &code->exits.own_returns, shift);
        lacking = want_guards(&wanted, points, false);
        want_all(&wanted, &code->exits.own_returns, shift);
        want_all(&wanted, &code->return_addresses, shift);
    }
    *places = wanted.places;
    return lacking;
}

static bool has_all(const struct places *places, const struct places *part)
{
    for (size_t i = 0; i < part->count; i++)
        if (i == MOST_PLACES || !places_have(places, part->addresses[i]))
            return false;
    return true;
}

/* How many of the calls so far those breakpoints would have timed by their sites. */
static uint64_t provable_calls(const struct probe_points *points, const struct places *places)
{
    const struct places *unwinders = &points->unwinding.unwinders;
    const bool is_at_return = returns_suffice(points),
               has_unwinders = unwinders->count && has_all(places, unwinders);
    uint64_t calls = 0;
    for (size_t i = 0; i < points->site_count; i++) {
        struct places guards;
        const uint64_t site = points->sites[i].return_address;
        if ((is_at_return || places_have(places, site)) &&
            (has_unwinders ||
             (find_guards(points, site, is_at_return, &guards) && has_all(places, &guards))))
            calls += points->sites[i].calls;
    }
    return calls;
}

/* These need no guards. */
static size_t count_own_returns(const struct probe_points *points, const struct places *places)
{
    size_t count = 0;
    for (size_t i = 0; i < places->count; i++)
        count += places_have(&points->located.code->exits.own_returns,
                             places->addresses[i] - points->located.shift);
    return count;
}

/* An end that lacks its guards times no call, so fewer ends with guards may serve better. */
static struct places wanted_points(struct probe_points *points)
{
    struct places wanted;
    points->slots_for_guards = 0;
    const size_t lacking = want_points(points, &wanted);
    if (!lacking || lacking >= free_slots(points))
        return wanted;
    const struct places with_more_ends = wanted;
    points->slots_for_guards = lacking;
    want_points(points, &wanted);
    if (provable_calls(points, &wanted) <= provable_calls(points, &with_more_ends) ||
        (points->is_on_returns && !returns_suffice(points) &&
         count_own_returns(points, &wanted) < count_own_returns(points, &with_more_ends))) {
        points->slots_for_guards = 0;
        want_points(points, &wanted);
    }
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
