/* A snapshot's modules, functions and frames. Each binary becomes a stored one.
 *
 * Snapshots share a module even where its code lay at other addresses: in another build, or in a
 * kernel that each host loads somewhere else. Those addresses are shifted out of the way, and the
 * functions are matched by their symbols. */
#include <string.h>

#include "base/system.h"
#include "load/snapshot/restore.h"
#include "symbols/stored.h"

static struct source_place restored_place(const struct restorer *restorer,
                                          const Snapshot__Place *place)
{
    return place
               ? (struct source_place){restored_text(restorer, place->file_text, NULL), place->line}
               : (struct source_place){0};
}

static struct binary_traits traits_of(const struct restorer *restorer,
                                      const Snapshot__Binary *entry)
{
    struct binary_traits traits = {.path = restored_text(restorer, entry->path_text, ""),
                                   .modified = entry->modified,
                                   .has_file = entry->has_file,
                                   .has_debug_info = entry->has_debug_info,
                                   .is_stripped = entry->is_stripped};
    traits.build_id.size = (uint8_t)MINIMUM(entry->build_id.len, LONGEST_BUILD_ID);
    if (traits.build_id.size)
        memcpy(traits.build_id.bytes, entry->build_id.data, traits.build_id.size);
    return traits;
}

static uint64_t build_key(const struct build_id *id, uint64_t modified)
{
    return id->size ? hash_bytes(id->bytes, id->size) : modified;
}

/* Each host may have its copy of the program in a folder of its own. */
static module_id find_module(struct restorer *restorer, const char *name, const char *path,
                             const struct build_id *id)
{
    struct idmap *known = &restorer->set->module_of_build;
    const uint64_t key = hash_pair((uintptr_t)name, build_key(id, 0));
    if (restorer->number > 1 && idmap_get(known, key) != NO_ID)
        return idmap_get(known, key);
    const module_id module = profile_module(restorer->context->profile, name, path);
    if (id->size)
        idmap_put(known, key, module);
    return module;
}

static uint64_t shift_of(struct restorer *restorer, const struct module *module,
                         const struct binary_traits *traits)
{
    const uint64_t build = build_key(&traits->build_id, traits->modified);
    if (!traits->has_file)
        return hash_number(restorer->number);
    if (build == build_key(binary_build_id(module->binary), binary_layout(module->binary).modified))
        return 0;
    struct notes *notes = &restorer->context->profile->notes;
    if (binary_build_id(module->binary)->size && traits->has_debug_info &&
        !note_find(notes, NOTE_MIXED_INPUTS))
        note_set(notes, NOTE_MIXED_INPUTS, module->name,
                 "%s has another build of %s. Its functions are added up by name, but their lines "
                 "may differ. To compare two builds, use --base.",
                 base_name(restorer->file), module->name);
    return hash_number(build);
}

static uint32_t restore_module(struct restorer *restorer, const Snapshot__Module *entry)
{
    struct profile *profile = restorer->context->profile;
    const struct binary_traits traits =
        entry->binary ? traits_of(restorer, entry->binary) : (struct binary_traits){0};
    struct restored_module restored = {
        .id = find_module(restorer, restored_text(restorer, entry->name_text, ""),
                          restored_text(restorer, entry->path_text, NULL), &traits.build_id),
        .has_file = traits.has_file};
    struct module *module = &profile->modules.items[restored.id];
    if (entry->is_namesake_of_runtime)
        module->runtime = RUNTIME_UNKNOWN;
    if (entry->binary && module->binary)
        restored.shift = shift_of(restorer, module, &traits);
    else if (entry->binary)
        module->binary = binaries_new_stored(restorer->context->binaries, traits);
    restored.binary = entry->binary && binary_is_stored(module->binary) ? module->binary : NULL;
    ARRAY_PUSH(restorer->modules, restored);
    return (uint32_t)restorer->modules.count - 1;
}

static struct restored_module module_numbered(const struct restorer *restorer, uint32_t number)
{
    const uint32_t at = restored_id(restorer, TABLE_MODULES, number);
    return at == NO_ID ? (struct restored_module){.id = NO_MODULE} : restorer->modules.items[at];
}

static void restore_symbol(struct restorer *restorer, const Snapshot__Symbol *entry)
{
    const struct restored_module module = module_numbered(restorer, entry->module);
    const struct stored_symbol symbol = {
        .symbol = {.address = entry->address + module.shift,
                   .name = restored_text(restorer, entry->linker_name_text, "")},
        .readable_name = restored_text(restorer, entry->name_text, UNKNOWN_NAME),
        .mark = {restored_text(restorer, entry->local_file_text, NULL),
                 entry->place_among_namesakes, entry->has_namesakes}};
    if (module.binary)
        binary_store_symbol(module.binary, symbol);
}

static uint32_t restore_call(struct restorer *restorer, const Snapshot__InlinedCall *entry)
{
    const struct stored_call call = {
        .call = {.name = restored_text(restorer, entry->name_text, UNKNOWN_NAME),
                 .call_site = restored_place(restorer, entry->call_site),
                 .definition = restored_place(restorer, entry->definition),
                 .is_split = entry->is_split},
        .caller = restored_id(restorer, TABLE_INLINED_CALLS, entry->caller),
        .symbol_address_plus_one = entry->symbol_address_plus_one};
    ARRAY_PUSH(restorer->calls, call);
    return (uint32_t)restorer->calls.count - 1;
}

static function_id find_function(struct restorer *restorer, const Snapshot__Function *entry,
                                 struct restored_module module, const char *file)
{
    const char *name = restored_text(restorer, entry->name_text, UNKNOWN_NAME);
    const struct symbol *symbol = module.binary && entry->size
                                      ? binary_symbol(module.binary, entry->address + module.shift)
                                      : NULL;
    struct idmap *known = &restorer->set->function_of_symbol;
    uint64_t key = 0;
    if (symbol) {
        const struct namesake_mark mark = binary_namesake_mark(module.binary, symbol);
        key = hash_pair(hash_pair((uintptr_t)name, (uintptr_t)symbol->name + module.id),
                        hash_pair((uintptr_t)mark.file, mark.variant));
    }
    const function_id match = symbol ? idmap_get(known, key) : NO_ID;
    /* Namesakes that the marks cannot tell apart stay apart within their snapshot. */
    const function_id id =
        match != NO_ID && idmap_get(&restorer->matched, match) == NO_ID
            ? match
            : profile_function_in(restorer->context->profile, module.id, name, file,
                                  entry->variant + (entry->size ? module.shift : 0));
    idmap_put(&restorer->matched, id, 0);
    if (symbol && match == NO_ID)
        idmap_put(known, key, id);
    return id;
}

static uint32_t restore_function(struct restorer *restorer, const Snapshot__Function *entry)
{
    struct profile *profile = restorer->context->profile;
    const struct restored_module module = module_numbered(restorer, entry->module);
    const struct source_place place = restored_place(restorer, entry->place);
    const function_id id = find_function(restorer, entry, module, place.file);
    struct function *function = &profile->functions.items[id];
    function->flags |=
        (entry->is_counted ? FUNCTION_COUNTED : 0U) | (entry->is_wrapper ? FUNCTION_WRAPPER : 0U) |
        (entry->is_wait ? FUNCTION_WAIT : 0U) | (entry->is_unnamed ? FUNCTION_UNNAMED : 0U) |
        (entry->is_callback ? FUNCTION_CALLBACK : 0U) |
        (entry->is_possible_callback ? FUNCTION_POSSIBLE_CALLBACK : 0U) |
        (entry->may_interrupt ? FUNCTION_MAY_INTERRUPT : 0U) |
        (entry->has_counted_callees ? FUNCTION_CALLS_COUNTED : 0U);
    function->counted_calls += entry->counted_calls;
    function->measured_time += entry->measured_time;
    function->line = function->line ? function->line : place.line;
    if (!function->size) {
        function->address = entry->size ? entry->address + module.shift : entry->address;
        function->size = entry->size;
    }
    if (module.binary && entry->debug_place)
        binary_store_function_place(module.binary, entry->address + module.shift,
                                    restored_place(restorer, entry->debug_place));
    /* Code with no file has no lines, so its frames can be shared wherever it lay. */
    const uint64_t start =
        entry->size && !module.has_file ? function->address : entry->address + module.shift;
    ARRAY_PUSH(restorer->functions,
               (struct restored_function){id, entry->module, entry->address, start});
    return (uint32_t)restorer->functions.count - 1;
}

static void store_line(const struct restorer *restorer, struct restored_module module,
                       uint64_t address, const Snapshot__Frame *entry)
{
    struct inlined_call calls[DEEPEST_STORED_INLINING];
    size_t first = COUNT_OF(calls);
    for (uint32_t id = restored_id(restorer, TABLE_INLINED_CALLS, entry->inlined_call);
         id != NO_ID && first; id = restorer->calls.items[id].caller) {
        const struct stored_call *stored = &restorer->calls.items[id];
        calls[--first] = stored->call;
        if (stored->symbol_address_plus_one)
            calls[first].out_of_line =
                binary_symbol(module.binary, stored->symbol_address_plus_one - 1 + module.shift);
    }
    binary_store_line(module.binary, address, restored_place(restorer, entry->debug_place),
                      calls + first, COUNT_OF(calls) - first);
}

static frame_id restore_frame(struct restorer *restorer, const Snapshot__Frame *entry)
{
    const uint32_t at = restored_id(restorer, TABLE_FUNCTIONS, entry->function);
    if (at == NO_ID)
        return NO_ID;
    const struct restored_function *function = &restorer->functions.items[at];
    const struct restored_module module = module_numbered(restorer, function->module_number);
    const struct source_place place = restored_place(restorer, entry->place);
    const uint64_t address =
        function->stored_address + entry->offset ? function->start + entry->offset : 0;
    if (module.binary && (entry->debug_place || entry->inlined_call))
        store_line(restorer, module, address, entry);
    return profile_intern_frame(restorer->context->profile,
                                (struct frame){function->id, place.line, place.file, address});
}

function_id restored_function_id(const struct restorer *restorer, uint32_t number)
{
    const uint32_t at = restored_id(restorer, TABLE_FUNCTIONS, number);
    return at == NO_ID ? NO_ID : restorer->functions.items[at].id;
}

static void restore_line_count(struct restorer *restorer, const Snapshot__LineCount *entry)
{
    const function_id function = restored_function_id(restorer, entry->function);
    const struct source_place place = restored_place(restorer, entry->place);
    if (function != NO_ID && place.file)
        ARRAY_PUSH(restorer->context->profile->line_counts,
                   (struct line_count){function, place.line, place.file, entry->count});
}

static void restore_source(struct restorer *restorer, const Snapshot__SourceText *entry)
{
    const struct kept_source file = {.recorded_path =
                                         restored_text(restorer, entry->recorded_path_text, NULL),
                                     .path = restored_text(restorer, entry->found_path_text, ""),
                                     .modified = entry->modified,
                                     .line_count = entry->line_count};
    for (uint32_t i = 0; file.recorded_path && i < entry->n_lines; i++)
        sources_keep_line(
            &restorer->context->profile->sources, file,
            (struct kept_line){entry->first_line + i, restored_bytes(restorer, entry->lines[i])});
}

void restore_code(struct restorer *restorer, const Snapshot__Part *part)
{
    for (size_t i = 0; i < part->n_modules; i++)
        add_restored(restorer, TABLE_MODULES, restore_module(restorer, part->modules[i]));
    for (size_t i = 0; i < part->n_symbols; i++)
        restore_symbol(restorer, part->symbols[i]);
    for (size_t i = 0; i < part->n_inlined_calls; i++)
        add_restored(restorer, TABLE_INLINED_CALLS, restore_call(restorer, part->inlined_calls[i]));
    for (size_t i = 0; i < part->n_functions; i++)
        add_restored(restorer, TABLE_FUNCTIONS, restore_function(restorer, part->functions[i]));
    for (size_t i = 0; i < part->n_frames; i++)
        add_restored(restorer, TABLE_FRAMES, restore_frame(restorer, part->frames[i]));
    for (size_t i = 0; i < part->n_line_counts; i++)
        restore_line_count(restorer, part->line_counts[i]);
    for (size_t i = 0; i < part->n_sources; i++)
        restore_source(restorer, part->sources[i]);
}
