/* syntax.h - quiet colours for a line of source, by one rule for all languages. */
#ifndef PROFTUI_SYNTAX_H
#define PROFTUI_SYNTAX_H

#include "ui/pen.h"

/* Leaves out the first `shift` cells. What is no comment, string or keyword has `style`. */
void write_source(struct pen *pen, enum style style, const char *line, int shift);

#endif
