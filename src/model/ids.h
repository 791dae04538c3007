/* ids.h - positions in the profile's append-only tables. NO_ID means none. */
#ifndef PROFTUI_IDS_H
#define PROFTUI_IDS_H

#include <stdint.h>

#include "base/table.h"

typedef uint32_t origin_id;
typedef uint32_t module_id;
typedef uint32_t function_id;
typedef uint32_t frame_id;
typedef uint32_t stack_id;
typedef uint32_t thread_id;
typedef uint32_t metric_id;
typedef uint32_t type_id;
typedef uint32_t series_id;
typedef uint32_t arc_id;

/* A time is in nanoseconds on its origin's own clock. */
#define NO_TIME UINT64_MAX

#endif
