#include "live/sink/sampled_sites.h"
#include "live/sink/state.h"
#include "live/waits/call_site_reader.h"

#define SUBJECT "ticks"
/* What is known of a thread is kept for longer the more samples it has had. */
#define SHORTEST_MEMORY (500 * MILLISECOND)
#define MEMORY_FOR_SAMPLE (100 * MILLISECOND)
#define LONGEST_MEMORY (10 * SECOND)
/* Looks favour the moment at which a thread wakes, as if that lasted up to this long. */
#define WAKING_TIME (MILLISECOND / 10)

enum {
    /* Of the last 64 samples. Reading rarer sites is not worth its cost. */
    LEAST_SAMPLES_TO_ASK = 3,
    /* Any more between two samples are of a thread that stands still. */
    MOST_READINGS_FOR_SAMPLE = 3,
    WEIGHT_REMEMBERED = 2048,
    /* Of readings at a standstill. With less, a surplus of a tenth could be missed by chance. */
    LEAST_WEIGHT_TO_CLEAR = 256,
    /* Likewise for a large one. */
    LEAST_WEIGHT_TO_JUDGE = 12,
    SAMPLES_AVERAGED = 32,
};

/* In each block without them, so that about every tenth has readings at a standstill again. */
static const float WEIGHT_FORGOTTEN_AT_STANDSTILL = 0.25F;

static bool is_suspected(const struct call_site_share *share)
{
    return shows_surplus(&share->recent, SUGGESTIVE);
}

/* Until they leave no doubt, or no surplus. */
static bool needs_standstill(const struct call_site_share *share)
{
    const struct site_comparison *sums = &share->at_standstill;
    return is_suspected(share) && !shows_surplus(sums, CONVINCING) &&
           (sums->weight < LEAST_WEIGHT_TO_CLEAR || shows_surplus(sums, 0));
}

/* A false alarm costs only the surplus that chance has given, so less than CONVINCING will do. */
static bool has_had_its_share(const struct call_site_share *share)
{
    return shows_surplus(&share->recent, SUFFICIENT) &&
           shows_surplus(&share->at_standstill, SUGGESTIVE) &&
           share->kept_hits >= share->hits * confirmed_part(&share->recent);
}

static bool is_doubtful(const struct call_site_share *share)
{
    return shows_surplus(&share->recent, CONVINCING) &&
           share->at_standstill.weight < LEAST_WEIGHT_TO_JUDGE;
}

/* Some readings still fall in waits for a processor, which have no samples. So a site need be found
 * only in the thread's running part of them. */
static float comparable_part(const struct thread_call_sites *thread)
{
    return thread->running / MAXIMUM(thread->running + thread->unexcluded_waits, 1);
}

static void end_block(const struct thread_call_sites *thread, struct call_site_share *share)
{
    struct site_comparison *still = &share->at_standstill;
    const struct site_readings readings = share->in_block;
    const float comparable = comparable_part(thread);
    if (readings.any.all > 0)
        site_comparison_add_block(&share->recent, share->hits_in_block, readings.any, comparable);
    if (readings.at_standstill.all > 0 && is_suspected(share))
        site_comparison_add_block(still, share->hits_in_block, readings.at_standstill, comparable);
    else if (readings.any.all > 0 && still->weight > WEIGHT_FORGOTTEN_AT_STANDSTILL)
        site_comparison_scale(still, 1 - WEIGHT_FORGOTTEN_AT_STANDSTILL / still->weight);
    share->in_block = (struct site_readings){0};
    share->hits_in_block = 0;
    if (share->recent.weight > WEIGHT_REMEMBERED) {
        site_comparison_scale(&share->recent, 0.5F);
        share->hits /= 2;
        share->kept_hits /= 2;
    }
}

static uint64_t key_of_site(uint64_t address, uint16_t value)
{
    return address << 16 | value;
}

/* A new site may take the place of one, from `*next` on, that none of the last 16 samples had. NULL
 * if there is none. */
static struct call_site_share *find_share(struct thread_call_sites *thread,
                                          const struct sampled_site *site, uint32_t *next)
{
    const uint64_t key = key_of_site(site->address, site->value);
    uint32_t id = idmap_get(&thread->by_site, key);
    if (id != NO_ID)
        return &thread->sites.items[id];
    if (thread->sites.count < MOST_SITES_READ) {
        id = (uint32_t)thread->sites.count;
        ARRAY_PUSH(thread->sites, (struct call_site_share){0});
    }
    for (; id == NO_ID && *next < MOST_SITES_READ; ++*next) {
        const struct call_site_share *old = &thread->sites.items[*next];
        if (!(uint16_t)old->history && !is_suspected(old))
            id = idmap_remove(&thread->by_site, key_of_site(old->address, old->value));
    }
    if (id == NO_ID)
        return NULL;
    idmap_put(&thread->by_site, key, id);
    thread->sites.items[id] = (struct call_site_share){site->address, .value = site->value};
    return &thread->sites.items[id];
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

static void add_counts(struct reading_counts *to, struct reading_counts counts)
{
    to->all += counts.all;
    to->found += counts.found;
}

static void confirm_readings(struct thread_call_sites *thread, bool are_of_running)
{
    ARRAY_EACH (share, thread->sites) {
        if (are_of_running) {
            add_counts(&share->since_sample.any, share->unconfirmed.any);
            add_counts(&share->since_sample.at_standstill, share->unconfirmed.at_standstill);
        }
        share->unconfirmed = (struct site_readings){0};
    }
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
        confirm_readings(thread, !was_ready);
        thread->running += (float)(now.running - last.running);
        thread->unexcluded_waits += was_ready ? 0 : (float)(ready + wakings * WAKING_TIME);
    }
    thread->look_time = event->time;
    thread->schedule = now;
    thread->was_running = is_running;
}

void call_sites_take_reading(struct sink *sink, const struct live_event *event)
{
    const struct call_site_reading *readings = event_body(event);
    const size_t count = event->size / sizeof *readings;
    struct thread_call_sites *thread = find_sites(&sink->call_sites, event->tid);
    struct idmap by_address = {0};
    idmap_reserve(&by_address, count);
    for (uint32_t i = 0; i < count; i++)
        idmap_put(&by_address, readings[i].address, i);
    ARRAY_EACH (share, thread->sites) {
        const uint32_t i = idmap_get(&by_address, share->address);
        if (i == NO_ID)
            continue;
        const struct call_site_reading reading = readings[i];
        const struct reading_counts counts = {
            1, (float)(!reading.is_known || reading.value == share->value)};
        add_counts(&share->unconfirmed.any, counts);
        if (reading.is_known && reading.is_at_standstill)
            add_counts(&share->unconfirmed.at_standstill, counts);
    }
    idmap_free(&by_address);
}

/* A long system call has many readings for its one sample, so those rule nothing out. */
static struct reading_counts counts_for_sample(struct reading_counts counts, bool is_long_call)
{
    const float all = MINIMUM(counts.all, MOST_READINGS_FOR_SAMPLE);
    return (struct reading_counts){all, is_long_call ? all
                                                     : all * counts.found / MAXIMUM(counts.all, 1)};
}

static void add_sample_to_block(struct thread_call_sites *thread, bool is_long_call)
{
    const bool ends_block = ++thread->samples_in_block == SAMPLES_IN_BLOCK;
    ARRAY_EACH (share, thread->sites) {
        const struct site_readings readings = share->since_sample;
        share->since_sample = (struct site_readings){0};
        add_counts(&share->in_block.any, counts_for_sample(readings.any, is_long_call));
        add_counts(&share->in_block.at_standstill,
                   counts_for_sample(readings.at_standstill, is_long_call));
        share->hits_in_block += (float)(share->history & 1);
        if (ends_block)
            end_block(thread, share);
    }
    thread->running -= thread->running / SAMPLES_AVERAGED;
    thread->unexcluded_waits -= thread->unexcluded_waits / SAMPLES_AVERAGED;
    thread->samples_in_block %= SAMPLES_IN_BLOCK;
}

stack_id call_sites_add_sample(struct sink *sink, const struct live_event *event, stack_id stack,
                               stack_id trusted)
{
    const struct sample_event *sample = event_body(event);
    struct sampled_sites sites;
    sampled_sites_find(sink, &sample->stack, stack, &sites);
    struct thread_call_sites *thread = find_sites(&sink->call_sites, event->tid);
    thread->kept_until =
        MINIMUM(MAXIMUM(thread->kept_until + MEMORY_FOR_SAMPLE, event->time + SHORTEST_MEMORY),
                event->time + LONGEST_MEMORY);
    ARRAY_EACH (share, thread->sites)
        share->history <<= 1;
    const struct sampled_site *cut = NULL;
    uint32_t next_replaced = 0;
    bool has_doubt = false;
    for (size_t i = sites.count; i-- > 0;) {
        struct call_site_share *share = find_share(thread, &sites.list[i], &next_replaced);
        if (!share)
            continue;
        share->history |= 1;
        share->hits++;
        has_doubt |= is_doubtful(share);
        /* Of two parts of one stack, the greater id is the longer. */
        if (cut || sites.list[i].stack > trusted)
            continue;
        if (has_had_its_share(share))
            cut = &sites.list[i];
        else
            share->kept_hits++;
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
    struct call_site_request request = {.start = requests->addresses.count};
    ARRAY_EACH (share, thread->sites) {
        const bool is_frequent = __builtin_popcountll(share->history) >= LEAST_SAMPLES_TO_ASK;
        if (!is_frequent && !is_suspected(share))
            continue;
        ARRAY_PUSH(requests->addresses, share->address);
        request.count++;
        request.needs_standstill |= is_frequent && needs_standstill(share);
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
