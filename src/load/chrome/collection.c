#include "load/chrome/collection.h"

#include "load/scan.h"

/* How far down an E event looks for the B of its name. */
enum { DEEPEST_MATCH = 256 };

static uint64_t pair_of(uint32_t first, uint32_t second)
{
    return (uint64_t)first << 32 | second;
}

static uint32_t text_id(struct collection *collection, const struct trace_event *event,
                        enum event_text which)
{
    return event_names_text(&collection->names, event_text(event, which));
}

static uint32_t track_of(struct collection *collection, const struct trace_event *event)
{
    const uint32_t pid = text_id(collection, event, EVENT_PID),
                   tid = text_id(collection, event, EVENT_TID);
    uint32_t track = idmap_get(&collection->track_of_ids, pair_of(pid, tid));
    if (track == NO_ID) {
        track = (uint32_t)collection->tracks.count;
        idmap_put(&collection->track_of_ids, pair_of(pid, tid), track);
        ARRAY_PUSH(collection->tracks,
                   (struct event_track){.pid = pid, .tid = tid, .thread = NO_ID});
    }
    return track;
}

static int64_t id_number(const struct collection *collection, uint32_t text)
{
    const struct pool_entry entry = collection->names.texts.entries.items[text];
    uint64_t number;
    return is_decimal((struct line){entry.text, entry.length}, &number) && number <= INT64_MAX
               ? (int64_t)number
               : UNKNOWN_NUMBER;
}

static thread_id thread_of(struct collection *collection, uint32_t id)
{
    struct event_track *track = &collection->tracks.items[id];
    if (track->thread == NO_ID)
        track->thread =
            profile_add_thread(collection->profile, id_number(collection, track->pid),
                               id_number(collection, track->tid), NULL, collection->file);
    return track->thread;
}

/* ---- Calls ---- */

static void see_time(struct collection *collection, int64_t time)
{
    collection->earliest = MINIMUM(collection->earliest, time);
    collection->latest = MAXIMUM(collection->latest, time);
}

static struct event_call new_call(struct collection *collection, const struct trace_event *event)
{
    const struct event_call call = {.start = event->time,
                                    .end = event->time,
                                    .track = track_of(collection, event),
                                    .name = event_names_add(&collection->names, event),
                                    .position = (uint32_t)collection->calls++};
    thread_of(collection, call.track);
    /* These writers make calls out of samples. */
    const struct line category = event_text(event, EVENT_CATEGORY);
    collection->estimated_calls += line_is(category, "estimated") || line_is(category, "py-spy");
    return call;
}

/* Sums of times have 64 bits, which is centuries. Only a wrong time can be too much for that. */
static void add_ended(struct collection *collection, struct sorter *sorter, struct event_call call)
{
    const uint64_t duration = (uint64_t)(call.end - call.start);
    if (duration > UINT64_MAX - collection->summed_durations) {
        collection->unreadable++;
        return;
    }
    collection->summed_durations += duration;
    sorter_add(sorter, call);
}

static uint32_t name_text_of(const struct collection *collection, const struct event_call *call)
{
    return collection->names.list.items[call->name].name;
}

static void begin_call(struct collection *collection, const struct trace_event *event)
{
    struct event_call call = new_call(collection, event);
    struct event_track *track = &collection->tracks.items[call.track];
    call.depth = (uint32_t)track->open_calls.count + 1;
    ARRAY_PUSH(track->open_calls, call);
}

static void end_calls(struct collection *collection, struct event_track *track, size_t depth,
                      int64_t time)
{
    while (track->open_calls.count > depth) {
        struct event_call call = track->open_calls.items[--track->open_calls.count];
        call.end = MAXIMUM(call.start, time);
        add_ended(collection, &collection->paired, call);
    }
}

/* An E event ends the innermost call of its name, since an exception can pass over the ends of
 * those in between. A writer need not repeat the name. If it does, an end of another name had no
 * start. */
static void end_call(struct collection *collection, const struct trace_event *event)
{
    const uint32_t id = track_of(collection, event), name = text_id(collection, event, EVENT_NAME);
    struct event_track *track = &collection->tracks.items[id];
    const size_t count = track->open_calls.count;
    for (size_t depth = count; name && depth && count - depth < DEEPEST_MATCH; depth--) {
        if (name_text_of(collection, &track->open_calls.items[depth - 1]) == name) {
            collection->ends_repeat_names = true;
            end_calls(collection, track, depth - 1, event->time);
            return;
        }
    }
    if (count && !(name && collection->ends_repeat_names))
        end_calls(collection, track, count - 1, event->time);
    else
        collection->unbegun++;
}

static bool encloses(const struct event_call *outer, const struct event_call *inner)
{
    return outer->start < inner->start && inner->end < outer->end;
}

/* Where a caller and its callee have the same times, only the writer's habit tells them apart. */
static void learn_order(struct collection *collection, const struct event_call *call)
{
    struct event_call *latest = &collection->tracks.items[call->track].latest_complete;
    collection->callees_first_votes += encloses(call, latest) - encloses(latest, call);
    *latest = *call;
    if (!collection->complete.has_sorted)
        collection->complete.rule =
            collection->callees_first_votes > 0 ? LONGER_THEN_LATER : LONGER_THEN_EARLIER;
}

static void add_complete_call(struct collection *collection, const struct trace_event *event)
{
    /* clang ends with a sum for each kind of event, on a thread that it makes up. */
    struct line name = event_text(event, EVENT_NAME);
    if (event->texts[ARGUMENT_AVERAGE].length && take_prefix(&name, "Total ")) {
        collection->is_from_clang = true;
        return;
    }
    struct event_call call = new_call(collection, event);
    if (!event->has_duration) {
        ARRAY_PUSH(collection->endless, call);
        return;
    }
    call.end = MINIMUM(call.start + event->duration, (int64_t)LATEST_TIME);
    see_time(collection, call.end);
    learn_order(collection, &call);
    add_ended(collection, &collection->complete, call);
}

/* ---- Other events ---- */

static void add_metadata(struct collection *collection, const struct trace_event *event)
{
    const struct line kind = event_text(event, EVENT_NAME);
    if (line_is(kind, "thread_name")) {
        const uint32_t track = track_of(collection, event);
        collection->tracks.items[track].name = text_id(collection, event, ARGUMENT_NAME);
    } else if (line_is(kind, "process_name")) {
        idmap_put(&collection->name_of_process, text_id(collection, event, EVENT_PID),
                  text_id(collection, event, ARGUMENT_NAME));
    }
}

/* The Profile event comes from the thread that is sampled, and its chunks from the sampler's. */
static void add_v8_chunk(struct collection *collection, const struct trace_event *event)
{
    const uint64_t ids =
        pair_of(text_id(collection, event, EVENT_PID), text_id(collection, event, EVENT_ID));
    const struct v8_chunk *chunk = &event->chunk;
    if (idmap_get(&collection->tree_of_ids, ids) == NO_ID ||
        line_is(event_text(event, EVENT_NAME), "Profile")) {
        const uint32_t id = track_of(collection, event);
        struct event_track *track = &collection->tracks.items[id];
        struct v8_tree *added =
            v8_tree_new(collection->profile, thread_of(collection, id), event->time);
        /* One that began earlier would find all its time taken. */
        if (track->first_tree && event->time >= track->latest_tree_start)
            v8_tree_share_thread(added, track->first_tree);
        else
            track->first_tree = added;
        track->latest_tree_start = event->time;
        idmap_put(&collection->tree_of_ids, ids, (uint32_t)collection->trees.count);
        ARRAY_PUSH(collection->trees, added);
    }
    struct v8_tree *tree = collection->trees.items[idmap_get(&collection->tree_of_ids, ids)];
    v8_tree_add_nodes(tree, chunk);
    v8_tree_add_samples(tree, chunk, 0, MINIMUM(chunk->samples.count, chunk->deltas.count));
    collection->unreadable += chunk->samples.count != chunk->deltas.count;
}

/* Since version 19, clang gives headers as asynchronous events, though they are its thread's work.
 */
static char phase_of(const struct trace_event *event)
{
    if ((event->phase != 'b' && event->phase != 'e') ||
        !line_is(event_text(event, EVENT_CATEGORY), "Source"))
        return event->phase;
    return event->phase == 'b' ? 'B' : 'E';
}

void collection_add(void *state, const struct trace_event *event)
{
    struct collection *collection = state;
    const char phase = phase_of(event);
    const struct line name = event_text(event, EVENT_NAME);
    const bool is_chunk =
        phase == 'P' && (line_is(name, "Profile") || line_is(name, "ProfileChunk"));
    collection->events++;
    if (phase == 'M') {
        add_metadata(collection, event);
    } else if (phase != 'B' && phase != 'E' && phase != 'X' && !is_chunk) {
        ++*(strchr("bneSTpF", phase) ? &collection->asynchronous : &collection->others);
        if (event->has_time)
            collection->latest = MAXIMUM(collection->latest, event->time);
    } else if (!event->has_time || event->is_unreadable) {
        collection->unreadable++;
    } else {
        see_time(collection, event->time);
        (is_chunk       ? add_v8_chunk
         : phase == 'X' ? add_complete_call
         : phase == 'B' ? begin_call
                        : end_call)(collection, event);
    }
}

/* ---- The end ---- */

static void name_thread(struct collection *collection, const struct event_track *track)
{
    struct profile *profile = collection->profile;
    const struct pool_entry *texts = collection->names.texts.entries.items;
    struct thread *thread = &profile->threads.items[track->thread];
    uint32_t process = idmap_get(&collection->name_of_process, track->pid);
    if (process == NO_ID)
        process = thread->pid == UNKNOWN_NUMBER ? track->pid : 0;
    const uint32_t name = track->name                                   ? track->name
                          : track->tid && thread->tid == UNKNOWN_NUMBER ? track->tid
                                                                        : process;
    thread->name = name ? thread_string(profile, texts[name].text) : NULL;
    thread->command = process ? thread_string(profile, texts[process].text) : NULL;
}

void collection_finish(struct collection *collection)
{
    ARRAY_EACH (track, collection->tracks) {
        collection->unfinished += track->open_calls.count;
        end_calls(collection, track, 0, collection->latest);
        if (track->thread != NO_ID)
            name_thread(collection, track);
    }
    collection->unfinished += collection->endless.count;
    ARRAY_EACH (call, collection->endless) {
        call->end = collection->latest;
        add_ended(collection, &collection->complete, *call);
    }
    ARRAY_EACH (tree, collection->trees)
        v8_tree_end(*tree, -1);
    sorter_finish(&collection->paired);
    sorter_finish(&collection->complete);
}

bool collection_next(struct collection *collection, struct event_call *call)
{
    const struct event_call *paired = sorter_first(&collection->paired),
                            *complete = sorter_first(&collection->complete);
    if (!paired && !complete)
        return false;
    const bool takes_paired =
        !complete ||
        (paired && (paired->start != complete->start   ? paired->start < complete->start
                    : paired->track != complete->track ? paired->track < complete->track
                                                       : paired->end >= complete->end));
    *call = takes_paired ? *paired : *complete;
    sorter_drop_first(takes_paired ? &collection->paired : &collection->complete);
    return true;
}

void collection_free(struct collection *collection)
{
    ARRAY_EACH (track, collection->tracks) {
        ARRAY_FREE(track->open_calls);
        nesting_free(&track->nesting);
    }
    ARRAY_EACH (tree, collection->trees)
        v8_tree_free(*tree);
    event_names_free(&collection->names);
    ARRAY_FREE(collection->tracks);
    ARRAY_FREE(collection->trees);
    ARRAY_FREE(collection->endless);
    idmap_free(&collection->track_of_ids);
    idmap_free(&collection->name_of_process);
    idmap_free(&collection->tree_of_ids);
    sorter_free(&collection->paired);
    sorter_free(&collection->complete);
}
