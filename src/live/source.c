#include "live/source.h"

#include <string.h>

const char *command_line(struct profile *profile, char *const *words)
{
    struct text line = {0};
    for (char *const *word = words; *word; word++) {
        const char *quote = !**word || strpbrk(*word, " \t") ? "'" : "";
        text_format(&line, "%s%s%s%s", word == words ? "" : " ", quote, *word, quote);
    }
    const char *kept = profile_string(profile, text_string(&line));
    text_free(&line);
    return kept;
}

metric_id clock_metric(const struct profile *profile)
{
    for (metric_id id = 0; id < profile->metrics.count; id++)
        if (strcmp(profile->metrics.items[id].name, CLOCK_METRIC) == 0)
            return id;
    return NO_ID;
}

uint64_t sampled_time(const struct watched *watched)
{
    const metric_id clock = clock_metric(watched->profile);
    return clock == NO_ID
               ? 0
               : profile_metric_total(watched->profile, clock).value - watched->earlier.sampled;
}

bool offer_metric(struct watched *watched, const char *name)
{
    const char *asked = watched->options->metric;
    const bool is_chosen = asked && !watched->has_asked_metric && strcmp(asked, name) == 0;
    watched->has_asked_metric |= is_chosen;
    pool_id(&watched->offered_metrics, name, strlen(name));
    return is_chosen;
}
