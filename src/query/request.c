#include "query/request.h"

#include <stdlib.h>
#include <string.h>

#include "model/wall.h"

const char *const grouping_names[] = {"function", "module",  "file", "line",   "type",
                                      "process",  "package", "name", "object", NULL};
const char *const sort_key_names[] = {"self",     "total", "calls",  "start", "name",
                                      "per-call", "ratio", "column", NULL};

bool parse_seconds(const char *start, const char *end, uint64_t *time)
{
    const double longest = 1e9;
    char *stop;
    const double seconds = strtod(start, &stop);
    if (stop == start || !(seconds >= 0 && seconds <= longest))
        return false;
    *time = (uint64_t)(seconds * 1e9 + 0.5);
    return stop + strspn(stop, " s") == end;
}

bool parse_time_range(const char *text, uint64_t *from, uint64_t *to)
{
    text += strspn(text, " ");
    const char *dash = strchr(text, '-'), *end = text + strlen(text);
    *from = *to = 0;
    if (!dash || (dash > text && !parse_seconds(text, dash, from)))
        return false;
    return dash + 1 == end || (parse_seconds(dash + 1, end, to) && *to > *from);
}

const char *key_or_option(const struct request *request, const char *action, const char *option)
{
    return request->key_of ? request->key_of(action) : option;
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

bool is_path_open(const struct request *request, uint64_t path)
{
    return request->open_count &&
           bsearch(&path, request->open_paths, request->open_count, sizeof path, by_value);
}

bool scope_is_timed(const struct scope *scope)
{
    return scope->from || scope->to || scope->window;
}

void scope_range(const struct scope *scope, uint64_t duration, uint64_t *from, uint64_t *to)
{
    const uint64_t end = scope->to ? MINIMUM(scope->to, duration) : duration;
    *from =
        MINIMUM(MAXIMUM(scope->from, scope->window ? end - MINIMUM(end, scope->window) : 0), end);
    *to = MAXIMUM(end, *from + 1);
}

bool asks_for_latency(const struct scope *scope)
{
    return scope->metric && strcmp(scope->metric, LATENCY_METRIC) == 0;
}

bool scope_equal(const struct scope *a, const struct scope *b)
{
    if (a->rule_count != b->rule_count || a->correction_count != b->correction_count)
        return false;
    for (size_t i = 0; i < a->correction_count; i++)
        if (a->corrections[i].pattern != b->corrections[i].pattern ||
            a->corrections[i].is_own != b->corrections[i].is_own)
            return false;
    for (size_t i = 0; i < a->rule_count; i++) {
        const struct rule *x = &a->rules[i], *y = &b->rules[i];
        if (x->kind != y->kind || x->text != y->text || x->identity != y->identity)
            return false;
    }
    return a->moments.least == b->moments.least && a->moments.subject == b->moments.subject &&
           a->moments.are_ordinary == b->moments.are_ordinary &&
           a->thread_pattern == b->thread_pattern && a->type == b->type &&
           a->only_thread.exact == b->only_thread.exact && a->with_its == b->with_its &&
           a->shot == b->shot && a->run == b->run && a->own == b->own && a->from == b->from &&
           a->to == b->to && a->window == b->window && a->inlines == b->inlines &&
           a->wrappers == b->wrappers && a->idle == b->idle &&
           a->fold_recursion == b->fold_recursion && a->by == b->by &&
           a->keeps_parts == b->keeps_parts && asks_for_latency(a) == asks_for_latency(b);
}
