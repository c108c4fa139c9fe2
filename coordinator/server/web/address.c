#include "coordinator/server/web/address.h"

#include <inttypes.h>
#include <string.h>

#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/http/url.h"
#include "coordinator/report/format.h"
#include "coordinator/report/wording.h"

enum {
    JOB_MAX_DIGITS = 15
};

static const int64_t MAX_NUMBER = 1000000000000000;

static const char *const FILTERS[] = {"team",   "user", "project", "status", "benchmark",
                                      "commit", "pool", "metric",  "since",  "state"};
static const char *const NUMBERS[] = {"limit", "before", "after", "since_seconds"};

bool address_matches(const char *pattern, const char *path, struct doc *question)
{
    const char *number = NULL;
    for (; *pattern && *pattern != '*'; pattern++) {
        size_t size = *pattern == '#' ? strspn(path, "0123456789") : *pattern == *path;
        if (size == 0 || size > JOB_MAX_DIGITS) {
            return false;
        }
        number = *pattern == '#' ? path : number;
        path += size;
    }
    if (*path && !*pattern) {
        return false;
    }
    if (number) {
        doc_set_integer(question, "job", strtoll(number, NULL, 10));
    }
    return true;
}

struct doc *address_statuses(void)
{
    struct doc *statuses = wording_statuses();
    doc_add_text(statuses, "paused");
    return statuses;
}

/* A misspelt one would look like a lab without such jobs. */
static bool check_status(const char *status, struct error *error)
{
    struct doc *statuses = address_statuses();
    char *all = format_list(statuses, ", ");
    bool ok = !status || doc_has_text(statuses, status) ||
              error_set(error, ERROR_INPUT, "the status '%.40s' is none of %s", status, all);
    free(all);
    doc_free(statuses);
    return ok;
}

bool address_read_query(const struct doc *query, struct doc *question, struct error *error)
{
    for (size_t at = 0; at < COUNT_OF(FILTERS); at++) {
        /* What is pasted into a field often has a space at an end. */
        const char *text = doc_text_or(query, FILTERS[at], "");
        text += strspn(text, " ");
        size_t size = strlen(text);
        while (size > 0 && text[size - 1] == ' ') {
            size--;
        }
        if (size > 0) {
            doc_set_take(question, FILTERS[at], doc_new_text_part(text, size));
        }
    }
    for (size_t at = 0; at < COUNT_OF(NUMBERS); at++) {
        const char *text = doc_text_or(query, NUMBERS[at], "");
        int64_t number = 0;
        if (*text && !quantity_parse_count(text, 0, MAX_NUMBER, &number, error)) {
            return error_wrap(error, "%s", NUMBERS[at]);
        }
        if (*text) {
            doc_set_integer(question, NUMBERS[at], number);
        }
    }
    return check_status(doc_text(question, "status"), error);
}

char *address_page(const struct doc *question, const char *key, int64_t value)
{
    struct buffer query = {0};
    buffer_add_char(&query, '?');
    for (size_t at = 0; at < COUNT_OF(FILTERS); at++) {
        if (doc_text(question, FILTERS[at])) {
            char *encoded = url_encode(doc_text(question, FILTERS[at]));
            buffer_format(&query, "%s=%s&", FILTERS[at], encoded);
            free(encoded);
        }
    }
    if (doc_get(question, "limit")) {
        buffer_format(&query, "limit=%" PRId64 "&", doc_integer(question, "limit", 0));
    }
    if (value) {
        buffer_format(&query, "%s=%" PRId64 "&", key, value);
    }
    buffer_truncate(&query, query.size > 1 ? query.size - 1 : 1);
    return buffer_release(&query);
}
