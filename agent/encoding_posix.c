#include "agent/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>

bool encoding_convert(const char *name, const struct buffer *text, struct buffer *out)
{
    iconv_t converter = iconv_open(name, "UTF-8");
    if ((intptr_t)converter == -1) {
        return false;
    }
    char *rest = text->bytes;
    size_t left = text->size;
    bool ok = true;
    while (ok && left > 0) {
        char block[4096];
        char *end = block;
        size_t room = sizeof block;
        ok = iconv(converter, &rest, &left, &end, &room) != (size_t)-1 || errno == E2BIG;
        buffer_add(out, block, (size_t)(end - block));
    }
    iconv_close(converter);
    return ok;
}
