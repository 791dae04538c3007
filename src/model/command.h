/* command.h - a command that we launched, and what became of it. */
#ifndef PROFTUI_MODEL_COMMAND_H
#define PROFTUI_MODEL_COMMAND_H

#include <stdbool.h>
#include <stdint.h>

enum command_state { COMMAND_RUNNING, COMMAND_EXITED, COMMAND_KILLED };

/* How to run it again so that the time that was not sampled is. All zeros if nothing would help. */
struct better_run {
    bool by_timer;
    bool with_dwarf_stacks; /* which takes Python from the timer to the perf sampler */
    uint32_t frequency;     /* or 0 for the same */
};

static inline bool is_better_run(struct better_run run)
{
    return run.by_timer || run.with_dwarf_stacks || run.frequency;
}

struct command_run {
    char *const *argv; /* as the user gave it, up to a NULL; itself NULL if nothing was launched */
    enum command_state state;
    int code;                    /* the exit status, or the signal */
    bool was_stopped;            /* by us, so however it ended, it did not fail */
    uint64_t wall, user, system; /* in nanoseconds, with its descendants */
    struct better_run better_run;
};

static inline bool command_failed(const struct command_run *run)
{
    return !run->was_stopped && run->code != 0;
}

#endif
