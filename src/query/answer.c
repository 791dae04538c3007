#include "query/answer.h"

#include <math.h>

#include "base/text.h"

void answer_free(struct answer *answer)
{
    if (!answer)
        return;
    ARRAY_FREE(answer->metrics);
    ARRAY_FREE(answer->rows);
    notes_free(&answer->notes);
    facts_free(&answer->facts);
    arena_free(&answer->strings);
    free(answer);
}

void answer_refuse(struct answer *answer, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    answer->refusal = arena_string(&answer->strings, text_string(&text));
    text_free(&text);
}

uint64_t known_or_zero(uint64_t figure)
{
    return figure == UNKNOWN ? 0 : figure;
}

uint64_t size_of_change(uint64_t before, uint64_t after)
{
    before = known_or_zero(before);
    after = known_or_zero(after);
    return after > before ? after - before : before - after;
}

double spread_imbalance(struct spread spread)
{
    return (double)spread.most / (double)spread.mean - 1;
}

/* Sample counts are about Poisson, so the difference of two has a variance of their sum. Noise is
 * anything within three standard deviations, since with two, some of a screen of rows would pass.
 */
bool change_is_noise(const struct answer *answer, uint64_t before, uint64_t after)
{
    const double change = (double)size_of_change(before, after);
    const double sum = (double)known_or_zero(before) + (double)known_or_zero(after);
    return change <= 3 * sqrt(sum * answer->period);
}
