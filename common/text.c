#include "common/text.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "common/encoding.h"
#include "common/memory.h"

#define REPLACEMENT "\xEF\xBF\xBD"

enum {
    SUGGEST_MAX_BYTES = 64
};

char *text_copy(const char *text)
{
    return text ? text_copy_part(text, strlen(text)) : NULL;
}

char *text_copy_part(const char *text, size_t size)
{
    char *copy = memory_new(size + 1);
    return size ? memcpy(copy, text, size) : copy;
}

char *text_format(const char *format, ...)
{
    struct buffer out = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&out, format, arguments);
    va_end(arguments);
    return buffer_release(&out);
}

char *text_lower_case(const char *text)
{
    char *lowered = text_copy(text);
    for (char *at = lowered; at && *at; at++) {
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    }
    return lowered;
}

bool text_equal(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

bool text_starts(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_starts_with_any(const char *text, const char *const *starts, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        if (text_starts(text, starts[at])) {
            return true;
        }
    }
    return false;
}

bool text_ends(const char *text, const char *suffix)
{
    return text && strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

bool text_is_hex(const char *text, size_t digits)
{
    return text && strspn(text, "0123456789abcdef") == digits && text[digits] == '\0';
}

static const char *after_character(const char *text)
{
    do {
        text++;
    } while ((*text & 0xC0) == 0x80);
    return text;
}

bool text_glob(const char *pattern, const char *text)
{
    /* Only the last star is ever tried again, which keeps hostile patterns from exploding. */
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '?' || *pattern == *text) {
            text = *pattern++ == '?' ? after_character(text) : text + 1;
        } else if (after_star) {
            pattern = after_star;
            text = ++retry;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

/* The size of the character that starts here, or 0 if it is NUL or not UTF-8. */
static size_t decode(const char *bytes, size_t size, uint32_t *code)
{
    static const uint32_t SMALLEST[] = {0, 1, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)bytes[0];
    size_t length = lead < 0x80 ? 1 : lead < 0xC0 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (length == 0 || length > size || lead > 0xF4) {
        return 0;
    }
    *code = length == 1 ? lead : lead & (0x7FU >> length);
    for (size_t at = 1; at < length; at++) {
        if ((bytes[at] & 0xC0) != 0x80) {
            return 0;
        }
        *code = *code << 6 | (uint32_t)(bytes[at] & 0x3F);
    }
    bool surrogate = *code >= 0xD800 && *code < 0xE000;
    return *code < SMALLEST[length] || *code > 0x10FFFF || surrogate ? 0 : length;
}

void text_add_repaired(struct buffer *out, const char *bytes, size_t size)
{
    size_t start = 0;
    for (size_t at = 0; at < size;) {
        uint32_t code = 0;
        size_t length = decode(bytes + at, size - at, &code);
        if (length == 0) {
            buffer_add(out, bytes + start, at - start);
            buffer_add_text(out, REPLACEMENT);
            start = at + 1;
        }
        at += length ? length : 1;
    }
    buffer_add(out, size ? bytes + start : "", size - start);
}

static bool steers_terminal(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x202A && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

void text_add_printable(struct buffer *out, const char *text, bool lines)
{
    size_t size = text ? strlen(text) : 0;
    for (size_t at = 0; at < size;) {
        uint32_t code = 0;
        size_t length = decode(text + at, size - at, &code);
        if (length && (code == '\n' || code == '\t')) {
            buffer_add_char(out, (char)(lines ? code : ' '));
        } else if (length && !steers_terminal(code)) {
            buffer_add(out, text + at, length);
        } else if (text[at] != '\r' || text[at + 1] != '\n') {
            buffer_add_text(out, REPLACEMENT);
        }
        at += length ? length : 1;
    }
}

bool text_is_valid(const char *bytes, size_t size)
{
    for (size_t at = 0, length = 0; at < size; at += length) {
        uint32_t code = 0;
        length = decode(bytes + at, size - at, &code);
        if (length == 0) {
            return false;
        }
    }
    return true;
}

bool text_decode(const char **bytes, size_t *size, struct buffer *converted, struct error *error)
{
    bool big_endian = *size >= 2 && memcmp(*bytes, "\xFE\xFF", 2) == 0;
    if (big_endian || (*size >= 2 && memcmp(*bytes, "\xFF\xFE", 2) == 0)) {
        if (!encoding_add_utf16(converted, *bytes + 2, *size - 2, big_endian)) {
            return error_set(error, ERROR_INPUT,
                             "the text starts as UTF-16, but is cut short or goes on in another "
                             "encoding; save it again, as UTF-8");
        }
        *bytes = buffer_text(converted);
        *size = converted->size;
    } else if (*size >= 3 && memcmp(*bytes, "\xEF\xBB\xBF", 3) == 0) {
        *bytes += 3;
        *size -= 3;
    }
    return true;
}

static int folded(char character)
{
    return character == '_' ? '-' : tolower((unsigned char)character);
}

/* Levenshtein's distance. `choice` is shorter than SUGGEST_MAX_BYTES. */
static size_t edit_distance(const char *word, const char *choice)
{
    size_t row[SUGGEST_MAX_BYTES] = {0};
    size_t size = strlen(choice);
    for (size_t at = 0; at <= size; at++) {
        row[at] = at;
    }
    for (; *word; word++) {
        size_t diagonal = row[0]++;
        for (size_t at = 1; at <= size; at++) {
            size_t changed = diagonal + (folded(*word) != folded(choice[at - 1]));
            size_t moved = 1 + (row[at] < row[at - 1] ? row[at] : row[at - 1]);
            diagonal = row[at];
            row[at] = changed < moved ? changed : moved;
        }
    }
    return row[size];
}

const char *text_suggest(const char *word, const char *const *choices, size_t count)
{
    const char *best = NULL;
    size_t best_distance = strlen(word) < 4 ? 2 : 3 + strlen(word) / 8;
    for (size_t at = 0; at < count && strlen(word) < SUGGEST_MAX_BYTES; at++) {
        if (strlen(choices[at]) >= SUGGEST_MAX_BYTES) {
            continue;
        }
        size_t distance = edit_distance(word, choices[at]);
        if (distance < best_distance) {
            best = choices[at];
            best_distance = distance;
        }
    }
    return best;
}
