/* A copy of a lab's folder that can be served, taken while the lab may be running. */
#ifndef COORDINATOR_CLI_BACKUP_H
#define COORDINATOR_CLI_BACKUP_H

#include "common/error.h"

/* `copy` must be absent or empty. It appears whole or not at all. */
bool backup_lab(const char *folder, const char *copy, struct error *error);

#endif
