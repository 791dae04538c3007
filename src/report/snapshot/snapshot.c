/* The order of a snapshot, and its small tables. What matters most comes first, in case the file is
 * cut, and what proftui does not read comes last. */
#include "report/snapshot/snapshot.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/system.h"
#include "query/views/costly_lines.h"
#include "report/pprof.h"
#include "report/snapshot/parts.h"

enum { COMPRESSION_LEVEL = 4, LINES_IN_AN_ENTRY = 32 };

/* The metric that was asked for by name, now or when the profile was made. */
static const char *asked_metric(const struct export *export)
{
    return export->request->scope.metric && export->tree->metric.name
               ? export->tree->metric.name
               : export->profile->asked_metric;
}

static void put_start(struct part_writer *writer, const struct snapshot *snapshot,
                      Snapshot__Start__Side side)
{
    const struct profile *profile = writer->profile;
    const struct samples *samples = &profile->samples;
    struct utsname host = {0};
    uname(&host);
    Snapshot__Start entry = SNAPSHOT__START__INIT;
    entry.side = side;
    entry.writer = bytes_of(VERSION);
    entry.host = bytes_of(host.nodename);
    entry.written = (uint64_t)time(NULL);
    entry.rank_plus_one = (uint32_t)snapshot->rank + 1;
    entry.is_live = samples->has_one_clock;
    ARRAY_EACH (origin, profile->origins)
        entry.is_live |= origin->was_live;
    entry.has_times = samples->timed;
    /* So that the times of runs on several hosts agree. */
    const uint64_t epoch = samples->has_one_clock ? live_clock_epoch() : 0;
    entry.clock = samples->first_time + (epoch - MINIMUM(SNAPSHOT_EPOCH, epoch));
    entry.duration = samples->last_time - samples->first_time;
    entry.bucket_width = samples->width;
    entry.first_edge = since_start(writer, samples->epoch) % samples->width;
    entry.row_count = samples->rows.count;
    entry.marks_reentries = profile->arcs.marks_reentries;
    entry.why_no_shots = bytes_of(profile->heap.why_empty);
    entry.asked_metric = bytes_of(asked_metric(snapshot->export));
    PUT_ONLY(writer, start, &entry);
}

static void put_origin(struct part_writer *writer, const struct origin *origin)
{
    Snapshot__Origin entry = SNAPSHOT__ORIGIN__INIT;
    entry.name_text = put_string(writer, origin->name);
    entry.format_text = put_string(writer, origin->format);
    entry.executable_text = put_string(writer, origin->executable);
    entry.command_text = put_string(writer, stored_command(&writer->arguments, origin->command));
    entry.truncation_text = put_string(writer, origin->is_growing ? NULL : origin->truncation);
    entry.damage_text = put_string(writer, origin->damage);
    entry.run = origin->run;
    PUT_ENTRY(writer, origins, &entry);
}

static void put_metric(struct part_writer *writer, const struct metric *metric)
{
    Snapshot__Metric entry = SNAPSHOT__METRIC__INIT;
    entry.name_text = put_string(writer, metric->name);
    entry.scope_text = put_string(writer, metric->scope);
    entry.unit = TO_STORED(stored_units, metric->unit);
    entry.shape = TO_STORED(stored_shapes, metric->shape);
    entry.tally = TO_STORED(stored_tallies, metric->tally);
    entry.order = metric->order;
    entry.counts_of = metric->reads_counts ? metric->source + 1 : 0;
    entry.moment_of = metric->sum == LEVEL_AT_ONE_MOMENT ? metric->over_time + 1 : 0;
    entry.mean_interval = metric->mean_interval;
    entry.is_calls = metric->measure == MEASURE_CALLS;
    entry.is_wall = metric->measure == MEASURE_WALL;
    entry.is_in_wall = metric->measure == MEASURE_CPU_IN_WALL;
    entry.is_level = metric->sum != SUM_OF_COSTS;
    entry.is_by_shot = metric->sum == LEVEL_BY_SHOT;
    entry.folds_runtime = metric->measure == MEASURE_HEAP;
    entry.lacks_callers = metric->lacks_callers;
    entry.is_incidental = metric->measure == MEASURE_INCIDENTAL;
    entry.is_approximate = metric->is_approximate;
    entry.always_listed = metric->always_listed;
    entry.is_blocking = metric->measure == MEASURE_BLOCKING;
    PUT_ENTRY(writer, metrics, &entry);
}

static void put_thread(struct part_writer *writer, const struct thread *thread)
{
    Snapshot__Thread entry = SNAPSHOT__THREAD__INIT;
    entry.pid = thread->pid;
    entry.tid = thread->tid;
    entry.rank = thread->rank;
    entry.name_text = put_string(writer, stored_thread_name(&writer->arguments, thread));
    entry.command_text = put_string(writer, stored_command(&writer->arguments, thread->command));
    entry.file_text = put_string(writer, thread->file);
    entry.snapshot_text = put_string(writer, thread->snapshot);
    entry.origin = thread->origin + 1;
    entry.merged = thread->merged;
    entry.longest_wait = thread->longest_wait;
    entry.start_plus_one = profile_time_of(writer->profile, thread, thread->start) + 1;
    entry.end_plus_one = profile_time_of(writer->profile, thread, thread->end) + 1;
    entry.parent = thread->parent;
    uint64_t io[] = {thread->io.reads, thread->io.writes, thread->io.read_bytes,
                     thread->io.written_bytes};
    entry.io = io;
    entry.n_io = thread->io.certainty == IO_UNKNOWN ? 0 : COUNT_OF(io);
    entry.io_is_lower_bound = thread->io.certainty == IO_AT_LEAST;
    PUT_ENTRY(writer, threads, &entry);
}

static void put_note(struct part_writer *writer, const struct note *note)
{
    Snapshot__Note entry = SNAPSHOT__NOTE__INIT;
    entry.code_text = put_string(writer, note_code_name(note->code));
    entry.subject_text = put_string(writer, stored_text(&writer->arguments, note->subject));
    entry.message_text = put_string(writer, stored_text(&writer->arguments, note->text));
    entry.share = note->share;
    entry.metric = note->metric + 1;
    PUT_ENTRY(writer, notes, &entry);
}

static void put_fact(struct part_writer *writer, const struct fact *fact)
{
    Snapshot__Fact entry = SNAPSHOT__FACT__INIT;
    entry.section_text = put_string(writer, fact->section);
    entry.key_text = put_string(writer, fact->key);
    entry.kind = TO_STORED(stored_fact_kinds, fact->kind);
    if (fact->kind == FACT_TEXT)
        entry.value_text =
            put_string(writer, stored_fact(&writer->arguments, fact, fact->texts.items[0]));
    entry.number = fact->number;
    entry.unit = TO_STORED(stored_units, fact->unit);
    PUT_ENTRY(writer, facts, &entry);
    for (size_t i = 0; fact->kind == FACT_LIST && i < fact->texts.count; i++) {
        entry.kind = SNAPSHOT__FACT__KIND__LIST_ITEM;
        entry.value_text =
            put_string(writer, stored_fact(&writer->arguments, fact, fact->texts.items[i]));
        PUT_ENTRY(writer, facts, &entry);
    }
}

static void put_command(struct part_writer *writer, const struct command_run *run)
{
    ARRAY(uint32_t) arguments = {0};
    for (char *const *argument = run->argv; *argument; argument++)
        if (argument == run->argv || keeps_argument(&writer->arguments, *argument))
            ARRAY_PUSH(arguments, put_string(writer, *argument));
    Snapshot__Command entry = SNAPSHOT__COMMAND__INIT;
    entry.n_arguments_text = arguments.count;
    entry.arguments_text = arguments.items;
    entry.state = TO_STORED(stored_command_states, run->state);
    entry.code = run->code;
    entry.was_stopped = run->was_stopped;
    entry.wall = run->wall;
    entry.user = run->user;
    entry.system = run->system;
    PUT_ONLY(writer, command, &entry);
    ARRAY_FREE(arguments);
}

struct text_writer {
    struct part_writer *parts;
    struct snapshot *snapshot;
};

static void put_source(void *state, const struct source_file *file, const bool *wanted)
{
    const struct text_writer *writer = state;
    if (file->is_withheld) {
        pool_string(&writer->snapshot->withheld_files, file->recorded_path);
        return;
    }
    ProtobufCBinaryData lines[LINES_IN_AN_ENTRY];
    Snapshot__SourceText entry = SNAPSHOT__SOURCE_TEXT__INIT;
    entry.recorded_path_text = put_string(writer->parts, file->recorded_path);
    entry.found_path_text = put_string(writer->parts, file->path);
    entry.modified = file->modified;
    entry.line_count = (uint32_t)file->lines.count;
    entry.lines = lines;
    for (uint32_t line = 1; line <= entry.line_count; line++) {
        if (!wanted[line])
            continue;
        lines[entry.n_lines++] = bytes_of(file->lines.items[line - 1]);
        writer->snapshot->source_lines++;
        if (wanted[line + 1] && entry.n_lines < LINES_IN_AN_ENTRY)
            continue;
        entry.first_line = line + 1 - (uint32_t)entry.n_lines;
        PUT_ENTRY(writer->parts, sources, &entry);
        entry.n_lines = 0;
    }
    pool_string(&writer->snapshot->source_files, file->real_path ? file->real_path : file->path);
}

static void put_profile(struct pprof_writer *file, struct snapshot *snapshot,
                        const struct profile *profile, Snapshot__Start__Side side)
{
    struct part_writer writer = {.file = file, .profile = profile};
    const struct export *export = snapshot->export;
    argument_filter_init(&writer.arguments, profile, export->options.all_arguments);
    put_start(&writer, snapshot, side);
    ARRAY_EACH (origin, profile->origins)
        put_origin(&writer, origin);
    end_part(&writer);
    ARRAY_EACH (metric, profile->metrics)
        put_metric(&writer, metric);
    end_part(&writer);
    ARRAY_EACH (thread, profile->threads)
        put_thread(&writer, thread);
    end_part(&writer);
    ARRAY_EACH (note, profile->notes.list)
        put_note(&writer, note);
    ARRAY_EACH (fact, profile->facts.list)
        put_fact(&writer, fact);
    if (profile->command.argv)
        put_command(&writer, &profile->command);
    end_part(&writer);
    ARRAY_EACH (type, profile->types) {
        uint32_t name = put_string(&writer, *type);
        PUT_ENTRY(&writer, types_text, name);
    }
    put_code(&writer);
    put_costs(&writer);
    put_traced(&writer);
    put_shots(&writer);
    if (!export->options.without_source)
        find_costly_lines(profile, export->request->source.folder, put_source,
                          &(struct text_writer){&writer, snapshot});
    end_part(&writer);
    snapshot->lacks_arguments |= writer.arguments.has_left_out;
    argument_filter_free(&writer.arguments);
    part_writer_free(&writer);
}

void write_snapshot(FILE *out, struct snapshot *snapshot)
{
    const struct export *export = snapshot->export;
    struct pprof_writer file;
    snapshot_clear(snapshot);
    pprof_begin(&file, out, COMPRESSION_LEVEL);
    pprof_put_bytes(&file, SNAPSHOT_HEAD, strlen(SNAPSHOT_HEAD));
    pprof_put_bytes(&file, &(uint8_t){SNAPSHOT_VERSION}, 1);
    put_profile(&file, snapshot, export->profile,
                export->other_side ? SNAPSHOT__START__SIDE__LATER : SNAPSHOT__START__SIDE__ALONE);
    if (export->other_side)
        put_profile(&file, snapshot, export->other_side, SNAPSHOT__START__SIDE__EARLIER);
    put_pprof_profile(&file, export->profile, asked_metric(export));

    struct part_writer end = {.file = &file};
    PUT_ONLY(&end, is_end, true);
    part_writer_free(&end);
    pprof_end(&file);
    snapshot->size = file.gzip.total_out;
}

void snapshot_clear(struct snapshot *snapshot)
{
    pool_free(&snapshot->source_files);
    pool_free(&snapshot->withheld_files);
    *snapshot = (struct snapshot){.export = snapshot->export, .rank = snapshot->rank};
}
