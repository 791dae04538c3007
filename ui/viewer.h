/* viewer.h - the interactive viewer, from taking the terminal to giving it back. */
#ifndef PROFTUI_VIEWER_H
#define PROFTUI_VIEWER_H

#include "engine/session.h"

struct viewer_options {
    struct session_options session;
    struct request request; /* where to start; its strings outlive the viewer */
    bool ascii, mouse;
};

/* False when nothing could be shown. After a signal that asks us to end, it does not return. */
bool run_viewer(const struct viewer_options *options, struct error *error);

#endif
