#include "coordinator/report/excerpt.h"

#include <string.h>

#include "common/text.h"

/* The size of the colour or erase code that starts here, or 0. */
static size_t code_size(const char *text)
{
    if (text[0] != '\033' || text[1] != '[') {
        return 0;
    }
    size_t size = 2 + strspn(text + 2, "0123456789;");
    return text[size] == 'm' || text[size] == 'K' ? size + 1 : 0;
}

static struct buffer as_displayed(const char *text)
{
    struct buffer plain = {0};
    size_t line_start = 0;
    while (text && *text) {
        size_t skipped = code_size(text);
        if (skipped) {
            text += skipped;
        } else if (*text == '\r') {
            text += strspn(text, "\r");
            buffer_truncate(&plain, *text == '\n' || !*text ? plain.size : line_start);
        } else {
            line_start = *text == '\n' ? plain.size + 1 : line_start;
            buffer_add_char(&plain, *text++);
        }
    }
    while (plain.size > 0 && plain.bytes[plain.size - 1] == '\n') {
        buffer_truncate(&plain, plain.size - 1);
    }
    struct buffer printable = {0};
    text_add_printable(&printable, buffer_text(&plain), true);
    buffer_clear(&plain);
    return printable;
}

char *excerpt_log(const char *log, size_t lines)
{
    struct buffer whole = as_displayed(log);
    size_t start = whole.size;
    while (lines > 0 && start > 0 && (whole.bytes[start - 1] != '\n' || --lines > 0)) {
        start--;
    }
    char *end = text_copy(buffer_text(&whole) + start);
    buffer_clear(&whole);
    return end;
}

char *excerpt_start(const char *text, size_t lines, size_t *left_out)
{
    struct buffer whole = as_displayed(text);
    size_t kept = lines ? whole.size : 0;
    size_t count = whole.size > 0;
    for (size_t at = 0; at < whole.size; at++) {
        if (whole.bytes[at] == '\n' && count++ == lines) {
            kept = at;
        }
    }
    *left_out = count > lines ? count - lines : 0;
    buffer_truncate(&whole, kept);
    return buffer_release(&whole);
}
