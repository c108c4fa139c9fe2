#ifndef COORDINATOR_SERVICE_ALERT_REQUESTS_H
#define COORDINATOR_SERVICE_ALERT_REQUESTS_H

#include "coordinator/service/call.h"

/* The request `alert`. */
void serve_alert(struct call *call);

#endif
