/* What a lab has beyond its ZeroMQ port, and a local coordinator does without. */
#ifndef COORDINATOR_DAEMON_EXTENSIONS_H
#define COORDINATOR_DAEMON_EXTENSIONS_H

#include "coordinator/service/service.h"

struct extensions;

/* NULL on failure. */
struct extensions *extensions_new(struct service *service, struct error *error);
void extensions_free(struct extensions *extensions); /* Once the engine has stopped. */

#endif
