/* Tokens and shared secrets. They stand in files of their own, so that lab.yaml can be shown. */
#ifndef COORDINATOR_SERVER_HOOKS_SECRET_H
#define COORDINATOR_SERVER_HOOKS_SECRET_H

#include "common/doc.h"

enum {
    SECRET_MAX_BYTES = 4096
};

/* The one line of the file that `settings` names under `key`, relative to the lab's folder, for the
 * caller to free. NULL if no file is named, or if it cannot be used, which is logged. */
char *secret_read(const char *lab_folder, const struct doc *settings, const char *key);

#endif
