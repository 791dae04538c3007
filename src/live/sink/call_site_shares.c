#include "live/clock_polling.h"
#include "live/sink/sampled_sites.h"
#include "live/sink/state.h"
#include "live/waits/call_site_reader.h"

#define SUBJECT "ticks"
/* What is known of a thread is kept for longer the more samples it has had. */
#define SHORTEST_MEMORY (500 * MILLISECOND)
#define MEMORY_FOR_SAMPLE (100 * MILLISECOND)
#define LONGEST_MEMORY (10 * SECOND)
#define LONGEST_BURST (100 * MILLISECOND)
/* Looks favour the moment at which a thread wakes, as if that lasted up to this long. */
#define WAKING_TIME (MILLISECOND / 10)

enum {
    /* Of the last 64 samples. Reading rarer sites is not worth its cost. */
    LEAST_SAMPLES_TO_ASK = 3,
    SAMPLES_AVERAGED = 32,
    /* A thread's first sites: it does not poll the clock, and it does. */
    POLLING_SITES = 2,
    /* Samples of work to each of polling, at which that counts as never caught. */
    LEAST_WORK_RATIO = 8,
};

/* Bursts of work are tick_lock.h's concern. */
static bool sleeps(const struct thread_call_sites *thread)
{
    return thread->sleep_time + LONGEST_BURST > thread->sample_time;
}

static uint64_t key_of_site(uint64_t address, uint16_t value)
{
    return address << 16 | value;
}

/* A new site may take the place of one, from `*next` on, that none of the last 16 samples had. NULL
 * if there is none. */
static struct site_share *find_share(struct thread_call_sites *thread,
                                     const struct sampled_site *site, uint32_t *next)
{
    const uint64_t key = key_of_site(site->address, site->value);
    uint32_t id = idmap_get(&thread->by_site, key);
    if (id != NO_ID)
        return &thread->sites.items[id];
    if (thread->sites.count < MOST_SITES_READ) {
        id = (uint32_t)thread->sites.count;
        ARRAY_PUSH(thread->sites, (struct site_share){0});
    }
    for (; id == NO_ID && *next < MOST_SITES_READ; ++*next) {
        const struct site_share *old = &thread->sites.items[*next];
        if (!(uint16_t)old->history && !site_is_suspected(old))
            id = idmap_remove(&thread->by_site, key_of_site(old->address, old->value));
    }
    if (id == NO_ID)
        return NULL;
    idmap_put(&thread->by_site, key, id);
    thread->sites.items[id] = (struct site_share){site->address, .value = site->value};
    return &thread->sites.items[id];
}

static struct thread_call_sites *find_sites(struct call_site_shares *shares, int32_t tid)
{
    uint32_t id = idmap_get(&shares->by_tid, (uint32_t)tid);
    if (id == NO_ID) {
        idmap_put(&shares->by_tid, (uint32_t)tid, id = (uint32_t)shares->threads.count);
        ARRAY_PUSH(shares->threads, (struct thread_call_sites){.tid = tid});
        for (uint16_t is_polling = 0; is_polling < POLLING_SITES; is_polling++)
            ARRAY_PUSH(shares->threads.items[id].sites,
                       (struct site_share){POLLING_SITE, .value = is_polling});
    }
    return &shares->threads.items[id];
}

/* A thread that waits for a processor looks as if it ran. Once it has got one, the length of that
 * wait shows whether the last look fell in it, as did all the others that saw the same totals. */
void call_sites_take_look(struct sink *sink, const struct live_event *event)
{
    const uint32_t id = idmap_get(&sink->call_sites.by_tid, (uint32_t)event->tid);
    if (id == NO_ID)
        return;
    struct thread_call_sites *thread = &sink->call_sites.threads.items[id];
    const struct observation_event *seen = event_body(event);
    const struct schedule now = seen->schedule, last = thread->schedule;
    const bool is_running = seen->observed == SEEN_RUNNING;
    if (thread->look_time && now.timeslices >= last.timeslices &&
        (now.timeslices > last.timeslices || now.running > last.running)) {
        const uint64_t arrivals = now.timeslices - last.timeslices, ready = now.ready - last.ready;
        const bool was_ready = arrivals == 1 && ready > event->time - thread->look_time;
        /* The observer itself may have taken its processor. */
        const uint64_t wakings = arrivals - (arrivals && thread->was_running && is_running);
        ARRAY_EACH (share, thread->sites)
            site_confirm_readings(share, !was_ready);
        thread->running += (float)(now.running - last.running);
        thread->unexcluded_waits += was_ready ? 0 : (float)ready;
        thread->waking += was_ready ? 0 : (float)(wakings * WAKING_TIME);
    }
    thread->sleep_time = is_running ? thread->sleep_time : event->time;
    thread->look_time = event->time;
    thread->schedule = now;
    thread->was_running = is_running;
}

void call_sites_take_reading(struct sink *sink, const struct live_event *event)
{
    const struct call_site_reading *readings = event_body(event);
    const size_t count = event->size / sizeof *readings;
    struct thread_call_sites *thread = find_sites(&sink->call_sites, event->tid);
    const struct phase_sums moment = phase_of(event->time, sink->plan->sampling.tick);
    struct idmap by_address = {0};
    idmap_reserve(&by_address, count);
    for (uint32_t i = 0; i < count; i++)
        idmap_put(&by_address, readings[i].address, i);
    ARRAY_EACH (share, thread->sites) {
        const uint32_t i = idmap_get(&by_address, share->address);
        if (i != NO_ID)
            site_add_reading(share, readings[i], &moment);
    }
    idmap_free(&by_address);
}

static void add_sample_to_block(struct thread_call_sites *thread, bool is_long_call)
{
    const bool ends_block = ++thread->samples_in_block == SAMPLES_IN_BLOCK;
    const float all = MAXIMUM(thread->running + thread->unexcluded_waits + thread->waking, 1);
    const struct thread_parts parts = {thread->running / all,
                                       sleeps(thread) ? 0 : thread->unexcluded_waits / all};
    ARRAY_EACH (share, thread->sites) {
        site_end_sample(share, is_long_call);
        if (ends_block)
            site_end_block(share, parts);
    }
    thread->running -= thread->running / SAMPLES_AVERAGED;
    thread->unexcluded_waits -= thread->unexcluded_waits / SAMPLES_AVERAGED;
    thread->waking -= thread->waking / SAMPLES_AVERAGED;
    thread->samples_in_block %= SAMPLES_IN_BLOCK;
}

/* False if the sample is to be discarded. `elapsed` is the time since the one before. */
static bool check_polling(struct thread_call_sites *thread, const struct live_event *event,
                          uint64_t elapsed)
{
    const struct sample_event *sample = event_body(event);
    /* Python's lines are checked even where they make no call. */
    if (sleeps(thread) || sample->stack.python_depth || sample->tick.is_first)
        return true;
    /* A thread that is preempted at a tick has its sample when it goes on, so it may be either. */
    const uint64_t delay = elapsed - MINIMUM(elapsed, sample->weight),
                   end_of_polling = sample->tick.clock_reading + POLLING_TIME;
    struct site_share *working = &thread->sites.items[false], *polling = &thread->sites.items[true];
    bool is_kept = true;
    if (end_of_polling + delay > event->time) {
        site_add_hit(polling);
        is_kept = site_keep_hit(polling);
    }
    if (end_of_polling > event->time)
        return is_kept;
    site_add_hit(working);
    /* Like a short burst's, such a sample stands for nothing: the work may change at any point. */
    const bool is_at_one_point = site_has_surplus(working) && working->misses &&
                                 LEAST_WORK_RATIO * __builtin_popcountll(polling->history) <
                                     __builtin_popcountll(working->history);
    return is_kept && !is_at_one_point && site_keep_hit(working);
}

stack_id call_sites_add_sample(struct sink *sink, const struct live_event *event, stack_id stack,
                               stack_id trusted)
{
    const struct sample_event *sample = event_body(event);
    struct sampled_sites sites;
    sampled_sites_find(sink, &sample->stack, stack, &sites);
    struct thread_call_sites *thread = find_sites(&sink->call_sites, event->tid);
    const uint64_t elapsed = event->time - thread->sample_time;
    thread->sample_time = event->time;
    if (sample->stack.register_count)
        thread->stack_pointer = capture_parts(&sample->stack).registers[live_machine->sp];
    thread->kept_until =
        MINIMUM(MAXIMUM(thread->kept_until + MEMORY_FOR_SAMPLE, event->time + SHORTEST_MEMORY),
                event->time + LONGEST_MEMORY);
    ARRAY_EACH (share, thread->sites)
        site_begin_sample(share);
    if (!check_polling(thread, event, elapsed)) {
        trusted = STACK_ROOT;
        sink->call_sites.native_cuts++;
    }
    const struct sampled_site *cut = NULL;
    uint32_t next_replaced = POLLING_SITES;
    bool has_doubt = false;
    for (size_t i = sites.count; i-- > 0;) {
        struct site_share *share = find_share(thread, &sites.list[i], &next_replaced);
        if (!share)
            continue;
        site_add_hit(share);
        has_doubt |= site_is_doubtful(share);
        /* Of two parts of one stack, the greater id is the longer. */
        if (!cut && sites.list[i].stack <= trusted && !site_keep_hit(share))
            cut = &sites.list[i];
    }
    add_sample_to_block(thread, sample->tick.is_in_call &&
                                    sample->weight > plan_period(sink->plan) * 5 / 4);
    sink->call_sites.doubtful_time += has_doubt && !cut && trusted == stack ? sample->weight : 0;
    if (!cut)
        return trusted;
    ++*(cut->return_address ? &sink->call_sites.native_cuts : &sink->call_sites.python_cuts);
    return stack_of_caller(sink, event->pid, cut);
}

static void add_request(struct call_site_requests *requests, const struct thread_call_sites *thread)
{
    struct call_site_request request = {.start = requests->addresses.count,
                                        .stack_pointer = thread->stack_pointer};
    ARRAY_EACH (share, thread->sites) {
        const bool is_frequent = __builtin_popcountll(share->history) >= LEAST_SAMPLES_TO_ASK;
        if (!is_frequent && !site_is_suspected(share))
            continue;
        ARRAY_PUSH(requests->addresses, share->address);
        request.count++;
        request.needs_standstill |= is_frequent && site_needs_standstill(share);
    }
    idmap_put(&requests->by_tid, (uint32_t)thread->tid, (uint32_t)requests->list.count);
    ARRAY_PUSH(requests->list, request);
}

static void free_sites(struct thread_call_sites *thread)
{
    ARRAY_FREE(thread->sites);
    idmap_free(&thread->by_site);
}

void call_sites_end_round(struct sink *sink, uint64_t time)
{
    struct call_site_shares *shares = &sink->call_sites;
    struct call_site_requests requests = {0};
    uint32_t kept = 0;
    idmap_free(&shares->by_tid);
    ARRAY_EACH (thread, shares->threads) {
        if (thread->kept_until < time) {
            free_sites(thread);
            continue;
        }
        add_request(&requests, thread);
        idmap_put(&shares->by_tid, (uint32_t)thread->tid, kept);
        shares->threads.items[kept++] = *thread;
    }
    shares->threads.count = kept;
    call_site_reader_ask(sink->options.call_site_reader, requests);
}

void call_sites_describe(struct sink *sink)
{
    const uint64_t doubtful = sink->call_sites.doubtful_time,
                   all = sink->cpu.sampled + sink->cpu.unsampled;
    note_withdraw(&sink->profile->notes, NOTE_LIVE_LIMITED, SUBJECT);
    if (doubtful <= all / 4)
        return;
    struct note *note = note_set(
        &sink->profile->notes, NOTE_LIVE_LIMITED, SUBJECT,
        "Shares may be wrong: the program seems to keep step with the timer. Some calls were seen "
        "far less often between its ticks, and proftui could not take the thread's processor to "
        "make sure. Run it with --sampler perf where perf_event_open is allowed.");
    note->share = note_share(MINIMUM(doubtful, all), all);
    note->metric = sink->sampled;
}

void call_site_shares_free(struct call_site_shares *shares)
{
    ARRAY_EACH (thread, shares->threads)
        free_sites(thread);
    ARRAY_FREE(shares->threads);
    idmap_free(&shares->by_tid);
}
