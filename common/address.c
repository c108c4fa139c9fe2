#include "common/address.h"

#include <string.h>

#include "common/quantity.h"
#include "common/text.h"

enum {
    MAX_PORT = 65535
};

static bool is_host_and_port(const char *text)
{
    const char *colon = strrchr(text, ':');
    struct error ignored;
    int64_t port = 0;
    return colon && colon > text && strlen(text) <= ADDRESS_MAX_BYTES &&
           !strpbrk(text, "/+ \t\r\n#'\"") &&
           quantity_parse_count(colon + 1, 1, MAX_PORT, &port, &ignored);
}

bool address_check_lab(const char *address, struct error *error)
{
    return (text_starts(address, "tcp://") && is_host_and_port(address + strlen("tcp://"))) ||
           error_set(error, ERROR_INPUT, "'%.80s' is not tcp://HOST:PORT, such as tcp://lab1:7700",
                     address);
}

bool address_check_http(const char *address, struct error *error)
{
    return is_host_and_port(address) ||
           error_set(error, ERROR_INPUT, "'%.80s' is not HOST:PORT, such as 127.0.0.1:8080",
                     address);
}
