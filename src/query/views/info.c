/* The two views with no list of their own: Info, and the details of the viewer's selection. */
#include "query/views/view.h"

void fill_info(struct query *query)
{
    facts_copy(&query->answer->facts, &query->catalog->profile->facts);
}

void fill_detail(struct query *query)
{
    add_timeline(query);
    const bool is_of_wait = query->subject != NO_ID &&
                            catalog_describe(query->catalog, query->subject)->flags & LABEL_WAIT &&
                            !query->answer->compared;
    if (query->request->detail.with_neighbours &&
        (is_of_wait || query->request->detail.is_of_object))
        add_wait_details(query);
    if (query->subject == NO_ID || is_of_wait)
        return;
    if (query->request->detail.with_neighbours)
        add_neighbours(query);
    /* Debug information can be slow to open, so only the viewer's footer asks for it here. */
    const struct source_place place = catalog_label_place(query->catalog, query->subject);
    query->answer->subject.source.file = arena_string(&query->answer->strings, place.file);
    query->answer->subject.source.line = place.line;
}
