/* The system's converter from UTF-16. Only for text_decode. */
#ifndef COMMON_ENCODING_H
#define COMMON_ENCODING_H

#include "common/buffer.h"

/* Adds the text to `out` as UTF-8. False if it is not valid UTF-16. */
bool encoding_add_utf16(struct buffer *out, const char *bytes, size_t size, bool big_endian);

#endif
