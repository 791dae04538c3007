#include "live/sampler/recording.h"

#include <unistd.h>

#include "live/sampler/file.h"
#include "live/sampler/records.h"
#include "load/perf/features.h"

#define FILE_NAME "perf.data"
#define LONGEST_HOLD (100 * MILLISECOND)

enum { MOST_HELD = 24, MOST_STALE_ACTIVATIONS = 1 << 14 };

bool recording_is_possible(const struct watched *watched, struct error *error)
{
    return save_is_possible(&watched->save, FILE_NAME, error);
}

bool recording_start(struct recording *recording, struct watched *watched,
                     const struct perf_event_attr *attr, const char *event_name,
                     struct error *error)
{
    recording->watched = watched;
    recording->event_name = event_name;
    struct stat status;
    char *path = format_string("/proc/%d", watched->pid);
    const struct native_source source = {.name = SAMPLER_SUBJECT,
                                         .live = true,
                                         .owner = stat(path, &status) ? geteuid() : status.st_uid};
    free(path);
    struct perf_decoder *decoder = perf_decoder_new(watched->context, source, NATIVE_ORDER, error);
    if (!decoder)
        return false;
    recording->attr = chains_attr(*attr);
    perf_events_add(&recording->events, cursor_over(attr, sizeof *attr, NATIVE_ORDER),
                    (struct cursor){0});
    perf_events_add(&decoder->events, cursor_over(&recording->attr, sizeof *attr, NATIVE_ORDER),
                    (struct cursor){0});
    recording->chains =
        (struct chains){.native = decoder->native, .event = recording->events.list.items};
    if (attr->sample_stack_user)
        fact_amount(&watched->profile->facts, PERF_FACTS, "stack_copy", attr->sample_stack_user,
                    UNIT_BYTES);
    perf_event_rename(&decoder->events.list.items[0], recording->event_name);
    /* With what was added, so that no remedy asks for that. */
    if (watched->program)
        decoder->native->run.command =
            command_line(watched->profile, watched->command.arguments.items);
    decoder->metric_order = 1;
    decoder->metric_scope = attr->exclude_kernel ? "in user code" : NULL;
    profile_origin(watched->profile)->format = "perf";
    samples_mark_time(&watched->profile->samples, monotonic_now());
    recording->decoder = decoder;
    recording->follows_names = attr->comm;
    watched->recording = recording;
    watched->tasks = &decoder->native->tasks;
    return true;
}

/* Not before the command runs, so that one which cannot leaves an earlier recording as it is. */
static void open_file(struct recording *recording)
{
    if (recording->has_tried_file || !recording->watched->options->save_folder)
        return;
    recording->has_tried_file = true;
    recording->file = save_open(&recording->watched->save, FILE_NAME, &recording->file_error);
    if (recording->file)
        perf_file_begin(recording->file, &recording->attr);
}

static void pass_on(struct recording *recording, struct perf_record record)
{
    if (recording->file)
        fwrite(record.body.data, record.body.size, 1, recording->file);
    perf_decoder_feed(recording->decoder, &record);
}

static void retry_held(struct recording *recording)
{
    for (size_t at = 0; at < recording->held.length;) {
        const uint8_t *data = (const uint8_t *)recording->held.data + at;
        struct perf_record record = perf_record_at(data + sizeof(size_t), NATIVE_ORDER);
        memcpy(&record.body.size, data, sizeof(size_t));
        pass_on(recording, chains_finish(&recording->chains, &record));
        at += sizeof(size_t) + record.body.size;
    }
    text_clear(&recording->held);
    recording->held_count = 0;
}

/* The samples that follow one which is cut may show the rest of its stack. */
static void take_sample(struct recording *recording, struct perf_record record)
{
    const struct perf_record finished = chains_finish(&recording->chains, &record);
    if (!recording->chains.is_cut) {
        pass_on(recording, finished);
        return;
    }
    if (!recording->held_count++)
        recording->held_since = monotonic_now();
    /* The timer's samples can be larger than a header can say. */
    text_add_n(&recording->held, (const char *)&record.body.size, sizeof(size_t));
    text_add_n(&recording->held, (const char *)record.body.data, record.body.size);
    if (recording->held_count == MOST_HELD)
        retry_held(recording);
}

void recording_add(struct recording *recording, struct perf_record record)
{
    open_file(recording);
    recording->has_new_records = true;
    if (record.type == PERF_RECORD_SAMPLE) {
        take_sample(recording, record);
        return;
    }
    /* A sample is unwound with the mappings that the decoder has applied. */
    if (record.type != PERF_RECORD_EXIT)
        retry_held(recording);
    pass_on(recording, record);
    perf_decoder_flush(recording->decoder);
    if (record.type == PERF_RECORD_EXIT) {
        recording->watched->coverage.ended_threads++;
        family_remember(&recording->watched->family, (pid_t)cursor_u32(&record.body));
    }
}

void recording_add_all(struct recording *recording, const struct text *records)
{
    open_file(recording);
    for (size_t at = 0; at < records->length;) {
        const struct perf_record record =
            perf_record_at((const uint8_t *)records->data + at, NATIVE_ORDER);
        pass_on(recording, record);
        recording->has_new_records = true;
        at += record.body.size;
    }
    perf_decoder_flush(recording->decoder);
}

void recording_end_round(struct recording *recording)
{
    open_file(recording);
    if (monotonic_now() - recording->held_since > LONGEST_HOLD)
        retry_held(recording);
    if (recording->has_new_records && !recording->held_count) {
        pass_on(recording, perf_record_at((const uint8_t *)&round_mark, NATIVE_ORDER));
        recording->has_new_records = false;
    }
    perf_decoder_flush(recording->decoder);
    if (recording->file)
        fflush(recording->file);
}

void recording_reach(struct recording *recording, uint64_t time)
{
    if (recording->watched->end)
        retry_held(recording);
    perf_decoder_flush(recording->decoder);
    recording->time = recording->held_count
                          ? MINIMUM(time, recording->held_since - LONGEST_PATIENCE * MILLISECOND)
                          : time;
}

void recording_forget(struct recording *recording, const struct departures *gone)
{
    if (!recording->decoder)
        return;
    const struct profile *profile = recording->watched->profile;
    for (thread_id id = 0; id < profile->threads.count; id++)
        if (profile->threads.items[id].has_ended || (gone->heirs && gone->heirs[id] != id))
            history_forget(&recording->decoder->history, id, NO_TIME);
    if (recording->chains.activations.count > MOST_STALE_ACTIVATIONS)
        chains_forget(&recording->chains);
}

bool recording_finish(struct recording *recording, struct error *error)
{
    FILE *file = recording->file;
    retry_held(recording);
    recording->file = NULL;
    recording->progress = SETTLE_ENDED;
    if (file)
        perf_file_complete(file, &recording->attr, recording->event_name);
    else if (recording->has_tried_file)
        *error = recording->file_error;
    return file ? save_close(&recording->watched->save, file, error) : !recording->has_tried_file;
}

void recording_settle(struct recording *recording)
{
    if (!recording->decoder)
        return;
    perf_decoder_settle(recording->decoder, recording->progress);
    const uint64_t guessed = recording->chains.guessed_samples;
    const uint64_t all = recording->decoder->native->stack.samples;
    struct notes *notes = &recording->watched->profile->notes;
    note_withdraw(notes, NOTE_ESTIMATED, SAMPLER_SUBJECT);
    if (guessed > all / 100)
        note_set(notes, NOTE_ESTIMATED, SAMPLER_SUBJECT,
                 "The outermost callers of %s of the stacks are estimated. They lay beyond the "
                 "copy of the stack (%s), so they are those that the same frame had at a moment "
                 "nearby. Self costs are not affected.",
                 figure_share(guessed, all).text,
                 figure_bytes(recording->attr.sample_stack_user).text)
            ->share = (double)guessed / (double)all / 10;
    /* They say nothing of the calls or the allocations that other sources count. */
    ARRAY_EACH (note, notes->list)
        if ((note->code == NOTE_CUT_STACKS || note->code == NOTE_ESTIMATED) &&
            strcmp(note->subject, SAMPLER_SUBJECT) == 0)
            note->metric = clock_metric(recording->watched->profile);
}

void recording_free(struct recording *recording)
{
    struct error ignored;
    recording_finish(recording, &ignored);
    perf_events_free(&recording->events);
    text_free(&recording->held);
    chains_free(&recording->chains);
    perf_decoder_free(recording->decoder);
}
