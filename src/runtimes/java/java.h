/* java.h - the parts of Java's traits. */
#ifndef PROFTUI_RUNTIMES_JAVA_H
#define PROFTUI_RUNTIMES_JAVA_H

#include <sys/types.h>

#include "base/error.h"
#include "model/runtime.h"

extern const struct runtime_launcher java_launcher;

bool java_ask_for_map(pid_t pid, struct error *error);

#endif
