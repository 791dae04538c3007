/* The notes on where names could not be had, or may be wrong. */
#include "load/native/native.h"

static const char *remedy_for(void *state, module_id module)
{
    const struct native *native = state;
    const struct image *image = NULL;
    ARRAY_EACH (entry, native->images.list)
        if ((*entry)->bound && (*entry)->module == module)
            image = *entry;
    if (!image)
        return "An address in no mapping is the kernel's, in a recording made without privilege, "
               "or its mapping was lost.";
    if (image->kind == IMAGE_KERNEL || image->kind == IMAGE_KERNEL_MODULE)
        return "For the kernel, run as root on the recorded machine (kptr_restrict hides its "
               "addresses), or give a copy of its /proc/kallsyms with -S.";
    if (image->jit && jit_distrusted_file(image->jit))
        return images_keep(&native->images,
                           format_string("%s was not read, since it belongs to neither you, root "
                                         "nor the recording's owner.",
                                         jit_distrusted_file(image->jit)));
    if (image->jit)
        return "For JIT code, have the runtime write /tmp/perf-PID.map: node --perf-basic-prof, "
               "mono --jitmap, DOTNET_PerfMapEnabled=1.";
    if (image->binary)
        return "For a stripped binary, install its debug symbols (the -dbgsym or -debuginfo "
               "package), or give an unstripped copy with --exe.";
    return "For a binary that is not here, give --symfs DIR with a copy of the recorded machine's "
           "files, or unpack `perf archive` into ~/.debug.";
}

static bool is_another_build(const struct images *images, const struct image *image)
{
    (void)images;
    return image->miss == BINARY_DIFFERS;
}

static bool is_newer(const struct images *images, const struct image *image)
{
    return image->binary && !image->id.size && images->source.modified &&
           binary_layout(image->binary).modified > images->source.modified;
}

static const struct staleness {
    bool (*holds)(const struct images *images, const struct image *image);
    const char *state, *effect, *remedy;
} stalenesses[] = {
    {is_another_build, "not the recorded build", "No names are taken from",
     "Record again, or give the old build with --exe or --symfs."},
    {is_newer, "newer than the recording",
     "There is no build id to check, so names may be wrong in",
     "Record again, with --buildid-mmap."},
};

static void describe_stale(const struct native *native, const struct staleness *kind,
                           struct text *text)
{
    ARRAY(struct module_samples) stale = {0};
    const struct image *last = NULL;
    uint64_t samples = 0;
    ARRAY_EACH (entry, native->images.list) {
        if (!(*entry)->bound || (*entry)->kind != IMAGE_FILE ||
            !kind->holds(&native->images, *entry))
            continue;
        last = *entry;
        struct module_samples counts = native->stack.modules.items[last->module];
        counts.unnamed = last->binary ? counts.self : counts.unnamed;
        samples += counts.unnamed;
        ARRAY_PUSH(stale, counts);
    }
    if (!last)
        return;
    text_add(text, text->length ? " " : "");
    if (stale.count == 1)
        text_format(text, "%s is", last->name);
    else
        text_format(text, "%zu binaries are", stale.count);
    text_format(text, " %s (%s of the samples). %s ", kind->state,
                figure_share(samples, native->stack.samples).text, kind->effect);
    if (stale.count == 1)
        text_add(text, last->path);
    else
        stacks_list_modules(&native->stack, stale.items, stale.count, text);
    text_format(text, ". %s", kind->remedy);
    ARRAY_FREE(stale);
}

void native_settle(struct native *native)
{
    const char *subject = native->images.source.name;
    struct text text = {0};
    native_rename(native);
    stacks_note_unnamed(&native->stack, subject, remedy_for, native);
    for (size_t i = 0; i < COUNT_OF(stalenesses); i++)
        describe_stale(native, &stalenesses[i], &text);
    note_withdraw(&native->profile->notes, NOTE_STALE_BINARY, subject);
    if (text.length)
        note_set(&native->profile->notes, NOTE_STALE_BINARY, subject, "%s", text.data);
    text_free(&text);
    if (native->images.source.live)
        images_check_given(&native->images, NULL);
}
