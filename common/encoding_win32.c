#include "common/encoding.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>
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

enum {
    BYTE_ORDER_MARK = 0xFEFF
};

/* Windows numbers its encodings. A name that ends in a number adds that to `page`. */
static const struct {
    const char *start;
    UINT page;
} CODE_PAGES[] = {
    {"CP", 0},           {"WINDOWS-", 0},   {"IBM", 0},         {"ISO-8859-", 28590},
    {"ISO8859-", 28590}, {"LATIN1", 28591}, {"LATIN-1", 28591}, {"SHIFT-JIS", 932},
    {"SHIFT_JIS", 932},  {"SJIS", 932},     {"GBK", 936},       {"GB2312", 936},
    {"GB18030", 54936},  {"BIG5", 950},     {"EUC-KR", 949},    {"EUC-JP", 20932},
    {"KOI8-R", 20866},   {"KOI8-U", 21866},
};

static void add_unit(struct buffer *out, uint32_t unit, int bytes, bool little_endian)
{
    for (int i = 0; i < bytes; i++) {
        buffer_add_char(out, (char)(unit >> 8 * (little_endian ? i : bytes - 1 - i)));
    }
}

/* With no order in the name, Git for Windows writes big-endian after a mark. */
static void add_unicode(const wchar_t *wide, int count, int bytes, const char *message,
                        struct buffer *out)
{
    bool little_endian = _stricmp(message, "LE") == 0;
    if (!*message) {
        add_unit(out, BYTE_ORDER_MARK, bytes, little_endian);
    }
    for (int i = 0; i < count; i++) {
        uint32_t unit = wide[i];
        if (bytes == 4 && IS_HIGH_SURROGATE(unit)) {
            unit = 0x10000 + ((unit & 0x3FF) << 10) + (wide[++i] & 0x3FF);
        }
        add_unit(out, unit, bytes, little_endian);
    }
}

static bool add_in_code_page(const wchar_t *wide, int count, const char *name, struct buffer *out)
{
    UINT page = 0;
    for (size_t i = 0; i < COUNT_OF(CODE_PAGES); i++) {
        size_t size = strlen(CODE_PAGES[i].start);
        if (_strnicmp(name, CODE_PAGES[i].start, size) == 0) {
            page = CODE_PAGES[i].page + (UINT)strtoul(name + size, NULL, 10);
        }
    }
    int size = page ? WideCharToMultiByte(page, 0, wide, count, NULL, 0, NULL, NULL) : 0;
    if (size <= 0) {
        return false;
    }
    char *bytes = memory_new((size_t)size);
    WideCharToMultiByte(page, 0, wide, count, bytes, size, NULL, NULL);
    buffer_add(out, bytes, (size_t)size);
    free(bytes);
    return true;
}

bool encoding_convert(const char *name, const struct buffer *text, struct buffer *out)
{
    if (text->size > INT_MAX) {
        return false;
    }
    wchar_t *wide = memory_array(text->size + 1, sizeof *wide);
    int count = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text->bytes, (int)text->size,
                                    wide, (int)text->size);
    const char *form = _strnicmp(name, "UTF", 3) == 0 ? name + 3 + (name[3] == '-') : "";
    int unit_bytes = strncmp(form, "16", 2) == 0 ? 2 : strncmp(form, "32", 2) == 0 ? 4 : 0;
    bool ok = count > 0 && (unit_bytes || add_in_code_page(wide, count, name, out));
    if (ok && unit_bytes) {
        add_unicode(wide, count, unit_bytes, form + 2, out);
    }
    free(wide);
    return ok;
}
