/* Growing bytes. Start from {0}; once anything was added, `bytes` ends in a NUL past `size`. */
#ifndef COMMON_BUFFER_H
#define COMMON_BUFFER_H

#include <stdarg.h>
#include <stddef.h>

#include "common/error.h"

struct buffer {
    char *bytes;
    size_t size;
    size_t capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_char(struct buffer *buffer, char character);
PRINTF_LIKE(2) void buffer_format(struct buffer *buffer, const char *format, ...);
void buffer_format_list(struct buffer *buffer, const char *format, va_list arguments);

/* Shortens to at most `size` bytes. */
void buffer_truncate(struct buffer *buffer, size_t size);

/* The contents; "" for an empty buffer. */
__attribute__((returns_nonnull)) const char *buffer_text(const struct buffer *buffer);

/* Hands the contents to the caller, who frees them, and leaves the buffer empty. */
__attribute__((returns_nonnull)) char *buffer_release(struct buffer *buffer);

void buffer_clear(struct buffer *buffer);

#endif
