/* Mono's log profiler: a header, then buffers of events, each of which decodes by itself. */
#include "base/system.h"
#include "load/mlpd/advice.h"

/* Mono's buffers hold 64 KiB. */
enum { LARGEST_BUFFER = 16 << 20 };
enum { BYTES_PER_STEP = 3 << 20 };

extern const struct format mlpd_format;

struct mlpd {
    struct load_context *context;
    struct input *input;
    struct run *run; /* NULL until the header is read */

    bool in_buffer;
    size_t unread;      /* of the current buffer */
    bool searching;     /* for the next buffer, after damage */
    bool has_caught_up; /* with the writer, at least once: what is missing is worth a note */
    uint64_t buffers;
    uint64_t damaged_places, damaged_bytes, first_damage;
    size_t unfinished; /* bytes at the end that make no whole event or buffer header */
};

static enum probe probe(struct bytes head)
{
    return bytes_start_with(head, FILE_MAGIC) ? PROBE_YES : PROBE_NO;
}

static void *open_mlpd(struct load_context *context, struct input *input)
{
    struct mlpd *mlpd = allocate(sizeof *mlpd);
    *mlpd = (struct mlpd){.context = context, .input = input};
    return mlpd;
}

const struct mlpd_header *mlpd_latest_header(struct load_context *context)
{
    return *load_shared(context, &mlpd_format);
}

static enum step read_header(struct mlpd *mlpd, struct error *error)
{
    struct profile *profile = mlpd->context->profile;
    struct mlpd_header header = {0};
    const enum step step = mlpd_read_header(&header, mlpd->input, profile, error);
    if (step != STEP_DONE)
        return step;
    input_skip(mlpd->input, header.size);
    void **latest = load_shared(mlpd->context, &mlpd_format);
    free(*latest);
    *latest = copy_bytes(&header, sizeof header);
    mlpd_describe_header(&header, &profile->facts);
    mlpd->run = run_new(mlpd->context, &header, input_name(mlpd->input));
    const struct chunk_scanner scanner = mlpd_chunk_scanner(&mlpd->run->header);
    input_read_ahead(mlpd->input, &scanner);
    return STEP_MORE;
}

static enum step out_of_bytes(struct mlpd *mlpd, size_t unfinished)
{
    mlpd->unfinished = unfinished;
    mlpd->has_caught_up = true;
    return input_ended(mlpd->input) ? STEP_DONE : STEP_WAITING;
}

static void end_buffer(struct mlpd *mlpd)
{
    if (mlpd->in_buffer)
        run_end_buffer(mlpd->run, !mlpd->unread);
    mlpd->in_buffer = false;
}

/* The buffer's length may be what is damaged, so the next one is found by its magic. */
static enum step start_search(struct mlpd *mlpd)
{
    if (!mlpd->damaged_places++)
        mlpd->first_damage = input_offset(mlpd->input);
    end_buffer(mlpd);
    mlpd->unread = 0;
    mlpd->searching = true;
    return STEP_MORE;
}

static void skip_damage(struct mlpd *mlpd, size_t size)
{
    mlpd->damaged_bytes += size;
    input_skip(mlpd->input, size);
}

static const uint8_t *find_magic(struct bytes bytes)
{
    return bytes.size ? memmem(bytes.data, bytes.size, BUFFER_MAGIC, MAGIC_SIZE) : NULL;
}

static enum step search(struct mlpd *mlpd)
{
    const struct bytes bytes = input_peek(mlpd->input, MAGIC_SIZE);
    if (bytes.size < MAGIC_SIZE) {
        if (input_ended(mlpd->input))
            skip_damage(mlpd, bytes.size);
        return out_of_bytes(mlpd, 0);
    }
    const uint8_t *magic = find_magic(bytes);
    skip_damage(mlpd, magic ? (size_t)(magic - bytes.data) : bytes.size - (MAGIC_SIZE - 1));
    mlpd->searching = !magic;
    return STEP_MORE;
}

static enum step begin_buffer(struct mlpd *mlpd)
{
    const struct bytes bytes = input_peek(mlpd->input, BUFFER_HEADER_SIZE);
    if (bytes.size < BUFFER_HEADER_SIZE)
        return out_of_bytes(mlpd, bytes.size);
    struct cursor c = cursor_over(bytes.data, bytes.size, LITTLE_ENDIAN_ORDER);
    cursor_take(&c, MAGIC_SIZE);
    const uint32_t size = cursor_u32(&c);
    if (!bytes_start_with(bytes, BUFFER_MAGIC) || size > LARGEST_BUFFER) {
        start_search(mlpd);
        skip_damage(mlpd, 1);
        return STEP_MORE;
    }
    struct bases bases;
    bases.time = cursor_u64(&c);
    bases.pointer = cursor_u64(&c);
    bases.object = cursor_u64(&c);
    const uint64_t thread = cursor_u64(&c);
    bases.method = cursor_u64(&c);
    input_skip(mlpd->input, BUFFER_HEADER_SIZE);
    run_begin_buffer(mlpd->run, thread, bases);
    mlpd->in_buffer = true;
    mlpd->unread = size;
    mlpd->buffers++;
    return STEP_MORE;
}

/* The whole events of an incomplete buffer are taken too, so a cut file loses only its last. */
static enum step read_buffer(struct mlpd *mlpd)
{
    struct bytes bytes = input_peek(mlpd->input, mlpd->unread);
    const bool is_complete = bytes.size >= mlpd->unread;
    bytes.size = MINIMUM(bytes.size, mlpd->unread);
    const struct chunk *chunk = input_chunk(mlpd->input);
    const size_t used = run_read_events(mlpd->run, bytes, input_offset(mlpd->input),
                                        chunk && chunk->is_scanned ? chunk->scanned : NULL);
    const struct bytes rest = {bytes.data + used, bytes.size - used};
    input_skip(mlpd->input, used);
    mlpd->unread -= used;
    if (!mlpd->unread) {
        end_buffer(mlpd);
        return STEP_MORE;
    }
    if (is_complete || (input_ended(mlpd->input) && find_magic(rest)))
        return start_search(mlpd);
    return out_of_bytes(mlpd, rest.size);
}

static enum step step(void *state, struct error *error)
{
    struct mlpd *mlpd = state;
    if (!mlpd->run)
        return read_header(mlpd, error);
    const uint64_t stop = input_offset(mlpd->input) + BYTES_PER_STEP;
    enum step outcome = STEP_MORE;
    mlpd->unfinished = 0;
    while (outcome == STEP_MORE && input_offset(mlpd->input) < stop)
        outcome = (mlpd->searching ? search : mlpd->in_buffer ? read_buffer : begin_buffer)(mlpd);
    return outcome;
}

static void note_lost_bytes(const struct mlpd *mlpd, bool is_over)
{
    struct profile *profile = mlpd->context->profile;
    const char *name = input_name(mlpd->input);
    const uint64_t size = input_offset(mlpd->input) + mlpd->unfinished;
    if (mlpd->damaged_places)
        origin_damaged(
            profile,
            "Skipped %s (%s of the file) in %s damaged buffer%s. The first damage is at byte "
            "%s of %s. Calls that began or ended there may be misplaced. Copy or record it "
            "again.",
            figure_bytes(mlpd->damaged_bytes).text, figure_share(mlpd->damaged_bytes, size).text,
            figure_exact(mlpd->damaged_places).text, plural(mlpd->damaged_places),
            figure_exact(mlpd->first_damage).text, name);
    if (is_over && (mlpd->unread || mlpd->unfinished))
        origin_truncated(
            profile,
            "The file ends inside a buffer, with at least %s missing. Every whole event in "
            "the %s of %s is shown. %s",
            figure_bytes((mlpd->in_buffer ? mlpd->unread : BUFFER_HEADER_SIZE) - mlpd->unfinished)
                .text,
            figure_bytes(size).text, name,
            input_disk_is_full(mlpd->input)
                ? "Its disk is full: make room, or choose another with output=FILE, and record "
                  "again."
                : "Let the program exit normally, or copy the file again.");
    else
        origin_not_truncated(profile);
}

static void settle(void *state, enum settle reason)
{
    struct mlpd *mlpd = state;
    struct run *run = mlpd->run;
    if (!run)
        return;
    if (reason == SETTLE_ENDED)
        end_buffer(mlpd);
    const bool writer_is_alive = mlpd_writer_is_alive(&run->header, mlpd->input);
    /* A thread that is blocked writes nothing, so while it may go on, the others' clock is used. */
    const uint64_t now = writer_is_alive && mlpd->context->options.follow ? run->synced_time : 0;
    run_settle(run, now, reason == SETTLE_ENDED ? run->newest_time : now);
    note_lost_bytes(mlpd, reason == SETTLE_ENDED || (reason == SETTLE_STALLED && !writer_is_alive));
    if (reason != SETTLE_PROGRESS || mlpd->has_caught_up)
        mlpd_advise(run, input_name(mlpd->input), mlpd->buffers, writer_is_alive);
    if (reason == SETTLE_ENDED)
        run_finish(run);
}

static void close_mlpd(void *state)
{
    struct mlpd *mlpd = state;
    input_stop_reading_ahead(mlpd->input);
    run_free(mlpd->run);
    free(mlpd);
}

/* The program's image is among the first that a run loads. */
static bool belongs_to(struct input *input, struct binary *executable)
{
    const struct bytes start = input_peek(input, 1 << 20);
    const char *name = base_name(binary_path(executable));
    return binary_layout(executable).is_pe &&
           memmem(start.data, start.size, name, strlen(name) + 1);
}

const struct format mlpd_format = {
    .name = "mlpd",
    .grows = true,
    .probe = probe,
    .open = open_mlpd,
    .step = step,
    .settle = settle,
    .close = close_mlpd,
    .free_shared = free,
    .belongs_to = belongs_to,
};
