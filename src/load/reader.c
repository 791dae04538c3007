#include "load/reader.h"

#include "load/foreign.h"
#include "load/formats.h"
#include "load/native/executable.h"

struct reader {
    struct load_context *context;
    struct input *input;
    const struct format *format;
    void *state;
    origin_id origin;
    bool follow;
};

struct reader *reader_open(struct load_context *context, struct input *input,
                           const struct format *format)
{
    struct reader *reader = allocate(sizeof *reader);
    *reader = (struct reader){.context = context,
                              .input = input,
                              .format = format,
                              .origin = profile_add_origin(context->profile, input_name(input)),
                              .follow = context->options.follow};
    return reader;
}

static enum step start(struct reader *reader, struct error *error)
{
    struct input *input = reader->input;
    input_follow(input, false);
    const struct bytes head = input_peek(input, PROBE_SIZE);
    const bool seen_enough = head.size >= PROBE_SIZE || input_ended(input);
    if (!reader->format)
        reader->format = recognise_format(head, seen_enough ? PROBE_MAYBE : PROBE_YES);
    if (!reader->format && !seen_enough)
        return STEP_WAITING;
    if (!reader->format) {
        if (input_fault(input))
            fail(error, "%s: %s. Copy or record it again.", input_name(input), input_fault(input));
        else
            explain_unrecognised(input_name(input), head, error);
        return STEP_FAILED;
    }
    if (!executable_open_given(reader->context, error))
        return STEP_FAILED;
    input_follow(input, reader->follow && reader->format->grows);
    profile_origin(reader->context->profile)->format = reader->format->name;
    reader->state = reader->format->open(reader->context, input);
    return STEP_MORE;
}

static void finish(struct reader *reader)
{
    reader_settle(reader, SETTLE_ENDED);
    const char *name = input_name(reader->input), *fault = input_fault(reader->input);
    if (fault)
        origin_truncated(
            reader->context->profile,
            "%s stops after %s: %s. What came before is shown. Copy or record it again.", name,
            figure_bytes(input_file_offset(reader->input)).text, fault);
}

static enum step advance(struct reader *reader, struct error *error)
{
    const enum step step = reader->format->step(reader->state, error);
    if (step != STEP_DONE)
        return step;
    finish(reader);
    return reader->format->judges_executable || executable_check_names(reader->context, error)
               ? STEP_DONE
               : STEP_FAILED;
}

enum step reader_step(struct reader *reader, struct error *error)
{
    const origin_id before = profile_feed_from(reader->context->profile, reader->origin);
    const enum step step = reader->state ? advance(reader, error) : start(reader, error);
    profile_feed_from(reader->context->profile, before);
    return step;
}

void reader_settle(struct reader *reader, enum settle reason)
{
    const origin_id before = profile_feed_from(reader->context->profile, reader->origin);
    if (reader->state && reader->format->settle)
        reader->format->settle(reader->state, reason);
    profile_feed_from(reader->context->profile, before);
}

origin_id reader_origin(const struct reader *reader)
{
    return reader->origin;
}

void reader_stop_following(struct reader *reader)
{
    reader->follow = false;
    input_follow(reader->input, false);
}

struct input *reader_input(const struct reader *reader)
{
    return reader->input;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    if (reader->state)
        reader->format->close(reader->state);
    input_close(reader->input);
    free(reader);
}
