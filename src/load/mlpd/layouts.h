/* layouts.h - which fields each event has in each data version. */
#ifndef PROFTUI_MLPD_LAYOUTS_H
#define PROFTUI_MLPD_LAYOUTS_H

#include <stdint.h>

enum field_code {
    FIELD_END,
    FIELD_BYTE,
    FIELD_UNSIGNED,
    FIELD_SIGNED,
    FIELD_TIME,    /* adds to the buffer's running time */
    FIELD_METHOD,  /* adds to the buffer's running method */
    FIELD_POINTER, /* from the buffer's pointer base */
    FIELD_OBJECT,  /* from the buffer's object base, in units of 8 */
    FIELD_NAME,
    FIELD_SKIP_TEXTS, /* as many as the argument says */
    FIELD_SKIP_NUMBERS,
    FIELD_NAME_IF, /* present when the event's `what` equals the argument */
    FIELD_REPEAT,  /* the next `argument` fields come `count` times */
    FIELD_COUNTER_DEFINITIONS,
    FIELD_COUNTER_VALUES,
};

/* The argument of a number is where it goes: an offset into struct mono_event, or one of these. */
enum { TO_NOWHERE = 254, TO_LIST = 255 };

struct event_field {
    uint8_t code, argument;
};

/* Events of this type have a `kind` byte after their time, which decides the rest. */
enum { METADATA_TYPE = 2, METADATA_KINDS = 8 };
/* These make up nearly all of a large file, so they have faster ways in too. */
enum { FIRST_VERSION_WITH_METHOD_TRACES = 13 };
enum { TRACED_ALLOC_BYTE = 0x10, LEAVE_BYTE = 0x13, ENTER_BYTE = 0x23 };
enum { MOST_FIELDS = 13 };

struct layout {
    uint8_t byte, metadata_kind;
    uint8_t first_version, last_version;
    uint8_t event; /* an enum event_kind */
    struct event_field fields[MOST_FIELDS];
};

/* By first byte and metadata kind (0 for other events); NULL where there is no such event. */
typedef const struct layout *layout_index[METADATA_KINDS][256];

void mlpd_index_layouts(layout_index index, unsigned version);

#endif
