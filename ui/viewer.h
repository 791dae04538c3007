/* viewer.h - the interactive viewer, from taking the terminal to giving it back. */
#ifndef PROFTUI_VIEWER_H
#define PROFTUI_VIEWER_H

#include "engine/session.h"

/* In the settings. Each names its file and line. */
struct mistakes {
    ARRAY(char *) list;
};

struct viewer_options {
    struct session_options session;
    struct request request; /* where to start; its strings outlive the viewer */
    bool ascii, mouse;
    struct mistakes mistakes;
    bool is_metric_optional; /* it comes from the settings, and this profile may not have it */
    const char *greeting;    /* the first message, or NULL */
};

/* False when nothing could be shown. After a signal that asks us to end, it does not return. */
bool run_viewer(const struct viewer_options *options, struct error *error);

#endif
