/* document.h - one of gcov's JSON documents, which covers one object file, as plain records. */
#ifndef PROFTUI_GCOV_DOCUMENT_H
#define PROFTUI_GCOV_DOCUMENT_H

#include "load/json.h"

struct namesakes;

/* A function, with its first line and its calls; or a line, with how often it ran. */
struct gcov_record {
    const char *function; /* the linker's name; a line may have none */
    uint32_t line;
    uint64_t count;
};

struct gcov_file {
    const char *name; /* some versions write it last, so a document that is cut can lack it */
    ARRAY(struct gcov_record) functions, lines;
};

/* Over all of an input's documents. */
struct gcov_tally {
    uint64_t documents, functions, calls, unreadable;
    uint64_t negative; /* counts that threads have spoilt */
    bool is_rounded;
};

struct gcov_open_record {
    const char *name;
    int64_t line, count;
    bool has_count;
};

/* Start with the first three set. Strings come from profile_string. */
struct gcov_document {
    struct profile *profile;
    struct gcov_tally *tally;
    struct namesakes *namesakes;
    bool has_files; /* so it is gcov's */
    const char *folder, *version;
    ARRAY(struct gcov_file) files;
    struct gcov_file open_file;
    struct gcov_open_record open_record;
};

/* Its state is a gcov_document, whose counts go into the profile as it ends. */
extern const struct json_schema gcov_schema;

/* Leaves it ready for the next. */
void gcov_document_clear(struct gcov_document *document);

#endif
