/* signature.h - which of a function's arguments are integers or pointers, and so in registers. */
#ifndef PROFTUI_SIGNATURE_H
#define PROFTUI_SIGNATURE_H

#include "symbols/binary.h"

enum { SIGNATURE_ARGUMENTS = 3 };

struct integer_type {
    uint8_t size; /* in bytes; 0 where there is no such value */
    bool is_signed;
};

struct signature {
    struct integer_type arguments[SIGNATURE_ARGUMENTS], result;
};

/* For x86-64. Without debug information, each is taken to be there, and to fill its register. */
struct signature binary_signature(struct binary *binary, uint64_t entry);
/* What a register holds as a value of that type. */
int64_t integer_value(struct integer_type type, uint64_t bits);

#endif
