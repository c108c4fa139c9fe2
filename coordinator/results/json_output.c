#include "coordinator/results/json_output.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/limits.h"
#include "coordinator/results/text_output.h"

enum {
    /* The parser spends about this many values' memory on an empty map or list. */
    CONTAINER_WEIGHT = 2,
    /* Of one string. What is kept of a longer name still passes the limit for names. */
    KEPT_STRING_BYTES = 16 * RESULTS_MAX_NAME_BYTES,
    ESCAPE_BYTES = 6, /* \uXXXX */
};

_Static_assert(RESULTS_MAX_JSON_DEPTH <= 64, "`maps` has a bit for each level");

/* Copies one document in a form that a strict parser takes. It checks no syntax. */
struct copier {
    const struct format *format;
    const char *at;
    const char *end;
    int depth;
    uint64_t maps;    /* Which open levels are maps; the innermost is the lowest bit. */
    int unread_depth; /* That of the map whose member is being dropped; 0 if none is. */
    size_t values;
    struct buffer out;
    bool met_decimal_comma;
};

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && isspace((unsigned char)*at)) {
        at++;
    }
    return at;
}

/* A log's `[INFO]` or `{a=1}` begins a line too. */
static bool begins_document(const char *at, const char *end)
{
    if (at < end && *at == '[') {
        at = skip_space(at + 1, end);
    }
    if (at == end || *at != '{') {
        return false;
    }
    at = skip_space(at + 1, end);
    return at < end && *at == '"';
}

static bool is_unread(const struct format *format, const char *key, size_t size)
{
    for (size_t at = 0; at < FORMAT_MAX_UNREAD && format->unread[at]; at++) {
        if (strlen(format->unread[at]) == size && memcmp(format->unread[at], key, size) == 0) {
            return true;
        }
    }
    return false;
}

/* The UTF-16 unit that an escape here stands for; -1 if there is none. */
static long escaped_unit(const char *at, const char *end)
{
    char digits[5] = "";
    if (end - at < ESCAPE_BYTES || at[0] != '\\' || at[1] != 'u') {
        return -1;
    }
    memcpy(digits, at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

struct piece {
    size_t size;
    bool parses;
};

/* One byte or escape of a string. Google Benchmark leaves control characters as they are, and
 * Python escapes NULs and lone surrogates; the parser takes none of these. */
static struct piece next_piece(const char *at, const char *end)
{
    if (*at != '\\') {
        return (struct piece){1, (unsigned char)*at >= ' '};
    }
    long unit = escaped_unit(at, end);
    if (unit < 0) {
        return (struct piece){at + 1 < end ? 2 : 1, true};
    }
    if ((unit & 0xFC00) == 0xD800 && (escaped_unit(at + ESCAPE_BYTES, end) & 0xFC00) == 0xDC00) {
        return (struct piece){2 * (size_t)ESCAPE_BYTES, true};
    }
    return (struct piece){ESCAPE_BYTES, unit != 0 && (unit & 0xF800) != 0xD800};
}

static void add_string_content(struct buffer *out, const char *start, const char *end)
{
    const char *at = start;
    const char *pending = start;
    while (at < end && at - start < KEPT_STRING_BYTES) {
        struct piece piece = next_piece(at, end);
        if (!piece.parses) {
            text_add_repaired(out, pending, (size_t)(at - pending));
            buffer_add_text(out, "\xEF\xBF\xBD");
            pending = at + piece.size;
        }
        at += piece.size;
    }
    text_add_repaired(out, pending, (size_t)(at - pending));
}

static void copy_string(struct copier *copier)
{
    const char *start = copier->at;
    const char *at = start + 1;
    while (at < copier->end && *at != '"' && *at != '\n') {
        at += *at == '\\' && at + 1 < copier->end ? 2 : 1;
    }
    size_t inner_size = (size_t)(at - start - 1);
    copier->at = at < copier->end ? at + 1 : at;
    if (copier->unread_depth) {
        return;
    }
    buffer_add_char(&copier->out, '"');
    add_string_content(&copier->out, start + 1, at);
    buffer_add(&copier->out, at, (size_t)(copier->at - at));
    const char *next = skip_space(copier->at, copier->end);
    if (next < copier->end && *next == ':' && is_unread(copier->format, start + 1, inner_size)) {
        buffer_add_text(&copier->out, ":null");
        copier->unread_depth = copier->depth;
    }
}

static void copy_word(struct copier *copier)
{
    static const char *const NOT_FINITE[] = {"nan", "inf", "infinity"};
    const char *start = copier->at;
    do {
        copier->at++;
    } while (copier->at < copier->end && isalnum((unsigned char)*copier->at));
    if (copier->unread_depth) {
        return;
    }
    const char *word = start + (*start == '-');
    size_t size = (size_t)(copier->at - word);
    for (size_t at = 0; at < COUNT_OF(NOT_FINITE); at++) {
        if (size == strlen(NOT_FINITE[at]) && strncasecmp(word, NOT_FINITE[at], size) == 0) {
            buffer_add_text(&copier->out, "null");
            return;
        }
    }
    buffer_add(&copier->out, start, (size_t)(copier->at - start));
}

static void copy_mark(struct copier *copier)
{
    char mark = *copier->at++;
    bool opens = mark == '{' || mark == '[';
    bool closes = mark == '}' || mark == ']';
    if (copier->depth == copier->unread_depth && (closes || mark == ',')) {
        copier->unread_depth = 0;
    }
    copier->depth += opens - closes;
    copier->maps = opens ? copier->maps << 1 | (mark == '{') : copier->maps >> closes;
    /* In a map a name follows each comma. A document begins with a mark, so at[-2] is in it. */
    copier->met_decimal_comma |= mark == ',' && (copier->maps & 1) && copier->at < copier->end &&
                                 isdigit((unsigned char)copier->at[-2]) &&
                                 isdigit((unsigned char)copier->at[0]);
    /* Line ends stay, for the parser's messages. */
    if (!copier->unread_depth || mark == '\n') {
        copier->values += opens ? CONTAINER_WEIGHT : mark == ',';
        buffer_add_char(&copier->out, mark);
    }
}

static bool copy_document(struct copier *copier, struct error *error)
{
    do {
        if (copier->at == copier->end) {
            return error_set(error, ERROR_INPUT,
                             "the JSON is cut short; did the harness stop before it was done?");
        }
        if (*copier->at == '"') {
            copy_string(copier);
        } else if (*copier->at == '-' || isalnum((unsigned char)*copier->at)) {
            copy_word(copier);
        } else {
            copy_mark(copier);
        }
        if (copier->depth > RESULTS_MAX_JSON_DEPTH) {
            return error_set(error, ERROR_INPUT, "the JSON nests deeper than the limit of %d",
                             RESULTS_MAX_JSON_DEPTH);
        }
        if (copier->values > RESULTS_MAX_JSON_VALUES) {
            return error_set(error, ERROR_INPUT,
                             "the JSON has more values than the limit of %d; write several files",
                             RESULTS_MAX_JSON_VALUES);
        }
        if (copier->out.size > RESULTS_MAX_FILE_BYTES) {
            return error_set(error, ERROR_INPUT,
                             "with its damaged text mended, the JSON passes the limit of %d MiB",
                             RESULTS_MAX_FILE_BYTES >> 20);
        }
    } while (copier->depth > 0);
    return true;
}

/* Parses again behind as many line ends as the file has before it, so the line is the file's. */
static void explain_syntax(const char *before, const char *start, const struct buffer *document,
                           struct error *error)
{
    struct buffer placed = {0};
    for (; before < start; before++) {
        buffer_add(&placed, "\n", *before == '\n');
    }
    buffer_add(&placed, document->bytes, document->size);
    doc_free(doc_parse_json(placed.bytes, placed.size, true, error));
    buffer_clear(&placed);
}

/* Gives the end of the document at which the copier stands. */
static const char *read_document(struct copier copier, const char *path, const char *file_start,
                                 struct readings *readings)
{
    const char *start = copier.at;
    struct error error;
    bool copied = copy_document(&copier, &error);
    struct doc *document =
        copied ? doc_parse_json(copier.out.bytes, copier.out.size, true, &error) : NULL;
    if (document) {
        copier.format->read_json(document, path, readings);
    } else if (copied) {
        explain_syntax(file_start, start, &copier.out, &error);
        readings_refuse(readings, "%s%s", error.message,
                        copier.met_decimal_comma ? "; a number " TEXT_OUTPUT_LOCAL_NUMBER
                        : *path                  ? ""
                                : "; if a benchmark prints there too, have the harness write a "
                                  "file, and name it with --results");
    } else {
        readings_refuse(readings, "%s", error.message);
    }
    doc_free(document);
    buffer_clear(&copier.out);
    return copier.at;
}

void json_output_read(const struct format *format, const char *path, const char *bytes, size_t size,
                      struct readings *readings)
{
    const char *end = bytes + size;
    for (const char *at = bytes; (at = skip_space(at, end)) < end && !readings_refusal(readings);) {
        at = text_output_skip_mark(at, end);
        if (begins_document(at, end)) {
            at = read_document((struct copier){.format = format, .at = at, .end = end}, path, bytes,
                               readings);
        } else {
            const char *line_end = memchr(at, '\n', (size_t)(end - at));
            at = line_end ? line_end : end;
        }
    }
}
