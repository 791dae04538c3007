#include <math.h>
#include <string.h>

#include "live/sink/state.h"
#include "live/waits/call_site_reader.h"

#define LONGEST_SILENCE (500 * MILLISECOND)
/* Looks favour the moment at which a thread wakes, as if that lasted up to this long. */
#define WAKING_TIME (MILLISECOND / 10)

enum {
    /* Those further out seldom change within a tick. */
    INNERMOST_SITES = MOST_SITES_READ / 2,
    /* Of the last 64 samples. Reading rarer sites is not worth its cost. */
    LEAST_SAMPLES_TO_ASK = 3,
    /* A smaller block would favour the samples that end a long gap. */
    LEAST_SAMPLES_IN_BLOCK = 6,
    /* Any more between two samples are of a thread that stands still. */
    MOST_READINGS_FOR_SAMPLE = 3,
    WEIGHT_REMEMBERED = 2048,
    /* As in tick_lock.h, but lower: a false alarm costs only the surplus that chance has given. */
    SIGNIFICANCE = 7,
    SAMPLES_AVERAGED = 32,
};

/* Of the thread's time. Less may come from the moments at which the observer gets a processor. */
static const float LEAST_SURPLUS = 0.05F;

/* ---- The sites of a sample ---- */

struct sampled_site {
    uint64_t address;
    uint16_t value;
    frame_id frame;          /* that makes the call */
    uint64_t return_address; /* 0 in Python */
};

struct sampled_sites {
    struct sampled_site list[INNERMOST_SITES]; /* innermost first */
    size_t count;
};

static void find_python_sites(struct sink *sink, const struct stack_capture *capture,
                              struct sampled_sites *sites)
{
    const struct python_frame *frames = capture_parts(capture).python;
    for (size_t i = 0; i < capture->python_depth && sites->count < INNERMOST_SITES; i++)
        if (frames[i].kind == PYTHON_CALL)
            sites->list[sites->count++] =
                (struct sampled_site){frames[i].instruction_address, frames[i].instruction,
                                      .frame = python_frame_id(sink, &frames[i])};
}

/* On x86-64 a return address is the last word of the callee's frame. On AArch64 it is anywhere in
 * that, or only in a register, and may have a signature in its upper half. */
static void find_native_sites(const struct sink *sink, const struct stack_capture *capture,
                              struct sampled_sites *sites)
{
    const struct capture_parts parts = capture_parts(capture);
    const struct unwind_step *steps = sink->stacks.trail.steps.items;
    const uint64_t start = parts.registers[live_machine->sp];
    for (size_t i = 1; i < sink->stacks.trail.steps.count && sites->count < INNERMOST_SITES; i++) {
        const uint64_t bottom = steps[i - 1].sp - start, top = steps[i].sp - start;
        if (bottom > top || top > capture->copy_size)
            return;
        for (uint64_t end = top; end >= bottom + sizeof(uint64_t); end -= sizeof(uint64_t)) {
            const uint64_t offset = end - sizeof(uint64_t);
            if (memcmp((const char *)parts.copy + offset, &steps[i].address, sizeof(uint32_t)) != 0)
                continue;
            sites->list[sites->count++] = (struct sampled_site){
                start + offset, (uint16_t)steps[i].address, steps[i].frame, steps[i].address};
            break;
        }
    }
}

/* The part of the stack that ends in the site's function, but at no call of it. */
static stack_id stack_of_caller(struct sink *sink, int32_t pid, stack_id stack,
                                const struct sampled_site *site)
{
    struct profile *profile = sink->profile;
    stack_id outermost = STACK_ROOT;
    for (; stack != STACK_ROOT; stack = profile->stacks.nodes.items[stack].parent)
        outermost = profile->stacks.nodes.items[stack].frame == site->frame ? stack : outermost;
    if (outermost == STACK_ROOT)
        return STACK_ROOT;
    const stack_id parent = profile->stacks.nodes.items[outermost].parent;
    const struct frame frame = profile->frames.items[site->frame];
    const struct function function = profile->functions.items[frame.function];
    if (site->return_address ? !function.size : !frame.file)
        return parent;
    const frame_id start =
        site->return_address
            ? native_frame(sink->native, tasks_process(&sink->native->tasks, pid)->space,
                           site->return_address - 1 - (frame.address - function.address), false)
            : profile_frame_at_line(profile, frame.function, frame.file, function.line);
    return stacks_intern(&profile->stacks, parent, start);
}

/* ---- Shares ---- */

/* By the test of Cochran, Mantel and Haenszel. */
static bool is_oversampled(const struct call_site_share *share)
{
    return share->surplus > LEAST_SURPLUS * share->weight &&
           share->surplus * share->surplus > 2 * SIGNIFICANCE * share->variance;
}

static bool has_had_its_share(const struct call_site_share *share)
{
    return is_oversampled(share) &&
           share->kept >= share->samples * (1 - share->surplus / share->sampled);
}

/* Some readings still fall in waits for a processor, which have no samples. So a site need be found
 * only in `running_part` of the cases. */
static void compare_block(struct call_site_share *share, float samples, float running_part)
{
    const struct site_readings readings = share->in_block;
    const float all = samples + readings.all, weight = samples * readings.all / all,
                common_share = (share->samples_in_block + readings.found) / all,
                sampled = weight * running_part * share->samples_in_block / samples,
                surplus = sampled - weight * readings.found / readings.all;
    share->weight += weight;
    share->sampled += sampled;
    share->surplus += surplus;
    /* The second term, after Bernstein, keeps a few rare events from being convincing. */
    share->variance += weight * common_share * (1 - common_share) * all / (all - 1) +
                       fabsf(surplus) * MAXIMUM(samples, readings.all) / all / 3;
    float *const sums[] = {&share->samples, &share->kept,     &share->sampled,
                           &share->surplus, &share->variance, &share->weight};
    const bool forgets = share->weight > WEIGHT_REMEMBERED;
    for (size_t i = 0; i < COUNT_OF(sums) && forgets; i++)
        *sums[i] /= 2;
}

/* NULL if the site is new, and all the others have been in one of the last 16 samples. */
static struct call_site_share *find_share(struct thread_call_sites *thread,
                                          const struct sampled_site *site)
{
    const struct call_site_share added = {.address = site->address, .value = site->value};
    ARRAY_EACH (share, thread->sites)
        if (share->address == site->address && share->value == site->value)
            return share;
    if (thread->sites.count < MOST_SITES_READ) {
        ARRAY_PUSH(thread->sites, added);
        return &ARRAY_LAST(thread->sites);
    }
    ARRAY_EACH (share, thread->sites) {
        if (!(uint16_t)share->history && !is_oversampled(share)) {
            *share = added;
            return share;
        }
    }
    return NULL;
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

static void confirm_readings(struct thread_call_sites *thread, bool are_of_running)
{
    ARRAY_EACH (share, thread->sites) {
        share->since_sample.all += are_of_running ? share->unconfirmed.all : 0;
        share->since_sample.found += are_of_running ? share->unconfirmed.found : 0;
        thread->has_reading_in_block |= share->since_sample.all > 0;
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
    const struct call_site_reading *first = event_body(event),
                                   *end = first + event->size / sizeof *first;
    struct thread_call_sites *thread = find_sites(&sink->call_sites, event->tid);
    ARRAY_EACH (share, thread->sites) {
        const struct call_site_reading *site = first;
        while (site < end && site->address != share->address)
            site++;
        if (site == end)
            continue;
        share->unconfirmed.all++;
        share->unconfirmed.found += (float)(!site->is_known || site->value == share->value);
    }
}

/* A long system call has many readings for its one sample, so those rule nothing out. */
static void add_sample_to_block(struct thread_call_sites *thread, bool is_long_call)
{
    const bool ends_block =
        ++thread->samples_in_block >= LEAST_SAMPLES_IN_BLOCK && thread->has_reading_in_block;
    ARRAY_EACH (share, thread->sites) {
        const struct site_readings readings = share->since_sample;
        const float count = MINIMUM(readings.all, MOST_READINGS_FOR_SAMPLE);
        share->since_sample = (struct site_readings){0};
        share->in_block.all += count;
        share->in_block.found +=
            count * (is_long_call ? 1 : readings.found / MAXIMUM(readings.all, 1));
        share->samples_in_block += (float)(share->history & 1);
        if (!ends_block)
            continue;
        if (share->in_block.all > 0)
            compare_block(share, (float)thread->samples_in_block,
                          thread->running / MAXIMUM(thread->running + thread->unexcluded_waits, 1));
        share->in_block = (struct site_readings){0};
        share->samples_in_block = 0;
    }
    thread->running -= thread->running / SAMPLES_AVERAGED;
    thread->unexcluded_waits -= thread->unexcluded_waits / SAMPLES_AVERAGED;
    if (ends_block) {
        thread->samples_in_block = 0;
        thread->has_reading_in_block = false;
    }
}

stack_id call_sites_add_sample(struct sink *sink, const struct live_event *event, stack_id stack,
                               stack_id known)
{
    const struct sample_event *sample = event_body(event);
    struct sampled_sites sites = {0};
    if (sample->stack.python_depth)
        find_python_sites(sink, &sample->stack, &sites);
    else if (sample->stack.register_count)
        find_native_sites(sink, &sample->stack, &sites);

    struct thread_call_sites *thread = find_sites(&sink->call_sites, event->tid);
    thread->last_sample_time = event->time;
    ARRAY_EACH (share, thread->sites)
        share->history <<= 1;
    for (size_t i = sites.count; i-- > 0;) {
        struct call_site_share *share = find_share(thread, &sites.list[i]);
        if (!share)
            continue;
        share->history |= 1;
        share->samples++;
        if (known == stack && has_had_its_share(share))
            known = stack_of_caller(sink, event->pid, stack, &sites.list[i]);
    }
    ARRAY_EACH (share, thread->sites)
        share->kept += (float)(share->history & (known == stack));
    add_sample_to_block(thread, sample->tick.is_in_call &&
                                    sample->weight > plan_period(sink->plan) * 5 / 4);
    return known;
}

static void add_request(struct call_site_requests *requests, const struct thread_call_sites *thread)
{
    idmap_put(&requests->start_of_tid, (uint32_t)thread->tid, (uint32_t)requests->addresses.count);
    ARRAY_EACH (share, thread->sites)
        if (__builtin_popcountll(share->history) >= LEAST_SAMPLES_TO_ASK || is_oversampled(share))
            ARRAY_PUSH(requests->addresses, share->address);
    ARRAY_PUSH(requests->addresses, 0);
}

void call_sites_end_round(struct sink *sink, uint64_t time)
{
    struct call_site_shares *shares = &sink->call_sites;
    struct call_site_requests requests = {0};
    uint32_t kept = 0;
    idmap_free(&shares->by_tid);
    ARRAY_EACH (thread, shares->threads) {
        if (thread->last_sample_time + LONGEST_SILENCE < time) {
            ARRAY_FREE(thread->sites);
            continue;
        }
        add_request(&requests, thread);
        idmap_put(&shares->by_tid, (uint32_t)thread->tid, kept);
        shares->threads.items[kept++] = *thread;
    }
    shares->threads.count = kept;
    call_site_reader_ask(sink->options.call_site_reader, requests);
}

void call_site_shares_free(struct call_site_shares *shares)
{
    ARRAY_EACH (thread, shares->threads)
        ARRAY_FREE(thread->sites);
    ARRAY_FREE(shares->threads);
    idmap_free(&shares->by_tid);
}
