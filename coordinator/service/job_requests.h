/* What users ask about jobs. */
#ifndef COORDINATOR_SERVICE_JOB_REQUESTS_H
#define COORDINATOR_SERVICE_JOB_REQUESTS_H

#include "coordinator/service/call.h"

void serve_about(struct call *call);
void serve_submit(struct call *call);
void serve_job(struct call *call);
void serve_jobs(struct call *call);
void serve_culprits(struct call *call);
void serve_logs(struct call *call);
void serve_cancel(struct call *call);
void serve_pause(struct call *call);
void serve_resume(struct call *call);

#endif
