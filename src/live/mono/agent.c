#include "live/mono/agent.h"

extern const char mono_agent[], mono_agent_end[];

bool mono_agent_preload(struct library *library, struct watched *watched, struct error *error)
{
    if (!library_place(library, "proftui-mono.so", mono_agent, mono_agent_end, error))
        return false;
    command_extend_variable(&watched->command, "LD_PRELOAD", ":", library->path);
    fact_text(&watched->profile->facts, "run", "preloaded_for_mono",
              "%s, through LD_PRELOAD, which is put back as it was before main", library->path);
    return true;
}

void mono_agent_remove(struct library *library, const struct watched *watched)
{
    if (watched->processes.list.count)
        library_remove_later(library);
    else
        library_remove(library);
}
