#include "live/heap/resident.h"

#define SUBJECT "resident"

/* Stacks, static data and the allocator's own needs explain this much, and this factor. */
enum { SLACK = 32 << 20, FACTOR = 2 };

static uint64_t kilobytes_after(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoull(line + strlen(label), NULL, 10) << 10 : 0;
}

void resident_look(struct resident_sizes *sizes, const struct process_list *processes,
                   uint64_t held)
{
    struct text status = {0};
    uint64_t together = 0;
    ARRAY_EACH (process, processes->list) {
        if (!procfs_read(process->pid, "status", &status))
            continue;
        const uint64_t size = kilobytes_after(text_string(&status), "\nRssAnon:") +
                              kilobytes_after(text_string(&status), "\nVmSwap:");
        together += size;
        sizes->largest = MAXIMUM(sizes->largest, size);
    }
    text_free(&status);
    sizes->together = MAXIMUM(sizes->together, together);
    sizes->held = MAXIMUM(sizes->held, together ? held : 0);
}

void resident_describe(const struct resident_sizes *sizes, struct profile *profile, uint64_t peak)
{
    fact_amount(&profile->facts, HEAP_FACTS, "peak", peak, UNIT_BYTES);
    if (sizes->together)
        fact_amount(&profile->facts, HEAP_FACTS, "peak_resident", sizes->together, UNIT_BYTES);
    note_withdraw(&profile->notes, NOTE_UNSAMPLED, SUBJECT);
    note_withdraw(&profile->notes, NOTE_ESTIMATED, SUBJECT);
    if (sizes->largest > FACTOR * peak + SLACK)
        note_set(&profile->notes, NOTE_UNSAMPLED, SUBJECT,
                 "%s was resident, but the heap held at most %s. The rest came from mmap or a "
                 "private allocator, is static data or stacks, or is the allocator's own overhead. "
                 "To see who touches it, record with -m page-faults.",
                 figure_bytes(sizes->largest).text, figure_bytes(peak).text)
            ->share = note_share(sizes->largest - peak, sizes->largest);
    else if (sizes->held > FACTOR * sizes->together + SLACK)
        note_set(&profile->notes, NOTE_ESTIMATED, SUBJECT,
                 "The heap held %s, but only %s was seen resident. Pages that are allocated and "
                 "never written take no memory.",
                 figure_bytes(sizes->held).text, figure_bytes(sizes->together).text);
}
