#include "query/views/lanes.h"

#include <string.h>

#include "model/wall.h"
#include "query/views/spread.h"

enum { MOST_LANES = 2048 };
/* What a cell adds up: each state, MPI, and then the part of each that is in the subject. */
enum {
    IN_MPI = THREAD_STATE_COUNT,
    CELL_STATES,
    IN_SUBJECT = CELL_STATES,
    CELL_SUMS = 2 * CELL_STATES
};

/* A stripped MPI library names only its entry points, and a cut stack may lack even those. */
static bool is_mpi_function(const struct profile *profile, const struct function *function)
{
    const char *module = profile->modules.items[function->module].name;
    return strncasecmp(function->name, "mpi_", strlen("mpi_")) == 0 ||
           strncasecmp(function->name, "pmpi_", strlen("pmpi_")) == 0 ||
           starts_with(module, "libmpi") || starts_with(module, "libopen-pal");
}

bool *find_mpi_stacks(const struct profile *profile)
{
    bool *functions = allocate(profile->functions.count), any = false;
    for (function_id id = 0; id < profile->functions.count; id++)
        any |= functions[id] = is_mpi_function(profile, &profile->functions.items[id]);
    bool *stacks = any ? allocate_zeroed(profile->stacks.nodes.count, sizeof *stacks) : NULL;
    for (stack_id id = 1; stacks && id < profile->stacks.nodes.count; id++) {
        const struct stack *stack = &profile->stacks.nodes.items[id];
        stacks[id] =
            stacks[stack->parent] || functions[profile->frames.items[stack->frame].function];
    }
    free(functions);
    return stacks;
}

/* Only the time range applies: a thread's life is the same whichever functions are looked at. */
static struct scope scope_of_lives(const struct query *query)
{
    return (struct scope){.from = query->scope.from,
                          .to = query->scope.to,
                          .window = query->scope.window,
                          .idle = true};
}

void add_time_splits(struct query *query, const uint32_t *row_of_thread, const bool *mpi_stacks)
{
    const struct profile *profile = query->catalog->profile;
    const struct metric *chosen = &profile->metrics.items[query->metric];
    const metric_id wall = profile_find_wall(profile);
    const bool is_cpu_clock = chosen->unit == UNIT_SECONDS && chosen->tally == TALLY_SAMPLES &&
                              chosen->shape == SHAPE_STACKS;
    if (wall == NO_ID && !is_cpu_clock)
        return;
    const struct scope scope = scope_of_lives(query);
    struct selection selection;
    selection_init(&selection, profile, profile, wall != NO_ID ? wall : query->metric, &scope);
    EACH_SELECTED_ROW (row, &selection) {
        const struct series *series = &profile->samples.series.items[row->series];
        if (row_of_thread[series->thread] == NO_ID)
            continue;
        struct thread_row *split = query->answer->rows.items[row_of_thread[series->thread]].thread;
        const bool runs = series->state == THREAD_RUNNING;
        split->running = known_or_zero(split->running) + (runs ? row->value : 0);
        if (wall != NO_ID) {
            const bool is_ready = series->state == WAITING_CPU;
            split->ready = known_or_zero(split->ready) + (is_ready ? row->value : 0);
            split->waiting = known_or_zero(split->waiting) + (runs || is_ready ? 0 : row->value);
        }
        if (mpi_stacks)
            split->mpi =
                known_or_zero(split->mpi) + (runs && mpi_stacks[row->stack] ? row->value : 0);
    }
    selection_free(&selection);
}

struct lane_sums {
    const struct profile *profile;
    const uint32_t *row_of_thread;
    const bool *mpi_stacks, *subject_stacks;
    uint32_t columns;
    float (*cells)[CELL_SUMS]; /* by row, then column */
};

static void add_to_cell(void *state, uint32_t column, series_id id, stack_id stack, double amount)
{
    const struct lane_sums *sums = state;
    const struct series *series = &sums->profile->samples.series.items[id];
    const uint32_t row = sums->row_of_thread[series->thread];
    if (row >= MOST_LANES)
        return;
    float *cell = sums->cells[(size_t)row * sums->columns + column];
    const bool is_in_mpi =
        series->state == THREAD_RUNNING && sums->mpi_stacks && sums->mpi_stacks[stack];
    cell += is_in_mpi ? IN_MPI : series->state;
    *cell += (float)amount;
    cell[IN_SUBJECT] += !sums->subject_stacks || sums->subject_stacks[stack] ? (float)amount : 0;
}

static float whole_of(const float *cell)
{
    float whole = 0;
    for (int state = 0; state < CELL_STATES; state++)
        whole += cell[state];
    return whole;
}

struct lane_cell lane_cell_of(const float *times, int states, float full)
{
    const float most_of_it = 0.85F;
    float whole = 0;
    int longest = THREAD_RUNNING;
    for (int state = 0; state < states; state++) {
        whole += times[state];
        longest = times[state] > times[longest] ? state : longest;
    }
    if (whole <= 0)
        return (struct lane_cell){0};
    const bool is_mixed = times[longest] < whole * most_of_it;
    const int shown =
        is_mixed && times[THREAD_RUNNING] >= whole * (1 - most_of_it) ? THREAD_RUNNING : longest;
    const float part =
        shown == THREAD_RUNNING && (is_mixed || full > 0) ? times[shown] / MAXIMUM(full, whole) : 1;
    return (struct lane_cell){.state = (uint8_t)(shown == IN_MPI ? THREAD_RUNNING : shown),
                              .height = (uint8_t)(1 + (LANE_HEIGHT - 0.6F) * part),
                              .is_in_mpi = shown == IN_MPI,
                              .is_mixed = is_mixed};
}

static void fill_lane(struct lane_cell *lane, float (*cells)[CELL_SUMS], uint32_t columns,
                      float full)
{
    for (uint32_t column = 0; column < columns; column++) {
        const float *cell = cells[column];
        lane[column] = lane_cell_of(cell, CELL_STATES, full);
        const int shown = lane[column].is_in_mpi ? IN_MPI : lane[column].state;
        lane[column].is_in_subject = cell[IN_SUBJECT + shown] * 2 >= cell[shown];
    }
}

void add_lanes(struct query *query, const uint32_t *row_of_thread, const bool *mpi_stacks)
{
    struct answer *answer = query->answer;
    const struct profile *profile = query->catalog->profile;
    const uint32_t columns = MINIMUM(query->request->lane_columns, MOST_TIMELINE_COLUMNS);
    const metric_id wall = answer->metric.unit == UNIT_SECONDS ? profile_find_wall(profile) : NO_ID;
    if (!columns || answer->duration == UNKNOWN || can_show_growth(&answer->metric))
        return;
    struct scope scope = query->scope;
    scope.idle |= wall != NO_ID;
    scope = scope_of_subject(query, scope);
    struct lens lens;
    lens_init(&lens, query->catalog, wall != NO_ID ? wall : query->metric, &scope);
    bool *subject_stacks = lens_stack_mask(&lens);
    const size_t lanes = MINIMUM(answer->rows.count, MOST_LANES);
    struct lane_sums sums = {profile,    row_of_thread,
                             mpi_stacks, subject_stacks,
                             columns,    allocate_zeroed(lanes * columns, sizeof *sums.cells)};
    scope_range(&scope, answer->duration, &answer->threads.lanes_from, &answer->threads.lanes_to);
    spread_over_columns(&lens.selection, answer->threads.lanes_from, answer->threads.lanes_to,
                        columns, add_to_cell, &sums);

    float full = 0;
    for (size_t cell = 0; wall == NO_ID && cell < lanes * columns; cell++)
        full = MAXIMUM(full, whole_of(sums.cells[cell]));
    for (size_t row = 0; row < lanes; row++) {
        struct lane_cell *lane = arena_take(&answer->strings, columns * sizeof *lane);
        fill_lane(lane, sums.cells + row * columns, columns, full);
        answer->rows.items[row].thread->lane = lane;
    }
    answer->threads.lane_columns = columns;
    free(sums.cells);
    free(subject_stacks);
    lens_free(&lens);
}
