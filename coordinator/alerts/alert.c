#include "coordinator/alerts/alert.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/parsers.h"

#define FENCE "```"

static const char SPACE[] = " \t\r\n";

static void (*const MARKDOWN_PARSERS[])(const struct markdown *, struct collector *) = {
    dotnet_parse,
    action_parse,
};

static bool read_markdown(const char *text, enum markdown_cells cells, struct collector *collector,
                          struct error *error)
{
    struct markdown markdown = {0};
    bool ok = markdown_read(&markdown, text, cells, error);
    for (size_t i = 0; ok && i < COUNT_OF(MARKDOWN_PARSERS); i++) {
        MARKDOWN_PARSERS[i](&markdown, collector);
    }
    markdown_clear(&markdown);
    return ok;
}

/* The first line that opens a JSON object, or NULL. */
static const char *find_json(const char *text)
{
    while (*(text += strspn(text, SPACE)) && *text != '{') {
        text += strcspn(text, "\r\n");
    }
    return *text ? text : NULL;
}

/* It ends with the text, or with its code block. */
static bool read_json(const char *text, const char *json, struct collector *collector,
                      struct error *error)
{
    /* The lines above it are kept, empty, so that a fault's line is the right one. */
    struct buffer alone = {0};
    for (; text < json; text++) {
        buffer_add(&alone, "\n", *text == '\n');
    }
    const char *end = strstr(json, "\n" FENCE);
    buffer_add(&alone, json, end ? (size_t)(end - json) : strlen(json));
    bool ok = own_parse(alone.bytes, alone.size, collector, error);
    buffer_clear(&alone);
    return ok;
}

static bool read_text(const char *text, struct collector *collector, struct error *error)
{
    const char *start = text + strspn(text, SPACE);
    const char *json = find_json(text);
    if (!*start) {
        return error_set(error, ERROR_NOT_FOUND, "no alert found: the text is empty");
    }
    if (json == start) {
        return read_json(text, json, collector, error);
    }
    if (!read_markdown(text, MARKDOWN_PIPES, collector, error)) {
        return false;
    }
    if (collector->recognised) {
        return true;
    }
    if (json && strstr(json, "\"baseline\"") && strstr(json, "\"compare\"")) {
        return read_json(text, json, collector, error);
    }
    /* A saved page repeats its tables with tabs, so those count only where they stand alone. */
    return read_markdown(text, MARKDOWN_TABS, collector, error);
}

struct doc *alert_parse(const char *bytes, size_t size, struct error *error)
{
    if (size > ALERT_MAX_BYTES) {
        error_fill(error, ERROR_INPUT, "the alert has %zu bytes, and the limit is %d; split it",
                   size, ALERT_MAX_BYTES);
        return NULL;
    }
    struct buffer converted = {0};
    if (!text_decode(&bytes, &size, &converted, error)) {
        buffer_clear(&converted);
        return NULL;
    }
    struct buffer text = {0};
    text_add_repaired(&text, bytes, size);
    buffer_clear(&converted);
    struct collector collector;
    collector_init(&collector);
    struct doc *alert = read_text(buffer_text(&text), &collector, error)
                            ? collector_result(&collector, error)
                            : NULL;
    if (!alert && error->kind == ERROR_NOT_FOUND && strstr(buffer_text(&text), "\033[")) {
        error_fill(error, ERROR_NOT_FOUND,
                   "no alert found: the text has a terminal's colour codes; save it without them");
    }
    collector_clear(&collector);
    buffer_clear(&text);
    return alert;
}
