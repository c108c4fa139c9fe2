#include "common/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>

bool encoding_add_utf16(struct buffer *out, const char *bytes, size_t size, bool big_endian)
{
    iconv_t converter = iconv_open("UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE");
    if ((intptr_t)converter == -1) {
        return false;
    }
    char *rest = (char *)bytes;
    bool valid = true;
    while (valid && size > 0) {
        char chunk[4096];
        char *end = chunk;
        size_t room = sizeof(chunk);
        valid = iconv(converter, &rest, &size, &end, &room) != (size_t)-1 || errno == E2BIG;
        buffer_add(out, chunk, (size_t)(end - chunk));
    }
    iconv_close(converter);
    return valid;
}
