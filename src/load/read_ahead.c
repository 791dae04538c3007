#include "load/read_ahead.h"

#include <sched.h>
#include <unistd.h>

#include "base/array.h"
#include "base/thread.h"

/* The loader's own part of the work keeps no more than a few threads busy. */
enum { CHUNKS_AHEAD = 4, MOST_THREADS = 3, FEWEST_CHUNKS = 8 };

struct chunk_slot {
    struct chunk *chunk;
    bool is_done;
};

struct read_ahead {
    int fd;
    uint64_t start;
    struct chunk_scanner scanner;
    pthread_t threads[MOST_THREADS];
    size_t thread_count;

    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t has_room, has_chunk;
    uint64_t count, claimed, taken;
    struct chunk_slot slots[CHUNKS_AHEAD];
    ARRAY(struct chunk *) spares;
};

struct chunk *chunk_new(void)
{
    struct chunk *chunk = allocate(sizeof *chunk);
    chunk->holders = 1;
    chunk->is_scanned = false;
    chunk->scanned = NULL;
    return chunk;
}

void chunk_release(struct chunk *chunk)
{
    if (!chunk || --chunk->holders)
        return;
    if (chunk->scanned)
        chunk->free_scanned(chunk->scanned);
    free(chunk);
}

static bool read_chunk(const struct read_ahead *ahead, struct chunk *chunk, uint64_t number,
                       bool scans)
{
    const uint64_t offset = ahead->start + number * CHUNK_SIZE;
    chunk->is_scanned = scans && ahead->scanner.scan && offset >= CHUNK_MARGIN;
    const size_t margin = chunk->is_scanned ? CHUNK_MARGIN : 0, size = margin + CHUNK_SIZE;
    uint8_t *bytes = chunk->bytes + CHUNK_MARGIN - margin;
    if (pread(ahead->fd, bytes, size, (off_t)(offset - margin)) != (ssize_t)size)
        return false;
    chunk->free_scanned = ahead->scanner.free;
    if (margin)
        ahead->scanner.scan(ahead->scanner.settings, (struct bytes){bytes, size}, offset - margin,
                            &chunk->scanned);
    return true;
}

/* With the lock. False if there is none to be read for now. */
static bool read_next(struct read_ahead *ahead, bool is_loader)
{
    if (ahead->claimed >= MINIMUM(ahead->count, ahead->taken + CHUNKS_AHEAD))
        return false;
    const uint64_t number = ahead->claimed++;
    /* Scanning in a pass of its own is slower, so it is not done for a chunk that is awaited. */
    const bool scans = !is_loader || number != ahead->taken;
    struct chunk *chunk = ahead->spares.count ? ahead->spares.items[--ahead->spares.count] : NULL;
    pthread_mutex_unlock(&ahead->lock);
    chunk = chunk ? chunk : chunk_new();
    if (!read_chunk(ahead, chunk, number, scans)) {
        chunk_release(chunk);
        chunk = NULL;
    }
    pthread_mutex_lock(&ahead->lock);
    ahead->slots[number % CHUNKS_AHEAD] = (struct chunk_slot){chunk, true};
    pthread_cond_signal(&ahead->has_chunk);
    return true;
}

static void *read_chunks(void *state)
{
    struct read_ahead *ahead = state;
    pthread_mutex_lock(&ahead->lock);
    while (ahead->claimed < ahead->count)
        if (!read_next(ahead, false))
            pthread_cond_wait(&ahead->has_room, &ahead->lock);
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

static size_t other_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) - 1
                                                               : 0;
}

struct read_ahead *read_ahead_start(int fd, uint64_t start, uint64_t end,
                                    struct chunk_scanner scanner)
{
    const uint64_t count = (end - MINIMUM(start, end)) / CHUNK_SIZE;
    if (count < FEWEST_CHUNKS)
        return NULL;
    struct read_ahead *ahead = allocate(sizeof *ahead);
    *ahead = (struct read_ahead){fd,
                                 start,
                                 scanner,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .has_room = PTHREAD_COND_INITIALIZER,
                                 .has_chunk = PTHREAD_COND_INITIALIZER,
                                 .count = count};
    const size_t wanted = MINIMUM(other_cores(), MOST_THREADS);
    while (ahead->thread_count < wanted &&
           thread_start(&ahead->threads[ahead->thread_count], read_chunks, ahead) == 0)
        ahead->thread_count++;
    return ahead;
}

struct chunk *read_ahead_take(struct read_ahead *ahead)
{
    struct chunk *chunk = NULL;
    pthread_mutex_lock(&ahead->lock);
    if (ahead->taken < ahead->count) {
        struct chunk_slot *slot = &ahead->slots[ahead->taken % CHUNKS_AHEAD];
        while (!slot->is_done)
            if (!read_next(ahead, true))
                pthread_cond_wait(&ahead->has_chunk, &ahead->lock);
        chunk = slot->chunk;
        *slot = (struct chunk_slot){0};
        ahead->taken++;
    }
    /* Waking a thread is slow, so it is done for several chunks at a time. */
    if (ahead->claimed - ahead->taken <= CHUNKS_AHEAD / 2)
        pthread_cond_broadcast(&ahead->has_room);
    pthread_mutex_unlock(&ahead->lock);
    return chunk;
}

void read_ahead_give_back(struct read_ahead *ahead, struct chunk *chunk)
{
    if (!chunk || chunk->holders > 1) {
        chunk_release(chunk);
        return;
    }
    pthread_mutex_lock(&ahead->lock);
    ARRAY_PUSH(ahead->spares, chunk);
    pthread_mutex_unlock(&ahead->lock);
}

void read_ahead_stop(struct read_ahead *ahead)
{
    if (!ahead)
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->count = 0;
    pthread_cond_broadcast(&ahead->has_room);
    pthread_mutex_unlock(&ahead->lock);
    for (size_t i = 0; i < ahead->thread_count; i++)
        pthread_join(ahead->threads[i], NULL);
    for (size_t i = 0; i < CHUNKS_AHEAD; i++)
        chunk_release(ahead->slots[i].chunk);
    ARRAY_EACH (spare, ahead->spares)
        chunk_release(*spare);
    ARRAY_FREE(ahead->spares);
    free(ahead);
}
