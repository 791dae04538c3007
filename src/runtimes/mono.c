#include "live/mono/agent.h"
#include "live/runtimes/launcher.h"
#include "mono_agent/protocol.h"

static bool ask_for_map(struct runtime_launch *launch)
{
    launch_add_to_variable(launch, "MONO_ENV_OPTIONS", " ", "--jitmap");
    return true;
}

/* Its compiled code has no unwind tables. */
static void *prepare(struct runtime_launch *launch)
{
    launch_add_to_variable(launch, "MONO_DEBUG", ",", "disable_omit_fp");
    struct library *agent = allocate_zeroed(1, sizeof *agent);
    struct error error;
    if (!mono_agent_preload(agent, launch->watched, &error))
        note_set(
            &launch->watched->profile->notes, NOTE_LIVE_LIMITED, "mono",
            "Mono's methods have no lines, and the latest have names only after a normal exit. %s",
            error.text);
    return agent;
}

static void clean_up(void *agent, struct watched *watched)
{
    mono_agent_remove(agent, watched);
    free(agent);
}

static const struct runtime_launcher launcher = {
    .users_settings = STRINGS("--jitmap"),
    .ask_for_map = ask_for_map,
    .map_names = STRINGS("_trampoline", "(wrapper "),
    .side_files = {{MONO_MAP_PREFIX, ".map", .is_from_library = true}},
    .prepare = prepare,
    .clean_up = clean_up,
};

const struct runtime_traits mono_runtime = {
    .name = "Mono",
    .programs = STRINGS("mono", "mono-sgen", "mono-boehm", "mono32", "mono64"),
    .libraries = STRINGS("libmonosgen[-.]*"),
    .symbols = STRINGS("mono_gc_collect"),
    .launcher = &launcher,
    .heap_remedy = "For its objects, make `mono` the command that proftui launches.",
    .modules = STRINGS("mscorlib", "libmono-", "libMonoPosixHelper", "proftui-mono"),
    .namespaces = STRINGS("string:", "object:", "char:", "byte:", "int:", "uint:", "long:",
                          "ulong:", "double:", "single:", "Interop:", "Interop/"),
    .collector = STRINGS("sgen_", "mono_gc_"),
    .housekeeping_threads = STRINGS("Finalizer", "SGen worker"),
};
