/* Which of lab.yaml's `alerts` routes takes a request. Routes are borrowed. */
#ifndef COORDINATOR_ALERTS_ROUTE_H
#define COORDINATOR_ALERTS_ROUTE_H

#include "common/doc.h"

/* What is known besides the request. Any may be absent. */
struct route_hints {
    const char *filed_in; /* The repository that the alert came from. */
    const char *project;  /* Only routes that lead here count. */
    const char *pool;
    bool by_hand; /* A person asked, who need not name a platform. */
};

/* The first whose `match` holds, or NULL. Values are globs, in any letter case. `repo` matches the
 * request's own, or `filed_in`. Where a person chose, a route for another platform will do. */
const struct doc *route_find(const struct doc *routes, const struct doc *request,
                             struct route_hints hints);

/* What routes look at, for messages: `repo a/b, arch x64, RunKind micro`. The caller frees it. */
char *route_describe_platform(const struct doc *request, struct route_hints hints);

#endif
