/* What agents ask: for tasks, for their sources, and that their results count. */
#ifndef COORDINATOR_SERVICE_AGENT_REQUESTS_H
#define COORDINATOR_SERVICE_AGENT_REQUESTS_H

#include "coordinator/service/call.h"

void serve_next(struct call *call);
void serve_renew(struct call *call);
void serve_source(struct call *call);
void serve_done(struct call *call);
void serve_leave(struct call *call);

#endif
