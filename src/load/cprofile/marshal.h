/* marshal.h - the plain values of Python's marshal format, in any of its versions. */
#ifndef PROFTUI_CPROFILE_MARSHAL_H
#define PROFTUI_CPROFILE_MARSHAL_H

#include "base/array.h"
#include "base/cursor.h"
#include "load/lines.h"

enum marshal_kind { MARSHAL_OTHER, MARSHAL_NUMBER, MARSHAL_TEXT, MARSHAL_TUPLE, MARSHAL_DICT };

struct marshal_value {
    enum marshal_kind kind;
    union {
        double number;
        struct line text;   /* within the cursor's bytes */
        struct slice items; /* a dictionary has keys and values in turn */
    };
};

/* Start with only the cursor set. It fails on anything that cannot be read. */
struct marshal {
    struct cursor cursor;
    ARRAY(struct marshal_value) items, references, interned, unfinished;
    bool ran_out, met_code; /* why it failed: for want of bytes, or at a code object */
};

/* Passes the start of a dictionary, so that its entries can be read one at a time. */
bool marshal_enter_dict(struct marshal *marshal);
/* Passes the end of a dictionary, if it is there. */
bool marshal_leave_dict(struct marshal *marshal);
struct marshal_value marshal_read(struct marshal *marshal);
void marshal_free(struct marshal *marshal);

static inline struct marshal_value marshal_item(const struct marshal *marshal,
                                                struct marshal_value container, size_t index)
{
    return marshal->items.items[container.items.start + index];
}

#endif
