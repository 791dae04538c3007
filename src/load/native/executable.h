/* executable.h - what --exe, --symbols and --force mean, for every format.
 *
 * A file that they name must be readable. An executable that the input contradicts is refused;
 * --force uses it, and `--report info` goes on without it, each with a note. An input that names no
 * code at all contradicts nothing. Every error here has the kind ERROR_EXECUTABLE. */
#ifndef PROFTUI_NATIVE_EXECUTABLE_H
#define PROFTUI_NATIVE_EXECUTABLE_H

#include "load/loader.h"

enum misfit_verdict { MISFIT_REFUSED, MISFIT_FORCED, MISFIT_SET_ASIDE };

/* Fills in context->given, unless that is done. */
bool executable_open_given(struct load_context *context, struct error *error);
/* Whether --exe is a file of this name, or a link to one. */
bool executable_has_name(const struct load_context *context, const char *name);
/* Names its functions from --symbols, if that was given. Call it before any is looked up. */
bool executable_give_symbols(struct load_context *context, struct binary *program,
                             struct error *error);

/* The input was not recorded from `binary`, for a reason that can follow "because". The error says
 * so in any case. With no error to fill, as in mid-run, the input is never refused. */
enum misfit_verdict executable_misfits(struct load_context *context, const struct binary *binary,
                                       const char *input, const char *reason, struct error *error);
/* For an input that has nothing but names to judge --exe by. False if it is refused. */
bool executable_check_names(struct load_context *context, struct error *error);

#endif
