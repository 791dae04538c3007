#include "load/pprof/locations.h"

#include "load/native/functions.h"
#include "load/scan.h"
#include "pprof/comments.h"
#include "symbols/names.h"

struct frame_range {
    uint32_t first, count; /* the count is 0 until the location is needed */
};

struct locations {
    struct native *native;
    const Pprof__Profile *message;
    struct idmap location_at, function_at, mapping_at; /* from an id to a position */
    const char **texts, **readable_texts;
    struct mapping *mappings;
    struct frame_range *ranges;
    ARRAY(frame_id) frames;
    bool is_ours; /* so only linker names tell namesakes apart */
};

static struct build_id build_id_from(const char *hex)
{
    struct build_id id = {0};
    for (; hex_digit(hex[0]) < 16 && hex_digit(hex[1]) < 16 && id.size < LONGEST_BUILD_ID; hex += 2)
        id.bytes[id.size++] = (uint8_t)(hex_digit(hex[0]) << 4 | hex_digit(hex[1]));
    return *hex ? (struct build_id){0} : id;
}

/* They may be of several processes, and overlap. The first is the program's own. */
static void read_mapping(struct locations *locations, uint32_t at)
{
    const Pprof__Mapping *entry = locations->message->mappings[at];
    const char *path = locations_text(locations, entry->path_text);
    const struct mapped mapped = {
        .path = path,
        .in_kernel = starts_with(path, KERNEL_NAME),
        .pid = UNKNOWN_NUMBER,
        .start = entry->start,
        .end = entry->end,
        .offset = entry->file_offset,
        .id = build_id_from(locations_text(locations, entry->build_id_text))};
    locations->mappings[at] = images_mapping(&locations->native->images, &mapped);
    locations->native->images.first_program = locations->mappings[0].image;
    idmap_put(&locations->mapping_at, entry->id, at);
}

struct locations *locations_new(struct native *native, const Pprof__Profile *message)
{
    struct locations *locations = allocate(sizeof *locations);
    *locations = (struct locations){
        .native = native,
        .message = message,
        .texts = allocate_zeroed(message->n_strings + 1, sizeof(const char *)),
        .readable_texts = allocate_zeroed(message->n_strings + 1, sizeof(const char *)),
        .mappings = allocate_zeroed(message->n_mappings + 1, sizeof(struct mapping)),
        .ranges = allocate_zeroed(message->n_locations + 1, sizeof(struct frame_range))};
    for (uint32_t i = 0; i < message->n_locations; i++)
        idmap_put(&locations->location_at, message->locations[i]->id, i);
    for (uint32_t i = 0; i < message->n_functions; i++)
        idmap_put(&locations->function_at, message->functions[i]->id, i);
    for (uint32_t i = 0; i < message->n_mappings; i++)
        read_mapping(locations, i);
    for (size_t i = 0; i < message->n_comments_text; i++)
        locations->is_ours |=
            starts_with(locations_text(locations, message->comments_text[i]), METRIC_COMMENT);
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
    free(locations->mappings);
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
            locations->native->profile, text.len ? (const char *)text.data : "", text.len);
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
    /* A name with no linker name beside it, or a different one, is readable already; but a C++
     * demangler leaves Rust's escapes. */
    if ((raw != locations_text(locations, function->linker_name_text) || !starts_with(raw, "_")) &&
        !strstr(raw, "$LT$"))
        return raw;
    if (!locations->readable_texts[position]) {
        char *name = readable_name(raw);
        locations->readable_texts[position] = profile_string(locations->native->profile, name);
        free(name);
    }
    return locations->readable_texts[position];
}

static uint32_t line_number(int64_t number)
{
    return number > 0 && number <= UINT32_MAX ? (uint32_t)number : 0;
}

static frame_id frame_of_line(struct locations *locations, module_id module,
                              const Pprof__Line *line)
{
    struct profile *profile = locations->native->profile;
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
    const bool goes_by_place = first_line && !locations->is_ours;
    const uint64_t variant = goes_by_place                          ? first_line
                             : linker_name == name || !*linker_name ? 0
                                                                    : hash_string(linker_name);
    /* Profilers that read /proc/kallsyms may leave a symbol's module in its name. */
    const char *tab = strchr(name, '\t');
    if (tab && tab[1] == '[' && ends_with(tab, "]")) {
        module = profile_module(profile, tab + 1, tab + 1);
        name = profile_string_n(profile, name, (size_t)(tab - name));
    }
    const function_id id =
        profile_function_in(profile, module, name, goes_by_place && *file ? file : NULL, variant);
    struct function *function = &profile->functions.items[id];
    if (*file && (!function->file || first_line)) {
        function->file = file;
        function->line = first_line;
    }
    return profile_frame_at_line(profile, id, number ? file : NULL, number);
}

static struct frame_range frames_of(struct locations *locations, const Pprof__Location *location)
{
    struct profile *profile = locations->native->profile;
    const uint32_t at = idmap_get(&locations->mapping_at, location->mapping_id);
    const struct mapping *mapping = at == NO_ID ? NULL : &locations->mappings[at];
    const uint32_t first = (uint32_t)locations->frames.count;
    const module_id module =
        mapping && location->n_lines
            ? profile_module(profile, mapped_file_name(profile, mapping->image->name),
                             mapping->image->path)
            : NO_MODULE;
    for (size_t i = 0; i < location->n_lines; i++)
        ARRAY_PUSH(locations->frames, frame_of_line(locations, module, location->lines[i]));
    /* Profilers for native code often leave the names to whoever has the binaries. */
    if (!location->n_lines)
        ARRAY_PUSH(locations->frames,
                   mapping ? native_frame_in(locations->native, mapping->image,
                                             location->address + mapping->shift, false)
                           : profile_named_frame(profile, NO_MODULE, UNKNOWN_NAME));
    return (struct frame_range){first, (uint32_t)locations->frames.count - first};
}

bool locations_extend(struct locations *locations, uint64_t id)
{
    struct stack_builder *stack = &locations->native->stack;
    const uint32_t at = idmap_get(&locations->location_at, id);
    if (at == NO_ID) {
        stack_add_frame(stack, profile_named_frame(stack->profile, NO_MODULE, UNKNOWN_NAME));
        return false;
    }
    struct frame_range *range = &locations->ranges[at];
    if (!range->count)
        *range = frames_of(locations, locations->message->locations[at]);
    for (uint32_t i = 0; i < range->count && !stack->cut; i++)
        stack_add_frame(stack, locations->frames.items[range->first + i]);
    return true;
}
