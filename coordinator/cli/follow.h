/* Starts jobs, shows their progress and prints how they ended. Each gives an exit_code. */
#ifndef COORDINATOR_CLI_FOLLOW_H
#define COORDINATOR_CLI_FOLLOW_H

#include "coordinator/cli/session.h"

struct follow_options {
    bool as_list; /* The JSON is {"jobs": [...]}, even for one job. */
    bool owned;   /* This command started them, so without a lab Ctrl-C pauses them. */
};

/* Submits a list of requests and follows their jobs. */
int follow_requests(struct session *session, const struct invocation *invocation,
                    const struct doc *requests, bool as_list, struct error *error);

/* Follows a list of {job}; with --detach it only prints their numbers. */
int follow_jobs(struct session *session, const struct invocation *invocation,
                const struct doc *numbers, struct follow_options options, struct error *error);

#endif
