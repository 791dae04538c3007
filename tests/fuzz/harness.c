#include "tests/fuzz/harness.h"

#include <sys/mman.h>
#include <unistd.h>

#include "load/reader.h"
#include "query/query.h"
#include "report/output.h"
#include "report/snapshot/snapshot.h"

enum { VARIED_QUESTIONS = 6 };

/* What is asked follows from the input's bytes, so a failure repeats from the file alone. */
struct inquiry {
    uint64_t dice;
    const struct profile *profile;
    struct query_cache *current, *base;
    FILE *nowhere;
};

static uint32_t roll(struct inquiry *inquiry, size_t sides)
{
    inquiry->dice = hash_number(inquiry->dice + 1);
    return (uint32_t)(inquiry->dice % MAXIMUM(sides, 1));
}

static bool sometimes(struct inquiry *inquiry)
{
    return roll(inquiry, 4) == 0;
}

static const char *any_pattern(struct inquiry *inquiry)
{
    static const char *const patterns[] = {"a", "^[a-m]", "main", ".", "[0-9]", "^$"};
    return patterns[roll(inquiry, COUNT_OF(patterns))];
}

static const char *any_metric(struct inquiry *inquiry)
{
    const size_t count = inquiry->profile->metrics.count;
    return count ? inquiry->profile->metrics.items[roll(inquiry, count)].name : NULL;
}

static void vary_scope(struct inquiry *inquiry, struct scope *scope)
{
    scope->metric = any_metric(inquiry);
    scope->by = roll(inquiry, 2) ? BY_FUNCTION : roll(inquiry, GROUPING_COUNT);
    bool *const switches[] = {&scope->own, &scope->inlines, &scope->wrappers, &scope->idle,
                              &scope->fold_recursion};
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        *switches[i] = sometimes(inquiry);
    for (enum rule_kind kind = RULE_FOCUS; kind <= RULE_HIDE; kind++)
        if (sometimes(inquiry))
            scope->rules[scope->rule_count++] =
                (struct rule){.kind = kind, .text = any_pattern(inquiry)};
    if (sometimes(inquiry))
        scope->corrections[scope->correction_count++] =
            (struct correction){any_pattern(inquiry), sometimes(inquiry)};
    scope->thread_pattern = roll(inquiry, 8) ? NULL : any_pattern(inquiry);
    const struct samples *samples = &inquiry->profile->samples;
    const uint64_t eighth = (samples->last_time - samples->first_time) / 8;
    scope->from = sometimes(inquiry) ? eighth * roll(inquiry, 10) : 0;
    scope->to = sometimes(inquiry) ? scope->from + eighth * roll(inquiry, 8) + 1 : 0;
    scope->window = roll(inquiry, 8) ? 0 : eighth;
}

static void vary(struct inquiry *inquiry, struct request *request)
{
    vary_scope(inquiry, &request->scope);
    request->compare = roll(inquiry, 2);
    request->identifies = roll(inquiry, 2);
    request->sort = roll(inquiry, SORT_KEY_COUNT);
    request->filter = sometimes(inquiry) ? any_pattern(inquiry) : NULL;
    request->search = sometimes(inquiry) ? any_pattern(inquiry) : NULL;
    request->flat.columns = sometimes(inquiry) ? any_metric(inquiry) : NULL;
    request->flat.spare_columns = roll(inquiry, 3);
    request->flat.with_ratios = roll(inquiry, 2);
    request->tree.inverted = sometimes(inquiry);
    request->heap.picks_growth = sometimes(inquiry);
    request->lane_columns = roll(inquiry, 24);
    request->detail.with_neighbours = true;
}

static struct request plain_request(enum view view)
{
    return (struct request){.view = view,
                            .most_rows = 8,
                            .tree = {.all_open = true, .least_share = 0.05, .most_levels = 8},
                            .detail.timeline_columns = 16};
}

static void ask(struct inquiry *inquiry, const struct request *request, const char *format)
{
    struct answer *answer = run_query(inquiry->current, inquiry->base, request);
    if (!answer->refusal && request->view != VIEW_DETAIL)
        output_format_named(format)->write(inquiry->nowhere, answer);
    answer_free(answer);
}

static void ask_views(struct inquiry *inquiry)
{
    static const enum view views[] = {VIEW_FLAT,   VIEW_TREE, VIEW_DETAIL,  VIEW_THREADS, VIEW_HEAP,
                                      VIEW_SOURCE, VIEW_INFO, VIEW_SLOWEST, VIEW_TIMELINE};
    static const char *const formats[] = {"text", "tsv", "json"};
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        const struct request request = plain_request(views[i]);
        ask(inquiry, &request, "text");
    }
    for (size_t i = 0; i < VARIED_QUESTIONS; i++) {
        struct request request = plain_request(roll(inquiry, VIEW_COUNT));
        vary(inquiry, &request);
        ask(inquiry, &request, formats[roll(inquiry, COUNT_OF(formats))]);
    }
}

static int memory_file(const void *data, size_t size)
{
    const int fd = memfd_create("input", 0);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    return fd;
}

/* NULL if it cannot be read. With no format, the bytes say which. */
static struct load_context *load(const struct format *format, struct load_options options,
                                 const void *data, size_t size)
{
    options.keeps_trace = true;
    struct load_context *context = load_context_new(options);
    struct reader *reader =
        reader_open(context, input_from_fd(memory_file(data, size), "input"), format);
    struct error error;
    enum step step;
    while ((step = reader_step(reader, &error)) == STEP_MORE)
        continue;
    if (step == STEP_WAITING)
        abort();
    reader_close(reader);
    if (step == STEP_DONE)
        return context;
    load_context_free(context);
    return NULL;
}

/* Whatever could be read can be kept, and what is kept opens again. */
static struct load_context *through_snapshot(const struct profile *profile)
{
    char *data;
    size_t size;
    FILE *out = open_memstream(&data, &size);
    const struct export export = {profile, .request = &(struct request){0},
                                  .options.without_source = true};
    struct snapshot snapshot = {&export, .rank = UNKNOWN_NUMBER};
    write_snapshot(out, &snapshot);
    snapshot_clear(&snapshot);
    fclose(out);
    struct load_context *context = load(NULL, (struct load_options){0}, data, size);
    if (!context)
        abort();
    free(data);
    return context;
}

int fuzz_format(const struct format *format, struct load_options options, const uint8_t *data,
                size_t size)
{
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "w");
    if (!size || format->probe((struct bytes){data, MINIMUM(size, PROBE_SIZE)}) == PROBE_NO)
        return 0;
    struct load_context *context = load(format, options, data, size);
    if (!context)
        return 0;
    struct inquiry inquiry = {.dice = hash_bytes(data, size),
                              .profile = context->profile,
                              .current = query_cache_new(context->profile),
                              .nowhere = nowhere};
    /* The start of the input has some of its functions, threads and metrics, and lacks others. */
    struct load_context *base = roll(&inquiry, 2) ? NULL
                                : sometimes(&inquiry)
                                    ? through_snapshot(context->profile)
                                    : load(format, options, data, size - size / 3);
    inquiry.base = base ? query_cache_new(base->profile) : NULL;
    ask_views(&inquiry);
    query_cache_free(inquiry.current);
    if (base) {
        query_cache_free(inquiry.base);
        load_context_free(base);
    }
    load_context_free(context);
    return 0;
}
