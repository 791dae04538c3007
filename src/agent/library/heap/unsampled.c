#include "agent/library/heap/unsampled.h"

#include "agent/library/heap/inherited.h"

/* The first threads get a counter each, and later ones share the rest. */
enum { OWN_COUNTERS = 32, SHARED_COUNTERS = 32 };

struct block_measure block_measure;
bool has_inherited_blocks;
_Thread_local _Atomic int64_t *own_counter __attribute__((tls_model("initial-exec")));

static _Thread_local _Atomic int64_t *shared_counter __attribute__((tls_model("initial-exec")));
static _Atomic uint64_t threads;

static struct {
    _Alignas(64) _Atomic int64_t bytes;
} counters[OWN_COUNTERS + SHARED_COUNTERS];

void unsampled_add_slowly(const void *block, int64_t bytes)
{
    if (has_inherited_blocks && bytes > 0)
        inherited_exclude(block);
    else if (has_inherited_blocks && is_inherited(block))
        return;
    if (!shared_counter) {
        const uint64_t number = threads++;
        if (number < OWN_COUNTERS)
            shared_counter = own_counter = &counters[number].bytes;
        else
            shared_counter = &counters[OWN_COUNTERS + number % SHARED_COUNTERS].bytes;
    }
    if (own_counter)
        add_to_own_counter(bytes);
    else
        atomic_fetch_add_explicit(shared_counter, bytes, memory_order_relaxed);
}

void unsampled_start_in_child(void)
{
    for (size_t i = 0; i < OWN_COUNTERS + SHARED_COUNTERS; i++)
        counters[i].bytes = 0;
    threads = 0;
    shared_counter = own_counter = NULL;
    inherited_start();
    has_inherited_blocks = true;
}

int64_t unsampled_total(void)
{
    if ((!block_measure.is_glibc && !block_measure.usable_size) || !inherited_is_exact())
        return UNKNOWN_BYTES;
    int64_t total = 0;
    for (uint64_t i = 0, used = threads; i < used && i < OWN_COUNTERS + SHARED_COUNTERS; i++)
        total += counters[i].bytes;
    return total;
}
