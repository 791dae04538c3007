/* A snapshot: the fields of our own in a pprof file. pprof's fields repeat some of what those hold,
 * and are passed over. */
#include <zlib.h>

#include "load/leb128.h"
#include "load/snapshot/restore.h"

enum { LONGEST_FIELD_HEAD = 20, BYTES_IN_A_STEP = 256 * 1024 };
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, LAST_PPROF_FIELD = 31, OWN_FIELD = 1000 };
/* A part is unpacked into no more than this many times its size. */
enum { MOST_GROWTH = 100, MOST_DAMAGED_PARTS = 16, MOST_ENTRIES_IN_A_PART = 1 << 16 };

extern const struct format snapshot_format;

struct snapshot_reader {
    struct load_context *context;
    struct input *input;
    struct restorer restorer;
    bool is_restoring, has_started, has_ended, is_garbled;
    origin_id origin;                       /* of the profile that is being restored */
    uint32_t damaged_parts, unmended_parts; /* the latter since the last good one */
    uint64_t left_out;
    size_t memory_left;
    struct arena arena; /* holds one part */
};

static enum probe probe_snapshot(struct bytes head)
{
    return bytes_start_with(head, SNAPSHOT_HEAD) ? PROBE_YES : PROBE_NO;
}

static void *open_snapshot(struct load_context *context, struct input *input)
{
    struct snapshot_reader *reader = allocate(sizeof *reader);
    *reader = (struct snapshot_reader){
        .context = context, .input = input, .origin = context->profile->feeding};
    return reader;
}

static void free_set(void *state)
{
    struct snapshot_set *set = state;
    idmap_free(&set->module_of_build);
    idmap_free(&set->function_of_symbol);
    ARRAY_FREE(set->notes);
    ARRAY_FREE(set->first_threads);
    free(set);
}

static void stop_restoring(struct snapshot_reader *reader)
{
    struct restorer *restorer = &reader->restorer;
    reader->left_out += restorer->left_out;
    for (size_t table = 0; table < TABLE_COUNT; table++)
        ARRAY_FREE(restorer->ids[table]);
    ARRAY_FREE(restorer->calls);
    ARRAY_FREE(restorer->modules);
    ARRAY_FREE(restorer->functions);
    idmap_free(&restorer->matched);
    ARRAY_FREE(restorer->amounts);
    heap_shot_free(&restorer->shot);
    *restorer = (struct restorer){0};
    reader->is_restoring = false;
}

static void finish_profile(struct snapshot_reader *reader)
{
    if (reader->is_restoring)
        restore_end(&reader->restorer);
    stop_restoring(reader);
}

static void start_profile(struct snapshot_reader *reader, const Snapshot__Start *start)
{
    struct load_context *context = reader->context;
    finish_profile(reader);
    if (start->side ==
        (context->options.is_base ? SNAPSHOT__START__SIDE__LATER : SNAPSHOT__START__SIDE__EARLIER))
        return;
    void **set = load_shared(context, &snapshot_format);
    *set = *set ? *set : allocate_zeroed(1, sizeof(struct snapshot_set));
    reader->restorer = (struct restorer){
        context, *set, .file = profile_string(context->profile, input_name(reader->input))};
    /* In `cat a.proftui b.proftui`, each has a clock of its own. */
    if (reader->has_started)
        profile_feed_from(context->profile, reader->origin = profile_add_origin(
                                                context->profile, reader->restorer.file));
    restore_start(&reader->restorer, start);
    reader->is_restoring = reader->has_started = true;
}

/* Gives the entries of lost parts their numbers. False if the part does not belong here. */
static bool catch_up(struct snapshot_reader *reader, const Snapshot__Part *part)
{
    struct restorer *restorer = &reader->restorer;
    for (size_t table = 0; table < MINIMUM(part->n_entries_before, TABLE_COUNT); table++) {
        if (part->entries_before[table] < restorer->ids[table].count ||
            part->entries_before[table] - restorer->ids[table].count >
                (size_t)reader->unmended_parts * MOST_ENTRIES_IN_A_PART)
            return false;
        while (restorer->ids[table].count < part->entries_before[table])
            add_restored(restorer, (enum numbered_table)table, NO_ID);
    }
    reader->unmended_parts = 0;
    return true;
}

static void *take_memory(void *state, size_t size)
{
    struct snapshot_reader *reader = state;
    if (size > reader->memory_left)
        return NULL;
    reader->memory_left -= size;
    return arena_take(&reader->arena, size);
}

static void keep_memory(void *state, void *memory)
{
    (void)state;
    (void)memory;
}

/* NULL if it is damaged. */
static const Snapshot__Part *unpack_part(struct snapshot_reader *reader, struct bytes field)
{
    struct cursor cursor = cursor_over(field.data, field.size, LITTLE_ENDIAN_ORDER);
    const uint32_t checksum = cursor_u32(&cursor);
    const size_t size = cursor_left(&cursor);
    const uint8_t *bytes = cursor_take(&cursor, size);
    if (!bytes || crc32_z(0, bytes, size) != checksum)
        return NULL;
    reader->memory_left = MINIMUM(size, LARGEST_PART / 8) * MOST_GROWTH + BYTES_IN_A_STEP;
    return snapshot__part__unpack(&(ProtobufCAllocator){take_memory, keep_memory, reader}, size,
                                  bytes);
}

static bool restore_part(struct snapshot_reader *reader, const Snapshot__Part *part)
{
    if (part->start)
        start_profile(reader, part->start);
    reader->has_ended = part->is_end;
    if (part->is_end)
        finish_profile(reader);
    if (!reader->is_restoring)
        return true;
    if (!catch_up(reader, part))
        return false;
    restore_inputs(&reader->restorer, part);
    restore_code(&reader->restorer, part);
    restore_costs(&reader->restorer, part);
    restore_traced(&reader->restorer, part);
    restore_shots(&reader->restorer, part);
    restore_notes_and_info(&reader->restorer, part);
    return true;
}

static bool take_own_field(struct snapshot_reader *reader, struct bytes field, struct error *error)
{
    if (field.size > strlen(SNAPSHOT_MAGIC) && bytes_start_with(field, SNAPSHOT_MAGIC)) {
        const unsigned version = field.data[strlen(SNAPSHOT_MAGIC)];
        finish_profile(reader);
        reader->has_ended = false;
        return version <= SNAPSHOT_VERSION ||
               fail(error,
                    "%s: this snapshot is of version %u, and proftui " VERSION " reads up to "
                    "version %d. Install a newer proftui, or open it with `go tool pprof`.",
                    input_name(reader->input), version, SNAPSHOT_VERSION);
    }
    const Snapshot__Part *part = unpack_part(reader, field);
    if (!part || !restore_part(reader, part)) {
        reader->unmended_parts++;
        reader->is_garbled = ++reader->damaged_parts == MOST_DAMAGED_PARTS;
    }
    arena_free(&reader->arena);
    return true;
}

static enum step conclude(const struct snapshot_reader *reader, struct error *error)
{
    if (reader->has_started)
        return STEP_DONE;
    fail(error,
         "%s: this snapshot is cut short or damaged before its data. Copy or write it again.",
         input_name(reader->input));
    return STEP_FAILED;
}

static enum step take_fields(struct snapshot_reader *reader, struct error *error)
{
    struct input *input = reader->input;
    for (size_t work = 0; work < BYTES_IN_A_STEP && !reader->is_garbled;) {
        struct bytes bytes = input_peek(input, LONGEST_FIELD_HEAD);
        struct cursor head = cursor_over(bytes.data, bytes.size, LITTLE_ENDIAN_ORDER);
        const uint64_t tag = cursor_leb(&head, false), value = cursor_leb(&head, false);
        const uint64_t field = tag >> 3, length = (tag & 7) == WIRE_BYTES ? value : 0;
        reader->is_garbled = head.failed ? bytes.size >= LONGEST_FIELD_HEAD
                                         : ((tag & 7) != WIRE_BYTES && (tag & 7) != WIRE_NUMBER) ||
                                               !field || length > LARGEST_PART ||
                                               (field > LAST_PPROF_FIELD && field != OWN_FIELD);
        if (reader->is_garbled)
            break;
        const size_t size = head.pos + (size_t)length;
        if (head.failed || (bytes = input_peek(input, size)).size < size) {
            reader->has_ended &= !bytes.size || !input_ended(input);
            return input_ended(input) ? conclude(reader, error) : STEP_WAITING;
        }
        if (field == OWN_FIELD &&
            !take_own_field(reader, (struct bytes){bytes.data + head.pos, (size_t)length}, error))
            return STEP_FAILED;
        input_skip(input, size);
        work += size;
    }
    return reader->is_garbled ? conclude(reader, error) : STEP_MORE;
}

static enum step step(void *state, struct error *error)
{
    struct snapshot_reader *reader = state;
    struct profile *profile = reader->context->profile;
    const origin_id own = profile_feed_from(profile, reader->origin);
    const enum step step = take_fields(reader, error);
    profile_feed_from(profile, own);
    return step;
}

static void settle(void *state, enum settle reason)
{
    struct snapshot_reader *reader = state;
    struct profile *profile = reader->context->profile;
    const char *name = input_name(reader->input);
    if (reason != SETTLE_ENDED)
        return;
    finish_profile(reader);
    if (reader->is_garbled || reader->damaged_parts || reader->left_out)
        origin_damaged(profile,
                       "%s was changed after it was written, so some of it is left out. Copy or "
                       "write it again.",
                       name);
    else if (!reader->has_ended)
        origin_truncated(
            profile, "%s is cut short. What came before is shown. Copy or write it again.", name);
}

static void close_snapshot(void *state)
{
    stop_restoring(state);
    free(state);
}

const struct format snapshot_format = {
    .name = "snapshot",
    .probe = probe_snapshot,
    .open = open_snapshot,
    .step = step,
    .settle = settle,
    .close = close_snapshot,
    .free_shared = free_set,
};
