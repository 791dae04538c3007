/* A snapshot's notes, its Info, and the command that it ran. */
#include <string.h>

#include "base/system.h"
#include "load/snapshot/restore.h"

/* Among several snapshots. A thousand ranks would otherwise say the same a thousand times. */
enum { MOST_NOTES_OF_A_CODE = 5, MOST_NOTES = 1000 };

/* A code from a later release keeps its words. */
static enum note_code code_named(const char *name)
{
    for (enum note_code code = 0; code < NOTE_CODE_COUNT; code++)
        if (strcmp(note_code_name(code), name) == 0)
            return code;
    return NOTE_UNSAMPLED;
}

static struct shared_note *note_like(const struct restorer *restorer,
                                     const struct shared_note *note)
{
    size_t of_code = 0;
    ARRAY_EACH (known, restorer->set->notes) {
        if (known->code != note->code)
            continue;
        if (known->subject == note->subject ||
            (++of_code >= MOST_NOTES_OF_A_CODE && restorer->number > 1))
            return known;
    }
    return NULL;
}

static void restore_note(struct restorer *restorer, const Snapshot__Note *entry)
{
    struct snapshot_set *set = restorer->set;
    const struct shared_note note = {
        .code = code_named(restored_text(restorer, entry->code_text, "")),
        .subject = restored_text(restorer, entry->subject_text, ""),
        .text = restored_text(restorer, entry->message_text, NULL),
        .share = entry->share >= 0 && entry->share < 1e6 ? entry->share : 0,
        .metric = restored_id(restorer, TABLE_METRICS, entry->metric),
        .first_file = restorer->file,
        .file_count = 1,
        .latest_file = restorer->number};
    struct shared_note *known = note_like(restorer, &note);
    if (known) {
        known->file_count += known->latest_file != restorer->number;
        known->latest_file = restorer->number;
    } else if (note.text && set->notes.count < MOST_NOTES) {
        ARRAY_PUSH(set->notes, note);
    }
}

/* A note's figures are those of one snapshot, so among several it says of which. */
static void publish_note(const struct restorer *restorer, const struct shared_note *note)
{
    const size_t count = restorer->set->count;
    struct text text = {0};
    if (note->file_count < count)
        text_format(&text, "In %zu of %zu snapshots: ", note->file_count, count);
    text_add(&text, note->text);
    if (count > 1)
        text_format(&text, " This is what %s says.", base_name(note->first_file));
    struct note *set = note_set(&restorer->context->profile->notes, note->code, note->subject, "%s",
                                text_string(&text));
    set->metric = note->metric;
    set->share = note->code == NOTE_COMMAND_FAILED
                     ? note->share
                     : note->share * (double)note->file_count / (double)count;
    text_free(&text);
}

static void restore_fact(struct restorer *restorer, const Snapshot__Fact *entry)
{
    struct facts *facts = &restorer->context->profile->facts;
    const char *section = restored_text(restorer, entry->section_text, ""),
               *key = restored_text(restorer, entry->key_text, NULL),
               *text = restored_text(restorer, entry->value_text, "");
    /* A snapshot of a sum still has the details of only one. */
    if (!key || (strcmp(section, "snapshot") == 0 && strcmp(key, "details_from") != 0))
        return;
    /* The files that are open are the snapshots. */
    if (!*section && strcmp(key, "files") == 0) {
        if (entry->kind == SNAPSHOT__FACT__KIND__LIST_ITEM)
            fact_list_add(facts, "snapshot", "made_from", "%s", text);
    } else if (entry->kind == SNAPSHOT__FACT__KIND__TEXT) {
        fact_text(facts, section, key, "%s", text);
    } else if (entry->kind == SNAPSHOT__FACT__KIND__AMOUNT) {
        fact_amount(facts, section, key, entry->number,
                    FROM_STORED(stored_units, entry->unit, UNIT_COUNT));
    } else if (entry->kind == SNAPSHOT__FACT__KIND__ID) {
        fact_id(facts, section, key, entry->number);
    } else if (entry->kind == SNAPSHOT__FACT__KIND__LIST) {
        fact_list_clear(facts, section, key);
    } else if (entry->kind == SNAPSHOT__FACT__KIND__LIST_ITEM) {
        fact_list_add(facts, section, key, "%s", text);
    }
}

/* Of several, the first that failed speaks for all. Their processor times add up. */
static void restore_command(struct restorer *restorer, const Snapshot__Command *entry)
{
    struct profile *profile = restorer->context->profile;
    struct command_run *sum = &profile->command;
    if (!entry->n_arguments_text)
        return;
    struct command_run run = {.state =
                                  FROM_STORED(stored_command_states, entry->state, COMMAND_EXITED),
                              .code = entry->code,
                              .was_stopped = entry->was_stopped};
    if (sum->argv && (command_failed(sum) || !command_failed(&run))) {
        run = *sum;
    } else {
        struct arena *arena = &profile->strings.arena;
        char **argv = arena_take(arena, (entry->n_arguments_text + 1) * sizeof *argv);
        for (size_t i = 0; i < entry->n_arguments_text; i++)
            argv[i] = (char *)restored_text(restorer, entry->arguments_text[i], "");
        argv[entry->n_arguments_text] = NULL;
        run.argv = argv;
    }
    run.wall = MAXIMUM(sum->wall, entry->wall);
    run.user = sum->user + entry->user;
    run.system = sum->system + entry->system;
    *sum = run;
}

void restore_notes_and_info(struct restorer *restorer, const Snapshot__Part *part)
{
    for (size_t i = 0; i < part->n_notes; i++)
        restore_note(restorer, part->notes[i]);
    for (size_t i = 0; i < part->n_facts; i++)
        restore_fact(restorer, part->facts[i]);
    if (part->command)
        restore_command(restorer, part->command);
}

/* A stored note may recommend these, but that was for the recording. */
static void note_unused_symbols(const struct restorer *restorer)
{
    const struct load_options *options = &restorer->context->options;
    struct notes *notes = &restorer->context->profile->notes;
    if (note_find(notes, NOTE_NO_SYMBOLS) &&
        (options->executable || options->symbols || options->symfs || options->fetcher))
        note_set(notes, NOTE_NO_SYMBOLS, "snapshot",
                 "A snapshot keeps the names that it was written with. Give --exe, --symbols, "
                 "--symfs or --debuginfod when you write it.")
            ->share = 1;
}

void restore_end(struct restorer *restorer)
{
    struct profile *profile = restorer->context->profile;
    struct snapshot_set *set = restorer->set;
    ARRAY_EACH (note, set->notes)
        publish_note(restorer, note);
    note_unused_symbols(restorer);
    fact_amount(&profile->facts, "snapshot", "source_lines", profile->sources.line_index.count,
                UNIT_COUNT);
    if (set->count > 1)
        fact_text(&profile->facts, "snapshot", "details_from", "%s", restorer->file);
    set->first_run_count = set->first_run_count ? set->first_run_count : restorer->run_count;
    if (restorer->run_count && restorer->run_count != set->first_run_count)
        note_set(&profile->notes, NOTE_MIXED_INPUTS, "runs",
                 "%s and %s hold different numbers of runs, so the mean run is too small. Open "
                 "them one at a time.",
                 base_name(set->first_file), base_name(restorer->file));
}
