#include "live/calls/pairing.h"

#include <string.h>

static struct paired_thread *thread_of(struct pairing *pairing, int32_t tid)
{
    if (idmap_get(&pairing->place_of_tid, (uint32_t)tid) == NO_ID) {
        idmap_put(&pairing->place_of_tid, (uint32_t)tid, (uint32_t)pairing->threads.count);
        ARRAY_PUSH(pairing->threads, (struct paired_thread){.tid = tid});
    }
    return &pairing->threads.items[idmap_get(&pairing->place_of_tid, (uint32_t)tid)];
}

/* Less what the hits since then have cost. The two at its ends make one between them. */
static uint64_t time_since(const struct paired_thread *thread, const struct open_call *call,
                           const struct hit *hit)
{
    const uint64_t elapsed = hit->time - call->entry.time;
    return elapsed - MINIMUM(elapsed, thread->delay - call->delay);
}

static bool is_own_return(const struct probe_points *points, uint64_t address)
{
    return places_have(&points->located.code->exits.own_returns, address - points->located.shift);
}

static bool is_return_instruction(const struct probe_points *points, uint64_t address)
{
    return places_have(&points->located.code->exits.returns, address - points->located.shift);
}

static void take_entry(struct pairing *pairing, struct probe_points *points,
                       struct paired_thread *thread, const struct hit *hit,
                       struct event_buffer *events)
{
    while (thread->open.count && ARRAY_LAST(thread->open).entry.sp < hit->sp)
        thread->open.count--;
    struct open_call *last = thread->open.count ? &ARRAY_LAST(thread->open) : NULL;
    if (last && last->entry.sp == hit->sp) {
        if (points->located.code->exits.loops_to_entry &&
            last->entry.top_of_stack == hit->top_of_stack) {
            /* After an end that was not seen, the next call from that place looks the same. */
            last->is_untimed |= !sees_end(points, last->entry.time, hit->top_of_stack);
            pairing->may_have_merged_calls |= last->is_untimed;
            return;
        }
        thread->open.count--;
    }
    pairing->counts.calls++;
    pairing->counts.hurried_calls +=
        time_since(thread, &thread->latest, hit) < 3 * pairing->costs.at_start;
    if (thread->open.count)
        pairing->counts.nested = *hit;
    ARRAY_PUSH(thread->open, thread->latest = (struct open_call){*hit, .delay = thread->delay});
    count_call_site(points, hit->top_of_stack);
    event_add(events,
              (struct live_event){EVENT_CALL, .pid = hit->pid, .tid = hit->tid, .time = hit->time},
              &(struct call_event){hit->address, hit->top_of_stack}, sizeof(struct call_event));
}

/* At a return instruction the return address is on top of the stack, and after it, just below. */
static void take_end(const struct pairing *pairing, struct probe_points *points,
                     struct paired_thread *thread, const struct hit *hit,
                     struct event_buffer *events)
{
    const bool is_at_return = is_return_instruction(points, hit->address);
    for (; thread->open.count && ARRAY_LAST(thread->open).entry.sp <= hit->sp;
         thread->open.count--) {
        const struct open_call *call = &ARRAY_LAST(thread->open);
        const uint64_t return_address = call->entry.top_of_stack;
        const bool is_level = call->entry.sp == hit->sp;
        if (is_level ? !is_at_return || hit->top_of_stack != return_address
                     : call->entry.sp + sizeof return_address != hit->sp ||
                           hit->address != return_address) {
            if (is_level)
                return;
            continue;
        }
        if (call->is_untimed)
            continue;
        const bool is_own = is_own_return(points, hit->address);
        const bool has_unwound = thread->last_unwinding_time >= call->entry.time;
        const uint64_t watched = is_own ? 0 : watched_since(points, hit->address);
        const uint64_t guarded =
            is_own ? 0 : guarded_since(points, return_address, is_at_return, has_unwound);
        struct return_event body = {{call->entry.address, return_address},
                                    call->entry.time,
                                    time_since(thread, call, hit),
                                    hit_costs_resolution(&pairing->costs),
                                    .watched_since = watched > call->entry.time ? watched : 0,
                                    .guarded_since = guarded > call->entry.time ? guarded : 0};
        memcpy(body.values, call->entry.values, sizeof body.values);
        body.values[CALL_RESULT] = hit->values[CALL_RESULT];
        event_add(
            events,
            (struct live_event){EVENT_RETURN, .pid = hit->pid, .tid = hit->tid, .time = hit->time},
            &body, sizeof body);
        count_call_end(points);
    }
}

void pairing_take(struct pairing *pairing, struct probe_points *points, const struct hit *hit,
                  struct event_buffer *events)
{
    struct paired_thread *thread = thread_of(pairing, hit->tid);
    hit_costs_bound(&pairing->costs, hit->cpu, hit->time - thread->last_hit_time);
    thread->last_hit_time = hit->time;
    thread->delay += hit_cost_on(&pairing->costs, hit->cpu);
    thread->hits_in_round = thread->round == pairing->round ? thread->hits_in_round + 1 : 1;
    thread->round = pairing->round;
    const bool is_on_same_cpu = !pairing->counts.all++ || pairing->counts.only_cpu == hit->cpu;
    pairing->counts.only_cpu = is_on_same_cpu ? hit->cpu : NO_ID;
    if (thread->hits_in_round > pairing->counts.most_in_one_thread) {
        pairing->counts.most_in_one_thread = thread->hits_in_round;
        pairing->counts.busiest_pid = hit->pid;
        pairing->counts.busiest_tid = hit->tid;
    }
    const bool is_entry = is_entry_point(points, hit->address);
    if (is_entry)
        take_entry(pairing, points, thread, hit, events);
    else if (count_other_hit(points, hit->address))
        thread->last_unwinding_time = hit->time;
    if (!is_entry || is_return_instruction(points, hit->address))
        take_end(pairing, points, thread, hit, events);
}

struct hit_counts pairing_end_round(struct pairing *pairing)
{
    const struct hit_counts counts = pairing->counts;
    pairing->counts = (struct hit_counts){0};
    pairing->round++;
    return counts;
}

void pairing_forget_thread(struct pairing *pairing, int32_t tid)
{
    const uint32_t place = idmap_remove(&pairing->place_of_tid, (uint32_t)tid);
    if (place == NO_ID)
        return;
    ARRAY_FREE(pairing->threads.items[place].open);
    pairing->threads.items[place] = pairing->threads.items[--pairing->threads.count];
    if (place < pairing->threads.count)
        idmap_put(&pairing->place_of_tid, (uint32_t)pairing->threads.items[place].tid, place);
}

void pairing_forget_all(struct pairing *pairing)
{
    ARRAY_EACH (thread, pairing->threads)
        ARRAY_FREE(thread->open);
    ARRAY_FREE(pairing->threads);
    idmap_free(&pairing->place_of_tid);
}
