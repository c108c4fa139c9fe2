#include "coordinator/alerts/commit_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

enum {
    SHORTEST_ID = 7,
    LONGEST_ID = 40
};

bool commit_text_is_id(const char *text)
{
    size_t size = text ? strnlen(text, LONGEST_ID + 1) : 0;
    return size >= SHORTEST_ID && size <= LONGEST_ID && text_is_hex(text, size);
}

char *commit_text_id(const char *text)
{
    size_t size = text ? strspn(text, "0123456789abcdefABCDEF") : 0;
    if (size < SHORTEST_ID || size > LONGEST_ID || isalnum((unsigned char)text[size])) {
        return NULL;
    }
    char *digits = text_copy_part(text, size);
    char *id = text_lower_case(digits);
    free(digits);
    return id;
}

char *commit_text_of_cell(const struct markdown_cell *cell, const char *text)
{
    static const char marker[] = "/commit/";
    const char *linked = strstr(cell->url ? cell->url : text, marker);
    char *id = linked ? commit_text_id(linked + strlen(marker)) : NULL;
    /* GitHub shows a commit of another repository as OWNER/NAME@ID. */
    const char *at = strchr(text, '@');
    return id ? id : commit_text_id(at ? at + 1 : text);
}

char *commit_text_repository(const char *url, const char *marker)
{
    const char *end = url ? strstr(url, marker) : NULL;
    int slashes = 0;
    for (const char *at = end; at && at > url; at--) {
        if (at[-1] == '/' && ++slashes == 2) {
            return text_copy_part(at, (size_t)(end - at));
        }
        if (!isalnum((unsigned char)at[-1]) && !strchr("/-_.", at[-1])) {
            break;
        }
    }
    return NULL;
}
