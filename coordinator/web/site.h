/* What all visits share. */
#ifndef COORDINATOR_WEB_SITE_H
#define COORDINATOR_WEB_SITE_H

#include "coordinator/web/host.h"
#include "coordinator/web/passes.h"

struct site {
    struct web_host host;
    struct doc *passes;
    int port;
    /* Browsers do not keep the cookies of one machine's ports apart, so the name holds the port. */
    char cookie[sizeof("culprit-65535")];
};

const struct doc *site_settings(const struct site *site);

/* As in passes.h, at the present time, and saved. */
struct hash site_issue(struct site *site, enum pass_kind kind, const char *key);
const char *site_holder(const struct site *site, enum pass_kind kind, const char *secret);
void site_end(struct site *site, const char *secret);
void site_end_all(struct site *site, const char *key);

#endif
