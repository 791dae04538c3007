#include "live/rank.h"

#include <envz.h>
#include <string.h>

#include "base/array.h"

static const char *const rank_variables[] = {"PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                             "PALS_RANKID", "SLURM_PROCID"};

/* Slurm calls a batch script task 0 too, and so it does a shell or a step of one task. */
static bool is_lone_slurm_task(const char *variable, const char *rank)
{
    const char *step = getenv("SLURM_STEP_ID"), *tasks = getenv("SLURM_STEP_NUM_TASKS");
    /* The steps that srun did not start have ids just below 2^32. */
    const bool is_by_srun = step ? strtoul(step, NULL, 10) <= INT32_MAX : tasks != NULL;
    return strcmp(variable, "SLURM_PROCID") == 0 && strcmp(rank, "0") == 0 &&
           (!is_by_srun || (tasks && strcmp(tasks, "1") == 0));
}

int32_t own_rank(void)
{
    for (size_t i = 0; i < COUNT_OF(rank_variables); i++) {
        const char *rank = getenv(rank_variables[i]);
        if (rank && !is_lone_slurm_task(rank_variables[i], rank))
            return (int32_t)(strtol(rank, NULL, 10) & INT32_MAX);
    }
    return NO_RANK;
}

int32_t rank_in_environment(const struct text *environment)
{
    for (size_t i = 0; i < COUNT_OF(rank_variables); i++) {
        const char *rank = envz_get(environment->data, environment->length, rank_variables[i]);
        /* One that we have too was only inherited, from a batch job. */
        if (rank && !getenv(rank_variables[i]))
            return (int32_t)(strtol(rank, NULL, 10) & INT32_MAX);
    }
    return NO_RANK;
}
