/* info.h - the lines of Info, which the text report and the viewer lay out each in its own way. */
#ifndef PROFTUI_INFO_H
#define PROFTUI_INFO_H

#include "query/answer.h"

struct info_layout {
    void (*heading)(void *state, const char *heading);
    /* The label is empty for the later items of a list. */
    void (*entry)(void *state, const char *label, const char *text);
    void *state;
    size_t longest_list; /* one with more items is cut short */
};

void lay_out_info(const struct answer *answer, const struct info_layout *layout);

#endif
