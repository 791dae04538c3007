#include "live/runtimes/launcher.h"

/* 1 would also copy all compiled code into a jitdump file. */
static bool ask_for_map(struct runtime_launch *launch)
{
    launch_add_to_variable(launch, "DOTNET_PerfMapEnabled", "", "3");
    return true;
}

static const struct runtime_launcher launcher = {
    .users_settings = STRINGS("_PerfMapEnabled="),
    .ask_for_map = ask_for_map,
    .map_names = STRINGS(" stub ", " stub<", "System.Private.CoreLib"),
    /* An older .NET writes these too, whatever the setting's value. */
    .side_files = {{"perfinfo-", .ending = ".map"}, {"jit-", .ending = ".dump"}},
};

const struct runtime_traits dotnet_runtime = {
    .name = ".NET",
    .programs = STRINGS("dotnet"),
    .libraries = STRINGS("libcoreclr.*"),
    .launcher = &launcher,
    .heap_remedy = "For its objects, use dotnet-gcdump.",
    .modules = STRINGS("libclrjit.", "libhostfxr.", "libhostpolicy.", "libSystem."),
    .namespaces = STRINGS("System.", "Microsoft."),
    .housekeeping_threads = STRINGS(".NET Finalizer", ".NET Tiered*", ".NET EventPipe",
                                    ".NET Debug*", ".NET SynchM*", ".NET SigHandler"),
};
