/* The handlers of the requests in service.c's table. Each ends its call, at once or later. */
#ifndef COORDINATOR_SERVER_RPC_HANDLERS_H
#define COORDINATOR_SERVER_RPC_HANDLERS_H

#include "coordinator/engine/agents.h"
#include "coordinator/server/rpc/service.h"

/* agent_requests.c */
void serve_next(struct call *call);
void serve_renew(struct call *call);
void serve_source(struct call *call);
void serve_done(struct call *call);
void serve_leave(struct call *call);

/* blob_requests.c */
void serve_blob_get(struct call *call);
void serve_blob_put(struct call *call);

/* job_requests.c */
void serve_about(struct call *call);
void serve_submit(struct call *call);
void serve_alert(struct call *call);
void serve_job(struct call *call);
void serve_jobs(struct call *call);
void serve_culprits(struct call *call);
void serve_logs(struct call *call);
void serve_launches(struct call *call);
void serve_cancel(struct call *call);
void serve_pause(struct call *call);
void serve_resume(struct call *call);
void serve_explain(struct call *call);
void serve_profiles(struct call *call);

/* lab_requests.c and usage.c; docs/scheduling.md describes their answers. */
void serve_agents(struct call *call);
void serve_queue(struct call *call);
void serve_usage(struct call *call);
void serve_drain(struct call *call);
void serve_raise(struct call *call);
void serve_users(struct call *call);
void serve_admin_log(struct call *call);

/* trend_requests.c */
void serve_record(struct call *call);
void serve_history(struct call *call);
void serve_moved(struct call *call);
void serve_regressions(struct call *call);
void serve_triage(struct call *call);

/* pages.c */
void serve_login(struct call *call);
void serve_logout(struct call *call);

/* An agent's state in the words that `agents` and the metrics use. The list ends with NULL. */
extern const char *const AGENT_STATES[];
const char *agent_state_of(const struct agent *agent);

#endif
