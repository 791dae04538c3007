/* A snapshot's modules, functions and frames. Each binary becomes a stored one. */
#include <inttypes.h>
#include <string.h>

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

static bool is_same_build(const struct binary *binary, const struct binary_traits *traits)
{
    return binary_build_id(binary)->size && traits->build_id.size
               ? build_id_equal(binary_build_id(binary), &traits->build_id)
               : binary_layout(binary).modified == traits->modified;
}

/* Another build at the same path has other code at the same addresses, so it is another module. */
static module_id module_of_other_build(struct restorer *restorer, const char *name,
                                       const char *path, const struct binary_traits *traits)
{
    struct profile *profile = restorer->context->profile;
    const struct build_id *id = &traits->build_id;
    char *marked = format_string("%s (%016" PRIx64 ")", path,
                                 id->size ? hash_bytes(id->bytes, id->size) : traits->modified);
    const module_id module = profile_module(profile, name, marked);
    free(marked);
    if (traits->has_file && !note_find(&profile->notes, NOTE_MIXED_INPUTS))
        note_set(&profile->notes, NOTE_MIXED_INPUTS, name,
                 "%s has another build of %s, whose functions get rows of their own. To compare "
                 "two builds, use --base.",
                 restorer->file, name);
    return module;
}

static module_id restore_module(struct restorer *restorer, const Snapshot__Module *entry)
{
    struct profile *profile = restorer->context->profile;
    const char *name = restored_text(restorer, entry->name_text, ""),
               *path = restored_text(restorer, entry->path_text, NULL);
    module_id id = profile_module(profile, name, path);
    if (!entry->binary)
        return id;
    const struct binary_traits traits = traits_of(restorer, entry->binary);
    const struct binary *known = profile->modules.items[id].binary;
    if (known && !is_same_build(known, &traits))
        id = module_of_other_build(restorer, name, path ? path : "", &traits);
    if (!profile->modules.items[id].binary)
        profile->modules.items[id].binary =
            binaries_new_stored(restorer->context->binaries, traits);
    return id;
}

/* NULL if it has none, or has the real one from another input. */
static struct binary *stored_binary(const struct restorer *restorer, module_id module)
{
    struct binary *binary =
        module == NO_ID ? NULL : restorer->context->profile->modules.items[module].binary;
    return binary && binary_is_stored(binary) ? binary : NULL;
}

static void restore_symbol(struct restorer *restorer, const Snapshot__Symbol *entry)
{
    struct binary *binary =
        stored_binary(restorer, restored_id(restorer, TABLE_MODULES, entry->module));
    if (binary)
        binary_store_symbol(
            binary, (struct stored_symbol){
                        .symbol = {entry->address,
                                   .name = restored_text(restorer, entry->linker_name_text, "")},
                        .readable_name = restored_text(restorer, entry->name_text, UNKNOWN_NAME),
                        .mark = {restored_text(restorer, entry->local_file_text, NULL),
                                 entry->place_among_namesakes, entry->has_namesakes}});
}

static uint32_t restore_call(struct restorer *restorer, const Snapshot__InlinedCall *entry)
{
    const struct stored_call call = {
        .call = {.name = restored_text(restorer, entry->name_text, UNKNOWN_NAME),
                 .call_site = restored_place(restorer, entry->call_site),
                 .definition = restored_place(restorer, entry->definition)},
        .caller = restored_id(restorer, TABLE_INLINED_CALLS, entry->caller),
        .symbol_address_plus_one = entry->symbol_address_plus_one};
    ARRAY_PUSH(restorer->calls, call);
    return (uint32_t)restorer->calls.count - 1;
}

static function_id restore_function(struct restorer *restorer, const Snapshot__Function *entry)
{
    struct profile *profile = restorer->context->profile;
    const module_id module = restored_id(restorer, TABLE_MODULES, entry->module);
    const struct source_place place = restored_place(restorer, entry->place);
    const function_id id = profile_function_in(
        profile, module == NO_ID ? NO_MODULE : module,
        restored_text(restorer, entry->name_text, UNKNOWN_NAME), place.file, entry->variant);
    struct function *function = &profile->functions.items[id];
    function->flags |=
        (entry->is_counted ? FUNCTION_COUNTED : 0U) | (entry->is_wrapper ? FUNCTION_WRAPPER : 0U) |
        (entry->is_wait ? FUNCTION_WAIT : 0U) | (entry->is_unnamed ? FUNCTION_UNNAMED : 0U);
    function->counted_calls += entry->counted_calls;
    function->line = function->line ? function->line : place.line;
    if (!function->size) {
        function->address = entry->address;
        function->size = entry->size;
    }
    struct binary *binary = stored_binary(restorer, module);
    if (binary && entry->debug_place)
        binary_store_function_place(binary, entry->address,
                                    restored_place(restorer, entry->debug_place));
    ARRAY_EXTEND(restorer->function_addresses, restorer->ids[TABLE_FUNCTIONS].count);
    ARRAY_PUSH(restorer->function_addresses, entry->address);
    return id;
}

static void store_line(const struct restorer *restorer, struct binary *binary, uint64_t address,
                       const Snapshot__Frame *entry)
{
    struct inlined_call calls[DEEPEST_STORED_INLINING];
    size_t first = COUNT_OF(calls);
    for (uint32_t id = restored_id(restorer, TABLE_INLINED_CALLS, entry->inlined_call);
         id != NO_ID && first; id = restorer->calls.items[id].caller) {
        const struct stored_call *stored = &restorer->calls.items[id];
        calls[--first] = stored->call;
        if (stored->symbol_address_plus_one)
            calls[first].out_of_line = binary_symbol(binary, stored->symbol_address_plus_one - 1);
    }
    binary_store_line(binary, address, restored_place(restorer, entry->debug_place), calls + first,
                      COUNT_OF(calls) - first);
}

static frame_id restore_frame(struct restorer *restorer, const Snapshot__Frame *entry)
{
    struct profile *profile = restorer->context->profile;
    const function_id function = restored_id(restorer, TABLE_FUNCTIONS, entry->function);
    if (function == NO_ID)
        return NO_ID;
    const struct source_place place = restored_place(restorer, entry->place);
    const uint64_t address =
        restorer->function_addresses.items[entry->function - 1] + entry->offset;
    struct binary *binary = stored_binary(restorer, profile->functions.items[function].module);
    if (binary && (entry->debug_place || entry->inlined_call))
        store_line(restorer, binary, address, entry);
    return profile_intern_frame(profile, (struct frame){function, place.line, place.file, address});
}

static void restore_line_count(struct restorer *restorer, const Snapshot__LineCount *entry)
{
    const function_id function = restored_id(restorer, TABLE_FUNCTIONS, entry->function);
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
