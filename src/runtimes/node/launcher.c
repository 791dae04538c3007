#include "live/runtimes/launcher.h"

#include <unistd.h>

#include "runtimes/node/node.h"

enum { LAST_NODE_WITHOUT_LOG = 22, LONGEST_ANSWER = 64 * 1024 };

static bool opens_log(const char *program)
{
    const char *node = runtime_of_file(base_name(program)) == RUNTIME_NODE ? program : "node";
    struct text version = {0};
    const bool is_old = run_program((const char *[]){node, "--version", NULL}, LONGEST_ANSWER,
                                    &version, NULL) == 0 &&
                        starts_with(text_string(&version), "v") &&
                        strtol(version.data + 1, NULL, 10) <= LAST_NODE_WITHOUT_LOG;
    text_free(&version);
    return !is_old;
}

/* A worker thread refuses V8's options in process.execArgv, and the variable cannot name a log.
 * Plain --perf-basic-prof opens one in the working folder, or failing that on standard output. */
static bool ask_for_map(struct runtime_launch *launch)
{
    if (access(".", W_OK) != 0 && opens_log(launch->watched->program)) {
        note_set(&launch->watched->profile->notes, NOTE_LIVE_LIMITED, "node",
                 "JavaScript functions have no names: asked for them in a read-only folder, this "
                 "Node would print a log in the program's output. Start it in a folder that you "
                 "can write to.");
        return false;
    }
    launch_add_to_variable(launch, "NODE_OPTIONS", " ",
                           "--perf-basic-prof-only-functions --interpreted-frames-native-stack");
    return true;
}

/* Newer Nodes open V8's log along with the map. `node --prof` puts more kinds of line in it. */
static bool is_bare_log(const char *content)
{
    for (const char *end; (end = strchr(content, '\n')); content = end + 1)
        if (!starts_with_any(content, STRINGS("v8-", "new,", "delete,", "heap-")))
            return false;
    return true;
}

const struct runtime_launcher node_launcher = {
    .users_settings = STRINGS("-perf-basic-prof", "-perf_basic_prof", "--perf-prof", "--perf_prof"),
    .ask_for_map = ask_for_map,
    .map_names = STRINGS(" node:", " Builtin:", "LazyCompile:"),
    .side_files = {{"isolate-", "-v8.log", .is_in_working_folder = true, .is_ours = is_bare_log}},
};
