/* obstacles.h - why a key cannot apply to this profile. Each gives NULL if it can. */
#ifndef PROFTUI_OBSTACLES_H
#define PROFTUI_OBSTACLES_H

#include "ui/app.h"

const char *lacks_times(const struct app *app);
const char *lacks_wall(const struct app *app);
const char *lacks_holders(const struct app *app);
const char *lacks_callers(const struct app *app);
const char *lacks_inlines(const struct app *app);
const char *lacks_wrappers(const struct app *app);
const char *lacks_idle(const struct app *app);
const char *lacks_machine_code(const struct app *app);
const char *lacks_metrics(const struct app *app);
const char *lacks_shots_and_times(const struct app *app);
const char *lacks_shots(const struct app *app);
const char *lacks_second_shot(const struct app *app);
const char *lacks_survivors(const struct app *app);
const char *takes_no_shots(const struct app *app);
const char *lacks_output(const struct app *app);
const char *cannot_rerun(const struct app *app);
const char *lacks_folder(const struct app *app);

/* The first of the profile's metrics that is so; or NULL. */
const struct metric_summary *wall_metric(const struct app *app);
const struct metric_summary *survivors_metric(const struct app *app);

#endif
