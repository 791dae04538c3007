/* Takes proftui's own arguments, and prints the answer to each of many questions about that
 * one profile. With -o it then writes the file, so a live run can be held against its snapshot. */
#include <inttypes.h>
#include <unistd.h>

#include "base/system.h"
#include "options.h"

enum { COLUMNS = 60, MOST_SUBJECTS = 25 };

/* What only the viewer shows. */
static void print_pictures(const struct answer *answer)
{
    for (uint32_t column = 0; column < answer->timeline.columns; column++)
        printf(" %" PRIu64, answer->timeline.costs[column]);
    ARRAY_EACH (row, answer->rows) {
        const struct lane_cell *lane =
            answer->view->rows == ROWS_THREADS ? row->thread->lane : NULL;
        for (uint32_t column = 0; lane && column < answer->threads.lane_columns; column++)
            printf(" %d/%d", lane[column].state, lane[column].height);
        if (answer->view->rows == ROWS_LABELS)
            printf(" %" PRIx64, row->identity);
    }
}

static void ask(struct session *session, const char *name, struct request request)
{
    request.identifies = request.tree.all_open = request.lists_runs = true;
    request.compare = session_status(session).base_is_given;
    request.lane_columns = request.detail.timeline_columns = COLUMNS;
    struct answer *answer = session_query(session, &request);
    printf("\f%s %s %s %" PRIx64 "\n", view_traits[request.view].name, name,
           request.scope.metric ? request.scope.metric : "", request.subject);
    if (answer->refusal) {
        puts(answer->refusal);
    } else {
        if (request.view != VIEW_DETAIL)
            write_json_report(stdout, answer);
        print_pictures(answer);
    }
    answer_free(answer);
}

static void ask_of_functions(struct session *session, struct scope scope)
{
    struct answer *flat = session_query(
        session, &(struct request){.scope = scope, .identifies = true, .most_rows = MOST_SUBJECTS});
    ARRAY_EACH (row, flat->rows) {
        if (!row->cost.self && !known_or_zero(row->cost.total))
            continue;
        struct request request = {.view = VIEW_SOURCE, .scope = scope, .subject = row->identity};
        ask(session, scope.inlines ? "inlined" : "plain", request);
        request.source.nests_inlined = true;
        ask(session, scope.inlines ? "inlined and nested" : "nested", request);
    }
    answer_free(flat);
}

static void ask_of_metric(struct session *session, const char *metric, uint64_t duration)
{
    const struct scope plain = {.metric = metric};
    const struct scope all = {.metric = metric, .inlines = true, .wrappers = true, .idle = true};
    const struct scope middle = {.metric = metric, .from = duration / 3, .to = duration / 3 * 2};
    for (enum view view = 0; view < VIEW_COUNT; view++) {
        if (view_traits[view].needs_no_metric)
            continue;
        ask(session, "plain", (struct request){.view = view, .scope = plain});
        ask(session, "all", (struct request){.view = view, .scope = all});
        if (duration != UNKNOWN)
            ask(session, "middle", (struct request){.view = view, .scope = middle});
    }
    for (enum grouping by = 0; by < GROUPING_COUNT; by++)
        ask(session, grouping_names[by],
            (struct request){.view = groups_threads(by) ? VIEW_THREADS : VIEW_FLAT,
                             .scope = {.metric = metric, .by = by}});
    ask(session, "own", (struct request){.scope = {.metric = metric, .own = true}});
    ask_of_functions(session, plain);
    ask_of_functions(session, all);
}

static void ask_of_shot(struct session *session, size_t shot)
{
    struct request request = {.view = VIEW_HEAP, .heap = {.shot = shot, .base_shot = shot - 1}};
    char *name = format_string("shot %zu", shot);
    ask(session, name, request);
    request.most_rows = MOST_SUBJECTS;
    struct answer *types = session_query(session, &request);
    request.heap.holder_count = 1;
    ARRAY_EACH (type, types->rows) {
        request.heap.holders[0] = type->name;
        ask(session, name, request);
    }
    answer_free(types);
    free(name);
}

static void ask_all(struct session *session)
{
    ask(session, "plain", (struct request){.view = VIEW_INFO});
    ask(session, "plain", (struct request){.view = VIEW_HEAP});
    struct answer *info = session_query(session, &(struct request){.view = VIEW_INFO});
    ARRAY_EACH (metric, info->metrics)
        ask_of_metric(session, metric->name, info->duration);
    for (size_t shot = 1; shot <= info->shot_count; shot++)
        ask_of_shot(session, shot);
    answer_free(info);
}

int main(int count, char **arguments)
{
    static struct options options;
    static struct error error;
    options_init(&options);
    if (!options_parse(&options, count, arguments, &error))
        return fprintf(stderr, "%s\n", error.text), 2;
    options.session.target.output_fd = STDERR_FILENO;
    struct session *session = session_new(&options.session);
    enum step step;
    while ((step = session_step(session, &error)) == STEP_MORE || step == STEP_WAITING)
        if (step == STEP_WAITING)
            session_wait(session, -1, -1);
    bool is_done = step == STEP_DONE && session_finish(session, &error);
    if (is_done)
        ask_all(session);
    if (is_done && options.output.path)
        is_done = session_write(session, &options.request, &options.output, NULL, &error);
    if (!is_done)
        fprintf(stderr, "%s\n", error.text);
    session_free(session);
    options_free(&options);
    return !is_done;
}
