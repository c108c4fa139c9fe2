#include "coordinator/web/form.h"

#include <string.h>

#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/alerts/order.h"

/* The lines that are not blank, without the spaces at their ends. */
static struct doc *lines_of(const char *text)
{
    struct doc *lines = doc_new_list();
    while (text && *(text += strspn(text, " \t\r\n"))) {
        size_t size = strcspn(text, "\r\n");
        while (strchr(" \t", text[size - 1])) {
            size--;
        }
        doc_add_take(lines, doc_new_text_part(text, size));
        text += size;
    }
    return lines;
}

static void copy_line(struct doc *order, const struct doc *fields, const char *key)
{
    struct doc *lines = lines_of(doc_text(fields, key));
    if (doc_count(lines) > 0) {
        doc_set(order, key, doc_at(lines, 0));
    }
    doc_free(lines);
}

static void copy_lines(struct doc *map, const char *key, const char *text)
{
    struct doc *lines = lines_of(text);
    if (doc_count(lines) > 0) {
        doc_set(map, key, lines);
    }
    doc_free(lines);
}

static const struct {
    const char *key;
    const char *label;
    bool (*parse)(const char *text, double *value, struct error *error); /* NULL: a switch. */
    bool compares;
} OPTIONS[] = {
    {"expect", "Reported slowdown", quantity_parse_percent, false},
    {"min_effect", "Smallest change", quantity_parse_percent, true},
    {"budget_seconds", "Budget", quantity_parse_duration, true},
    {"improvements", NULL, NULL, false},
    {"first_parent", NULL, NULL, false},
    {"revert", NULL, NULL, false},
};

static bool read_options(const struct doc *fields, struct doc *options, struct error *error)
{
    copy_lines(options, "benchmarks", doc_text(fields, "benchmarks"));
    bool comparing = doc_text_is(fields, "kind", "compare");
    for (size_t at = 0; at < COUNT_OF(OPTIONS); at++) {
        const char *text = doc_text_or(fields, OPTIONS[at].key, "");
        text += strspn(text, " ");
        double value = 0;
        if (!*text || (comparing && !OPTIONS[at].compares)) {
            continue;
        }
        if (!OPTIONS[at].parse) {
            doc_set_flag(options, OPTIONS[at].key, true);
        } else if (OPTIONS[at].parse(text, &value, error)) {
            doc_set_number(options, OPTIONS[at].key, value);
        } else {
            return error_wrap(error, "%s", OPTIONS[at].label);
        }
    }
    return true;
}

void form_name_kind(struct doc *order)
{
    struct doc *words = doc_new_list();
    DOC_EACH (word, doc_get(order, "command")) {
        bool renamed = word_index == 1 && doc_text_is(order, "kind", "compare");
        doc_add(words, renamed ? doc_get(order, "kind") : word);
    }
    if (doc_text_is(order, "kind", "check")) {
        doc_add_text(words, "--check");
    }
    doc_set_take(order, "command", words);
}

void form_add_command(struct doc *order)
{
    order_set_command(order);
    form_name_kind(order);
}

struct doc *form_read(const struct doc *fields, struct error *error)
{
    struct doc *order = doc_new_map();
    doc_set_text(order, "kind", doc_text_or(fields, "kind", "bisect"));
    for (const char *const *key = (const char *[]){"id", "baseline", "compare", "project", NULL};
         *key; key++) {
        copy_line(order, fields, *key);
    }
    copy_lines(order, "pools", doc_text(fields, "pool"));
    bool ok =
        ((doc_get(order, "baseline") && doc_get(order, "compare")) ||
         error_set(error, ERROR_INPUT, "name both revisions: the baseline, and one to compare")) &&
        read_options(fields, doc_set_map(order, "options"), error);
    if (!ok) {
        doc_free(order);
        return NULL;
    }
    form_add_command(order);
    return order;
}
