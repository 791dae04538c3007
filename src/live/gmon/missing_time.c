#include "live/gmon/missing_time.h"

#include "model/repeats.h"

enum { MOST_LISTED = 12, MOST_NAMED = 4, NOTE_LINE = 76 };

struct module_time {
    const char *module;
    uint64_t time;
};

struct module_times {
    ARRAY(struct module_time) list;
    uint64_t overhead; /* in libc, counting calls */
    bool were_sampled;
};

static int compare_module_times(const void *a, const void *b)
{
    return COMPARE(((const struct module_time *)b)->time, ((const struct module_time *)a)->time);
}

/* NO_ID until it has samples. */
static metric_id clock_metric(const struct profile *profile)
{
    for (metric_id id = 0; id < profile->metrics.count; id++)
        if (strcmp(profile->metrics.items[id].name, CLOCK_METRIC) == 0 &&
            profile_metric_total(profile, id).count)
            return id;
    return NO_ID;
}

/* The sampler's self time in each module that gmon does not cover, costliest first. */
static struct module_times find_module_times(const struct gmon_collection *collection)
{
    const struct profile *profile = collection->context->profile;
    const metric_id clock = clock_metric(profile);
    struct module_times others = {.were_sampled = clock != NO_ID};
    uint64_t *function_times = allocate_zeroed(profile->functions.count, sizeof *function_times);
    uint64_t *times = allocate_zeroed(profile->modules.count, sizeof *times);
    ARRAY_EACH (row, profile->samples.rows) {
        const struct series *series = &profile->samples.series.items[row->series];
        if (series->metric != clock || thread_run(profile, series->thread) + 1 < profile->run_count)
            continue;
        const frame_id leaf = profile->stacks.nodes.items[row->stack].frame;
        function_times[profile->frames.items[leaf].function] += row->value;
    }
    for (function_id id = 0; id < profile->functions.count; id++) {
        const struct function *function = &profile->functions.items[id];
        times[function->module] += function_times[id];
        if (function_times[id] && gmon_is_overhead(function->name))
            others.overhead += function_times[id];
    }
    free(function_times);
    ARRAY_EACH (program, collection->programs)
        times[(*program)->module] = 0;
    for (module_id id = 0; id < profile->modules.count; id++) {
        const char *name = profile->modules.items[id].name;
        if (times[id])
            ARRAY_PUSH(others.list, (struct module_time){*name ? name : UNKNOWN_NAME, times[id]});
    }
    free(times);
    ARRAY_SORT(others.list, compare_module_times);
    return others;
}

static uint64_t sum_of(const struct module_times *others)
{
    uint64_t sum = 0;
    ARRAY_EACH (other, others->list)
        sum += other->time;
    return sum;
}

/* Two samplers never quite agree, and a static link has the kernel's time in both. The parts are
 * made to fit the whole that they explain. */
static void fit_module_times(struct module_times *others, uint64_t whole)
{
    const uint64_t sum = sum_of(others);
    ARRAY_EACH (other, others->list)
        if (sum > whole)
            other->time = (uint64_t)((double)other->time * (double)whole / (double)sum);
    while (others->list.count && !ARRAY_LAST(others->list).time)
        others->list.count--;
}

static void add_module_time(struct text *text, struct module_time other)
{
    text_format(text, "%s %s", other.module, figure_time(other.time).text);
}

static void add_headline(struct text *note, const char *name, uint64_t outside, uint64_t waiting,
                         const struct module_times *others)
{
    if (!outside) {
        text_format(note, "%s of the run was spent waiting, which gmon does not sample. ",
                    figure_time(waiting).text);
        return;
    }
    text_format(note, "%s more CPU time was spent outside %s", figure_time(outside).text, name);
    if (others->list.count &&
        note->length + strlen(others->list.items[0].module) < NOTE_LINE - 12) {
        text_add(note, ": ");
        add_module_time(
            note, others->overhead > outside / 2
                      ? (struct module_time){"mcount (-pg)", MINIMUM(others->overhead, outside)}
                      : others->list.items[0]);
    }
    text_add(note, ". ");
}

static void add_explanation(struct text *note, const struct watched *watched, uint64_t sampled,
                            const struct module_times *others)
{
    text_format(note, "The run took %s of wall time, %s user and %s system, and gmon sampled %s. ",
                figure_time(watched->wall).text, figure_time(watched->processes.cpu.user).text,
                figure_time(watched->processes.cpu.system).text, figure_time(sampled).text);
    for (size_t i = 0; i < MINIMUM(others->list.count, MOST_NAMED); i++) {
        text_add(note, i                   ? ", "
                       : !watched->program ? "Outside it, since attaching: "
                                           : "Outside it: ");
        add_module_time(note, others->list.items[i]);
    }
    text_add(note, others->list.count ? ". " : "");
    if (others->overhead > watched->processes.cpu.user / 50)
        text_format(note, "%s of it is mcount, the cost of -pg itself. ",
                    figure_time(others->overhead).text);
    text_add(note, others->were_sampled
                       ? "The metric cpu-clock (-m cpu-clock) covers libraries too."
                       : "Link with -static to bring shared libraries into gmon's range.");
}

void describe_missing_time(const struct gmon_collection *collection, const struct watched *watched,
                           uint64_t fork_time)
{
    struct profile *profile = collection->context->profile;
    struct facts *facts = &profile->facts;
    const uint64_t cpu = watched->processes.cpu.user + watched->processes.cpu.system;
    uint64_t sampled = 0;
    ARRAY_EACH (program, collection->programs)
        sampled += (*program)->sampled_time;
    const uint64_t outside = cpu - MINIMUM(cpu, sampled);
    struct module_times others = find_module_times(collection);
    fit_module_times(&others, outside);
    fact_amount(facts, "run", "sampled_by_gmon", sampled, UNIT_SECONDS);
    fact_amount(facts, "run", "not_sampled_by_gmon", outside, UNIT_SECONDS);
    fact_list_clear(facts, "run", "outside_the_executable");
    for (size_t i = 0; i < MINIMUM(others.list.count, MOST_LISTED); i++)
        fact_list_add(facts, "run", "outside_the_executable", "%s %s", others.list.items[i].module,
                      figure_time(others.list.items[i].time).text);

    /* Anything less is within the noise of sampling at 100 Hz. */
    const bool misses_cpu = outside > cpu / 20 + 30 * MILLISECOND;
    if (misses_cpu || watched->waiting > watched->wall / 5 + 100 * MILLISECOND) {
        struct text note = {0};
        const char *name = profile->modules.items[collection->programs.items[0]->module].name;
        /* A fork's last moments are not seen, but the sampler shows what else there was. */
        const bool is_in_forks = fork_time > outside / 2 || (fork_time && others.were_sampled &&
                                                             sum_of(&others) < outside / 2);
        if (misses_cpu && is_in_forks)
            text_format(
                &note,
                "%s more CPU time was spent, mostly in forks of %s, which gmon does not sample. ",
                figure_time(outside).text, name);
        else
            add_headline(&note, name, misses_cpu ? outside : 0, watched->waiting, &others);
        add_explanation(&note, watched, sampled, &others);
        struct note *added =
            note_set(&profile->notes, NOTE_UNSAMPLED, "gmon", "%s", text_string(&note));
        added->metric = collection->programs.items[0]->time_metric;
        added->share = misses_cpu ? (double)outside / (double)cpu
                                  : (double)watched->waiting / (double)watched->wall;
        text_free(&note);
    } else {
        note_withdraw(&profile->notes, NOTE_UNSAMPLED, "gmon");
    }
    ARRAY_FREE(others.list);
}
