/* survey.h - which runtimes a command will start, as far as its words and its shell scripts show.
 *
 * Only a word in the place of a program counts: `timeout 5 node a.js` starts Node, and
 * `timeout 5 grep node f.txt` does not. A script may not run all its lines, so the answer is good
 * for setting a variable, and never for changing an argument. */
#ifndef PROFTUI_RUNTIMES_SURVEY_H
#define PROFTUI_RUNTIMES_SURVEY_H

#include "base/pool.h"
#include "base/text.h"
#include "model/runtime.h"

struct survey {
    unsigned runtimes;   /* a bit for each that has a launcher */
    struct text text;    /* the command's words and its scripts */
    struct pool scripts; /* their paths */
    struct pool lines;   /* for a shell: a whole script, or what follows -c */
};

struct survey survey_command(char *const *words);
bool survey_found(const struct survey *survey, enum runtime runtime);
/* Whether that is part of a word, of a script or of our environment. */
bool survey_mentions(const struct survey *survey, const char *part);
void survey_free(struct survey *survey);

#endif
