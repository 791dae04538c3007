#include "load/pprof/locations.h"

#include "base/system.h"
#include "load/native.h"
#include "load/scan.h"
#include "symbols/names.h"

/* Each holds a file descriptor. */
enum { MOST_BINARIES = 512 };

struct frame_range {
    uint32_t first, count; /* the count is 0 until the location is needed */
};

struct mapped_file {
    module_id module; /* NO_MODULE until it is needed */
    bool is_searched;
    struct binary *binary;
};

struct locations {
    struct load_context *context;
    const Pprof__Profile *message;
    struct idmap location_at, function_at, mapping_at; /* from an id to a position */
    const char **texts, **readable_texts;
    struct mapped_file *files;
    size_t binary_count;
    struct frame_range *ranges;
    ARRAY(frame_id) frames;
};

struct locations *locations_new(struct load_context *context, const Pprof__Profile *message)
{
    struct locations *locations = allocate(sizeof *locations);
    *locations = (struct locations){
        .context = context,
        .message = message,
        .texts = allocate_zeroed(message->n_strings + 1, sizeof(const char *)),
        .readable_texts = allocate_zeroed(message->n_strings + 1, sizeof(const char *)),
        .files = allocate_zeroed(message->n_mappings + 1, sizeof(struct mapped_file)),
        .ranges = allocate_zeroed(message->n_locations + 1, sizeof(struct frame_range))};
    for (uint32_t i = 0; i < message->n_locations; i++)
        idmap_put(&locations->location_at, message->locations[i]->id, i);
    for (uint32_t i = 0; i < message->n_functions; i++)
        idmap_put(&locations->function_at, message->functions[i]->id, i);
    for (uint32_t i = 0; i < message->n_mappings; i++)
        idmap_put(&locations->mapping_at, message->mappings[i]->id, i);
    return locations;
}

void locations_free(struct locations *locations)
{
    if (!locations)
        return;
    idmap_free(&locations->location_at);
    idmap_free(&locations->function_at);
    idmap_free(&locations->mapping_at);
    free(locations->texts);
    free(locations->readable_texts);
    free(locations->files);
    free(locations->ranges);
    ARRAY_FREE(locations->frames);
    free(locations);
}

const char *locations_text(struct locations *locations, int64_t position)
{
    if ((uint64_t)position >= locations->message->n_strings)
        return "";
    const ProtobufCBinaryData text = locations->message->strings[position];
    if (!locations->texts[position])
        locations->texts[position] = profile_string_n(
            locations->context->profile, text.len ? (const char *)text.data : "", text.len);
    return locations->texts[position];
}

static const char *name_of(struct locations *locations, const Pprof__Function *function)
{
    const int64_t position = *locations_text(locations, function->name_text)
                                 ? function->name_text
                                 : function->linker_name_text;
    const char *raw = locations_text(locations, position);
    if (!*raw)
        return UNKNOWN_NAME;
    /* A name with no linker name beside it, or a different one, is readable already. */
    if (raw != locations_text(locations, function->linker_name_text) || !starts_with(raw, "_"))
        return raw;
    if (!locations->readable_texts[position]) {
        char *name = readable_name(raw);
        locations->readable_texts[position] = profile_string(locations->context->profile, name);
        free(name);
    }
    return locations->readable_texts[position];
}

static module_id module_of(struct locations *locations, uint32_t mapping)
{
    if (mapping == NO_ID)
        return NO_MODULE;
    struct mapped_file *file = &locations->files[mapping];
    const char *path = locations_text(locations, locations->message->mappings[mapping]->path_text);
    if (file->module == NO_MODULE)
        file->module = profile_module(locations->context->profile, base_name(path), path);
    return file->module;
}

static uint32_t line_number(int64_t number)
{
    return number > 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
}

static frame_id frame_of_line(struct locations *locations, module_id module,
                              const Pprof__Line *line)
{
    struct profile *profile = locations->context->profile;
    const uint32_t at = idmap_get(&locations->function_at, line->function_id);
    if (at == NO_ID)
        return profile_named_frame(profile, module, UNKNOWN_NAME);
    const Pprof__Function *entry = locations->message->functions[at];
    const char *file = locations_text(locations, entry->file_text);
    const uint32_t number = *file ? line_number(line->number) : 0;
    /* Static functions of one name differ in where they start, or in their linker names. An entry
     * with no first line may be one of several, one for each file that the function has lines in.
     */
    const uint32_t first_line = line_number(entry->first_line);
    const char *name = name_of(locations, entry);
    const char *linker_name = locations_text(locations, entry->linker_name_text);
    const uint64_t variant = first_line                             ? first_line
                             : linker_name == name || !*linker_name ? 0
                                                                    : hash_string(linker_name);
    const function_id id =
        profile_function_in(profile, module, name, first_line && *file ? file : NULL, variant);
    struct function *function = &profile->functions.items[id];
    if (*file && (!function->file || first_line)) {
        function->file = file;
        function->line = first_line;
    }
    return profile_frame_at_line(profile, id, number ? file : NULL, number);
}

static struct build_id build_id_from(const char *hex)
{
    struct build_id id = {0};
    for (; hex_digit(hex[0]) < 16 && hex_digit(hex[1]) < 16 && id.size < LONGEST_BUILD_ID; hex += 2)
        id.bytes[id.size++] = (uint8_t)(hex_digit(hex[0]) << 4 | hex_digit(hex[1]));
    return *hex ? (struct build_id){0} : id;
}

/* The first mapping is the program's own. */
static struct binary *find_binary(struct locations *locations, uint32_t at)
{
    struct load_context *context = locations->context;
    const Pprof__Mapping *mapping = locations->message->mappings[at];
    const char *path = locations_text(locations, mapping->path_text);
    const struct build_id id = build_id_from(locations_text(locations, mapping->build_id_text));
    const bool is_given = !at && context->options.executable;
    enum binary_miss miss = BINARY_ABSENT;
    struct error ignored;
    struct binary *binary = NULL;
    if (is_given)
        binary = binaries_open(context->binaries, context->options.executable, &ignored);
    else if (*path)
        binary = binaries_find(context->binaries, path, &id, &miss);
    if (is_given && binary && id.size && !context->options.force &&
        !build_id_equal(&id, binary_build_id(binary))) {
        binary = NULL;
        miss = BINARY_DIFFERS;
    }
    if (miss == BINARY_DIFFERS)
        note_set(&context->profile->notes, NOTE_STALE_BINARY, path,
                 "%s is not the build that was profiled, so it gives no names. Point --exe or "
                 "--symfs at that build.",
                 is_given ? context->options.executable : path);
    return binary;
}

/* Profilers for native code often leave the names to whoever has the binaries. */
static frame_id frame_of_address(struct locations *locations, uint32_t at, uint64_t address)
{
    struct profile *profile = locations->context->profile;
    if (at == NO_ID)
        return profile_named_frame(profile, NO_MODULE, UNKNOWN_NAME);
    struct mapped_file *file = &locations->files[at];
    if (!file->is_searched && locations->binary_count++ < MOST_BINARIES)
        file->binary = find_binary(locations, at);
    file->is_searched = true;
    const Pprof__Mapping *mapping = locations->message->mappings[at];
    if (!file->binary ||
        !binary_address_of_offset(file->binary, address - mapping->start + mapping->file_offset,
                                  &address))
        return profile_named_frame(profile, module_of(locations, at), UNKNOWN_NAME);
    const module_id module = native_module(profile, file->binary);
    return profile_frame(
        profile, native_function(profile, module, binary_symbol(file->binary, address)), address);
}

static struct frame_range frames_of(struct locations *locations, const Pprof__Location *location)
{
    const uint32_t mapping = idmap_get(&locations->mapping_at, location->mapping_id);
    const uint32_t first = (uint32_t)locations->frames.count;
    for (size_t i = 0; i < location->n_lines; i++)
        ARRAY_PUSH(locations->frames,
                   frame_of_line(locations, module_of(locations, mapping), location->lines[i]));
    if (!location->n_lines)
        ARRAY_PUSH(locations->frames, frame_of_address(locations, mapping, location->address));
    return (struct frame_range){first, (uint32_t)locations->frames.count - first};
}

bool locations_extend(struct locations *locations, uint64_t id, struct chains *chains)
{
    const uint32_t at = idmap_get(&locations->location_at, id);
    if (at == NO_ID) {
        chain_add(chains, frame_of_address(locations, NO_ID, 0));
        return false;
    }
    struct frame_range *range = &locations->ranges[at];
    if (!range->count)
        *range = frames_of(locations, locations->message->locations[at]);
    for (uint32_t i = 0; i < range->count && !chains->is_cut; i++)
        chain_add(chains, locations->frames.items[range->first + i]);
    return true;
}
