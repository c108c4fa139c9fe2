/* Text as Windows takes it. Only for *_win32.c; the caller frees what is returned. */
#ifndef COMMON_WIDE_H
#define COMMON_WIDE_H

#include <stddef.h>

#include "common/error.h"

/* The bytes may hold NULs. One more is added. */
wchar_t *wide_from_bytes(const char *bytes, size_t size);
wchar_t *wide_from_text(const char *text);
wchar_t *wide_from_path(const char *path); /* With backslashes. */
char *wide_to_text(const wchar_t *wide);

/* Fills in "cannot VERB SUBJECT: " and what GetLastError means, as ERROR_MACHINE. Gives false. */
bool wide_fail(const char *verb, const char *subject, struct error *error);

#endif
