#include "coordinator/results/text_output.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/limits.h"
#include "coordinator/results/units.h"

#define DIGITS "0123456789"
#define BLANKS " \t"
#define NO_BREAK_SPACE "\xC2\xA0"
#define THIN_SPACE "\xE2\x80\x89"
#define NARROW_SPACE "\xE2\x80\xAF"
#define APOSTROPHE "\xE2\x80\x99"

enum {
    MAX_NUMBER_BYTES = 64
};

const char *text_output_skip_mark(const char *at, const char *end)
{
    return end - at >= 3 && memcmp(at, "\xEF\xBB\xBF", 3) == 0 ? at + 3 : at;
}

/* Past the escape sequence that starts here (ECMA-48, 5.4). */
static const char *skip_escape(const char *at, const char *end)
{
    if (++at == end || *at != '[') {
        return at;
    }
    do {
        at++;
    } while (at < end && *at >= 0x20 && *at < 0x40);
    return at < end && *at >= 0x40 ? at + 1 : at;
}

/* As text that was copied from a web page has them. */
static void plain_spaces(char *text)
{
    char *kept = strstr(text, NO_BREAK_SPACE);
    for (const char *at = kept; at && *at; kept++) {
        bool space = text_starts(at, NO_BREAK_SPACE);
        *kept = (char)(space ? ' ' : *at);
        at += space ? strlen(NO_BREAK_SPACE) : 1;
    }
    if (kept) {
        *kept = '\0';
    }
}

/* Gives the start of the next line. A lone CR ends one too: it is how progress is overwritten. */
static const char *take_line(const char *at, const char *end, struct buffer *line)
{
    buffer_truncate(line, 0);
    const char *first = at = text_output_skip_mark(at, end);
    while (at < end && *at != '\n' && *at != '\r') {
        const char *start = at;
        while (at < end && *at != '\n' && *at != '\r' && *at != '\033') {
            at++;
        }
        if (at - first <= RESULTS_MAX_LINE_BYTES) {
            text_add_repaired(line, start, (size_t)(at - start));
        } else {
            buffer_truncate(line, 0);
        }
        if (at < end && *at == '\033') {
            at = skip_escape(at, end);
        }
    }
    if (end - at > 1 && at[0] == '\r' && at[1] == '\n') {
        at++;
    }
    return at < end ? at + 1 : end;
}

size_t text_output_read(line_reader *read_line, const char *bytes, size_t size,
                        struct readings *readings)
{
    struct buffer line = {0};
    size_t number = 0;
    for (const char *at = bytes; at < bytes + size && !readings_refusal(readings); number++) {
        at = take_line(at, bytes + size, &line);
        if (line.size > 0) {
            plain_spaces(line.bytes);
            read_line(text_output_trim(line.bytes), readings);
        }
    }
    buffer_clear(&line);
    return number;
}

void text_output_clean(const char *bytes, size_t size, struct buffer *out)
{
    struct buffer line = {0};
    for (const char *at = bytes; at < bytes + size;) {
        at = take_line(at, bytes + size, &line);
        if (line.size > 0) {
            plain_spaces(line.bytes);
            buffer_add_text(out, *text_output_trim(line.bytes) ? line.bytes : "");
        }
        buffer_add_char(out, '\n');
    }
    buffer_clear(&line);
}

char *text_output_word(char **rest)
{
    char *word = *rest + strspn(*rest, BLANKS);
    char *end = word + strcspn(word, BLANKS);
    *rest = *end ? end + 1 : end;
    *end = '\0';
    return *word ? word : NULL;
}

char *text_output_trim(char *text)
{
    text += strspn(text, BLANKS);
    size_t size = strlen(text);
    while (size > 0 && strchr(BLANKS, text[size - 1])) {
        size--;
    }
    text[size] = '\0';
    return text;
}

static size_t sign_size(const char *text)
{
    return *text == '-' || *text == '+';
}

size_t text_output_number_size(const char *text)
{
    /* strtod would take the start of an address or a hash. */
    if (strncasecmp(text + sign_size(text), "0x", 2) == 0 || isspace((unsigned char)*text)) {
        return 0;
    }
    char *end = NULL;
    (void)strtod(text, &end);
    return (size_t)(end - text);
}

bool text_output_number(const char *word, double *number)
{
    if (!word || !*word || word[text_output_number_size(word)] != '\0') {
        return false;
    }
    *number = strtod(word, NULL);
    return true;
}

/* The size of a separator and the three digits after it; 0 if that is not what comes. */
static size_t group_size(const char *text)
{
    static const char *const SEPARATORS[] = {
        ",", ".", " ", "'", "_", NO_BREAK_SPACE, THIN_SPACE, NARROW_SPACE, APOSTROPHE};
    for (size_t at = 0; at < COUNT_OF(SEPARATORS); at++) {
        size_t size = strlen(SEPARATORS[at]);
        if (text_starts(text, SEPARATORS[at]) && strspn(text + size, DIGITS) == 3) {
            return size + 3;
        }
    }
    return 0;
}

size_t text_output_local_number_size(const char *text)
{
    const char *at = text + sign_size(text);
    size_t digits = strspn(at, DIGITS);
    if (digits == 0 && !(at[0] == ',' && isdigit((unsigned char)at[1]))) {
        return 0;
    }
    at += digits;
    /* India groups by two above the thousands. */
    while (*at == ',' && strspn(at + 1, DIGITS) == 2 && at[3] == ',') {
        at += 3;
    }
    for (size_t size = 0; (size = group_size(at)) > 0;) {
        at += size;
    }
    if ((*at == ',' || *at == '.') && isdigit((unsigned char)at[1])) {
        /* One fraction: the version 1.2.3 is no number. */
        at += 1 + strspn(at + 1, DIGITS);
        at += tolower((unsigned char)*at) == 'e' ? text_output_number_size(at - 1) - 1 : 0;
    }
    size_t size = (size_t)(at - text);
    return size > text_output_number_size(text) ? size : 0;
}

void text_output_refuse_number(struct readings *readings, const char *text, size_t size)
{
    readings_refuse(readings, "'%.*s' " TEXT_OUTPUT_LOCAL_NUMBER, size < 60 ? (int)size : 60, text);
}

/* `0,123` and `1234,567` are not of such a harness's making, and stay. */
static void drop_thousands_commas(char *word)
{
    size_t lead = strspn(word, DIGITS);
    const char *end = word + lead;
    while (*end == ',' && strspn(end + 1, DIGITS) == 3) {
        end += strlen(",000");
    }
    if (lead == 0 || lead > 3 || *word == '0' || strchr(end, ',')) {
        return;
    }
    for (char *comma = word; (comma = strchr(comma, ','));) {
        memmove(comma, comma + 1, strlen(comma));
    }
}

bool text_output_grouped_number(char *word, double *number, struct readings *readings)
{
    if (!word || strlen(word) > MAX_NUMBER_BYTES) {
        return false;
    }
    drop_thousands_commas(word);
    if (text_output_local_number_size(word)) {
        text_output_refuse_number(readings, word, strlen(word));
    }
    return text_output_number(word, number);
}

size_t text_output_duration_size(const char *text, double *seconds)
{
    const char *end = text;
    double total = 0;
    double last_scale = INFINITY;
    size_t parts = 0;
    for (const char *at = text; isdigit((unsigned char)*at); at = end + (*end == ' ')) {
        const char *letters = at + text_output_number_size(at);
        letters += *letters == ' ';
        size_t size = strcspn(letters, DIGITS BLANKS ".,;");
        char *unit = text_copy_part(letters, size);
        double scale = text_equal(unit, "m")   ? 60
                       : text_equal(unit, "d") ? unit_factor("day", "s")
                                               : unit_factor(unit, "s");
        free(unit);
        if (!(scale < last_scale)) {
            break;
        }
        total += strtod(at, NULL) * scale;
        last_scale = scale;
        end = letters + size;
        parts++;
    }
    if (parts < 2) {
        return 0;
    }
    *seconds = total;
    return (size_t)(end - text);
}

char *text_output_labelled_unit(const char *label, const char *unit)
{
    if (unit_is_clocked(unit) || strpbrk(unit, "/%")) {
        return text_copy(unit);
    }
    const char *bracket = strrchr(label, '(');
    char *said = bracket && text_ends(label, ")") ? text_copy_part(bracket + 1, strlen(bracket) - 2)
                                                  : text_copy("");
    char *whole = NULL;
    const char *period = unit_rate_period(unit_is_rate(said) ? said : label);
    if (!*unit && (unit_is_known(said) || period)) {
        whole = text_copy(unit_is_known(said) ? said : label);
    } else {
        whole = period ? text_format("%s/%s", unit, period) : text_copy(unit);
    }
    free(said);
    return whole;
}
