#include "tests/fuzz/harness.h"

#include <sys/mman.h>
#include <unistd.h>

#include "load/reader.h"
#include "query/query.h"
#include "report/report.h"

static void ask_views(struct profile *profile)
{
    static const enum view views[] = {VIEW_FLAT, VIEW_TREE,   VIEW_DETAIL, VIEW_THREADS,
                                      VIEW_HEAP, VIEW_SOURCE, VIEW_INFO};
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "w");
    struct query_cache *cache = query_cache_new(profile);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        const struct request request = {
            .view = views[i],
            .most_rows = 8,
            .tree = {.all_open = true, .least_share = 0.05, .most_levels = 8},
            .detail.timeline_columns = 16};
        struct answer *answer = run_query(cache, NULL, &request);
        if (!answer->refusal && request.view != VIEW_DETAIL)
            write_text_report(nowhere, answer);
        answer_free(answer);
    }
    query_cache_free(cache);
}

int fuzz_format(const struct format *format, struct load_options options, const uint8_t *data,
                size_t size)
{
    if (!size || format->probe((struct bytes){data, MINIMUM(size, PROBE_SIZE)}) == PROBE_NO)
        return 0;
    const int fd = memfd_create("input", 0);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    struct load_context *context = load_context_new(options);
    struct reader *reader = reader_open(context, input_from_fd(fd, "input"), format);
    struct error error;
    enum step step;
    while ((step = reader_step(reader, &error)) == STEP_MORE)
        continue;
    if (step == STEP_WAITING)
        abort();
    reader_close(reader);
    if (step == STEP_DONE)
        ask_views(context->profile);
    load_context_free(context);
    return 0;
}
