/* What to say about a job (docs/json.md) that has not ended. No I/O and no clock. */
#ifndef COORDINATOR_CLI_PROGRESS_H
#define COORDINATOR_CLI_PROGRESS_H

#include "common/doc.h"
#include "coordinator/report/style.h"

enum {
    PROGRESS_MAX_ACTIVITIES = 4,
    PROGRESS_MAX_JOBS = 4
};

/* For a terminal: a few whole lines, each narrower than it. `jobs` is a list, last heard of
 * `age_seconds` ago. */
void progress_draw(const struct doc *jobs, double age_seconds, struct style style,
                   struct buffer *out);

/* For a pipe: whole lines for what is news since the last call. `said` is a map that starts empty
 * and is kept between calls. */
void progress_tell(const struct doc *job, double now_seconds, struct doc *said, struct buffer *out);

#endif
