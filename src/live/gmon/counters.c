#include "live/gmon/counters.h"

#include <errno.h>

#include "live/gmon/gmonparam.h"

enum { CHUNK = 64 * 1024, BINS_PER_RUN = 128 };

/* One of mcount's entries. It reorders their chains, but never moves one. */
struct entry {
    uint64_t from, self; /* at run time; `from` is 0 until a walk of the chains finds it */
    uint64_t count, link;
    uint64_t reported, inherited; /* the calls in earlier deltas, and those from before a fork */
};

struct bin {
    uint32_t index;
    uint64_t total, inherited;
};

struct counters {
    struct gmonparam param;
    struct gmon_histogram histogram;
    bool overflowed;
    uint16_t *raw_bins; /* as last seen; they wrap */
    ARRAY(struct bin) bins;
    struct idmap bin_ids;
    ARRAY(struct entry) entries; /* entry 0 is libc's count of the others */
};

enum counters_result counters_find(pid_t pid, struct binary *executable, struct counters **found)
{
    struct gmonparam param;
    if (!gmonparam_find(pid, executable, &param))
        return errno == EPERM || errno == EACCES ? COUNTERS_DENIED : COUNTERS_MISSING;
    struct counters *counters = *found = allocate_zeroed(1, sizeof *counters);
    counters->param = param;
    counters->histogram =
        (struct gmon_histogram){.low = param.fields[GMON_LOWPC] - param.bias,
                                .high = param.fields[GMON_HIGHPC] - param.bias,
                                .bin_count = (uint32_t)(param.fields[GMON_KCOUNTSIZE] / 2),
                                .rate = GMON_USUAL_RATE,
                                .unit = "seconds"};
    counters->raw_bins = allocate_zeroed(counters->histogram.bin_count, sizeof(uint16_t));
    return COUNTERS_READ;
}

void counters_free(struct counters *counters)
{
    if (!counters)
        return;
    free(counters->raw_bins);
    ARRAY_FREE(counters->bins);
    idmap_free(&counters->bin_ids);
    ARRAY_FREE(counters->entries);
    free(counters);
}

bool counters_are_related(const struct counters *a, const struct counters *b)
{
    return gmonparam_same_tables(&a->param, &b->param);
}

bool counters_overflowed(const struct counters *counters)
{
    return counters->overflowed;
}

static void begin_recording(const struct counters *counters, struct gmon_recording *recording)
{
    recording->layout = (struct gmon_layout){GMON_GNU, counters->param.order, counters->param.word};
    recording->low = counters->histogram.low;
    recording->high = counters->histogram.high;
    ARRAY_PUSH(recording->histograms, counters->histogram);
}

/* ---- Copying. A copy counts only if the tables are still there afterwards ---- */

struct copy {
    ARRAY(struct gmon_bin) changed_bins; /* with their raw values */
    uint8_t *entries;
    size_t entry_count;
};

static bool copy_bins(const struct counters *counters, struct copy *copy)
{
    uint16_t chunk[CHUNK / 2];
    const uint32_t bin_count = counters->histogram.bin_count;
    for (uint32_t first = 0; first < bin_count; first += COUNT_OF(chunk)) {
        const uint32_t count = MINIMUM(bin_count - first, (uint32_t)COUNT_OF(chunk));
        const uint16_t *old = counters->raw_bins + first;
        if (!gmonparam_copy(&counters->param,
                            counters->param.fields[GMON_KCOUNT] + 2 * (uint64_t)first, chunk,
                            2 * (size_t)count))
            return false;
        for (uint32_t run = 0; run < count; run += BINS_PER_RUN) {
            const uint32_t end = MINIMUM(run + BINS_PER_RUN, count);
            if (memcmp(chunk + run, old + run, 2 * (size_t)(end - run)) == 0)
                continue;
            for (uint32_t i = run; i < end; i++)
                if (chunk[i] != old[i])
                    ARRAY_PUSH(copy->changed_bins, (struct gmon_bin){0, first + i, chunk[i], 0});
        }
    }
    return true;
}

static bool copy_entries(const struct counters *counters, struct copy *copy)
{
    const struct gmonparam *param = &counters->param;
    uint8_t used[8];
    if (!gmonparam_copy(param, param->fields[GMON_TOS] + 2 * param->word, used, param->word))
        return false;
    struct cursor c = cursor_over(used, sizeof used, param->order);
    const uint64_t last = cursor_word(&c, param->word);
    copy->entry_count = (size_t)MINIMUM(last, param->fields[GMON_TOLIMIT] - 1) + 1;
    const size_t size = copy->entry_count * 3 * param->word;
    copy->entries = allocate(size);
    return gmonparam_copy(param, param->fields[GMON_TOS], copy->entries, size);
}

/* ---- From a copy to a delta ---- */

static void report_bin(struct counters *counters, uint32_t index, uint16_t raw,
                       const struct counters *parent, struct gmon_recording *delta)
{
    const uint16_t added = (uint16_t)(raw - counters->raw_bins[index]);
    if (!added)
        return;
    counters->raw_bins[index] = raw;
    uint32_t id = idmap_get(&counters->bin_ids, index);
    if (id == NO_ID) {
        idmap_put(&counters->bin_ids, index, id = (uint32_t)counters->bins.count);
        ARRAY_PUSH(counters->bins, (struct bin){.index = index});
    }
    struct bin *bin = &counters->bins.items[id];
    const uint32_t in_parent = parent ? idmap_get(&parent->bin_ids, index) : NO_ID;
    const uint64_t inherited =
        in_parent == NO_ID ? 0 : MINIMUM(added, parent->bins.items[in_parent].total);
    if (added > inherited)
        ARRAY_PUSH(delta->bins,
                   (struct gmon_bin){0, index, added - inherited, bin->total - bin->inherited});
    bin->total += added;
    bin->inherited += inherited;
}

/* False if the tables have started afresh, as after an exec of the same program. */
static bool take_entries(struct counters *counters, const struct copy *copy, bool *lacks_callers)
{
    const size_t word = counters->param.word;
    if (copy->entry_count < counters->entries.count)
        return false;
    ARRAY_EXTEND(counters->entries, copy->entry_count);
    struct cursor c =
        cursor_over(copy->entries, copy->entry_count * 3 * word, counters->param.order);
    cursor_take(&c, 3 * word);
    for (size_t i = 1; i < copy->entry_count; i++) {
        struct entry *entry = &counters->entries.items[i];
        const uint64_t self = cursor_word(&c, word), count = cursor_word(&c, word);
        if (entry->count && (self != entry->self || (word == 8 && count < entry->count)))
            return false;
        entry->self = self;
        entry->count += word == 4 ? (uint32_t)(count - entry->count) : count - entry->count;
        entry->link = cursor_word(&c, word);
        *lacks_callers |= !entry->from;
    }
    return true;
}

/* A chain that was copied while it changed can loop, so the steps are bounded. */
static void find_callers(struct counters *counters)
{
    const struct gmonparam *param = &counters->param;
    const uint64_t size = param->fields[GMON_FROMSSIZE];
    uint8_t chunk[CHUNK];
    for (uint64_t offset = 0, steps_left = 4 * counters->entries.count; offset < size;
         offset += CHUNK) {
        struct cursor c = cursor_over(chunk, (size_t)MINIMUM(size - offset, CHUNK), param->order);
        if (!gmonparam_copy(param, param->fields[GMON_FROMS] + offset, chunk, c.size))
            return;
        while (cursor_left(&c) >= param->word) {
            const uint64_t from = param->fields[GMON_LOWPC] + 2 * (offset + c.pos);
            for (uint64_t at = cursor_word(&c, param->word);
                 at && at < counters->entries.count && steps_left; steps_left--) {
                struct entry *entry = &counters->entries.items[at];
                entry->from = entry->from ? entry->from : from;
                at = entry->link;
            }
        }
    }
}

/* The counts at the fork are at most what both have now. That never counts a call twice, and is
 * exact unless both have gone on along the same arc since. */
static void inherit_entries(struct counters *counters, const struct counters *parent)
{
    for (size_t i = 1; i < MINIMUM(counters->entries.count, parent->entries.count); i++) {
        struct entry *own = &counters->entries.items[i];
        const struct entry *theirs = &parent->entries.items[i];
        if (own->self != theirs->self || (own->from && theirs->from && own->from != theirs->from))
            return;
        own->inherited = MINIMUM(own->count, theirs->count);
    }
}

static void report_entries(struct counters *counters, struct gmon_recording *delta)
{
    const uint64_t bias = counters->param.bias;
    ARRAY_EACH (entry, counters->entries) {
        const uint64_t added = entry->count - entry->inherited - entry->reported;
        if (!entry->from || !added)
            continue;
        ARRAY_PUSH(delta->arcs, (struct gmon_arc){entry->from - bias, entry->self - bias, added});
        entry->reported += added;
    }
}

static enum counters_result check_tables(struct counters *counters)
{
    struct gmonparam now = counters->param;
    if (!gmonparam_refresh(&now) || !gmonparam_same_tables(&now, &counters->param))
        return COUNTERS_MISSING;
    counters->overflowed |= now.fields[GMON_STATE] == GMON_STATE_OVERFLOWED;
    /* Exit turns profiling off, and then frees the tables. */
    return now.fields[GMON_STATE] == GMON_STATE_OFF ? COUNTERS_PAUSED : COUNTERS_READ;
}

enum counters_result counters_look(struct counters *counters, const struct counters *parent,
                                   struct gmon_recording *delta)
{
    struct copy copy = {0};
    bool lacks_callers = false;
    const bool is_copied = copy_bins(counters, &copy) && copy_entries(counters, &copy);
    enum counters_result result = check_tables(counters);
    if (result == COUNTERS_READ && (!is_copied || !take_entries(counters, &copy, &lacks_callers)))
        result = COUNTERS_MISSING;
    if (result == COUNTERS_READ) {
        begin_recording(counters, delta);
        ARRAY_EACH (bin, copy.changed_bins)
            report_bin(counters, bin->index, (uint16_t)bin->count, parent, delta);
        if (lacks_callers)
            find_callers(counters);
        if (parent)
            inherit_entries(counters, parent);
        report_entries(counters, delta);
    }
    ARRAY_FREE(copy.changed_bins);
    free(copy.entries);
    return result;
}

/* ---- The end ---- */

/* Whether the file is a later state of the bins. Its counts wrap at 16 bits, so an increase is a
 * difference of less than half of that range. */
static bool bins_follow(const struct counters *counters, const struct gmon_recording *file,
                        uint16_t *final_bins)
{
    ARRAY_EACH (bin, file->bins)
        final_bins[bin->index] = (uint16_t)bin->count;
    ARRAY_EACH (bin, counters->bins)
        if ((uint16_t)(final_bins[bin->index] - counters->raw_bins[bin->index]) > INT16_MAX)
            return false;
    return true;
}

/* Gives each of the file's arcs its entry, or NO_ID. */
static bool arcs_follow(const struct counters *counters, const struct gmon_recording *file,
                        uint32_t *entry_of_arc)
{
    const uint64_t bias = counters->param.bias;
    struct idmap entry_ids = {0};
    for (uint32_t i = 0; i < counters->entries.count; i++) {
        const struct entry *entry = &counters->entries.items[i];
        if (entry->from && entry->count)
            idmap_put(&entry_ids, hash_pair(entry->from - bias, entry->self - bias), i);
    }
    size_t followed = 0;
    for (size_t i = 0; i < file->arcs.count; i++) {
        const struct gmon_arc *arc = &file->arcs.items[i];
        const uint32_t id = entry_of_arc[i] =
            idmap_get(&entry_ids, hash_pair(arc->from, arc->self));
        followed +=
            id != NO_ID && (uint32_t)(arc->count - counters->entries.items[id].count) <= INT32_MAX;
    }
    const bool all_follow = followed == entry_ids.count;
    idmap_free(&entry_ids);
    return all_follow;
}

bool counters_read_final(struct counters *counters, const struct gmon_recording *file,
                         struct gmon_recording *delta)
{
    const struct gmon_histogram *own = &counters->histogram;
    if (file->histograms.count != 1 || file->low != own->low || file->high != own->high ||
        file->histograms.items[0].bin_count != own->bin_count)
        return false;
    uint16_t *final_bins = allocate_zeroed(own->bin_count, sizeof *final_bins);
    uint32_t *entry_of_arc = allocate_zeroed(file->arcs.count + 1, sizeof *entry_of_arc);
    const bool follows =
        bins_follow(counters, file, final_bins) && arcs_follow(counters, file, entry_of_arc);
    if (follows) {
        begin_recording(counters, delta);
        for (uint32_t i = 0; i < own->bin_count; i++)
            report_bin(counters, i, final_bins[i], NULL, delta);
        for (size_t i = 0; i < file->arcs.count; i++) {
            const struct gmon_arc *arc = &file->arcs.items[i];
            if (entry_of_arc[i] == NO_ID)
                ARRAY_PUSH(counters->entries,
                           (struct entry){.from = arc->from + counters->param.bias,
                                          .self = arc->self + counters->param.bias});
            struct entry *entry = entry_of_arc[i] == NO_ID
                                      ? &ARRAY_LAST(counters->entries)
                                      : &counters->entries.items[entry_of_arc[i]];
            entry->count += (uint32_t)(arc->count - entry->count);
        }
        report_entries(counters, delta);
    }
    free(final_bins);
    free(entry_of_arc);
    return follows;
}

void counters_totals(const struct counters *counters, struct gmon_recording *totals)
{
    const uint64_t bias = counters->param.bias;
    begin_recording(counters, totals);
    ARRAY_EACH (bin, counters->bins)
        if (bin->total > bin->inherited)
            ARRAY_PUSH(totals->bins,
                       (struct gmon_bin){0, bin->index, bin->total - bin->inherited, 0});
    ARRAY_EACH (entry, counters->entries)
        if (entry->reported)
            ARRAY_PUSH(totals->arcs,
                       (struct gmon_arc){entry->from - bias, entry->self - bias, entry->reported});
}
