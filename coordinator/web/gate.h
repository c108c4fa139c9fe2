/* Who a visitor is, and whether they may come in. */
#ifndef COORDINATOR_WEB_GATE_H
#define COORDINATOR_WEB_GATE_H

#include "coordinator/web/pages.h"

/* The key that the request's token or cookie stands for, or NULL. Borrowed from the site. */
const char *gate_holder(const struct site *site, const struct http_request *request);

/* Sets the visit's `key`, and `proof` in its data. Refuses what the page is not open to, and a
 * POST that another site may have made a browser send. */
bool gate_admit(struct visit *visit, struct error *error);

#endif
