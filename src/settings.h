/* settings.h - the viewer's file of default options, keys and colours. */
#ifndef PROFTUI_SETTINGS_H
#define PROFTUI_SETTINGS_H

#include "options.h"
#include "ui/viewer.h"

struct settings {
    struct mistakes mistakes;
    struct arena strings; /* that the options point into */
};

/* Binds the keys, sets the colours, and puts the file's options under those of the command line,
 * from which `options` was made. A mistake loses only its own line. */
void settings_apply(struct settings *settings, struct options *options, int count,
                    char **arguments);
void settings_free(struct settings *settings);

#endif
