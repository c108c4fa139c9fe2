/* Network addresses as people type them. */
#ifndef COMMON_ADDRESS_H
#define COMMON_ADDRESS_H

#include "common/error.h"

enum {
    ADDRESS_MAX_BYTES = 200 /* Of HOST:PORT. */
};

/* tcp://HOST:PORT. ZeroMQ would refuse any other at each attempt to dial, which looks like a lab
 * out of reach. */
bool address_check_lab(const char *address, struct error *error);
bool address_check_http(const char *address, struct error *error); /* HOST:PORT */

#endif
