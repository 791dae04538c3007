#include "load/perf/frames.h"

/* Without its binary nothing is known of a frame, not even whether it keeps a frame pointer. */
#define NO_RULE (NO_ID - 1)

void frames_init(struct frames *frames, struct images *images)
{
    struct profile *profile = images->context->profile;
    *frames = (struct frames){
        .profile = profile,
        .images = images,
        .recent = allocate_zeroed((size_t)1 << RECENT_FRAME_BITS, sizeof *frames->recent),
        .unwinder = unwinder_new(),
        .unknown =
            profile_named_frame(profile, profile_module(profile, UNKNOWN_NAME, ""), UNKNOWN_NAME),
    };
    ARRAY_EXTEND(frames->places, (size_t)frames->unknown + 1);
}

void frames_free(struct frames *frames)
{
    free(frames->recent);
    ARRAY_FREE(frames->places);
    ARRAY_FREE(frames->rules);
    unwinder_free(frames->unwinder);
}

static void name_frame(struct frames *frames, frame_id frame)
{
    const struct place *place = &frames->places.items[frame];
    uint64_t address;
    const function_id function =
        images_function(frames->images, place->image, place->position, place->time, &address);
    frames->profile->frames.items[frame] = (struct frame){.function = function, .address = address};
}

static frame_id add_frame(struct frames *frames, struct image *image, uint64_t position,
                          bool is_return)
{
    if (is_return && !image_is_signal_return(image, position))
        position--;
    const frame_id frame = profile_add_frame(frames->profile, NO_ID);
    ARRAY_EXTEND(frames->places, (size_t)frame + 1);
    frames->places.items[frame] =
        (struct place){.image = image, .position = position, .time = frames->time};
    name_frame(frames, frame);
    return frame;
}

frame_id frames_find_slowly(struct frames *frames, const struct space *space, uint64_t address,
                            bool is_return)
{
    struct recent_frame recent = frames_key(space, address, is_return);
    const struct mapping *mapping = space_find(space, address - is_return);
    recent.frame = frames->unknown;
    if (mapping) {
        struct image *image = mapping->image;
        const uint64_t position = address + mapping->shift;
        uint64_t key = position << 1 | is_return;
        images_bind(frames->images, image);
        /* One address can hold one compiled method after another. */
        const bool varies =
            image->jit && frames_depend_on_time(frames) && jit_has_times(image->jit);
        if (varies) {
            const struct jit_symbol *code =
                jit_lookup(image->jit, position - is_return, frames->time);
            key = code ? hash_pair(key, code->serial) : key;
        }
        recent.frame = idmap_get(&image->frame_of_key, key);
        if (recent.frame == NO_ID) {
            recent.frame = add_frame(frames, image, position, is_return);
            idmap_put(&image->frame_of_key, key, recent.frame);
        }
        if (varies)
            return recent.frame;
    }
    *frames_slot(frames, recent) = recent;
    return recent.frame;
}

static unwind_rule_id find_rule(struct frames *frames, frame_id frame,
                                const struct unwind_machine *machine)
{
    const struct image *image = frames->places.items[frame].image;
    if (image && image->jit)
        return UNWIND_BY_FRAME_POINTER;
    if (!image || !image->binary || !binary_elf(image->binary))
        return NO_RULE;
    return unwinder_rule(frames->unwinder, machine, image->binary,
                         frames->profile->frames.items[frame].address);
}

static unwind_rule_id rule_of(struct frames *frames, frame_id frame,
                              const struct unwind_machine *machine)
{
    ARRAY_EXTEND(frames->rules, (size_t)frame + 1);
    unwind_rule_id *rule = &frames->rules.items[frame];
    if (!*rule)
        *rule = find_rule(frames, frame, machine) + 1;
    return *rule - 1;
}

enum unwind_result frames_unwind(struct frames *frames, frame_id frame, struct unwind_state *state)
{
    const unwind_rule_id rule = rule_of(frames, frame, state->machine);
    return rule == NO_RULE ? UNWIND_LOST : unwinder_step(frames->unwinder, rule, state);
}

bool frames_return_by_link_register(struct frames *frames, frame_id frame)
{
    const unwind_rule_id rule = rule_of(frames, frame, &unwind_aarch64);
    return rule != NO_RULE && unwinder_returns_by_register(frames->unwinder, rule);
}

void frames_settle(struct frames *frames)
{
    const struct profile *profile = frames->profile;
    const char *unknown_name = profile_string(frames->profile, UNKNOWN_NAME);
    images_refresh(frames->images);
    ARRAY_EACH (entry, frames->images->list)
        (*entry)->self_samples = (*entry)->unnamed_samples = 0;
    for (frame_id frame = 0; frame < frames->places.count; frame++) {
        const struct place *place = &frames->places.items[frame];
        if (!place->image)
            continue;
        if (place->image->renamed) {
            name_frame(frames, frame);
            if (frame < frames->rules.count)
                frames->rules.items[frame] = 0;
        }
        place->image->self_samples += place->self_samples;
        if (profile->functions.items[profile->frames.items[frame].function].name == unknown_name)
            place->image->unnamed_samples += place->self_samples;
    }
}
