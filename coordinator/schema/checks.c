#include "coordinator/schema/checks.h"

#include <ctype.h>
#include <string.h>

#include "common/text.h"

enum {
    MAX_NAME_BYTES = 64
};

bool schema_check_name(const char *name, struct error *error)
{
    bool valid = isalnum((unsigned char)name[0]) && strlen(name) <= MAX_NAME_BYTES;
    for (const char *at = name; valid && *at; at++) {
        valid = isalnum((unsigned char)*at) || strchr("._-@", *at);
    }
    return valid || error_set(error, ERROR_INPUT,
                              "'%.80s' cannot be a name; use up to %d letters, digits and . _ - @"
                              ", beginning with a letter or digit",
                              name, MAX_NAME_BYTES);
}

bool schema_check_url(const char *url, struct error *error)
{
    return text_starts(url, "https://") || text_starts(url, "http://") ||
           error_set(error, ERROR_INPUT, "'%.200s' does not begin with https:// or http://", url);
}
