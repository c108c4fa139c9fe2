#include "coordinator/http/listener.h"

#include <errno.h>
#include <netdb.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"

static bool is_port(const char *text)
{
    return *text && text[strspn(text, "0123456789")] == '\0' &&
           strtol(text, NULL, 10) <= UINT16_MAX;
}

static struct addrinfo *resolve(const char *address, struct error *error)
{
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address || strchr(address, '/') || !is_port(colon + 1)) {
        error_fill(error, ERROR_INPUT, "the HTTP address '%s' is not HOST:PORT, as in %s", address,
                   "127.0.0.1:8080");
        return NULL;
    }
    size_t brackets = address[0] == '[' && colon[-1] == ']';
    char *host = text_copy_part(address + brackets, (size_t)(colon - address) - 2 * brackets);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int code = getaddrinfo(text_equal(host, "*") ? "0.0.0.0" : host, colon + 1, &hints, &found);
    free(host);
    if (code != 0) {
        error_fill(error, ERROR_INPUT, "cannot listen for HTTP on %s: %s", address,
                   gai_strerror(code));
        return NULL;
    }
    return found;
}

int listener_open(const char *address, int *port, struct error *error)
{
    struct addrinfo *found = resolve(address, error);
    if (!found) {
        return -1;
    }
    int descriptor = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int yes = 1;
    /* The port is at the same place in both families. */
    struct sockaddr_in6 bound = {0};
    socklen_t size = sizeof bound;
    bool ok = descriptor >= 0 &&
              setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
              bind(descriptor, found->ai_addr, found->ai_addrlen) == 0 &&
              listen(descriptor, SOMAXCONN) == 0 &&
              getsockname(descriptor, (struct sockaddr *)&bound, &size) == 0;
    if (ok) {
        *port = ntohs(bound.sin6_port);
    } else {
        error_fill(error, ERROR_MACHINE,
                   "cannot listen for HTTP on %s: %s; choose another `http` address", address,
                   strerror(errno));
        if (descriptor >= 0) {
            close(descriptor);
        }
    }
    freeaddrinfo(found);
    return ok ? descriptor : -1;
}
