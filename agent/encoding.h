/* Text in another encoding than UTF-8, by the system's own converter. */
#ifndef AGENT_ENCODING_H
#define AGENT_ENCODING_H

#include "common/buffer.h"

/* Adds the UTF-8 text to `out` in the encoding that iconv knows by this name. False if the name is
 * unknown or the text does not fit it, and then `out` may hold a part. */
bool encoding_convert(const char *name, const struct buffer *text, struct buffer *out);

#endif
