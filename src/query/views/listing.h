/* listing.h - what the source view's two forms, lines and instructions, share. */
#ifndef PROFTUI_LISTING_H
#define PROFTUI_LISTING_H

#include "query/views/spots.h"

/* Shown above a function whose first line is not known. */
enum { CONTEXT_LINES = 2 };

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
/* Where the text of the function that starts at `head` seems to end. */
uint32_t last_line_of(const struct source_file *file, uint32_t head, uint32_t last_costly);

void list_instructions(struct listing *listing);

#endif
