/* The `bisect` command that would follow up a row of a comparison. */
#ifndef COORDINATOR_JOBS_BISECT_COMMAND_H
#define COORDINATOR_JOBS_BISECT_COMMAND_H

#include "coordinator/jobs/turn.h"

/* The words that all rows share, or NULL if the two revisions make no range. The caller frees both
 * this and the line for a shell that bisect_command_line gives. */
struct doc *bisect_command_stem(struct turn *turn);
char *bisect_command_line(const struct doc *stem, const struct turn *turn,
                          const struct measurements *measurements, const struct series *series);

#endif
