#include "query/subject.h"

#include <string.h>

static bool is_costlier(const struct analysis *analysis, label_id a, label_id b, bool by_self)
{
    if (b == NO_ID)
        return true;
    const struct cost x = analysis_cost(analysis, a), y = analysis_cost(analysis, b);
    if (!by_self && known_or_zero(x.total) != known_or_zero(y.total))
        return known_or_zero(x.total) > known_or_zero(y.total);
    return known_or_zero(x.self) > known_or_zero(y.self);
}

static bool can_be_subject(const struct query *query, label_id label)
{
    const function_id function = catalog_describe(query->catalog, label)->function;
    return analysis_has(query->sides[CURRENT], label) || traced_label(query->catalog, label) ||
           (function != NO_ID &&
            query->catalog->profile->functions.items[function].flags & FUNCTION_COUNTED) ||
           (query->sides[BASE] && analysis_has(query->sides[BASE], label));
}

/* "trace" is as good as "trace(Ray const&)", and "Calls:Fib" as "Calls:Fib (int)". */
static bool is_name_without_parameters(const char *name, const char *wanted)
{
    const size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 &&
           (name[length] == '(' || (name[length] == ' ' && name[length + 1] == '('));
}

static label_id subject_by_name(const struct query *query, const char *wanted)
{
    /* Each of a run's programs can have a function of that name. */
    const struct traced_function *most_called = NULL;
    ARRAY_EACH (traced, query->catalog->profile->samples.traced)
        if (!strcmp(traced->asked_name, wanted) &&
            (!most_called || traced->seen > most_called->seen))
            most_called = traced;
    if (most_called)
        return catalog_label(query->catalog, most_called->function);
    enum { EXACT, BARE, PATTERN, KINDS };
    label_id best[KINDS] = {NO_ID, NO_ID, NO_ID};
    struct pattern *pattern = pattern_or_literal(wanted);
    for (label_id label = 0; label < catalog_label_count(query->catalog); label++) {
        if (!can_be_subject(query, label))
            continue;
        const char *name = catalog_describe(query->catalog, label)->name;
        const int kind = strcmp(name, wanted) == 0                  ? EXACT
                         : is_name_without_parameters(name, wanted) ? BARE
                         : pattern_matches(pattern, name)           ? PATTERN
                                                                    : KINDS;
        if (kind != KINDS && is_costlier(query->sides[CURRENT], label, best[kind], false))
            best[kind] = label;
    }
    pattern_free(pattern);
    return best[EXACT] != NO_ID ? best[EXACT] : best[BARE] != NO_ID ? best[BARE] : best[PATTERN];
}

void choose_subject(struct query *query)
{
    const struct request *request = query->request;
    if (request->subject)
        query->subject = catalog_find(query->catalog, request->subject);
    if (query->subject == NO_ID && request->subject_name) {
        query->subject = subject_by_name(query, request->subject_name);
        struct error error;
        struct pattern *pattern = pattern_compile(request->subject_name, &error);
        if (query->subject == NO_ID && (pattern || request->subject))
            answer_refuse(query->answer,
                          "no function with any cost or calls matches '%s'. The flat view lists "
                          "them all.",
                          request->subject_name);
        else if (query->subject == NO_ID)
            answer_refuse(query->answer, "no function has that name, and it is a %s", error.text);
        pattern_free(pattern);
    } else if (query->subject == NO_ID && query->answer->view->subject == NEEDS_SUBJECT) {
        for (label_id label = 0; label < query->sides[CURRENT]->label_count; label++)
            if (analysis_has(query->sides[CURRENT], label) &&
                is_costlier(query->sides[CURRENT], label, query->subject, true))
                query->subject = label;
        if (query->subject == NO_ID)
            answer_refuse(query->answer, "no function has any cost here. Loosen the filters, or "
                                         "choose another metric.");
    }
    if (query->subject != NO_ID)
        query->answer->subject = flat_row(query, query->subject);
}
