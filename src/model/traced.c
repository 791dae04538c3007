#include "model/traced.h"

#include "model/samples.h"

enum { MOST_KEPT_CALLS = 1 << 16 };

struct traced_function *traced_function(traced_functions *traced, function_id function)
{
    ARRAY_EACH (known, *traced)
        if (known->function == function)
            return known;
    ARRAY_PUSH(*traced, (struct traced_function){function, "", .least_length = UINT64_MAX});
    return &ARRAY_LAST(*traced);
}

size_t fine_length_class(uint64_t length)
{
    const unsigned shift = length < 128 ? 0 : 57 - (unsigned)__builtin_clzll(length);
    return (size_t)64 * shift + (size_t)(length >> shift);
}

uint64_t fine_class_length(size_t class)
{
    const size_t shift = class < 128 ? 0 : class / 64 - 1;
    return ((uint64_t)(class - 64 * shift) << shift) + (UINT64_C(1) << shift) / 2;
}

void traced_count_length(struct traced_function *traced, uint64_t length)
{
    const size_t class = fine_length_class(length);
    ARRAY_EXTEND(traced->counts, class + 1);
    traced->counts.items[class]++;
    traced->timed++;
    traced->total_length += length;
    traced->least_length = MINIMUM(traced->least_length, length);
}

static int longest_call_first(const void *left, const void *right)
{
    const struct timed_call *a = left, *b = right;
    return COMPARE(b->to - b->from, a->to - a->from);
}

void traced_keep_call(struct traced_function *traced, struct timed_call call)
{
    if (traced->calls.count == MOST_KEPT_CALLS) {
        ARRAY_SORT(traced->calls, longest_call_first);
        const struct timed_call *dropped = &traced->calls.items[traced->calls.count /= 2];
        traced->shortest_kept = MAXIMUM(traced->shortest_kept, dropped->to - dropped->from + 1);
    }
    if (call.to - call.from >= traced->shortest_kept)
        ARRAY_PUSH(traced->calls, call);
}

void traced_delay(traced_functions *traced, const int64_t *delays)
{
    ARRAY_EACH (function, *traced) {
        ARRAY_EACH (call, function->calls) {
            const struct clock later = {.shift = delays[call->series]};
            call->from = clock_place(&later, call->from);
            call->to = clock_place(&later, call->to);
        }
    }
}

void traced_move_series(traced_functions *traced, const series_id *moved)
{
    ARRAY_EACH (function, *traced)
        ARRAY_EACH (call, function->calls)
            call->series = moved[call->series];
}

void traced_free(traced_functions *traced)
{
    ARRAY_EACH (function, *traced) {
        ARRAY_FREE(function->counts);
        ARRAY_FREE(function->calls);
    }
    ARRAY_FREE(*traced);
}
