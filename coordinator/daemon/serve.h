/* Runs a lab's coordinator. */
#ifndef COORDINATOR_DAEMON_SERVE_H
#define COORDINATOR_DAEMON_SERVE_H

#include "common/error.h"

/* Until SIGTERM or SIGINT; SIGHUP rereads the settings. False if it cannot start. */
bool serve_lab(const char *folder, struct error *error);

#endif
