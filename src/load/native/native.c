#include "load/native/native.h"

#include "load/native/executable.h"
#include "load/native/mono_frames.h"
#include "symbols/fetcher.h"

/* Without its binary nothing is known of a frame, not even whether it keeps a frame pointer. */
#define NO_RULE (NO_ID - 1)

enum { USUAL_STACK_SIZE = 8 << 20, CHAINS_PER_CHECK = 7 };

struct native *native_new(struct load_context *context, struct native_source source,
                          struct error *error)
{
    struct profile *profile = context->profile;
    if (!executable_open_given(context, error))
        return NULL;
    struct native *native = allocate(sizeof *native);
    *native = (struct native){
        .profile = profile,
        .stack = {.profile = profile},
        .recent = allocate_zeroed((size_t)1 << RECENT_FRAME_BITS, sizeof *native->recent),
        .unwinder = unwinder_new(),
        .unknown =
            profile_named_frame(profile, profile_module(profile, UNKNOWN_NAME, ""), UNKNOWN_NAME),
        .time = NO_TIME,
    };
    source.name = profile_string(profile, source.name);
    images_init(&native->images, context, source);
    tasks_init(&native->tasks, profile, source.live ? NULL : source.name);
    native->run.traits = (source.live ? RUN_IS_LIVE : 0U) |
                         (context->options.executable ? RUN_GAVE_EXECUTABLE : 0U) |
                         (!context->options.fetcher && fetcher_has_servers() ? RUN_CAN_FETCH : 0U) |
                         (context->options.fetcher ? RUN_FETCHES : 0U) |
                         (context->options.symfs ? RUN_GAVE_SYMFS : 0U) |
                         (native->images.identity.listing ? RUN_GAVE_KERNEL_SYMBOLS : 0U);
    ARRAY_EXTEND(native->positions, (size_t)native->unknown + 1);
    return native;
}

void native_free(struct native *native)
{
    if (!native)
        return;
    images_free(&native->images);
    tasks_free(&native->tasks);
    stack_builder_free(&native->stack);
    free(native->recent);
    ARRAY_FREE(native->positions);
    idmap_free(&native->named_frames);
    unwinder_free(native->unwinder);
    free(native);
}

/* Since Linux 6.4 a module's size covers its data too, which lies elsewhere. So each module ends
 * where the next starts. */
static void clip_modules(struct space *kernel, struct mapping *added)
{
    ARRAY_EACH (other, kernel->mappings) {
        if (other->image->kind != IMAGE_KERNEL_MODULE || other->start != other->image->start)
            continue;
        if (other->start < added->start)
            other->end = MINIMUM(other->end, added->start);
        else if (other->start > added->start)
            added->end = MINIMUM(added->end, other->start);
    }
}

/* In old recordings the kernel's range covers its modules, whichever comes first. */
static bool map_kernel(struct tasks *tasks, struct mapping mapping)
{
    const struct space *space = tasks->kernel;
    const size_t count = mapping.image->kind == IMAGE_KERNEL ? space->mappings.count : 0;
    struct mapping *earlier =
        count ? copy_bytes(space->mappings.items, count * sizeof *earlier) : NULL;
    if (!mapping.end)
        mapping.end = UINT64_MAX;
    if (mapping.image->kind == IMAGE_KERNEL_MODULE)
        clip_modules(tasks->kernel, &mapping);
    bool mapped = tasks_map(tasks, &tasks->kernel, mapping);
    for (size_t i = 0; i < count; i++)
        if (earlier[i].image->kind != IMAGE_KERNEL)
            mapped &= tasks_map(tasks, &tasks->kernel, earlier[i]);
    free(earlier);
    return mapped;
}

bool native_map(struct native *native, const struct mapped *mapped)
{
    const struct mapping mapping = images_mapping(&native->images, mapped);
    if (!mapping.image)
        return true;
    if (mapped->in_kernel)
        return map_kernel(&native->tasks, mapping);
    struct process *process = tasks_process(&native->tasks, mapped->pid);
    if (!process->program && mapping.image->kind == IMAGE_FILE && mapped->path[0] == '/')
        process->program = mapping.image;
    if (!native->images.first_program)
        native->images.first_program = process->program;
    const enum runtime runtime = runtime_of_file(mapping.image->name);
    if (runtime && process->program)
        process->program->runtime = runtime;
    if (mapping.image->jit) {
        /* A program never unmaps itself, so this is its own code, copied to huge pages. */
        const struct mapping *replaced = space_find(process->space, mapping.start);
        if (replaced && replaced->image == process->program && mapping.end <= replaced->end)
            return true;
        mapping.image->program = process->program;
    }
    return tasks_map(&native->tasks, &process->space, mapping);
}

/* ---- Frames ---- */

static void name_frame(struct native *native, frame_id frame)
{
    struct frame_position *at = &native->positions.items[frame];
    struct frame named = {0};
    const enum mono_naming naming =
        mono_name_frame(&native->images, at->image, at->position, &named);
    if (naming == NOT_MONO)
        named.function =
            images_function(&native->images, at->image, at->position, at->time, &named.address);
    native->profile->frames.items[frame] = named;
    at->is_final = naming == MONO_NAMED;
    at->rule_plus_one = 0;
    /* Compiled code whose name holds a place has no other. */
    struct frame *placed = &native->profile->frames.items[frame];
    const struct function *function_there = &native->profile->functions.items[placed->function];
    if (naming == NOT_MONO && at->image->jit && !placed->file && function_there->line) {
        placed->file = function_there->file;
        placed->line = function_there->line;
    }
}

/* One address can hold one compiled method after another. */
static bool varies_with_time(const struct native *native, const struct image *image)
{
    return image->jit && native->time != NO_TIME && jit_has_times(image->jit);
}

frame_id native_frame_in(struct native *native, struct image *image, uint64_t position,
                         bool is_return)
{
    uint64_t key = position << 1 | is_return;
    images_bind(&native->images, image);
    if (varies_with_time(native, image)) {
        const struct jit_symbol *code = jit_lookup(image->jit, position - is_return, native->time);
        key = code ? hash_pair(key, code->serial) : key;
    }
    frame_id frame = idmap_get(&image->frame_of_key, key);
    if (frame != NO_ID)
        return frame;
    if (is_return && !image_is_signal_return(image, position))
        position--;
    frame = profile_add_frame(native->profile, NO_ID);
    idmap_put(&image->frame_of_key, key, frame);
    ARRAY_EXTEND(native->positions, (size_t)frame + 1);
    native->positions.items[frame] =
        (struct frame_position){.image = image, .position = position, .time = native->time};
    name_frame(native, frame);
    return frame;
}

frame_id native_frame_slowly(struct native *native, const struct space *space, uint64_t address,
                             bool is_return)
{
    struct recent_frame recent = recent_key(space, address, is_return);
    const struct mapping *mapping = space_find(space, address - is_return);
    const frame_id named = mapping ? NO_ID : idmap_get(&native->named_frames, address / 2);
    recent.frame =
        named != NO_ID ? named
        : mapping ? native_frame_in(native, mapping->image, address + mapping->shift, is_return)
                  : native->unknown;
    if (!mapping || !varies_with_time(native, mapping->image))
        *recent_slot(native, recent) = recent;
    return recent.frame;
}

void native_rename(struct native *native)
{
    if (!images_refresh(&native->images))
        return;
    for (frame_id frame = 0; frame < native->positions.count; frame++) {
        const struct frame_position *at = &native->positions.items[frame];
        if (at->image && at->image->renamed && !at->is_final)
            name_frame(native, frame);
    }
}

/* ---- Unwinding ---- */

static unwind_rule_id find_rule(struct native *native, frame_id frame,
                                const struct unwind_machine *machine)
{
    const struct frame_position *at = &native->positions.items[frame];
    const struct image *image = at->image;
    if (image && image->jit)
        return unwinder_jit_rule(native->unwinder, machine,
                                 jit_lookup(image->jit, at->position, at->time), at->position);
    if (!image || !image->binary || !binary_elf(image->binary))
        return NO_RULE;
    return unwinder_rule(native->unwinder, machine, image->binary,
                         native->profile->frames.items[frame].address);
}

static unwind_rule_id rule_of(struct native *native, frame_id frame,
                              const struct unwind_machine *machine)
{
    unwind_rule_id *rule = &native->positions.items[frame].rule_plus_one;
    if (!*rule)
        *rule = find_rule(native, frame, machine) + 1;
    return *rule - 1;
}

static enum gap why_lost(struct native *native, frame_id frame, const struct unwind_state *state)
{
    const unwind_rule_id rule = rule_of(native, frame, state->machine);
    const uint64_t depth = state->registers[state->machine->frame_pointer] - state->stack_address;
    if (rule == NO_RULE)
        return frame == native->unknown ? CUT_BY_UNWINDING : CUT_BY_ABSENT_BINARY;
    const uint8_t link = state->machine->link_register;
    if (link && state->unknown_registers >> link & 1 &&
        unwinder_returns_by_register(native->unwinder, rule))
        return CUT_BY_LEAF;
    /* A frame pointer may be sound, and lead just past the copy. */
    if (!unwinder_has_table(native->unwinder, rule) &&
        (depth + 16 <= state->stack.size || depth > USUAL_STACK_SIZE))
        return CUT_BY_UNWINDING;
    return CUT_BY_COPY;
}

struct mapped_code {
    struct images *images;
    const struct space *space;
};

static bool find_code(void *mappings, uint64_t address, struct unwind_code *code)
{
    const struct mapped_code *mapped = mappings;
    const struct mapping *mapping = space_find(mapped->space, address);
    if (!mapping)
        return false;
    images_bind(mapped->images, mapping->image);
    *code = (struct unwind_code){.binary = mapping->image->binary};
    return !code->binary || !binary_elf(code->binary) ||
           binary_address_of_offset(code->binary, address + mapping->shift, &code->address);
}

void native_add_callers(struct native *native, const struct space *space,
                        struct unwind_state *state)
{
    struct mapped_code mapped = {&native->images, space};
    state->find_code = find_code;
    state->mappings = &mapped;
    state->exact = true;
    const uint64_t *pc = &state->registers[state->machine->pc];
    frame_id frame = native_frame(native, space, *pc, false);
    while (!native->stack.cut) {
        if (native->trail) {
            const uint64_t address = *pc + (state->exact && native->trail->steps.count);
            ARRAY_PUSH(native->trail->steps,
                       (struct unwind_step){address, state->registers[state->machine->sp], frame});
        }
        const unwind_rule_id rule = rule_of(native, frame, state->machine);
        const enum unwind_result result =
            rule == NO_RULE ? UNWIND_LOST : unwinder_step(native->unwinder, rule, state);
        if (result == UNWIND_ROOT)
            break;
        if (result == UNWIND_LOST) {
            native->stack.cut = why_lost(native, frame, state);
            break;
        }
        frame = native_frame(native, space, *pc, !state->exact);
        if (frame == native->unknown && unwinder_look_further(native->unwinder, rule, state))
            frame = native_frame(native, space, *pc, true);
        if (frame == native->unknown)
            native->stack.cut = CUT_BY_UNWINDING;
        else
            stack_add_frame(&native->stack, frame);
    }
    state->mappings = NULL;
}

/* ---- Frame pointers ---- */

void native_add_linked_caller(struct native *native, const struct space *space, uint64_t link,
                              uint64_t first_caller)
{
    link &= unwind_aarch64.code_mask;
    if (!link || link == first_caller)
        return;
    const unwind_rule_id rule = rule_of(native, ARRAY_LAST(native->stack.frames), &unwind_aarch64);
    if (rule != NO_RULE && unwinder_returns_by_register(native->unwinder, rule))
        native_add_address(native, space, link, true);
}

/* Code without frame pointers leaves a chain with no caller, or with one that is no address. Some
 * of the chains are enough to tell. */
void native_check_frame_pointers(struct native *native, const struct space *space,
                                 uint64_t first_caller)
{
    if (native->user_chains++ % CHAINS_PER_CHECK == 0 &&
        (!first_caller || native_frame(native, space, first_caller, true) == native->unknown))
        native->broken_chains += CHAINS_PER_CHECK;
}

bool native_may_have_called(struct native *native, const struct space *space,
                            uint64_t return_address, frame_id callee)
{
    const struct profile *profile = native->profile;
    const frame_id caller = native_frame(native, space, return_address, true);
    const function_id function = profile->frames.items[callee].function;
    const module_id module =
        profile->functions.items[profile->frames.items[caller].function].module;
    struct binary *binary = profile->modules.items[module].binary;
    uint8_t code[5];
    int32_t operand;
    if (!binary || module != profile->functions.items[function].module ||
        !binary_read(binary, profile->frames.items[caller].address - 4, code, sizeof code))
        return caller != native->unknown;
    memcpy(&operand, code + 1, sizeof operand);
#ifdef __aarch64__
    const bool is_direct = (uint32_t)operand >> 26 == 0x25;
    const int64_t distance = (int32_t)((uint32_t)operand << 6) / 16 - 4;
#else
    const bool is_direct = code[0] == 0xe8;
    const int64_t distance = operand;
#endif
    if (!is_direct)
        return true;
    const frame_id target = native_frame(native, space, return_address + (uint64_t)distance, false);
    return target == native->unknown || profile->frames.items[target].function == function;
}
