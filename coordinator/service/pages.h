/* A lab's web pages (coordinator/web), and the requests that exist for their sake. */
#ifndef COORDINATOR_SERVICE_PAGES_H
#define COORDINATOR_SERVICE_PAGES_H

#include "coordinator/service/service.h"

struct http_server;

/* Stop only once the server is freed and every call has ended. */
void pages_start(struct service *service, struct http_server *server);
void pages_stop(struct service *service);

void serve_launches(struct call *call);
void serve_login(struct call *call);
void serve_logout(struct call *call);

#endif
