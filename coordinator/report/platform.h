/* The platform that measured a job (docs/json.md), beside the one that its alert is about. Each
 * function gives NULL if there is nothing to say, and otherwise text that the caller frees. */
#ifndef COORDINATOR_REPORT_PLATFORM_H
#define COORDINATOR_REPORT_PLATFORM_H

#include "common/doc.h"

/* Such as `Linux x64 (AMD EPYC 7763)`. Machines that only built are left out. */
char *platform_measured(const struct doc *job);

/* A sentence, if the alert names another OS or architecture. */
char *platform_warning(const struct doc *job);

#endif
