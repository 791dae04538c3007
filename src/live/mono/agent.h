/* agent.h - preloading the library of src/mono_agent into a command that starts Mono. */
#ifndef PROFTUI_MONO_AGENT_H
#define PROFTUI_MONO_AGENT_H

#include "live/preload/library.h"
#include "live/source.h"

/* For `open`, before any other library is added. */
bool mono_agent_preload(struct library *library, struct watched *watched, struct error *error);
/* Accepts all zeros. */
void mono_agent_remove(struct library *library, const struct watched *watched);

#endif
