#include "coordinator/alerts/alert.h"

#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/alerts/parsers.h"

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

static bool read_text(const char *text, struct collector *collector, struct error *error)
{
    if (text[strspn(text, " \t\r\n")] == '{') {
        return own_parse(text, collector, error);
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
    collector_clear(&collector);
    buffer_clear(&text);
    return alert;
}
