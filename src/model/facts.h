/* facts.h - what Info shows: headers, the executable chosen, summaries.
 *
 * Sections and keys are JSON names in snake_case, so they never change; the screen shows them with
 * spaces. The section "" is the top level. Setting a key again replaces its value in place. */
#ifndef PROFTUI_FACTS_H
#define PROFTUI_FACTS_H

#include <stdint.h>

#include "base/array.h"
#include "base/figures.h"
#include "base/pool.h"

enum fact_kind { FACT_TEXT, FACT_AMOUNT, FACT_ID, FACT_LIST };

struct fact {
    const char *section, *key;
    enum fact_kind kind;
    ARRAY(char *) texts; /* one for FACT_TEXT */
    uint64_t number;
    enum unit unit;
};

/* All zeros is an empty table. */
struct facts {
    ARRAY(struct fact) list;
    struct idmap index;
    struct pool names;
};

void fact_text(struct facts *facts, const char *section, const char *key, const char *format, ...)
    PRINTF_LIKE(4, 5);
void fact_amount(struct facts *facts, const char *section, const char *key, uint64_t amount,
                 enum unit unit);
/* A number that is no amount: a pid, a port, a version. */
void fact_id(struct facts *facts, const char *section, const char *key, uint64_t number);
/* Makes the key an empty list. */
void fact_list_clear(struct facts *facts, const char *section, const char *key);
void fact_list_add(struct facts *facts, const char *section, const char *key, const char *format,
                   ...) PRINTF_LIKE(4, 5);

/* Sets every fact of `from` in `into`. */
void facts_copy(struct facts *into, const struct facts *from);
void facts_free(struct facts *facts);

#endif
