#include "live/lookout.h"

#include <stdatomic.h>
#include <string.h>

#include "live/recorder.h"

#define LOOK_INTERVAL (100 * MILLISECOND)
#define LONGEST_DELAY (5 * MILLISECOND)

/* Looking takes no more than this part of a core, as 1/N. */
enum { LOOK_SHARE = 70, EARLY_LOOK_SHARE = 4 };

struct lookout {
    pid_t keeper, root;
    uint64_t start;
    _Atomic uint64_t worker_due;
    struct recorder *recorder;
    struct family family; /* its own, and empty while the worker keeps up */
    struct idmap sighted; /* the hash of each sighting, so that a long wait repeats none */
    struct pace looking;
};

void pace_next_look(struct pace *looking, uint64_t start)
{
    /* Often at first, so that short runs and early forks are seen. */
    const uint64_t age = monotonic_now() - start;
    pace_end(looking, MINIMUM(MILLISECOND + age / 8, LOOK_INTERVAL),
             age < SECOND ? EARLY_LOOK_SHARE : LOOK_SHARE);
}

static uint64_t pause_until_needed(void *state)
{
    const struct lookout *lookout = state;
    const uint64_t now = monotonic_now(), late = lookout->worker_due + LONGEST_DELAY,
                   due = MAXIMUM(lookout->looking.due, late);
    return due - MINIMUM(due, now);
}

/* Each sighting is an identity, and then the text of its command. */
static void collect_sightings(void *state, struct text *sightings)
{
    struct lookout *lookout = state;
    struct family *family = &lookout->family;
    if (monotonic_now() < lookout->worker_due + LONGEST_DELAY) {
        family_free(family);
        *family = (struct family){0};
        idmap_free(&lookout->sighted);
        return;
    }
    pace_begin(&lookout->looking);
    family->keeper = lookout->keeper;
    if (!family->keeper && !family->next_number)
        family_add(family, lookout->root);
    family_update(family);
    ARRAY_EACH (member, family->members) {
        const struct identity *seen = family_identity(family, member->pid);
        if (member->state.has_ended || !seen->command)
            continue;
        const uint64_t hash =
            hash_pair(hash_pair(member->number, (uint64_t)seen->rank),
                      hash_pair(hash_string(seen->name), hash_string(seen->command)));
        if (idmap_get(&lookout->sighted, hash) != NO_ID)
            continue;
        idmap_put(&lookout->sighted, hash, 0);
        text_add_n(sightings, (const char *)seen, sizeof *seen);
        text_add_n(sightings, seen->command, strlen(seen->command) + 1);
    }
    pace_next_look(&lookout->looking, lookout->start);
}

struct lookout *lookout_start(const struct watched *watched, struct error *error)
{
    struct lookout *lookout = allocate(sizeof *lookout);
    *lookout = (struct lookout){watched->family.keeper, watched->pid, watched->start,
                                .worker_due = monotonic_now()};
    lookout->recorder = recorder_start_paced(collect_sightings, pause_until_needed, lookout, error);
    if (lookout->recorder)
        return lookout;
    free(lookout);
    return NULL;
}

void lookout_report(struct lookout *lookout, struct family *family)
{
    struct text sightings = {0};
    recorder_take(lookout->recorder, &sightings);
    for (size_t at = 0; at < sightings.length;) {
        struct identity seen;
        memcpy(&seen, sightings.data + at, sizeof seen);
        seen.command = sightings.data + at + sizeof seen;
        at += sizeof seen + strlen(seen.command) + 1;
        family_recall(family, &seen);
    }
    text_free(&sightings);
}

void lookout_expect_look(struct lookout *lookout, uint64_t due)
{
    lookout->worker_due = due;
}

void lookout_free(struct lookout *lookout)
{
    if (!lookout)
        return;
    recorder_free(lookout->recorder);
    family_free(&lookout->family);
    idmap_free(&lookout->sighted);
    free(lookout);
}
