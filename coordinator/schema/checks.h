/* Checks of text that recipes, settings and flags share; each suits a field's `check`. */
#ifndef COORDINATOR_SCHEMA_CHECKS_H
#define COORDINATOR_SCHEMA_CHECKS_H

#include "common/error.h"

/* Names of teams, pools, projects, users and agents are safe in a path, a URL and a log line. */
bool schema_check_name(const char *name, struct error *error);

/* http:// or https:// */
bool schema_check_url(const char *url, struct error *error);

#endif
