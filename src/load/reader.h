/* reader.h - one input on its way into a profile: recognise it, then step its loader. */
#ifndef PROFTUI_READER_H
#define PROFTUI_READER_H

#include "load/loader.h"

struct reader;

/* Takes over the input. `format` is NULL to recognise it from its content. */
RETURNS_MEMORY struct reader *reader_open(struct load_context *context, struct input *input,
                                          const struct format *format);
/* After STEP_DONE the reader has settled for good. After that or STEP_FAILED, only close it. */
enum step reader_step(struct reader *reader, struct error *error);
void reader_settle(struct reader *reader, enum settle reason);
/* The writer is gone: the end of the file is now the end of the input. */
void reader_stop_following(struct reader *reader);
origin_id reader_origin(const struct reader *reader);
struct input *reader_input(const struct reader *reader);
void reader_close(struct reader *reader);

#endif
