/* decoder.h - the bytes of a buffer as events, the same in every data version. */
#ifndef PROFTUI_MLPD_DECODER_H
#define PROFTUI_MLPD_DECODER_H

#include "base/array.h"
#include "base/cursor.h"
#include "load/mlpd/layouts.h"
#include "model/ids.h"

enum event_kind {
    EVENT_OTHER,
    EVENT_ALLOC,
    EVENT_GC_PHASE,
    EVENT_GC_RESIZE,
    EVENT_GC_MOVES,
    EVENT_HANDLE_NEW,
    EVENT_HANDLE_FREE,
    EVENT_FINALIZE,
    EVENT_CLASS,
    EVENT_VTABLE,
    EVENT_IMAGE,
    EVENT_ASSEMBLY,
    EVENT_DOMAIN,
    EVENT_DOMAIN_UNLOAD,
    EVENT_THREAD_NAME,
    EVENT_THREAD_START,
    EVENT_THREAD_END,
    EVENT_ENTER,
    EVENT_LEAVE,
    EVENT_JIT,
    EVENT_THROW,
    EVENT_CLAUSE,
    EVENT_LOCK, /* never handed out: it becomes one of the next three, by its `what` */
    EVENT_LOCK_WAIT,
    EVENT_LOCK_GOT,
    EVENT_LOCK_FAILED,
    EVENT_HEAP_BEGIN,
    EVENT_HEAP_END,
    EVENT_HEAP_OBJECT,
    EVENT_TYPED_ROOTS,
    EVENT_SLOT_ROOTS,
    EVENT_ROOT_ADD,
    EVENT_ROOT_REMOVE,
    EVENT_SAMPLE,
    EVENT_SYMBOL,
    EVENT_BINARY,
    EVENT_COUNTERS,
    EVENT_CODE_BUFFER,
    EVENT_SYNC,
    EVENT_KIND_COUNT
};

/* The `what` of EVENT_GC_PHASE. */
enum { GC_STARTS = 0, GC_ENDS = 5, GC_STOPS_WORLD = 6, GC_RESTARTED_WORLD = 9 };

enum counter_part { COUNTER_DEFINITION, COUNTER_INTEGER, COUNTER_REAL, COUNTER_TEXT };
/* Counters of this section have a group, and their integers are no changes but values. */
enum { PERFORMANCE_SECTION = 1 << 15 };

struct counter_item {
    enum counter_part part;
    uint64_t index, section, unit, integer;
    double real;
    const char *group, *text; /* a definition's text is its name */
};

/* Only the fields of its layout are set. Pointers are good until the next event. */
struct mono_event {
    uint64_t time;
    uint64_t id; /* of a method, class, vtable or domain */
    uint64_t object, size, address, thread, domain, owner, what, generation, when, count;
    enum event_kind kind;
    const char *name;
    ARRAY(uint64_t) list;
    ARRAY(struct counter_item) counters;
};

/* What the numbers of a buffer are relative to. */
struct bases {
    uint64_t time, method; /* running */
    uint64_t pointer, object;
};

struct decoder {
    layout_index layouts;
    uint64_t pointer_mask;
    struct bases bases;
    struct mono_event event;
};

/* On a decoder that is all zeros. */
void decoder_init(struct decoder *decoder, unsigned version, unsigned pointer_size);
void decoder_free(struct decoder *decoder);

/* NULL if the bytes are no whole event; the cursor and the bases then stay as they were. */
const struct mono_event *decode_event(struct decoder *decoder, struct cursor *c);

#endif
