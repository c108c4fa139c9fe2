#include "common/wide.h"

#include <string.h>
#include <windows.h>

#include "common/memory.h"

wchar_t *wide_from_bytes(const char *bytes, size_t size)
{
    /* UTF-16 never takes more units than UTF-8 takes bytes. */
    wchar_t *wide = memory_array(size + 1, sizeof *wide);
    MultiByteToWideChar(CP_UTF8, 0, bytes, (int)size, wide, (int)size);
    return wide;
}

wchar_t *wide_from_text(const char *text)
{
    return wide_from_bytes(text, strlen(text));
}

wchar_t *wide_from_path(const char *path)
{
    wchar_t *wide = wide_from_text(path);
    for (wchar_t *slash = wide; (slash = wcschr(slash, L'/'));) {
        *slash = L'\\';
    }
    return wide;
}

char *wide_to_text(const wchar_t *wide)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = memory_new((size_t)size + 1);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
    return text;
}

bool wide_fail(const char *verb, const char *subject, struct error *error)
{
    DWORD code = GetLastError();
    wchar_t meaning[256] = L"";
    FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                       FORMAT_MESSAGE_MAX_WIDTH_MASK,
                   NULL, code, 0, meaning, COUNT_OF(meaning), NULL);
    char *text = wide_to_text(meaning);
    error_fill(error, ERROR_MACHINE, "cannot %s %s: %s(error %lu)", verb, subject, text, code);
    free(text);
    SetLastError(code);
    return false;
}
