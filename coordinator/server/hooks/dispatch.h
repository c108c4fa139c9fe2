/* Turns a request of an alert into a job of the lab, whichever way the alert came. */
#ifndef COORDINATOR_SERVER_HOOKS_DISPATCH_H
#define COORDINATOR_SERVER_HOOKS_DISPATCH_H

#include "coordinator/alerts/route.h"
#include "coordinator/engine/engine.h"

/* Any member may be absent. */
struct dispatch {
    struct route_hints hints;
    const struct member *caller; /* An enrolled user, who cannot charge another team. */
    const char *user;            /* Otherwise, whose name the job bears. */
    const struct doc *options;   /* They win over the alert. */
    const struct doc *source;    /* {url, title} of the alert. */
    const char *occasion;        /* Makes it a new job, even where one like it exists. */
    int64_t pull;                /* As in a request. */
    bool only_if_fixed; /* A failed job is replaced only if its recipe has changed since. */
    bool dry_run;
};

/* Gives {route: {project, pool, team}} if one takes it, with `job`, or a `refusal` in a sentence,
 * or neither if no row calls for a job. `busy` marks a refusal that lasts only until one of the
 * team's jobs ends. The same request gives the same job, whoever sends it, unless that
 * job has failed, or was cancelled and a `caller` asks again. */
struct doc *dispatch_request(struct engine *engine, const struct doc *request,
                             const struct dispatch *dispatch);

/* A copy of an alert (alert.h) with that added to each of its requests. */
struct doc *dispatch_alert(struct engine *engine, const struct doc *alert,
                           const struct dispatch *dispatch);

#endif
