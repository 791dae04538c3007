/* subject.h - choosing the function that a view is about. */
#ifndef PROFTUI_SUBJECT_H
#define PROFTUI_SUBJECT_H

#include "query/views/view.h"

/* Sets the query's subject and the answer's, or refuses. */
void choose_subject(struct query *query);

#endif
