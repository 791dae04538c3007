/* gmem.out, which an Ada program writes when it is linked with GNAT's -lgmem. */
#include "base/system.h"
#include "load/gmem/records.h"
#include "load/native/executable.h"
#include "load/native/functions.h"
#include "load/nearby.h"
#include "load/stack_builder.h"
#include "model/blocks.h"

enum { LONGEST_RECORD = 4096 };

/* The latest block at an address. A leak keeps the time of its allocation, so that a time range can
 * leave out start-up; the tracker keeps no times. */
struct gmem_block {
    uint64_t size, time;
    stack_id stack; /* STACK_ROOT once it is released */
    site_id site;
};

struct gmem {
    struct load_context *context;
    struct input *input;
    bool has_started;
    struct gmem_layout layout;
    thread_id thread;
    series_id allocated, leaked;
    struct block_tracker *tracker;

    struct bytes first_records; /* while the program is chosen */
    struct binary *program;     /* or NULL */
    uint64_t bias;
    module_id module;
    struct idmap frame_of_address;
    struct stack_builder stack;

    ARRAY(struct gmem_block) blocks;
    struct idmap block_of_address;
    uint64_t allocations, releases;
    bool is_damaged, is_cut;
};

static enum probe probe(struct bytes head)
{
    return bytes_start_with(head, GMEM_MAGIC) ? PROBE_YES : PROBE_NO;
}

/* The same bytes however the input arrives, so that the same program is chosen. */
static struct bytes records_in(struct bytes head)
{
    const size_t header = MINIMUM(head.size, GMEM_HEADER_SIZE);
    return (struct bytes){head.data + header, MINIMUM(head.size, PROBE_SIZE) - header};
}

static bool belongs_to(struct input *input, struct binary *executable)
{
    uint64_t bias;
    return gmem_fits(records_in(input_peek(input, PROBE_SIZE)), executable, &bias);
}

static void *open_gmem(struct load_context *context, struct input *input)
{
    struct profile *profile = context->profile;
    const metric_id allocated =
        profile_metric(profile, (struct metric){.name = "alloc-bytes", .unit = UNIT_BYTES});
    profile_count_metric(profile, allocated, (struct metric){.name = "alloc-count"});
    const metric_id leaked =
        profile_metric(profile, (struct metric){.name = "leak-bytes", .unit = UNIT_BYTES});
    const thread_id thread = profile_add_thread(profile, pid_in_file_name(input_name(input)),
                                                UNKNOWN_NUMBER, NULL, input_name(input));
    struct gmem *gmem = allocate(sizeof *gmem);
    *gmem = (struct gmem){.context = context,
                          .input = input,
                          .thread = thread,
                          .tracker = tracker_new(profile, profile_heap_levels(profile)),
                          .allocated = profile_series(profile, allocated, thread),
                          .leaked = profile_series(profile, leaked, thread),
                          .stack = {.profile = profile, .heap_measure = "bytes"}};
    return gmem;
}

/* ---- The program ---- */

static void try_file(void *state, struct binary *binary)
{
    struct gmem *gmem = state;
    struct error ignored;
    if (!gmem->program && binary_mentions(binary, "system__memory__gmemfile") &&
        gmem_fits(gmem->first_records, binary, &gmem->bias))
        gmem->program = binaries_open(gmem->context->binaries, binary_path(binary), &ignored);
}

static bool has_program(const void *state)
{
    const struct gmem *gmem = state;
    return gmem->program;
}

static bool take_given_program(struct gmem *gmem, struct error *error)
{
    const struct given_files *given = &gmem->context->given;
    if (given->executable && !executable_give_symbols(gmem->context, given->executable, error))
        return false;
    gmem->program = given->executable ? given->executable : given->symbols;
    struct bytes records = gmem->first_records;
    struct gmem_record first;
    if (gmem_fits(records, gmem->program, &gmem->bias) ||
        gmem_take(&records, gmem->layout, &first) != GMEM_RECORD)
        return true;
    const enum misfit_verdict verdict = executable_misfits(
        gmem->context, gmem->program, input_name(gmem->input),
        binary_layout(gmem->program).is_pie
            ? "its addresses are not calls in it, or do not tell where it was loaded (then link "
              "with `-largs -no-pie -lgmem`)"
            : "its addresses are not calls in it",
        error);
    gmem->program = verdict == MISFIT_FORCED ? gmem->program : NULL;
    return verdict != MISFIT_REFUSED;
}

static bool choose_program(struct gmem *gmem, struct error *error)
{
    struct load_context *context = gmem->context;
    const char *name = input_name(gmem->input);
    if (!context->options.executable && !context->options.symbols)
        free(search_nearby(context, name, (struct nearby_visitor){gmem, try_file, has_program}));
    else if (!take_given_program(gmem, error))
        return false;
    if (!gmem->program)
        return true;
    const char *path = binary_path(gmem->program);
    gmem->module = native_module(context->profile, gmem->program);
    origin_executable(context->profile, path);
    load_depends_on(context, path);
    return true;
}

/* ---- Records ---- */

static frame_id frame_at(struct gmem *gmem, uint64_t recorded)
{
    frame_id frame = idmap_get(&gmem->frame_of_address, recorded);
    if (frame != NO_ID)
        return frame;
    struct profile *profile = gmem->context->profile;
    const uint64_t address = recorded - gmem->bias;
    const struct symbol *symbol = gmem->program ? binary_symbol(gmem->program, address) : NULL;
    if (symbol || (gmem->program && binary_section_name(gmem->program, address))) {
        frame = profile_frame(profile, native_function(profile, gmem->module, symbol), address);
    } else {
        const char *module = gmem->program ? "[libraries]" : UNKNOWN_NAME;
        frame = profile_named_frame(profile, profile_module(profile, module, NULL), UNKNOWN_NAME);
    }
    idmap_put(&gmem->frame_of_address, recorded, frame);
    return frame;
}

static void add_record(struct gmem *gmem, struct gmem_record *record)
{
    uint32_t at = idmap_get(&gmem->block_of_address, record->address);
    tracker_set_time(gmem->tracker, record->time);
    if (at != NO_ID && gmem->blocks.items[at].stack != STACK_ROOT) {
        tracker_release(gmem->tracker, gmem->blocks.items[at].site, gmem->blocks.items[at].size);
        gmem->blocks.items[at] = (struct gmem_block){.stack = STACK_ROOT};
    }
    gmem->releases += record->is_release && record->address;
    /* An allocation that failed has no address. */
    if (record->is_release || !record->address)
        return;
    while (cursor_left(&record->calls))
        stack_add_frame(&gmem->stack,
                        frame_at(gmem, cursor_word(&record->calls, gmem->layout.word_size)));
    gmem->stack.cut = record->depth == GMEM_DEEPEST ? CUT_BY_DEPTH : CUT_NOT;
    const stack_id stack = stack_finish(&gmem->stack, record->size);
    gmem->allocations++;
    const struct gmem_block block = {record->size, record->time, stack,
                                     tracker_site(gmem->tracker, gmem->thread, stack)};
    samples_add(&gmem->context->profile->samples, gmem->allocated, block.stack, block.time,
                block.size, 1);
    if (at == NO_ID) {
        at = (uint32_t)gmem->blocks.count;
        ARRAY_EXTEND(gmem->blocks, (size_t)at + 1);
        idmap_put(&gmem->block_of_address, record->address, at);
    }
    gmem->blocks.items[at] = block;
    tracker_allocate(gmem->tracker, block.site, block.size, 1);
}

static enum step start(struct gmem *gmem, struct error *error)
{
    const struct bytes head = input_peek(gmem->input, PROBE_SIZE);
    if (head.size < PROBE_SIZE && !input_ended(gmem->input))
        return STEP_WAITING;
    gmem->has_started = true;
    gmem->is_cut = head.size < GMEM_HEADER_SIZE;
    gmem->first_records = records_in(head);
    gmem->layout = gmem_layout_of(gmem->first_records);
    if (!choose_program(gmem, error))
        return STEP_FAILED;
    input_skip(gmem->input, MINIMUM(head.size, GMEM_HEADER_SIZE));
    return STEP_MORE;
}

/* Only the whole run tells which blocks were never freed. */
static void add_leaks(struct gmem *gmem)
{
    struct profile *profile = gmem->context->profile;
    profile->metrics.items[profile->samples.series.items[gmem->leaked].metric].always_listed = true;
    ARRAY_EACH (block, gmem->blocks)
        if (block->stack != STACK_ROOT)
            samples_add(&profile->samples, gmem->leaked, block->stack, block->time, block->size, 1);
}

static enum step step(void *state, struct error *error)
{
    struct gmem *gmem = state;
    if (!gmem->has_started)
        return start(gmem, error);
    const struct bytes unread = input_peek(gmem->input, LONGEST_RECORD);
    struct bytes rest = unread;
    struct gmem_record record;
    enum gmem_result result;
    while ((result = gmem_take(&rest, gmem->layout, &record)) == GMEM_RECORD)
        add_record(gmem, &record);
    input_skip(gmem->input, unread.size - rest.size);
    gmem->is_damaged = result == GMEM_DAMAGED;
    if (!gmem->is_damaged && rest.size < unread.size)
        return STEP_MORE;
    if (!gmem->is_damaged && !input_ended(gmem->input))
        return STEP_WAITING;
    gmem->is_cut |= !gmem->is_damaged && rest.size;
    if (!gmem->is_cut && !gmem->is_damaged)
        add_leaks(gmem);
    return STEP_DONE;
}

static void settle(void *state, enum settle reason)
{
    struct gmem *gmem = state;
    struct profile *profile = gmem->context->profile;
    const char *name = input_name(gmem->input);
    tracker_settle(gmem->tracker);
    if (reason != SETTLE_ENDED)
        return;
    fact_amount(&profile->facts, "gmem", "allocations", gmem->allocations, UNIT_COUNT);
    fact_amount(&profile->facts, "gmem", "releases", gmem->releases, UNIT_COUNT);
    fact_amount(&profile->facts, "gmem", "peak", tracker_peak(gmem->tracker), UNIT_BYTES);
    const struct circumstances run = {.traits = RUN_BY_GNAT};
    stacks_note_cuts(&gmem->stack, name, run);
    stacks_count_modules(&gmem->stack);
    stacks_note_unnamed(&gmem->stack, name, run);
    if (gmem->is_cut)
        origin_truncated(
            profile,
            "%s ends in the middle of a record. heap-bytes has what was held there, and "
            "leaks are not known. Let the program exit normally.",
            name);
    if (gmem->is_damaged)
        origin_damaged(profile,
                       "%s cannot be read past byte %s, so leaks are not known. "
                       "Run the program again, one copy in a folder.",
                       name, figure_exact(input_offset(gmem->input)).text);
    if (!gmem->allocations)
        note_set(&profile->notes, NOTE_NO_DATA, name,
                 "%s has no allocations. Only Ada's `new` is recorded, and only if the program "
                 "exits normally.",
                 name);
    else if (!gmem->program)
        note_set(&profile->notes, NOTE_NO_SYMBOLS, name,
                 "No function has a name: the program that wrote %s was not found. Name it with "
                 "--exe. If it was rebuilt since, run it again; if it is position-independent, "
                 "link with `-largs -no-pie -lgmem`.",
                 name);
}

static void close_gmem(void *state)
{
    struct gmem *gmem = state;
    idmap_free(&gmem->frame_of_address);
    idmap_free(&gmem->block_of_address);
    ARRAY_FREE(gmem->blocks);
    tracker_free(gmem->tracker);
    stack_builder_free(&gmem->stack);
    free(gmem);
}

const struct format gmem_format = {
    .name = "gmem",
    .judges_executable = true,
    .probe = probe,
    .open = open_gmem,
    .step = step,
    .settle = settle,
    .close = close_gmem,
    .belongs_to = belongs_to,
};
