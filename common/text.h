/* UTF-8 strings. What is returned as `char *` is the caller's to free. */
#ifndef COMMON_TEXT_H
#define COMMON_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "common/buffer.h"
#include "common/error.h"

/* NULL gives NULL. */
char *text_copy(const char *text);
__attribute__((returns_nonnull)) char *text_copy_part(const char *text, size_t size);
__attribute__((returns_nonnull)) PRINTF_LIKE(1) char *text_format(const char *format, ...);

/* A copy with its ASCII letters lowered. NULL gives NULL. */
char *text_lower_case(const char *text);

/* NULL equals only NULL, and starts and ends with nothing. */
bool text_equal(const char *left, const char *right);
bool text_starts(const char *text, const char *prefix);
bool text_starts_with_any(const char *text, const char *const *starts, size_t count);
bool text_ends(const char *text, const char *suffix);

/* Whether the text is exactly `digits` lower-case hexadecimal digits. */
bool text_is_hex(const char *text, size_t digits);

/* `*` matches any run of characters and `?` one; all else, brackets too, stands for itself,
 * since benchmark names are full of brackets. */
bool text_glob(const char *pattern, const char *text);

/* Adds the bytes, with U+FFFD in place of NULs and of whatever is not UTF-8. */
void text_add_repaired(struct buffer *out, const char *bytes, size_t size);

/* As text_add_repaired, and also replaces what could steer a terminal: control characters
 * (but newlines and tabs, if `lines`) and direction overrides. */
void text_add_printable(struct buffer *out, const char *text, bool lines);

/* Whether the bytes are UTF-8 without a NUL. */
bool text_is_valid(const char *bytes, size_t size);

/* Points `*bytes` and `*size` at a saved file's text, without its byte order mark. UTF-16 is
 * converted into `converted`, which starts from {0} and which the caller clears. Text without a
 * mark is taken as UTF-8 and is not checked. Fails on UTF-16 that is damaged. */
bool text_decode(const char **bytes, size_t *size, struct buffer *converted, struct error *error);

/* The choice that a misspelt word most likely means, or NULL if none is close. */
const char *text_suggest(const char *word, const char *const *choices, size_t count);

#endif
