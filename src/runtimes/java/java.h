/* java.h - the parts of Java's traits. */
#ifndef PROFTUI_RUNTIMES_JAVA_H
#define PROFTUI_RUNTIMES_JAVA_H

#include "model/runtime.h"

extern const struct runtime_launcher java_launcher;

#endif
