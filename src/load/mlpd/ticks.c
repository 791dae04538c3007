#include "load/mlpd/ticks.h"

#define NATIVE_NAME "[native]"
#define ASLEEP_NAME "[asleep]"

/* Mono gives a native symbol no size. Further past its start than this, it is not even a guess. */
enum { SYMBOL_REACH = 4096 };

static struct native_place *native_place(struct ticks *ticks, uint64_t address)
{
    const uint32_t known = idmap_get(&ticks->place_of_address, address);
    if (known != NO_ID)
        return &ticks->places.items[known];
    struct profile *profile = ticks->methods->profile;
    const frame_id frame =
        profile_add_frame(profile, profile_function(profile, NO_MODULE, NATIVE_NAME));
    idmap_put(&ticks->place_of_address, address, (uint32_t)ticks->places.count);
    ARRAY_PUSH(ticks->places, (struct native_place){.address = address, .frame = frame});
    return &ARRAY_LAST(ticks->places);
}

/* Nothing in the file says so. The runtime's own threads sleep with no managed frame, from their
 * first sample on, and always at one address; the main thread starts with none too, but busy. */
static bool sleeps_outside_managed_code(const struct mono_thread *thread, uint64_t address)
{
    if (thread->sampled_address)
        return address == thread->sampled_address;
    return thread->name && strcmp(thread->name, "Finalizer") == 0;
}

/* A read may return at once, so it counts only where the thread's last sample was too. */
static bool sleeps_in_call(const struct mono_thread *thread, enum thread_state state,
                           uint64_t address)
{
    if (state == WAITING_OTHER || state == WAITING_NETWORK)
        return address == thread->sampled_address;
    return state != THREAD_RUNNING;
}

static struct tick place_tick(struct ticks *ticks, struct mono_thread *thread, stack_id frames,
                              uint64_t address)
{
    struct methods *methods = ticks->methods;
    struct stacks *stacks = &methods->profile->stacks;
    const frame_id first = stacks->nodes.items[frames].frame;
    const struct method method =
        first < methods->of_frame.count ? methods->of_frame.items[first] : (struct method){0};
    const bool has_frames = frames != STACK_ROOT;
    const bool sleeps = has_frames ? sleeps_in_call(thread, method.state, address)
                                   : sleeps_outside_managed_code(thread, address);
    thread->sampled_address = address;

    const frame_id compiled = ranges_find(&methods->code, address);
    if (compiled != NO_ID) {
        const bool is_first = has_frames && method.name == methods->of_frame.items[compiled].name;
        return (struct tick){is_first ? frames : stacks_intern(stacks, frames, compiled),
                             THREAD_RUNNING};
    }
    /* A hot method may never be given its range. */
    if (has_frames && !(method.traits & (METHOD_HAS_CODE | METHOD_CALLS_NATIVE)))
        return (struct tick){frames, THREAD_RUNNING};

    struct native_place *place = native_place(ticks, address);
    place->is_asleep |= sleeps;
    const bool idle = place->is_asleep;
    ticks->ambiguous += has_frames && method.traits & METHOD_TRANSFERS;
    const frame_id leaf =
        idle ? profile_named_frame(methods->profile, NO_MODULE, ASLEEP_NAME) : place->frame;
    if (!has_frames)
        frames = methods_named_stack(methods, NO_FRAMES_NAME);
    return (struct tick){stacks_intern(stacks, frames, leaf), !idle          ? THREAD_RUNNING
                                                              : method.state ? method.state
                                                                             : WAITING_OTHER};
}

struct tick ticks_place(struct ticks *ticks, struct mono_thread *thread, stack_id frames,
                        uint64_t address)
{
    const struct tick tick = place_tick(ticks, thread, frames, address);
    ticks->running += tick.state == THREAD_RUNNING;
    return tick;
}

bool ticks_are_approximate(const struct ticks *ticks)
{
    return ticks->ambiguous > ticks->running / 10;
}

/* Mono logs the segment that starts the file. The program comes first. */
static void add_binary(struct ticks *ticks, const struct mono_event *event)
{
    const struct mapped mapped = {.path = event->name,
                                  .pid = UNKNOWN_NUMBER,
                                  .start = event->address,
                                  .end = event->address + event->size};
    ranges_add(&ticks->binaries, event->address, event->size, (uint32_t)ticks->mappings.count);
    ARRAY_PUSH(ticks->mappings, images_mapping(&ticks->images, &mapped));
    ticks->images.first_program = ticks->mappings.items[0].image;
    images_bind(&ticks->images, ARRAY_LAST(ticks->mappings).image);
}

void ticks_learn(struct ticks *ticks, const struct mono_event *event)
{
    struct profile *profile = ticks->methods->profile;
    if (event->kind == EVENT_SYMBOL)
        ranges_add(&ticks->symbols, event->address, event->size ? event->size : SYMBOL_REACH,
                   pool_id(&profile->strings, event->name, strlen(event->name)));
    else
        add_binary(ticks, event);
    ticks->named_places = 0;
}

static function_id function_at(struct ticks *ticks, const struct native_place *place)
{
    struct profile *profile = ticks->methods->profile;
    const frame_id compiled = ranges_find(&ticks->methods->code, place->address);
    if (compiled != NO_ID)
        return profile->frames.items[compiled].function;
    const uint32_t at = ranges_find(&ticks->binaries, place->address);
    module_id module = NO_MODULE;
    if (at != NO_ID) {
        const struct mapping *mapping = &ticks->mappings.items[at];
        uint64_t address;
        const function_id named = images_function(
            &ticks->images, mapping->image, place->address + mapping->shift, NO_TIME, &address);
        if (profile->functions.items[named].address)
            return named;
        module = mapping->image->module;
    }
    const uint32_t symbol = ranges_find(&ticks->symbols, place->address);
    if (symbol == NO_ID)
        return profile_function(profile, module, NATIVE_NAME);
    char *guess = format_string("[native, near %s]", profile->strings.entries.items[symbol].text);
    const function_id function = profile_function(profile, module, guess);
    free(guess);
    return function;
}

void ticks_bind_names(struct ticks *ticks, bool have_methods_changed)
{
    if (have_methods_changed)
        ticks->named_places = 0;
    for (; ticks->named_places < ticks->places.count; ticks->named_places++) {
        const struct native_place *place = &ticks->places.items[ticks->named_places];
        const function_id function = function_at(ticks, place);
        ticks->methods->profile->frames.items[place->frame].function = function;
    }
}

void ticks_free(struct ticks *ticks)
{
    ARRAY_FREE(ticks->places);
    idmap_free(&ticks->place_of_address);
    ranges_free(&ticks->symbols);
    ranges_free(&ticks->binaries);
    ARRAY_FREE(ticks->mappings);
    images_free(&ticks->images);
}
