#include "common/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>

static bool convert(const char *to, const char *from, const char *bytes, size_t size,
                    struct buffer *out)
{
    iconv_t converter = iconv_open(to, from);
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

bool encoding_add_utf16(struct buffer *out, const char *bytes, size_t size, bool big_endian)
{
    return convert("UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE", bytes, size, out);
}

bool encoding_convert(const char *name, const struct buffer *text, struct buffer *out)
{
    return convert(name, "UTF-8", text->bytes, text->size, out);
}
