/* The requests of docs/protocol.md, whoever carries them: checks the caller's role, and hands each
 * to its handler. To add a request, add a line to the table in service.c. */
#ifndef COORDINATOR_SERVICE_SERVICE_H
#define COORDINATOR_SERVICE_SERVICE_H

#include "coordinator/service/call.h"

struct service {
    struct engine *engine;
    struct watches *watches;
    struct table errands; /* See errand.h. */
};

struct service *service_new(struct engine *engine);
void service_free(struct service *service); /* After engine_stop; ends the calls that still wait. */

/* Shares `body`, and empties `data`; both may be NULL. The courier is called once, on a later step
 * of the loop. A caller with a key must still be enrolled then; one without is taken on trust. */
void service_call(struct service *service, const struct member *caller, const char *type,
                  const struct doc *body, struct buffer *data, struct courier courier);

#endif
