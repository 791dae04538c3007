#include "load/mlpd/methods.h"

#include "base/text.h"
#include "load/native/mono_frames.h"

#define NATIVE_WRAPPER "(wrapper managed-to-native) "

static function_id unknown_function(struct methods *methods)
{
    return profile_function(methods->profile, NO_MODULE, UNKNOWN_NAME);
}

frame_id methods_add(struct methods *methods, uint64_t id)
{
    const frame_id frame = profile_add_frame(methods->profile, unknown_function(methods));
    idmap_put(&methods->frames, id, frame);
    ARRAY_EXTEND(methods->of_frame, (size_t)frame + 1);
    methods->of_frame.items[frame].id = id;
    methods->unnamed++;
    return frame;
}

/* THREAD_RUNNING if it is not known to sleep. */
static enum thread_state wait_of_call(const char *native_call)
{
    static const struct {
        const char *start;
        enum thread_state state;
    } calls[] = {
        {"System.Threading.Thread:Sleep", WAITING_SLEEP},
        {"System.Threading.Thread:Join", WAITING_JOIN},
        {"System.Threading.WaitHandle:Wait", WAITING_CONDITION},
        {"System.Threading.WaitHandle:SignalAndWait", WAITING_CONDITION},
        {"System.Threading.Monitor:Monitor_wait", WAITING_CONDITION},
        {"System.Threading.Monitor:try_enter", WAITING_LOCK},
        {"System.Threading.Monitor:Enter", WAITING_LOCK},
        {"object:__icall_wrapper_mono_monitor_enter_internal", WAITING_LOCK},
        {"object:__icall_wrapper_mono_monitor_enter_v4_internal", WAITING_LOCK},
        {"System.Diagnostics.Process:WaitForExit", WAITING_CHILD},
        {"System.GC:WaitForPendingFinalizers", WAITING_CONDITION},
        {"System.Net.Sockets.Socket:Accept_", WAITING_NETWORK},
        {"System.Net.Sockets.Socket:Poll_", WAITING_POLL},
        {"System.Net.Sockets.Socket:Select_", WAITING_POLL},
        {"System.Net.Sockets.Socket:Receive", WAITING_NETWORK},
        {"System.Net.Sockets.Socket:Connect_", WAITING_NETWORK},
        /* The log does not say whether it is a file, a pipe or a terminal. */
        {"System.IO.MonoIO:Read ", WAITING_OTHER},
        {"System.ConsoleDriver:InternalKeyAvailable", WAITING_OTHER},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (starts_with(native_call, calls[i].start))
            return calls[i].state;
    return THREAD_RUNNING;
}

static const char *const transfers[] = {"System.IO.MonoIO:Read ", "System.IO.MonoIO:Write ",
                                        "System.Net.Sockets.Socket:Receive",
                                        "System.Net.Sockets.Socket:Send", NULL};

void methods_define(struct methods *methods, const struct mono_event *event)
{
    frame_id frame = methods_frame(methods, event->id);
    if (!*event->name)
        return;
    const char *name = profile_string(methods->profile, event->name);
    const char *before = methods->of_frame.items[frame].name;
    if (before && before != name) { /* the id has come back for another method */
        frame = methods_add(methods, event->id);
        path_cache_forget(&methods->paths);
        methods->last_backtrace.count = 0;
    }
    methods->unnamed -= before != name;
    methods->of_frame.items[frame].name = name;
    methods->has_new_names = true;

    unsigned *traits = &methods->of_frame.items[frame].traits;
    if (starts_with(event->name, NATIVE_WRAPPER)) {
        *traits |= METHOD_CALLS_NATIVE;
        if (starts_with_any(event->name + strlen(NATIVE_WRAPPER), transfers))
            *traits |= METHOD_TRANSFERS;
        methods->of_frame.items[frame].state = wait_of_call(event->name + strlen(NATIVE_WRAPPER));
    }
    if (event->size) {
        *traits |= METHOD_HAS_CODE;
        ranges_add(&methods->code, event->address, event->size, frame);
    }
}

bool methods_bind_names(struct methods *methods)
{
    struct profile *profile = methods->profile;
    const bool has_news = logged_assemblies_update(&methods->assemblies) || methods->has_new_names;
    for (frame_id id = 0; has_news && id < methods->of_frame.count; id++) {
        const char *name = methods->of_frame.items[id].name;
        if (name)
            profile->frames.items[id].function =
                mono_function(profile, logged_assembly_of(&methods->assemblies, name), name, NULL);
    }
    methods->has_new_names = false;
    return has_news;
}

stack_id methods_named_stack(struct methods *methods, const char *name)
{
    return stacks_intern(&methods->profile->stacks, STACK_ROOT,
                         profile_named_frame(methods->profile, NO_MODULE, name));
}

stack_id methods_stack(struct methods *methods, const uint64_t *outermost, size_t count,
                       ptrdiff_t stride)
{
    const bool is_cut = methods_may_be_cut(methods, count);
    const size_t dropped = count - MINIMUM(count, DEEPEST_STACK);
    const uint64_t *method = outermost + (ptrdiff_t)dropped * stride;
    count -= dropped;

    /* It mostly starts like the one before. */
    ARRAY_RESERVE(methods->last_backtrace, count);
    struct backtrace_step *steps = methods->last_backtrace.items;
    const size_t comparable = is_cut ? 0 : MINIMUM(count, methods->last_backtrace.count);
    stack_id stack = is_cut ? methods_named_stack(methods, TRUNCATED_NAME) : STACK_ROOT;
    size_t depth = 0;
    for (; depth < comparable && steps[depth].method == method[(ptrdiff_t)depth * stride]; depth++)
        stack = steps[depth].stack;
    for (; depth < count; depth++) {
        const uint64_t id = method[(ptrdiff_t)depth * stride];
        stack = methods_extend(methods, stack, id);
        steps[depth] = (struct backtrace_step){id, stack};
    }
    methods->last_backtrace.count = is_cut ? 0 : count;
    return stack;
}

void methods_free(struct methods *methods)
{
    idmap_free(&methods->frames);
    ARRAY_FREE(methods->of_frame);
    ARRAY_FREE(methods->last_backtrace);
    path_cache_free(&methods->paths);
    ranges_free(&methods->code);
    logged_assemblies_free(&methods->assemblies);
}
