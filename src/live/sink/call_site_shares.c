#include "live/sink/sampled_sites.h"
#include "live/sink/state.h"
#include "live/waits/call_site_reader.h"

#define SUBJECT "ticks"
/* What is known of a thread is kept for longer the more samples it has had. */
#define SHORTEST_MEMORY (500 * MILLISECOND)
#define MEMORY_FOR_SAMPLE (100 * MILLISECOND)
#define LONGEST_MEMORY (10 * SECOND)
#define LONGEST_STANDSTILL (MILLISECOND / 5)
#define LONGEST_BURST (100 * MILLISECOND)
/* Looks favour the moment at which a thread wakes, as if that lasted up to this long. */
#define WAKING_TIME (MILLISECOND / 10)

enum {
    MOST_CALL_SITES = MOST_SITES_READ - 1, /* besides ACTIVITY_SITE */
    /* Of the last 64 samples. Reading rarer sites is not worth its cost. */
    LEAST_SAMPLES_TO_ASK = 3,
    SAMPLES_AVERAGED = 32,
};

static uint64_t key_of_site(uint64_t address, uint16_t value)
{
    return address << 16 | value;
}

/* A new site may take the place of one, from `*next` on, that none of the last 16 samples had.
 * NO_ID if there is none. */
static uint32_t find_share(struct thread_call_sites *thread, const struct sampled_site *site,
                           uint32_t *next)
{
    const uint64_t key = key_of_site(site->address, site->value);
    uint32_t id = idmap_get(&thread->by_site, key);
    if (id != NO_ID)
        return id;
    if (thread->sites.count < MOST_CALL_SITES) {
        id = (uint32_t)thread->sites.count;
        ARRAY_PUSH(thread->sites, (struct site_share){0});
    }
    for (; id == NO_ID && *next < MOST_CALL_SITES; ++*next) {
        const struct site_share *old = &thread->sites.items[*next];
        if (!old->is_hit && !(uint16_t)old->history && !site_is_suspected(old))
            id = idmap_remove(&thread->by_site, key_of_site(old->address, old->value));
    }
    if (id == NO_ID)
        return NO_ID;
    idmap_put(&thread->by_site, key, id);
    thread->sites.items[id] = (struct site_share){site->address, .value = site->value};
    return id;
}

static struct thread_call_sites *find_sites(struct call_site_shares *shares, int32_t tid)
{
    uint32_t id = idmap_get(&shares->by_tid, (uint32_t)tid);
    if (id == NO_ID) {
        idmap_put(&shares->by_tid, (uint32_t)tid, id = (uint32_t)shares->threads.count);
        ARRAY_PUSH(shares->threads, (struct thread_call_sites){.tid = tid});
    }
    return &shares->threads.items[id];
}

/* Of the readings since the thread's totals last changed. Unless it has kept running, they could
 * show the rhythm of another thread, so their phases are left out. */
static void confirm_readings(struct thread_call_sites *thread, bool are_of_running,
                             bool has_kept_running, uint64_t tick)
{
    struct phase_sums moments[MOST_PENDING_MOMENTS];
    const uint32_t count = has_kept_running ? thread->reading_count : 0;
    for (uint32_t i = 0; i < count; i++)
        moments[i] = phase_of(thread->reading_times[i], tick);
    ARRAY_EACH (share, thread->sites)
        site_confirm_readings(share, are_of_running, moments, count);
    activity_settle(&thread->activity, thread->reading_times, count, tick);
    thread->reading_count = thread->standstills = 0;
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
        const bool has_kept_running =
            arrivals <= thread->standstills && ready <= arrivals * LONGEST_STANDSTILL;
        confirm_readings(thread, !was_ready, has_kept_running, sink->plan->sampling.tick);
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
    const uint32_t moment = thread->reading_count;
    if (moment < MOST_PENDING_MOMENTS)
        thread->reading_times[thread->reading_count++] = event->time;
    thread->standstills += readings->is_at_standstill;
    struct idmap by_address = {0};
    idmap_reserve(&by_address, count);
    for (uint32_t i = 0; i < count; i++)
        idmap_put(&by_address, readings[i].address, i);
    const uint32_t stack = idmap_get(&by_address, ACTIVITY_SITE);
    const bool has_activity =
        stack != NO_ID && readings[stack].is_known && !readings[stack].is_at_standstill;
    if (has_activity)
        activity_add_reading(&thread->activity, moment, readings[stack].value);
    const bool is_elsewhere =
        has_activity && activity_is_unlike_samples(&thread->activity, readings[stack].value);
    ARRAY_EACH (share, thread->sites) {
        const uint32_t i = idmap_get(&by_address, share->address);
        if (i != NO_ID)
            site_add_reading(share, readings[i], moment, is_elsewhere);
    }
    idmap_free(&by_address);
}

static void add_sample_to_block(struct thread_call_sites *thread, bool is_long_call)
{
    const bool ends_block = ++thread->samples_in_block == SAMPLES_IN_BLOCK;
    const float all = MAXIMUM(thread->running + thread->unexcluded_waits + thread->waking, 1);
    const bool sleeps = thread->sleep_time + LONGEST_BURST > thread->look_time;
    const struct thread_fractions parts = {thread->running / all,
                                           sleeps ? 0 : thread->unexcluded_waits / all};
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

stack_id call_sites_add_sample(struct sink *sink, const struct live_event *event, stack_id stack,
                               stack_id trusted)
{
    const struct sample_event *sample = event_body(event);
    struct sampled_sites sites;
    sampled_sites_find(sink, &sample->stack, stack, &sites);
    struct thread_call_sites *thread = find_sites(&sink->call_sites, event->tid);
    /* Python's lines are checked even where they make no call. */
    const bool is_native = sample->stack.register_count && !sample->stack.python_depth;
    thread->stack_pointer =
        is_native ? capture_parts(&sample->stack).registers[live_machine->sp] : 0;
    thread->kept_until =
        MINIMUM(MAXIMUM(thread->kept_until + MEMORY_FOR_SAMPLE, event->time + SHORTEST_MEMORY),
                event->time + LONGEST_MEMORY);
    activity_add_sample(&thread->activity, event->time, sample->weight);
    if (is_native && activity_polls_in_step(&thread->activity)) {
        trusted = STACK_ROOT;
        sink->call_sites.native_cuts++;
    }
    const struct sampled_site *cut = NULL;
    uint32_t next_replaced = 0;
    bool has_doubt = false;
    for (size_t i = sites.count; i-- > 0;) {
        const uint32_t id = find_share(thread, &sites.list[i], &next_replaced);
        if (id == NO_ID)
            continue;
        struct site_share *share = &thread->sites.items[id];
        site_add_hit(share);
        has_doubt |= site_is_doubtful(share);
        /* Of two parts of one stack, the greater id is the longer. */
        if (!cut && sites.list[i].stack <= trusted && !site_keep_hit(share))
            cut = &sites.list[i];
    }
    add_sample_to_block(thread, sample->tick.is_in_call &&
                                    sample->weight > plan_period(sink->plan) * 5 / 4);
    if (is_native && !cut && trusted == stack && !activity_keep_sample(&thread->activity)) {
        trusted = STACK_ROOT;
        sink->call_sites.native_cuts++;
    }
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
    if (request.count && thread->stack_pointer) {
        ARRAY_PUSH(requests->addresses, ACTIVITY_SITE);
        request.count++;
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
