#include "query/labels/matchers.h"

#include <string.h>

#include "query/pattern.h"

enum { KEPT_MATCHERS = 12 };
enum { UNTRIED, MATCHES, DIFFERS };
enum { PLACE_BITS = 14 };

struct verdict {
    uint16_t outcome : 2;
    uint16_t place : PLACE_BITS; /* a plain pattern occurs nowhere before this */
};

struct matcher {
    char *text;
    struct pattern *pattern;
    bool is_plain;
    ARRAY(struct verdict) verdicts; /* by label */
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
    *matcher = (struct matcher){.text = copy_string(pattern),
                                .pattern = pattern_or_literal(pattern),
                                .is_plain = pattern_is_plain(pattern)};
    if (start && matcher->is_plain) {
        ARRAY_EXTEND(matcher->verdicts, start->verdicts.count);
        for (size_t i = 0; i < start->verdicts.count; i++) {
            matcher->verdicts.items[i] = start->verdicts.items[i];
            if (start->verdicts.items[i].outcome == MATCHES)
                matcher->verdicts.items[i].outcome = UNTRIED;
        }
    }
    ARRAY_PUSH(matchers->list, matcher);
    return matcher;
}

bool matcher_matches(struct matcher *matcher, label_id id, const struct label *label)
{
    ARRAY_EXTEND(matcher->verdicts, (size_t)id + 1);
    struct verdict *verdict = &matcher->verdicts.items[id];
    if (verdict->outcome == UNTRIED && matcher->is_plain) {
        const char *const name = label->name;
        const char *found = pattern_find(matcher->pattern, name + verdict->place);
        verdict->outcome = found ? MATCHES : DIFFERS;
        if (found && found - name < 1 << PLACE_BITS)
            verdict->place = (size_t)(found - name) & ((1U << PLACE_BITS) - 1);
    } else if (verdict->outcome == UNTRIED) {
        verdict->outcome = pattern_matches(matcher->pattern, label->name) ? MATCHES : DIFFERS;
    }
    return verdict->outcome == MATCHES;
}

void matcher_expect(const struct matcher *matcher, label_id id, const struct label *label)
{
    const struct verdict verdict =
        id < matcher->verdicts.count ? matcher->verdicts.items[id] : (struct verdict){0};
    /* GCC would drop a function that only prefetches. */
    __asm__ volatile("");
    if (verdict.outcome == UNTRIED)
        __builtin_prefetch(label->name + verdict.place);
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
