/* Blobs, a chunk at a time. */
#ifndef COORDINATOR_SERVICE_BLOB_REQUESTS_H
#define COORDINATOR_SERVICE_BLOB_REQUESTS_H

#include "coordinator/service/call.h"

/* Above the largest archive, so that its limit is the one that a build meets. */
#define BLOB_MAX_BYTES (INT64_C(2) << 40)

void serve_blob_get(struct call *call);
void serve_blob_put(struct call *call);

#endif
