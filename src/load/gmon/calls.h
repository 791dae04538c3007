/* calls.h - the call instructions that end near an address. gmon.out has only return addresses,
 * and has them rounded; the code tells which call was meant. */
#ifndef PROFTUI_GMON_CALLS_H
#define PROFTUI_GMON_CALLS_H

#include "symbols/binary.h"

enum { WIDEST_CALL_WINDOW = 16 };

struct call {
    uint64_t return_address;
    uint64_t target; /* 0 for an indirect call */
};

struct call_decoder {
    struct binary *binary;
    uint16_t machine;
    enum byte_order order;
};

struct call_decoder call_decoder_for(struct binary *binary);
/* False with no file, and for machines other than x86, ARM and PowerPC. */
bool call_decoder_works(const struct call_decoder *decoder);
/* Stores, in order, whatever reads as a call that returns into [from, from + width), and returns
 * how many. Decoding backwards finds every real call and a few false ones. */
size_t calls_returning_into(const struct call_decoder *decoder, uint64_t from, size_t width,
                            struct call calls[WIDEST_CALL_WINDOW]);
/* The return address of the first of those that leads directly into a range; or 0. */
uint64_t direct_call_into(const struct call_decoder *decoder, uint64_t from, size_t width,
                          uint64_t first_target, uint64_t target_count);

#endif
