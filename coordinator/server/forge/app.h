/* How a GitHub App proves who it is, to get a token for one of its installations. */
#ifndef COORDINATOR_SERVER_FORGE_APP_H
#define COORDINATOR_SERVER_FORGE_APP_H

#include <stdint.h>

#include "common/error.h"

/* A JSON Web Token, signed with the RSA key in a PEM file. The caller frees it; NULL on failure. */
char *app_make_proof(const char *app, const char *key_path, int64_t now_seconds,
                     struct error *error);

#endif
