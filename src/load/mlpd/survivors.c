#include "load/mlpd/survivors.h"

static struct birthplace place_at(const struct survivors *survivors, uint64_t address)
{
    const uint64_t slot = address >> survivors->address_shift;
    const uint32_t page = idmap_get(&survivors->page_of_number, slot / PLACES_IN_PAGE);
    return page == NO_ID ? (struct birthplace){0}
                         : survivors->pages.items[page].places[slot % PLACES_IN_PAGE];
}

static void set_place(struct survivors *survivors, uint64_t address, struct birthplace place)
{
    const uint64_t slot = address >> survivors->address_shift;
    uint32_t page = idmap_get(&survivors->page_of_number, slot / PLACES_IN_PAGE);
    if (page == NO_ID) {
        page = (uint32_t)survivors->pages.count;
        idmap_put(&survivors->page_of_number, slot / PLACES_IN_PAGE, page);
        ARRAY_PUSH(survivors->pages, (struct birthplace_page){0});
    }
    survivors->pages.items[page].places[slot % PLACES_IN_PAGE] = place;
}

void survivors_allocate(struct survivors *survivors, uint64_t address, struct birthplace place)
{
    if (!survivors->is_following)
        return;
    if (!survivors->pages.count)
        survivors->any_series = place.series;
    set_place(survivors, address, place);
}

void survivors_move(struct survivors *survivors, const struct mono_event *event)
{
    for (size_t i = 0; survivors->pages.count && i + 1 < event->list.count; i += 2)
        set_place(survivors, event->list.items[i + 1], place_at(survivors, event->list.items[i]));
}

void survivors_begin_shot(struct survivors *survivors)
{
    survivors->tallies.count = 0;
    idmap_free(&survivors->tally_of_place);
}

void survivors_count(struct survivors *survivors, uint64_t address, type_id type, uint64_t bytes)
{
    if (!survivors->pages.count)
        return;
    const struct series *series = survivors->methods->profile->samples.series.items;
    struct birthplace place = place_at(survivors, address);
    /* An allocation of another type is that of an earlier object: this one's was not logged. */
    if (place.stack == STACK_ROOT || series[place.series].type != type)
        place = (struct birthplace){survivors->any_series, STACK_ROOT};
    const uint64_t key = (uint64_t)place.stack << 32 | (place.stack ? place.series : type);
    uint32_t tally = idmap_get(&survivors->tally_of_place, key);
    if (tally == NO_ID) {
        idmap_put(&survivors->tally_of_place, key, tally = (uint32_t)survivors->tallies.count);
        ARRAY_PUSH(survivors->tallies, (struct survivor_tally){.place = place, .type = type});
    }
    survivors->tallies.items[tally].held.value += bytes;
    survivors->tallies.items[tally].held.count++;
}

void survivors_finish_shot(struct survivors *survivors, uint64_t time)
{
    struct profile *profile = survivors->methods->profile;
    survivors->traced_bytes = survivors->untraced_bytes = 0;
    ARRAY_EACH (tally, survivors->tallies) {
        const bool is_traced = tally->place.stack != STACK_ROOT;
        const struct series series = {.metric = survivors->metric,
                                      .thread =
                                          profile->samples.series.items[tally->place.series].thread,
                                      .type = tally->type,
                                      .shot = (uint32_t)profile->heap.shots.count};
        samples_add(&profile->samples, samples_series(&profile->samples, series),
                    is_traced ? tally->place.stack
                              : methods_named_stack(survivors->methods, UNKNOWN_NAME),
                    time, tally->held.value, tally->held.count);
        *(is_traced ? &survivors->traced_bytes : &survivors->untraced_bytes) += tally->held.value;
    }
}

void survivors_free(struct survivors *survivors)
{
    ARRAY_FREE(survivors->pages);
    idmap_free(&survivors->page_of_number);
    ARRAY_FREE(survivors->tallies);
    idmap_free(&survivors->tally_of_place);
}
