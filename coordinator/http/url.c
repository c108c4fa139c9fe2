#include "coordinator/http/url.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

char *url_encode(const char *text)
{
    char *encoded = curl_easy_escape(NULL, text, 0);
    char *copy = text_copy(encoded ? encoded : "");
    curl_free(encoded);
    return copy;
}

char *url_decode(const char *bytes, size_t size, bool form)
{
    char *raw = text_copy_part(bytes, size);
    for (char *plus = raw; form && (plus = strchr(plus, '+'));) {
        *plus = ' ';
    }
    int decoded_size = 0;
    char *decoded = curl_easy_unescape(NULL, raw, 0, &decoded_size);
    struct buffer out = {0};
    if (decoded) {
        text_add_repaired(&out, decoded, (size_t)decoded_size);
    }
    curl_free(decoded);
    free(raw);
    return buffer_release(&out);
}
