/* Text in other encodings than UTF-8, by the system's own converter. */
#ifndef COMMON_ENCODING_H
#define COMMON_ENCODING_H

#include "common/buffer.h"

/* Adds the text to `out` as UTF-8. False if it is not valid UTF-16. */
bool encoding_add_utf16(struct buffer *out, const char *bytes, size_t size, bool big_endian);

/* Adds the UTF-8 text to `out` in the encoding that iconv knows by this name. False if the name is
 * unknown or the text does not fit it, and then `out` may hold a part. */
bool encoding_convert(const char *name, const struct buffer *text, struct buffer *out);

#endif
