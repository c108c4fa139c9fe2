/* The server's listening socket. */
#ifndef COORDINATOR_HTTP_LISTENER_H
#define COORDINATOR_HTTP_LISTENER_H

#include "common/error.h"

/* Listens on HOST:PORT or [IPV6]:PORT, where * is every IPv4 address. Gives the descriptor and the
 * port that it got, or -1. */
int listener_open(const char *address, int *port, struct error *error);

#endif
