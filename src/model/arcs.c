#include "model/arcs.h"

enum { LONGEST_ENTRY = 5 + 10, FIRST_TIMED_BUDGET = 512 };

arc_id arcs_append(struct arcs *arcs, frame_id site, function_id callee)
{
    ARRAY_PUSH(arcs->arcs, (struct arc){.site = site, .callee = callee});
    return (arc_id)arcs->arcs.count - 1;
}

static arc_id intern(struct arcs *arcs, struct idmap *index, struct arc arc)
{
    const uint64_t key = (uint64_t)arc.site << 32 | arc.callee;
    arc_id id = idmap_get(index, key);
    if (id == NO_ID) {
        id = arcs_append(arcs, arc.site, arc.callee);
        arcs->arcs.items[id].is_reentry = arc.is_reentry;
        idmap_put(index, key, id);
    }
    return id;
}

arc_id arcs_intern(struct arcs *arcs, frame_id site, function_id callee)
{
    return intern(arcs, &arcs->index, (struct arc){site, callee, false});
}

arc_id arcs_intern_reentry(struct arcs *arcs, frame_id site, function_id callee)
{
    return intern(arcs, &arcs->reentry_index, (struct arc){site, callee, true});
}

static uint8_t *pack(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

static uint64_t unpack(const uint8_t **in)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        const uint8_t byte = *(*in)++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

/* An entry is the step from the last arc, modulo 2^32, then the amount. */
static void append(struct arc_batch *batch, const struct arc_amount *amounts, size_t count)
{
    ARRAY_RESERVE(batch->packed, batch->packed.count + count * LONGEST_ENTRY);
    uint8_t *out = batch->packed.items + batch->packed.count;
    arc_id last = batch->last_arc;
    for (size_t i = 0; i < count; i++) {
        out = pack(pack(out, amounts[i].arc - last), amounts[i].amount);
        last = amounts[i].arc;
    }
    batch->last_arc = last;
    batch->packed.count = (size_t)(out - batch->packed.items);
}

static void trim(struct arc_batch *batch)
{
    batch->packed.capacity = batch->packed.count;
    batch->packed.items = reallocate(batch->packed.items, batch->packed.count, 1);
}

void arc_batch_unpack(const struct arc_batch *batch, uint64_t *amounts)
{
    const uint8_t *in = batch->packed.items, *end = in + batch->packed.count;
    for (arc_id arc = 0; in < end;) {
        arc += (arc_id)unpack(&in);
        amounts[arc] += unpack(&in);
    }
}

struct arc_reader arc_batch_reader(const struct arc_batch *batch)
{
    return (struct arc_reader){batch->packed.items, batch->packed.items + batch->packed.count, 0};
}

bool arc_batch_next(struct arc_reader *reader, struct arc_amount *next)
{
    if (reader->at == reader->end)
        return false;
    next->arc = reader->arc += (arc_id)unpack(&reader->at);
    next->amount = unpack(&reader->at);
    return true;
}

/* `amounts` is all zeros before and after. */
static void absorb(struct arc_batch *into, struct arc_batch *from, uint64_t *amounts,
                   size_t arc_count)
{
    arc_batch_unpack(into, amounts);
    arc_batch_unpack(from, amounts);
    ARRAY_FREE(from->packed);
    into->packed.count = into->last_arc = 0;
    for (arc_id arc = 0; arc < arc_count; arc++) {
        if (amounts[arc])
            append(into, &(struct arc_amount){arc, amounts[arc]}, 1);
        amounts[arc] = 0;
    }
    trim(into);
}

/* A live run adds batches for ever. Pair up each thread's batches in the older half, which keeps
 * the recent past sharp and the memory level. */
static void merge_old_batches(struct arc_figures *figures)
{
    uint64_t *amounts = allocate_zeroed(figures->totals.count, sizeof *amounts);
    ARRAY(size_t) unpaired = {0}; /* by thread: a batch's position plus one */
    size_t kept = 0;
    for (size_t i = 0; i < figures->batches.count; i++) {
        struct arc_batch batch = figures->batches.items[i];
        if (batch.time != NO_TIME && i < figures->batches.count / 2) {
            ARRAY_EXTEND(unpaired, (size_t)batch.thread + 1);
            size_t *partner = &unpaired.items[batch.thread];
            if (*partner) {
                absorb(&figures->batches.items[*partner - 1], &batch, amounts,
                       figures->totals.count);
                *partner = 0;
                figures->timed_batches--;
                continue;
            }
            *partner = kept + 1;
        }
        figures->batches.items[kept++] = batch;
    }
    figures->batches.count = kept;
    figures->timed_budget = figures->timed_batches + figures->timed_batches / 4;
    ARRAY_FREE(unpaired);
    free(amounts);
}

static struct arc_batch *batch_for(struct arc_figures *figures, thread_id thread, uint64_t time)
{
    if (figures->batches.count) {
        struct arc_batch *last = &ARRAY_LAST(figures->batches);
        if (last->thread == thread && last->time == time)
            return last;
        trim(last);
    }
    if (time != NO_TIME &&
        ++figures->timed_batches > MAXIMUM(figures->timed_budget, FIRST_TIMED_BUDGET))
        merge_old_batches(figures);
    ARRAY_PUSH(figures->batches, (struct arc_batch){.thread = thread, .time = time});
    return &ARRAY_LAST(figures->batches);
}

void arcs_add(struct arcs *arcs, metric_id metric, thread_id thread, uint64_t time,
              const struct arc_amount *amounts, size_t count)
{
    if (!count)
        return;
    ARRAY_EXTEND(arcs->by_metric, (size_t)metric + 1);
    struct arc_figures *figures = &arcs->by_metric.items[metric];
    ARRAY_RESERVE(figures->totals, arcs->arcs.capacity);
    ARRAY_EXTEND(figures->totals, arcs->arcs.count);
    for (size_t i = 0; i < count; i++)
        figures->totals.items[amounts[i].arc] += amounts[i].amount;
    append(batch_for(figures, thread, time), amounts, count);
}

void arcs_delay(struct arcs *arcs, const int64_t *delays)
{
    ARRAY_EACH (figures, arcs->by_metric)
        ARRAY_EACH (batch, figures->batches)
            if (batch->time != NO_TIME)
                batch->time = (uint64_t)MAXIMUM((int64_t)batch->time + delays[batch->thread], 0);
}

void arcs_move_threads(struct arcs *arcs, const thread_id *heirs)
{
    ARRAY_EACH (figures, arcs->by_metric)
        ARRAY_EACH (batch, figures->batches)
            batch->thread = heirs[batch->thread];
}

const struct arc_figures *arcs_figures(const struct arcs *arcs, metric_id metric)
{
    const bool any = metric < arcs->by_metric.count && arcs->by_metric.items[metric].batches.count;
    return any ? &arcs->by_metric.items[metric] : NULL;
}

void arcs_free(struct arcs *arcs)
{
    ARRAY_EACH (figures, arcs->by_metric) {
        ARRAY_EACH (batch, figures->batches)
            ARRAY_FREE(batch->packed);
        ARRAY_FREE(figures->batches);
        ARRAY_FREE(figures->totals);
    }
    ARRAY_FREE(arcs->by_metric);
    ARRAY_FREE(arcs->arcs);
    idmap_free(&arcs->index);
    idmap_free(&arcs->reentry_index);
}
