/* The details of a kind of wait, or of one object: who waited, what for, and who held it. */
#include <string.h>

#include "model/runtime.h"
#include "model/wall.h"
#include "query/labels/ownership.h"
#include "query/views/view.h"

enum { MOST_ROWS = 40, NEAR_FRAMES = 8 };

/* A stack in a few words. */
struct stack_summary {
    label_id wait; /* its kind, or NO_ID if the thread runs */
    label_id call; /* of the C library's function that the program called; or NO_ID */
    label_id own,
        outermost; /* of the program's own functions; failing those, the nearest there is */
};

struct detail_sum {
    uint64_t value;
    const char *name, *text;
    label_id label;
};

struct detail_sums {
    ARRAY(struct detail_sum) list;
    struct idmap places;
};

static struct stack_summary summarise_stack(struct query *query, stack_id stack)
{
    struct catalog *catalog = query->catalog;
    const struct profile *profile = catalog->profile;
    struct stack_summary summary = {NO_ID, NO_ID, NO_ID, NO_ID};
    label_id nearest = NO_ID, named = NO_ID;
    size_t depth = 0;
    for (; stack != STACK_ROOT; stack = profile->stacks.nodes.items[stack].parent) {
        const label_id label = catalog_label(
            catalog, profile->frames.items[profile->stacks.nodes.items[stack].frame].function);
        const struct label *described = catalog_describe(catalog, label);
        if (described->flags & LABEL_WAIT) {
            summary.wait = label;
        } else if (nearest == NO_ID && is_runtime_module(described->module)) {
            summary.call = label;
        } else {
            nearest = nearest == NO_ID ? label : nearest;
            if (depth++ < NEAR_FRAMES && named == NO_ID && *described->module &&
                !is_runtime_module(described->module) &&
                !(described->flags & (LABEL_UNNAMED | LABEL_UNKNOWN)))
                named = label;
            if (*described->module && is_own_label(catalog, &query->scope, label)) {
                summary.own = summary.own == NO_ID ? label : summary.own;
                summary.outermost = label;
            }
        }
    }
    summary.own = summary.own != NO_ID ? summary.own : nearest != NO_ID ? nearest : summary.call;
    /* In stripped code, "sqlite3PagerSync" says more than "sqlite3+0x20080". */
    if (named != NO_ID && named != summary.outermost &&
        catalog_describe(catalog, summary.own)->flags & LABEL_UNNAMED)
        summary.own = named;
    return summary;
}

static const char *name_of(const struct query *query, label_id label)
{
    return label == NO_ID ? NULL : catalog_describe(query->catalog, label)->name;
}

/* The name that a program calls it by, where glibc's debug symbols have "___pthread_mutex_lock". */
static const char *call_name(const char *name)
{
    for (bool is_alias = true; is_alias;) {
        name += strspn(name, "_");
        is_alias = starts_with(name, "GI_") || starts_with(name, "libc_");
        name += is_alias ? strcspn(name, "_") : 0;
    }
    return name;
}

static void add_sum(struct detail_sums *sums, struct detail_sum more)
{
    const uint64_t key = hash_pair(hash_string(more.name), hash_string(more.text));
    const uint32_t place = idmap_get(&sums->places, key);
    if (place != NO_ID) {
        sums->list.items[place].value += more.value;
        return;
    }
    idmap_put(&sums->places, key, (uint32_t)sums->list.count);
    ARRAY_PUSH(sums->list, more);
}

static int largest_first(const void *left, const void *right)
{
    const struct detail_sum *a = left, *b = right;
    return a->value != b->value ? COMPARE(b->value, a->value) : strcmp(a->name, b->name);
}

static void finish_sums(struct detail_sums *sums)
{
    ARRAY_SORT(sums->list, largest_first);
    idmap_free(&sums->places);
}

/* The selection's rows, one for each series and stack. */
static struct row_span sum_by_stack(const struct selection *selection, const bool *mask)
{
    ARRAY(struct sample_row) sums = {0};
    struct idmap places = {0};
    EACH_SELECTED_ROW (row, selection) {
        const uint64_t key = (uint64_t)row->series << 32 | row->stack;
        if (mask && !mask[row->stack])
            continue;
        if (idmap_get(&places, key) != NO_ID) {
            sums.items[idmap_get(&places, key)].value += row->value;
        } else {
            idmap_put(&places, key, (uint32_t)sums.count);
            ARRAY_PUSH(sums, *row);
        }
    }
    idmap_free(&places);
    return (struct row_span){sums.items, sums.count};
}

/* Threads that have not named themselves are better told apart by the function that they started
 * in. */
static const char *holder_name(const struct query *query, const struct thread *thread,
                               struct stack_summary summary)
{
    bool has_own_name = thread->name;
    ARRAY_EACH (other, query->catalog->profile->threads)
        if (has_own_name && other != thread && other->pid == thread->pid && other->name &&
            strcmp(other->name, thread->name) == 0)
            has_own_name = other->tid != other->pid && thread->tid != thread->pid;
    return !has_own_name && summary.outermost != NO_ID ? name_of(query, summary.outermost)
           : thread->name                              ? thread->name
                                                       : "another thread";
}

/* Each sum's name is an object, and its text a holder. The largest comes first. */
static struct detail_sums sum_holders(struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    const metric_id blocking = profile_find_metric(profile, MEASURE_BLOCKING);
    struct detail_sums sums = {0};
    if (blocking == NO_ID)
        return sums;
    const struct scope *given = &query->scope;
    struct selection selection;
    selection_init(
        &selection, profile, profile, blocking,
        &(struct scope){
            .from = given->from, .to = given->to, .window = given->window, .type = given->type});
    const struct row_span rows = sum_by_stack(&selection, NULL);
    ARRAY_EACH (row, rows) {
        const struct series *series = &profile->samples.series.items[row->series];
        const struct thread *thread = &profile->threads.items[series->thread];
        const struct stack_summary summary = summarise_stack(query, row->stack);
        const char *holder = holder_name(query, thread, summary),
                   *function = name_of(query, summary.own);
        const bool is_known = thread->tid != UNKNOWN_NUMBER || thread->merged;
        const bool has_place =
            is_known && function && *function != '[' && strcmp(function, holder) != 0;
        const char *text =
            arena_format(&query->answer->strings, "%s%s%s", is_known ? holder : "an unknown thread",
                         has_place ? " in " : "", has_place ? function : "");
        add_sum(&sums, (struct detail_sum){row->value, series_type_name(profile, series), text,
                                           has_place ? summary.own : NO_ID});
    }
    free((void *)rows.items);
    selection_free(&selection);
    finish_sums(&sums);
    return sums;
}

static void add_rows(struct query *query, struct detail_sums *sums, uint32_t flags)
{
    for (size_t i = 0; i < MINIMUM(sums->list.count, MOST_ROWS); i++) {
        const struct detail_sum *sum = &sums->list.items[i];
        struct row row =
            sum->label == NO_ID ? named_row(query, sum->name) : label_row(query, sum->label);
        row.name = sum->name;
        row.source.text = sum->text;
        row.cost.self = row.cost.total = sum->value;
        row.flags |= flags;
        ARRAY_PUSH(query->answer->rows, row);
    }
    ARRAY_FREE(sums->list);
}

static void name_chief_holder(struct query *query, struct detail_sum *object,
                              const struct detail_sums *holders)
{
    const struct detail_sum *chief = NULL;
    uint64_t all = 0;
    ARRAY_EACH (holder, holders->list) {
        if (strcmp(holder->name, object->name) != 0)
            continue;
        chief = chief ? chief : holder;
        all += holder->value;
    }
    if (!chief)
        return;
    if (chief->value >= all - all / 10)
        object->text = arena_format(&query->answer->strings, ", held by %s", chief->text);
    else
        object->text = arena_format(&query->answer->strings, ", held by %s (%.0f%%) and others",
                                    chief->text, 100 * (double)chief->value / (double)all);
}

void add_wait_details(struct query *query)
{
    const struct profile *profile = query->catalog->profile;
    const struct lens *lens = &query->sides[CURRENT]->lens;
    const bool is_of_object = query->request->detail.is_of_object;
    struct detail_sums callers = {0}, objects = {0}, holders = sum_holders(query);
    bool *mask = lens_stack_mask(lens);
    const struct row_span rows = sum_by_stack(&lens->selection, mask);
    ARRAY_EACH (row, rows) {
        const function_id leaf =
            profile->frames.items[profile->stacks.nodes.items[row->stack].frame].function;
        if (!is_of_object && catalog_label(query->catalog, leaf) != query->subject)
            continue;
        const struct series *series = &profile->samples.series.items[row->series];
        const struct stack_summary summary = summarise_stack(query, row->stack);
        const bool has_call = summary.wait != NO_ID && summary.call != NO_ID &&
                              summary.call != summary.own && series->state != WAITING_CPU;
        if (summary.own != NO_ID)
            add_sum(&callers, (struct detail_sum){
                                  row->value, name_of(query, summary.own),
                                  has_call ? arena_format(&query->answer->strings, ", in %s",
                                                          call_name(name_of(query, summary.call)))
                                           : "",
                                  summary.own});
        if (series->type != NO_ID && !is_of_object)
            add_sum(&objects,
                    (struct detail_sum){row->value, series_type_name(profile, series), "", NO_ID});
    }
    finish_sums(&callers);
    finish_sums(&objects);
    add_rows(query, &callers, ROW_CALLER);
    ARRAY_EACH (object, objects.list)
        if (lens->selection.metric.measure == MEASURE_WALL)
            name_chief_holder(query, object, &holders);
    add_rows(query, &objects, 0);
    ARRAY_EACH (holder, holders.list)
        *holder = (struct detail_sum){holder->value, holder->text, "", holder->label};
    holders.list.count = is_of_object ? holders.list.count : 0;
    add_rows(query, &holders, 0);
    free((void *)rows.items);
    free(mask);
}
