/* thread_names.h - the names that the module `threading` has for its threads. */
#ifndef PROFTUI_PYTHON_THREAD_NAMES_H
#define PROFTUI_PYTHON_THREAD_NAMES_H

#include "live/python/interpreter.h"

enum { PYTHON_THREAD_NAME_SIZE = 128 };

/* The address of the module's dict of threads, or 0 until it has been imported. */
uint64_t find_active_threads(const struct python_interpreter *python);
/* Of the thread with that PyThreadState. False if it has none. */
bool read_thread_name(const struct python_interpreter *python, uint64_t active_threads,
                      uint64_t state, char name[PYTHON_THREAD_NAME_SIZE]);

#endif
