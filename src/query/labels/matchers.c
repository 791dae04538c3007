#include "query/labels/matchers.h"

#include <string.h>

#include "query/pattern.h"

enum { KEPT_MATCHERS = 12 };
enum verdict { UNTRIED, MATCHES, DIFFERS };

struct matcher {
    char *text;
    struct pattern *pattern;
    ARRAY(uint8_t) verdicts; /* by label */
};

struct matcher *matchers_find(struct matchers *matchers, const char *pattern)
{
    const struct matcher *start = NULL;
    ARRAY_EACH (entry, matchers->list) {
        const char *text = (*entry)->text;
        if (strcmp(text, pattern) == 0)
            return *entry;
        if (starts_with(pattern, text) && (!start || strlen(text) > strlen(start->text)))
            start = *entry;
    }
    struct matcher *matcher = allocate(sizeof *matcher);
    *matcher =
        (struct matcher){.text = copy_string(pattern), .pattern = pattern_or_literal(pattern)};
    if (start && pattern_is_plain(pattern)) {
        ARRAY_EXTEND(matcher->verdicts, start->verdicts.count);
        for (size_t i = 0; i < start->verdicts.count; i++)
            matcher->verdicts.items[i] = start->verdicts.items[i] == DIFFERS ? DIFFERS : UNTRIED;
    }
    ARRAY_PUSH(matchers->list, matcher);
    return matcher;
}

bool matcher_matches(struct matcher *matcher, label_id label, const char *name)
{
    ARRAY_EXTEND(matcher->verdicts, (size_t)label + 1);
    uint8_t *verdict = &matcher->verdicts.items[label];
    if (*verdict == UNTRIED)
        *verdict = pattern_matches(matcher->pattern, name) ? MATCHES : DIFFERS;
    return *verdict == MATCHES;
}

bool matcher_fits(struct matcher *matcher, const char *text)
{
    return pattern_matches(matcher->pattern, text);
}

static void keep_latest(struct matchers *matchers, size_t kept)
{
    const size_t count = matchers->list.count;
    matchers->list.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct matcher *matcher = matchers->list.items[i];
        if (i + kept >= count) {
            ARRAY_PUSH(matchers->list, matcher);
            continue;
        }
        free(matcher->text);
        pattern_free(matcher->pattern);
        ARRAY_FREE(matcher->verdicts);
        free(matcher);
    }
}

void matchers_trim(struct matchers *matchers)
{
    keep_latest(matchers, KEPT_MATCHERS);
}

void matchers_free(struct matchers *matchers)
{
    keep_latest(matchers, 0);
    ARRAY_FREE(matchers->list);
}
