/* document.h - one of gcov's JSON documents, which covers one object file, as plain records. */
#ifndef PROFTUI_GCOV_DOCUMENT_H
#define PROFTUI_GCOV_DOCUMENT_H

#include "model/profile.h"

struct json_object;
struct json_tokener;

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
    uint64_t functions, calls, unreadable;
    uint64_t negative; /* counts that threads have spoilt */
    bool is_rounded;
};

/* Start with `profile` and `tally` set. Strings come from profile_string. */
struct gcov_document {
    struct profile *profile;
    struct gcov_tally *tally;
    bool has_files; /* so it is gcov's */
    const char *folder, *version;
    ARRAY(struct gcov_file) files;
    struct gcov_file open_file;
};

/* Moves the complete records out of a document that is still being parsed, since json-c takes up to
 * a kilobyte for a value. Returns how many values the parser still holds. */
size_t gcov_take_parsed(struct gcov_document *document, struct json_tokener *tokener);
/* Moves the rest out, once it is whole. */
void gcov_take_whole(struct gcov_document *document, struct json_object *whole);
/* Keeps the records of a file that the document was cut in. */
void gcov_end_file(struct gcov_document *document);
/* Leaves it ready for the next. */
void gcov_document_clear(struct gcov_document *document);

#endif
