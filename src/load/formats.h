/* formats.h - recognising an input by its content. */
#ifndef PROFTUI_FORMATS_H
#define PROFTUI_FORMATS_H

#include "load/loader.h"

/* The format that fits at least as well as `least`, or NULL. */
const struct format *recognise_format(struct bytes head, enum probe least);
/* If the folder is a single recording, the file in it to open, which the caller frees; or NULL. */
char *recording_in_folder(const char *folder);

#endif
