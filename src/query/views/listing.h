/* listing.h - what the source view's two forms, lines and instructions, share. */
#ifndef PROFTUI_LISTING_H
#define PROFTUI_LISTING_H

#include "query/views/spots.h"

struct listing {
    struct query *query;
    struct spots spots;
    struct source_files files;
    struct idmap count_places; /* by file and line, into `counts` */
    ARRAY(uint64_t) counts;
};

struct row spot_row(struct listing *listing, const struct spot *spot);
/* Marks it if its text matches the search. */
void add_listed_row(struct query *query, struct row row);
/* By file, line and address, with the nested ones last: by their holder, and costliest first. */
void sort_spots(struct spots *spots);

void list_instructions(struct listing *listing);

#endif
