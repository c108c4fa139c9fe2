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

/* Where the JSON starts, be it bare or in a code block, as in an issue; or NULL. */
static const char *json_in(const char *text)
{
    text += strspn(text, SPACE);
    if (text_starts(text, FENCE)) {
        text += strcspn(text, "\r\n");
        text += strspn(text, SPACE);
    }
    return *text == '{' ? text : NULL;
}

static bool read_text(const char *text, struct collector *collector, struct error *error)
{
    const char *json = json_in(text);
    if (json) {
        const char *end = strstr(json, "\n" FENCE);
        return own_parse(json, end ? (size_t)(end - json) : strlen(json), collector, error);
    }
    if (!text[strspn(text, SPACE)]) {
        return error_set(error, ERROR_NOT_FOUND, "no alert found: the text is empty");
    }
    /* A saved page repeats its tables with tabs, so those count only where they stand alone. */
    return read_markdown(text, MARKDOWN_PIPES, collector, error) &&
           (collector->recognised || read_markdown(text, MARKDOWN_TABS, collector, error));
}

struct doc *alert_parse(const char *bytes, size_t size, struct error *error)
{
    if (size > ALERT_MAX_BYTES) {
        error_fill(error, ERROR_INPUT, "the alert has %zu bytes, and the limit is %d; split it",
                   size, ALERT_MAX_BYTES);
        return NULL;
    }
    if (!text_skip_mark(&bytes, &size, error)) {
        return NULL;
    }
    struct buffer text = {0};
    text_add_repaired(&text, bytes, size);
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
