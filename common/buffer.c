#include "common/buffer.h"

#include <stdio.h>
#include <string.h>

#include "common/memory.h"

static char *extend(struct buffer *buffer, size_t size)
{
    buffer->bytes = memory_reserve(buffer->bytes, &buffer->capacity, buffer->size + size + 1, 1);
    char *start = buffer->bytes + buffer->size;
    buffer->size += size;
    start[size] = '\0';
    return start;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    char *start = extend(buffer, size);
    if (size) {
        memcpy(start, bytes, size);
    }
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_char(struct buffer *buffer, char character)
{
    *extend(buffer, 1) = character;
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(buffer, format, arguments);
    va_end(arguments);
}

void buffer_format_list(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list counting;
    va_copy(counting, arguments);
    int size = vsnprintf(NULL, 0, format, counting);
    va_end(counting);
    if (size >= 0) {
        vsnprintf(extend(buffer, (size_t)size), (size_t)size + 1, format, arguments);
    }
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->bytes[size] = '\0';
    }
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->bytes ? buffer->bytes : "";
}

char *buffer_release(struct buffer *buffer)
{
    char *bytes = buffer->bytes ? buffer->bytes : memory_new(1);
    *buffer = (struct buffer){0};
    return bytes;
}

void buffer_clear(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
