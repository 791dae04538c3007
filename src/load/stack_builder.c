#include "load/stack_builder.h"

#include "symbols/kernel.h"

enum { MOST_MODULES_LISTED = 5, INTERPRETER_SHARE = 20 /* one sample in this many gets a note */ };

stack_id stack_base(struct stack_builder *builder)
{
    struct profile *profile = builder->profile;
    const enum root_mark mark = builder->cut == CALLERS_ESTIMATED   ? ROOT_ESTIMATED
                                : builder->cut == CALLERS_SET_APART ? ROOT_PG_OVERHEAD
                                                                    : ROOT_TRUNCATED;
    static const char *const names[ROOT_MARK_COUNT] = {[ROOT_TRUNCATED] = TRUNCATED_NAME,
                                                       [ROOT_ESTIMATED] = ESTIMATED_NAME,
                                                       [ROOT_PG_OVERHEAD] = "[-pg overhead]"};
    if (builder->cut && builder->roots[mark] == STACK_ROOT)
        builder->roots[mark] = stacks_intern(&profile->stacks, STACK_ROOT,
                                             profile_named_frame(profile, NO_MODULE, names[mark]));
    return builder->cut ? builder->roots[mark] : STACK_ROOT;
}

stack_id stack_finish(struct stack_builder *builder, uint64_t samples)
{
    struct profile *profile = builder->profile;
    if (!builder->frames.count)
        stack_add_frame(builder, profile_named_frame(profile, NO_MODULE, UNKNOWN_NAME));
    stack_count(builder, builder->frames.items[0], builder->cut, samples);
    stack_id stack = stack_base(builder);
    while (builder->frames.count)
        stack =
            stacks_intern(&profile->stacks, stack, builder->frames.items[--builder->frames.count]);
    builder->cut = CUT_NOT;
    return stack;
}

void stack_builder_free(struct stack_builder *builder)
{
    ARRAY_FREE(builder->frames);
    ARRAY_FREE(builder->self_samples);
    ARRAY_FREE(builder->modules);
}

void stacks_note_cuts(const struct stack_builder *builder, const char *subject,
                      struct circumstances run)
{
    const uint64_t estimated = builder->cut_samples[CALLERS_ESTIMATED];
    const uint64_t cut = builder->samples - builder->cut_samples[CUT_NOT] - estimated -
                         builder->cut_samples[CALLERS_SET_APART];
    if (estimated)
        note_set(&builder->profile->notes, NOTE_ESTIMATED, subject,
                 "The outermost callers of %s of the stacks are estimated, and start at %s. They "
                 "lay beyond the copy of the stack, and were read a moment before or after it.",
                 figure_share(estimated, builder->samples).text, ESTIMATED_NAME)
            ->share = note_share(estimated, builder->samples) / 2;
    if (!cut)
        return;
    enum gap worst = CUT_BY_DEPTH;
    for (enum gap gap = 0; gap < CALLERS_ESTIMATED; gap++)
        if (gap != CUT_NOT && builder->cut_samples[gap] > builder->cut_samples[worst])
            worst = gap;
    note_set(&builder->profile->notes, NOTE_CUT_STACKS, subject,
             "%s of the %s%s are cut short, and start at %s. %s",
             figure_share(cut, builder->samples).text,
             builder->heap_measure ? builder->heap_measure : "stacks",
             builder->heap_measure ? " have stacks that" : "", TRUNCATED_NAME,
             advice_for(builder->profile, worst, run))
        ->share = (double)cut / (double)builder->samples;
}

void stacks_count_modules(struct stack_builder *builder)
{
    struct profile *profile = builder->profile;
    const char *unknown = profile_string(profile, UNKNOWN_NAME);
    builder->modules.count = 0;
    for (module_id id = 0; id < profile->modules.count; id++)
        ARRAY_PUSH(builder->modules, (struct module_samples){.id = id});
    for (frame_id frame = 0; frame < builder->self_samples.count; frame++) {
        const uint64_t samples = builder->self_samples.items[frame];
        if (!samples)
            continue;
        const struct function *function =
            &profile->functions.items[profile->frames.items[frame].function];
        builder->modules.items[function->module].self += samples;
        builder->modules.items[function->module].unnamed +=
            function->name == unknown || function->flags & FUNCTION_UNNAMED ? samples : 0;
    }
}

static int most_unnamed_first(const void *a, const void *b)
{
    const struct module_samples *left = a, *right = b;
    return left->unnamed != right->unnamed ? COMPARE(right->unnamed, left->unnamed)
                                           : COMPARE(left->id, right->id);
}

static bool is_known(const struct module *module)
{
    return *module->name && strcmp(module->name, UNKNOWN_NAME) != 0;
}

size_t stacks_list_modules(const struct stack_builder *builder, struct module_samples *modules,
                           size_t count, struct text *list)
{
    const size_t listed = MINIMUM(count, MOST_MODULES_LISTED);
    qsort(modules, count, sizeof *modules, most_unnamed_first);
    for (size_t i = 0; i < listed; i++) {
        const struct module *module = &builder->profile->modules.items[modules[i].id];
        text_format(list, "%s%s (%s)", i ? ", " : "",
                    is_known(module) ? module->name : "no known module",
                    figure_share(modules[i].unnamed, builder->samples).text);
    }
    if (count > listed)
        text_format(list, " and %zu more", count - listed);
    return listed;
}

static void note_interpreters(const struct stack_builder *builder)
{
    struct profile *profile = builder->profile;
    uint64_t samples[RUNTIME_COUNT] = {0};
    ARRAY_EACH (counts, builder->modules)
        samples[profile->modules.items[counts->id].runtime] += counts->self;
    EACH_RUNTIME (id) {
        const struct runtime_traits *runtime = runtime_table[id];
        if (!runtime->own_profiler)
            continue;
        note_withdraw(&profile->notes, NOTE_NO_SYMBOLS, runtime->name);
        if (samples[id] > builder->samples / INTERPRETER_SHARE)
            note_set(&profile->notes, NOTE_NO_SYMBOLS, runtime->name,
                     "Only %s's interpreter is seen, not the functions of your script. %s",
                     runtime->name, runtime->own_profiler)
                ->share = note_share(samples[id], builder->samples);
    }
}

void stacks_note_unnamed(struct stack_builder *builder, const char *subject,
                         struct circumstances run)
{
    struct profile *profile = builder->profile;
    ARRAY(struct module_samples) lacking = {0};
    uint64_t unnamed = 0;
    bool any_has_none = false;
    note_interpreters(builder);
    ARRAY_EACH (counts, builder->modules) {
        const struct module *module = &profile->modules.items[counts->id];
        /* The vdso names only what it exports, and nothing can be done about that. An
         * interpreter's symbols would not name the script's functions. */
        if (!counts->unnamed || strcmp(module->name, VDSO_NAME) == 0 ||
            runtime_table[module->runtime]->own_profiler)
            continue;
        ARRAY_PUSH(lacking, *counts);
        unnamed += counts->unnamed;
        any_has_none |= module->binary ? !binary_has_symbols(module->binary)
                                       : is_known(module) && counts->unnamed == counts->self;
    }
    note_withdraw(&profile->notes, NOTE_NO_SYMBOLS, subject);
    if (any_has_none || unnamed > builder->samples / 100) {
        const char *remedy = advice_for(profile, UNNAMED_UNMAPPED, run);
        struct text text = {0};
        lacking.count = stacks_list_modules(builder, lacking.items, lacking.count, &text);
        text_add(&text, ".");
        /* The remedy for the largest part comes last, where a short note keeps it. */
        const char *chief = lacking.items[0].remedy ? lacking.items[0].remedy : remedy;
        ARRAY_EACH (counts, lacking) {
            const char *own = counts->remedy ? counts->remedy : remedy;
            if (strcmp(own, chief) != 0 && !strstr(text.data, own))
                text_format(&text, " %s", own);
        }
        text_format(&text, " %s", chief);
        note_set(&profile->notes, NOTE_NO_SYMBOLS, subject,
                 builder->heap_measure ? "%s of the %s come from code with no symbols. It is in %s"
                                       : "%s of the %s are in code with no symbols. They are in %s",
                 figure_share(unnamed, builder->samples).text, stacks_measure(builder), text.data)
            ->share = (double)unnamed / (double)builder->samples;
        text_free(&text);
    }
    ARRAY_FREE(lacking);
}
