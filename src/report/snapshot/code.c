/* A snapshot's modules, functions and frames, with all that queries ask of the binaries. */
#include "query/labels/catalog.h"
#include "report/snapshot/parts.h"

struct code_writer {
    struct part_writer *parts;
    struct idmap symbols, calls; /* those that have been put */
};

/* NULL if it is unknown. */
static Snapshot__Place *fill_place(struct part_writer *writer, Snapshot__Place *entry,
                                   struct source_place place)
{
    snapshot__place__init(entry);
    entry->file_text = put_string(writer, place.file);
    entry->line = place.line;
    return place.file || place.line ? entry : NULL;
}

static void put_module(struct part_writer *writer, const struct module *module)
{
    Snapshot__Module entry = SNAPSHOT__MODULE__INIT;
    Snapshot__Binary binary = SNAPSHOT__BINARY__INIT;
    entry.name_text = put_string(writer, module->name);
    entry.path_text = put_string(writer, module->path);
    entry.is_namesake_of_runtime = !module->runtime && runtime_of_file(module->name);
    if (module->binary) {
        const struct build_id *id = binary_build_id(module->binary);
        binary.path_text = put_string(writer, binary_path(module->binary));
        binary.build_id = (ProtobufCBinaryData){id->size, (uint8_t *)id->bytes};
        binary.modified = binary_layout(module->binary).modified;
        binary.has_file = binary_layout(module->binary).has_file;
        binary.has_debug_info = binary_has_debug_info(module->binary);
        binary.is_stripped = binary_is_stripped(module->binary);
        entry.binary = &binary;
    }
    PUT_ENTRY(writer, modules, &entry);
}

static void put_symbol(struct code_writer *code, module_id module, uint64_t address)
{
    struct part_writer *writer = code->parts;
    struct binary *binary = writer->profile->modules.items[module].binary;
    const struct symbol *symbol = binary_symbol(binary, address);
    if (!symbol || idmap_get(&code->symbols, hash_pair(module, address)) != NO_ID)
        return;
    idmap_put(&code->symbols, hash_pair(module, address), 0);
    const struct namesake_mark mark = binary_namesake_mark(binary, symbol);
    char *name = binary_symbol_name(binary, symbol);
    Snapshot__Symbol entry = SNAPSHOT__SYMBOL__INIT;
    entry.module = module + 1;
    entry.address = address;
    entry.linker_name_text = put_string(writer, symbol->name);
    entry.name_text = put_string(writer, name);
    entry.local_file_text = put_string(writer, mark.file);
    entry.place_among_namesakes = mark.variant;
    entry.has_namesakes = mark.has_namesakes;
    PUT_ENTRY(writer, symbols, &entry);
    free(name);
}

static void put_function(struct code_writer *code, const struct function *function)
{
    struct part_writer *writer = code->parts;
    struct binary *binary = writer->profile->modules.items[function->module].binary;
    Snapshot__Function entry = SNAPSHOT__FUNCTION__INIT;
    Snapshot__Place own, debug;
    entry.name_text = put_string(writer, function->name);
    entry.module = function->module + 1;
    entry.variant = function->variant;
    entry.address = function->address;
    entry.size = function->size;
    entry.place = fill_place(writer, &own, (struct source_place){function->file, function->line});
    entry.counted_calls = function->counted_calls;
    entry.measured_time = function->measured_time;
    entry.is_counted = (function->flags & FUNCTION_COUNTED) != 0;
    entry.is_wrapper = (function->flags & FUNCTION_WRAPPER) != 0;
    entry.is_wait = (function->flags & FUNCTION_WAIT) != 0;
    entry.is_unnamed = (function->flags & FUNCTION_UNNAMED) != 0;
    entry.is_callback = (function->flags & FUNCTION_CALLBACK) != 0;
    entry.may_interrupt = (function->flags & FUNCTION_MAY_INTERRUPT) != 0;
    entry.is_possible_callback = (function->flags & FUNCTION_POSSIBLE_CALLBACK) != 0;
    entry.has_counted_callees = (function->flags & FUNCTION_CALLS_COUNTED) != 0;
    if (binary && function->size) {
        put_symbol(code, function->module, function->address);
        entry.debug_place =
            fill_place(writer, &debug, binary_function_place(binary, function->address));
    }
    PUT_ENTRY(writer, functions, &entry);
}

static uint64_t hash_place(const Snapshot__Place *place)
{
    return place ? (uint64_t)place->file_text << 32 | place->line : 0;
}

/* Returns its number. */
static uint32_t put_inlined_call(struct code_writer *code, module_id module, uint32_t caller,
                                 const struct inlined_call *call)
{
    struct part_writer *writer = code->parts;
    Snapshot__InlinedCall entry = SNAPSHOT__INLINED_CALL__INIT;
    Snapshot__Place site, definition;
    entry.caller = caller;
    entry.name_text = put_string(writer, call->name);
    entry.call_site = fill_place(writer, &site, call->call_site);
    entry.definition = fill_place(writer, &definition, call->definition);
    entry.is_split = call->is_split;
    if (call->out_of_line) {
        put_symbol(code, module, call->out_of_line->address);
        entry.symbol_address_plus_one = call->out_of_line->address + 1;
    }
    const uint64_t key = hash_pair(
        hash_pair((uint64_t)caller << 32 | entry.name_text, entry.symbol_address_plus_one),
        hash_pair(hash_place(entry.call_site), hash_place(entry.definition)));
    if (idmap_get(&code->calls, key) == NO_ID) {
        PUT_ENTRY(writer, inlined_calls, &entry);
        idmap_put(&code->calls, key, writer->counts[TABLE_INLINED_CALLS]);
    }
    return idmap_get(&code->calls, key);
}

static void put_frame(struct code_writer *code, const struct frame *frame)
{
    struct part_writer *writer = code->parts;
    const struct function *function = &writer->profile->functions.items[frame->function];
    struct binary *binary = writer->profile->modules.items[function->module].binary;
    Snapshot__Frame entry = SNAPSHOT__FRAME__INIT;
    Snapshot__Place own, debug;
    entry.function = frame->function + 1;
    entry.offset = frame->address - function->address;
    entry.place = fill_place(writer, &own, (struct source_place){frame->file, frame->line});
    if (binary && frame->address) {
        entry.debug_place = fill_place(writer, &debug, binary_line(binary, frame->address));
        struct inlined_call calls[DEEPEST_INLINING];
        const size_t count = binary_inlined_calls(binary, frame->address, calls, DEEPEST_INLINING);
        for (size_t i = 0; i < count; i++)
            entry.inlined_call =
                put_inlined_call(code, function->module, entry.inlined_call, &calls[i]);
    }
    PUT_ENTRY(writer, frames, &entry);
}

static void put_line_count(struct part_writer *writer, const struct line_count *counted)
{
    Snapshot__LineCount entry = SNAPSHOT__LINE_COUNT__INIT;
    Snapshot__Place place;
    entry.function = counted->function + 1;
    entry.place = fill_place(writer, &place, (struct source_place){counted->file, counted->line});
    entry.count = counted->count;
    PUT_ENTRY(writer, line_counts, &entry);
}

void put_code(struct part_writer *writer)
{
    const struct profile *profile = writer->profile;
    struct code_writer code = {.parts = writer};
    ARRAY_EACH (module, profile->modules)
        put_module(writer, module);
    end_part(writer);
    ARRAY_EACH (function, profile->functions)
        put_function(&code, function);
    end_part(writer);
    ARRAY_EACH (frame, profile->frames)
        put_frame(&code, frame);
    end_part(writer);
    ARRAY_EACH (counted, profile->line_counts)
        put_line_count(writer, counted);
    end_part(writer);
    idmap_free(&code.symbols);
    idmap_free(&code.calls);
}
