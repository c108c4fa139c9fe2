#include "common/encoding.h"

#include <limits.h>
#include <windows.h>

#include "common/memory.h"

bool encoding_add_utf16(struct buffer *out, const char *bytes, size_t size, bool big_endian)
{
    if (size % 2 != 0 || size > INT_MAX / 2) {
        return false;
    }
    int count = (int)(size / 2);
    wchar_t *wide = memory_array(size / 2 + 1, sizeof *wide);
    const unsigned char *pair = (const unsigned char *)bytes;
    for (int at = 0; at < count; at++, pair += 2) {
        wide[at] = (wchar_t)(pair[big_endian] | pair[!big_endian] << 8);
    }
    /* One unit of UTF-16 takes at most three bytes of UTF-8. */
    char *text = memory_array(size / 2 + 1, 3);
    int made = WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, count, text, 3 * count,
                                   NULL, NULL);
    buffer_add(out, text, (size_t)made);
    free(text);
    free(wide);
    return made > 0 || count == 0;
}
