/* The notes on the stacks and names that could not be had, or may be wrong. */
#include "load/native/native.h"

static struct circumstances circumstances_of(const struct native *native, struct image *program)
{
    struct circumstances run = native->run;
    if (program && !program->runtime && program->binary)
        program->runtime = runtime_of_binary(program->binary);
    run.runtime = program && program->runtime ? program->runtime : RUNTIME_C;
    if (native->images.source.live && !run.command)
        run.command = native->profile->origins.items[RUN_ORIGIN].command;
    return run;
}

struct circumstances native_circumstances(struct native *native)
{
    struct image *busiest = native->images.first_program;
    ARRAY_EACH (entry, native->images.list)
        if (busiest && (*entry)->program_samples > busiest->program_samples)
            busiest = *entry;
    return circumstances_of(native, busiest);
}

static const char *remedy_for_names(struct native *native, const struct image *image,
                                    const struct module_samples *counts)
{
    if (image->jit && jit_distrusted_file(image->jit))
        return images_keep(&native->images,
                           format_string("%s was not read, since it belongs to neither you, root "
                                         "nor the recording's owner.",
                                         jit_distrusted_file(image->jit)));
    if (image->jit && counts->unnamed == counts->self && !native->images.assemblies)
        return advice_for(native->profile, UNNAMED_ANONYMOUS,
                          circumstances_of(native, image->program));
    enum gap gap = UNNAMED_BETWEEN_SYMBOLS;
    if (image->binary)
        gap =
            binary_elf(image->binary) && binary_is_stripped(image->binary) ? UNNAMED_STRIPPED : gap;
    else if (image->kind == IMAGE_KERNEL || image->kind == IMAGE_KERNEL_MODULE)
        gap = UNNAMED_KERNEL;
    else if (!image->jit)
        gap = image->miss == BINARY_DIFFERS ? UNNAMED_OTHER_BUILD : UNNAMED_ABSENT;
    struct circumstances run = native->run;
    if (gap == UNNAMED_STRIPPED)
        run.runtime = runtime_of_binary(image->binary);
    return advice_for(native->profile, gap, run);
}

enum staleness { NOT_STALE, STALE_DIFFERS, STALE_NEWER };

static enum staleness staleness_of(const struct image *image, uint64_t recorded)
{
    if (!image->binary)
        return image->miss == BINARY_DIFFERS ? STALE_DIFFERS : NOT_STALE;
    return image->kind == IMAGE_FILE && !image->id.size && recorded &&
                   binary_layout(image->binary).modified > recorded
               ? STALE_NEWER
               : NOT_STALE;
}

static void note_stale(struct native *native, enum staleness kind, const char *state,
                       const char *effect, enum gap gap)
{
    ARRAY(struct module_samples) stale = {0};
    const struct image *last = NULL;
    uint64_t samples = 0;
    ARRAY_EACH (entry, native->images.list) {
        if (!(*entry)->bound || staleness_of(*entry, native->images.source.modified) != kind)
            continue;
        last = *entry;
        struct module_samples counts = native->stack.modules.items[last->module];
        counts.unnamed = last->binary ? counts.self : counts.unnamed;
        samples += counts.unnamed;
        ARRAY_PUSH(stale, counts);
    }
    const char *subject =
        images_keep(&native->images, format_string("%s %s", native->images.source.name, state));
    note_withdraw(&native->profile->notes, NOTE_STALE_BINARY, subject);
    if (!last)
        return;
    struct text list = {0};
    const bool is_one = stale.count == 1;
    stacks_list_modules(&native->stack, stale.items, stale.count, &list);
    note_set(
        &native->profile->notes, NOTE_STALE_BINARY, subject, "%s %s %s (%s of the %s). %s %s. %s",
        is_one ? last->name : figure_exact(stale.count).text, is_one ? "is" : "binaries are", state,
        figure_share(samples, native->stack.samples).text, stacks_measure(&native->stack), effect,
        is_one ? last->path : list.data, advice_for(native->profile, gap, native->run))
        ->share = (double)samples / (double)MAXIMUM(native->stack.samples, 1);
    text_free(&list);
    ARRAY_FREE(stale);
}

static void note_losses(struct native *native)
{
    const uint64_t lost = native->losses.samples;
    const uint64_t samples = native->stack.samples, taken = MAXIMUM(lost + samples, lost);
    struct text text = {0};
    if (lost)
        text_format(&text,
                    "%s sample%s (%s) could not be recorded, and no figure includes them. %s",
                    figure_exact(lost).text, plural(lost), figure_share(lost, taken).text,
                    advice_for(native->profile, NO_ROOM_FOR_SAMPLES, native->run));
    if (native->losses.throttles)
        text_format(&text,
                    "%sThe kernel paused sampling %s time%s to limit its cost. Sample less often "
                    "with -F.",
                    lost ? " " : "", figure_exact(native->losses.throttles).text,
                    plural(native->losses.throttles));
    if (text.length)
        note_set(&native->profile->notes, NOTE_LOST_SAMPLES, native->images.source.name, "%s",
                 text.data)
            ->share = MINIMUM(
            ((double)lost + (double)native->losses.throttles) / (double)MAXIMUM(taken, 1), 1);
    text_free(&text);
}

static void note_frame_pointers(struct native *native)
{
    struct notes *notes = &native->profile->notes;
    const uint64_t broken = MINIMUM(native->broken_chains, native->user_chains);
    note_withdraw(notes, NOTE_CUT_STACKS, "frame pointers");
    if (native->user_chains < 50 || broken <= native->user_chains / 3)
        return;
    const double share = (double)broken / (double)native->user_chains;
    note_set(notes, NOTE_CUT_STACKS, "frame pointers",
             "About %.0f%% of the stacks lack their callers. %s", 100 * share,
             advice_for(native->profile, NO_FRAME_POINTERS, native_circumstances(native)))
        ->share = share;
}

void native_settle(struct native *native)
{
    const char *subject = native->images.source.name;
    native_rename(native);
    stacks_count_modules(&native->stack);
    ARRAY_EACH (entry, native->images.list) {
        struct module_samples *counts = &native->stack.modules.items[(*entry)->module];
        if ((*entry)->bound && counts->unnamed)
            counts->remedy = remedy_for_names(native, *entry, counts);
    }
    stacks_note_unnamed(&native->stack, subject, native->run);
    if (native->stack.cut_samples[CUT_NOT] < native->stack.samples)
        stacks_note_cuts(&native->stack, subject, native_circumstances(native));
    note_stale(native, STALE_DIFFERS, "not the recorded build", "No names are taken from",
               UNNAMED_OTHER_BUILD);
    note_stale(native, STALE_NEWER, "newer than the recording",
               "There is no build id to check, so names may be wrong in", NO_BUILD_ID);
    note_losses(native);
    note_frame_pointers(native);
    if (native->images.source.live)
        images_check_given(&native->images, NULL);
}
