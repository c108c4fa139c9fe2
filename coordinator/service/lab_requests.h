/* The requests about the lab as a whole; docs/scheduling.md describes their answers. */
#ifndef COORDINATOR_SERVICE_LAB_REQUESTS_H
#define COORDINATOR_SERVICE_LAB_REQUESTS_H

#include "coordinator/service/call.h"

void serve_agents(struct call *call);
void serve_queue(struct call *call);
void serve_usage(struct call *call);

/* For admins only. */
void serve_drain(struct call *call);
void serve_raise(struct call *call);
void serve_users(struct call *call);
void serve_admin_log(struct call *call);

#endif
