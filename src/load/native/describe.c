/* The notes on where names could not be had, or may be wrong. */
#include "load/native/native.h"

static const char *remedy_for(const struct images *images, const struct image *image)
{
    if (image->kind == IMAGE_KERNEL || image->kind == IMAGE_KERNEL_MODULE)
        return "For the kernel, run as root on the recorded machine (kptr_restrict hides its "
               "addresses), or give a copy of its /proc/kallsyms with -S.";
    if (image->jit && jit_distrusted_file(image->jit))
        return images_keep(images,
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
                       const char *effect, const char *remedy)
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
    note_set(&native->profile->notes, NOTE_STALE_BINARY, subject,
             "%s %s %s (%s of the samples). %s %s. %s",
             is_one ? last->name : figure_exact(stale.count).text, is_one ? "is" : "binaries are",
             state, figure_share(samples, native->stack.samples).text, effect,
             is_one ? last->path : list.data, remedy);
    text_free(&list);
    ARRAY_FREE(stale);
}

void native_settle(struct native *native)
{
    const char *subject = native->images.source.name;
    native_rename(native);
    stacks_count_modules(&native->stack);
    ARRAY_EACH (entry, native->images.list)
        if ((*entry)->bound)
            native->stack.modules.items[(*entry)->module].remedy =
                remedy_for(&native->images, *entry);
    stacks_note_unnamed(&native->stack, subject,
                        "An address in no mapping is the kernel's, in a recording made without "
                        "privilege, or its mapping was lost.");
    note_stale(native, STALE_DIFFERS, "not the recorded build", "No names are taken from",
               "Record again, or give the old build with --exe or --symfs.");
    note_stale(native, STALE_NEWER, "newer than the recording",
               "There is no build id to check, so names may be wrong in",
               "Record again, with --buildid-mmap.");
    if (native->images.source.live)
        images_check_given(&native->images, NULL);
}
