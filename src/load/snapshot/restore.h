/* restore.h - adding one stored profile to the model, a part at a time.
 *
 * Every number in a part is checked. One that leads nowhere, as after a damaged part, gives an
 * unknown name or leaves its entry out. */
#ifndef PROFTUI_SNAPSHOT_RESTORE_H
#define PROFTUI_SNAPSHOT_RESTORE_H

#include "load/loader.h"
#include "pprof/snapshot.h"

/* As deep as the queries look. */
enum { DEEPEST_STORED_INLINING = 64 };

struct restored_module {
    module_id id;
    struct binary *binary; /* to store into; NULL if it has none, or has a real one */
    uint64_t shift;        /* of its addresses */
    bool has_file;
};

struct restored_function {
    function_id id;
    uint32_t module_number;
    uint64_t stored_address, start; /* the second is where its frames count from in the model */
};

struct stored_call {
    struct inlined_call call;
    uint32_t caller; /* or NO_ID */
    uint64_t symbol_address_plus_one;
};

/* The note that several snapshots have, or the last of its code that there is room for. */
struct shared_note {
    enum note_code code;
    const char *subject, *text; /* from profile_string */
    double share;
    metric_id metric;
    const char *first_file;
    size_t file_count, latest_file;
};

/* What the snapshots of one profile share. */
struct snapshot_set {
    size_t count;
    struct idmap module_of_build, function_of_symbol;
    ARRAY(struct shared_note) notes;
    /* The first, whose threads are named after it only if another comes. */
    const char *first_file;
    int64_t first_rank;
    ARRAY(thread_id) first_threads;
    uint32_t first_run_count;
};

/* Start with `context`, `set` and `file` set. */
struct restorer {
    struct load_context *context;
    struct snapshot_set *set;
    const char *file;
    size_t number; /* among the snapshots, from 1 */

    /* By stored number less one: an id of the model's, or a place in one of the three arrays below.
     * NO_ID for what was lost. */
    ARRAY(uint32_t) ids[TABLE_COUNT];
    ARRAY(struct restored_module) modules;
    ARRAY(struct restored_function) functions;
    ARRAY(struct stored_call) calls;
    struct idmap matched; /* the model's functions that it has */
    struct stored_timeline timeline;
    bool has_times, is_live;
    int64_t rank;
    uint32_t run_count, shots_before;
    uint64_t left_out; /* entries that referred to nothing */

    struct heap_shot shot;
    uint32_t last_referent, unknown_type_plus_one;
    ARRAY(struct arc_amount) amounts;
};

/* NO_ID if there is none. */
static inline uint32_t restored_id(const struct restorer *restorer, enum numbered_table table,
                                   uint64_t number)
{
    return number - 1 < restorer->ids[table].count ? restorer->ids[table].items[number - 1] : NO_ID;
}

static inline void add_restored(struct restorer *restorer, enum numbered_table table, uint32_t id)
{
    ARRAY_PUSH(restorer->ids[table], id);
}

function_id restored_function_id(const struct restorer *restorer, uint32_t number);
/* From the profile's strings, or `otherwise`. */
const char *restored_text(const struct restorer *restorer, uint32_t number, const char *otherwise);
/* On the snapshot's own clock, and within its timeline. */
uint64_t restored_time(const struct restorer *restorer, uint64_t since_start);
/* From profile_string. */
const char *restored_bytes(const struct restorer *restorer, ProtobufCBinaryData bytes);

void restore_start(struct restorer *restorer, const Snapshot__Start *start);
/* Each takes its own tables from the part, and relies on those before it. */
void restore_inputs(struct restorer *restorer, const Snapshot__Part *part);
void restore_code(struct restorer *restorer, const Snapshot__Part *part);
void restore_costs(struct restorer *restorer, const Snapshot__Part *part);
void restore_traced(struct restorer *restorer, const Snapshot__Part *part);
void restore_shots(struct restorer *restorer, const Snapshot__Part *part);
void restore_notes_and_info(struct restorer *restorer, const Snapshot__Part *part);
/* After the last part, or once no more will come. */
void restore_end(struct restorer *restorer);

#endif
