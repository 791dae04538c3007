#include "load/gmon/match.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/sort.h"
#include "load/gmon/calls.h"

enum { PAGE = 4096, BSD_ROUNDING = 16 };

PRINTF_LIKE(2, 3) static bool refuse(struct gmon_fit *fit, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fit->misfit, sizeof fit->misfit, format, arguments);
    va_end(arguments);
    return false;
}

bool gmon_is_profiled(struct binary *binary)
{
    static const char *const signs[] = {"__monstartup", "_mcleanup", "monstartup", "_monstartup",
                                        "mcount",       "_mcount",   "__fentry__"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (binary_mentions(binary, signs[i]))
            return true;
    return false;
}

/* glibc's range runs from the start of the image, or before 2.35 from the entry point, to etext.
 * The BSD runtimes start at a label of their own, somewhere in the code. */
static bool spans(const struct gmon_recording *recording, const struct binary_layout *layout,
                  uint64_t etext, uint64_t *bias)
{
    const bool is_gnu = recording->layout.style == GMON_GNU;
    const uint64_t rounding = is_gnu ? 4 : BSD_ROUNDING;
    const uint64_t excess = recording->high - etext + (is_gnu ? 0 : rounding);
    *bias = layout->is_pie || layout->is_pe ? excess - excess % PAGE : 0;
    if (excess - *bias >= (is_gnu ? rounding : 2 * rounding))
        return false;
    const uint64_t low = recording->low - *bias;
    if (low == (layout->entry & ~UINT64_C(3)))
        return true;
    if (is_gnu)
        return low == layout->lowest_address && !*bias;
    return low >= layout->lowest_address && low < etext;
}

/* Linking for Windows puts the tables of C++ exceptions in the code's section, after etext. With no
 * symbols, etext is known by the empty list of destructors that ends there. */
static bool spans_pe(const struct gmon_recording *recording, struct binary *binary, uint64_t *bias)
{
    enum { IMAGE_ALIGNMENT = 1 << 16 };
    static const uint8_t empty_list[] = {0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0};
    const struct binary_layout layout = binary_layout(binary);
    uint64_t etext;
    if (binary_symbol_address(binary, "etext", &etext) ||
        binary_symbol_address(binary, "_etext", &etext))
        return spans(recording, &layout, etext, bias);
    uint8_t before[sizeof empty_list];
    for (etext = layout.code_section_end -
                 (layout.code_section_end - recording->high) % IMAGE_ALIGNMENT;
         binary_read(binary, etext - sizeof before, before, sizeof before);
         etext -= IMAGE_ALIGNMENT)
        if (memcmp(before, empty_list, sizeof before) == 0)
            return spans(recording, &layout, etext, bias);
    return false;
}

bool gmon_range_fits(const struct gmon_recording *recording, struct binary *binary,
                     struct gmon_fit *fit)
{
    const struct binary_layout layout = binary_layout(binary);
    const struct gmon_layout recorded = recording->layout;
    fit->bias = 0;
    if (layout.word_size != recorded.word)
        return refuse(fit, "it is a %d-bit program and the profile is from a %zu-bit one",
                      layout.word_size * 8, recorded.word * 8);
    if (layout.byte_order != recorded.order)
        return refuse(fit, "it is for a machine with the other byte order");
    if (!recording->histograms.count ||
        spans(recording, &layout, layout.code_section_end, &fit->bias) ||
        spans(recording, &layout, layout.code_segment_end, &fit->bias) ||
        (layout.is_pe && spans_pe(recording, binary, &fit->bias)))
        return true;
    fit->bias = 0;
    return refuse(fit,
                  "its code spans 0x%" PRIx64 "-0x%" PRIx64 " and the profile's 0x%" PRIx64
                  "-0x%" PRIx64,
                  layout.lowest_address, layout.code_section_end, recording->low, recording->high);
}

bool gmon_symbols_fit(const struct gmon_recording *recording, struct binary *symbols,
                      struct gmon_fit *fit)
{
    uint64_t etext;
    fit->bias = 0;
    if (!recording->histograms.count || (!binary_symbol_address(symbols, "etext", &etext) &&
                                         !binary_symbol_address(symbols, "_etext", &etext)))
        return true;
    const uint64_t excess = recording->high - etext + BSD_ROUNDING;
    if (excess % PAGE >= 2 * BSD_ROUNDING)
        return refuse(fit, "its code ends at 0x%" PRIx64 " and the profile's at 0x%" PRIx64, etext,
                      recording->high);
    fit->bias = excess - excess % PAGE;
    return true;
}

/* A running program records where mcount returned to; gprof -s, where the function starts. */
enum callee_form { AFTER_MCOUNT, AT_FUNCTION_START };

static bool callee_fits(const struct call_decoder *decoder, uint64_t self, enum callee_form form)
{
    struct call calls[WIDEST_CALL_WINDOW];
    if (form == AFTER_MCOUNT && call_decoder_works(decoder))
        return calls_returning_into(decoder, self, 1, calls);
    const struct symbol *symbol = binary_symbol(decoder->binary, self);
    if (form == AFTER_MCOUNT)
        return symbol || binary_is_stripped(decoder->binary);
    /* gprof keeps the bit that marks a Thumb function. */
    return symbol && self - symbol->address <= 1;
}

enum { REMEMBERED_CALLEES = 1 << 16 };

typedef ARRAY(struct keyed) address_list;

/* In order, so that the code is read in one pass. Those outside the range are in shared libraries
 * built with -pg, and say nothing. */
static address_list list_callees(const struct gmon_recording *recording, uint64_t bias)
{
    address_list callees = {0};
    /* Thousands of arcs share a callee. This remembers most of those listed, at no cost in probes.
     */
    uint32_t *listed = allocate_zeroed(REMEMBERED_CALLEES, sizeof *listed);
    ARRAY_EACH (arc, recording->arcs) {
        const uint64_t offset = arc->self - recording->low;
        uint32_t *slot = &listed[offset / 32 % REMEMBERED_CALLEES];
        if (offset > recording->high - recording->low - 1 || *slot == offset + 1)
            continue;
        *slot = (uint32_t)(offset + 1);
        ARRAY_PUSH(callees, (struct keyed){.key = arc->self - bias});
    }
    free(listed);
    sort_by_key(callees.items, callees.count);
    return callees;
}

static const struct keyed *first_misfit(address_list callees, struct binary *binary,
                                        enum callee_form form)
{
    const struct call_decoder decoder = call_decoder_for(binary);
    ARRAY_EACH (callee, callees)
        if (!callee_fits(&decoder, callee->key, form))
            return callee;
    return NULL;
}

bool gmon_fits(const struct gmon_recording *recording, struct binary *binary, struct gmon_fit *fit)
{
    fit->bias = 0;
    /* A stripped static program has no table to tell. */
    if (!gmon_is_profiled(binary) && binary_has_symbols(binary) &&
        !(binary_is_stripped(binary) &&
          (binary_layout(binary).is_static || binary_layout(binary).is_pe)))
        return refuse(fit, "it was not built with -pg");
    if (!gmon_range_fits(recording, binary, fit))
        return false;
    address_list callees = list_callees(recording, fit->bias);
    const struct keyed *misfit = first_misfit(callees, binary, AFTER_MCOUNT);
    const bool fits =
        !misfit || !first_misfit(callees, binary, AT_FUNCTION_START) ||
        refuse(fit, "the profile counts calls at 0x%" PRIx64 ", where it has no call to mcount",
               misfit->key);
    ARRAY_FREE(callees);
    return fits;
}

size_t gmon_fit_score(const struct gmon_recording *recording, struct binary *binary, uint64_t bias)
{
    /* Without symbols, a call is to the callee if it lands shortly before its call to mcount. */
    enum { LONGEST_PROLOGUE = 64 };
    const struct call_decoder decoder = call_decoder_for(binary);
    size_t score = 0;
    ARRAY_EACH (arc, recording->arcs)
        score += direct_call_into(&decoder, arc->from - bias, 2 * recording->layout.word,
                                  arc->self - bias - LONGEST_PROLOGUE, LONGEST_PROLOGUE) != 0;
    return score;
}
