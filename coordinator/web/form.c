#include "coordinator/web/form.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/hash.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/alerts/order.h"
#include "coordinator/report/format.h"

enum form_type {
    FORM_NOT_AN_OPTION,
    FORM_LINES,
    FORM_PERCENT,
    FORM_DURATION,
    FORM_SWITCH,
};

/* `key` names both the field and the request's option. */
static const struct form_field {
    const char *key;
    const char *flag;
    const char *label;
    enum form_type type;
    bool compares; /* It applies to a comparison too. */
    bool folded;   /* It is under "More options". */
} FIELDS[] = {
    {"check", "check", "Check", FORM_NOT_AN_OPTION, false, false},
    {"project", "project", "Project", FORM_NOT_AN_OPTION, true, false},
    {"pool", "pool", "Pool", FORM_NOT_AN_OPTION, true, false},
    {"benchmarks", "benchmark", "Benchmarks", FORM_LINES, true, false},
    {"metrics", "metric", "Metrics", FORM_LINES, true, true},
    {"expect", "expect", "Reported slowdown", FORM_PERCENT, false, true},
    {"min_effect", "min-effect", "Smallest change", FORM_PERCENT, true, true},
    {"budget_seconds", "budget", "Budget", FORM_DURATION, true, true},
    {"improvements", "improvements", "Improvements", FORM_SWITCH, false, true},
    {"first_parent", "first-parent", "Stop at merges", FORM_SWITCH, false, true},
    {"revert", "revert", "Try a revert", FORM_SWITCH, false, true},
};

struct doc *form_labels(void)
{
    struct doc *labels = doc_new_map();
    for (size_t at = 0; at < COUNT_OF(FIELDS); at++) {
        doc_set_text(labels, FIELDS[at].key, FIELDS[at].label);
    }
    return labels;
}

const char *form_label_of_flag(const char *flag)
{
    for (size_t at = 0; at < COUNT_OF(FIELDS); at++) {
        if (text_equal(FIELDS[at].flag, flag)) {
            return FIELDS[at].label;
        }
    }
    return NULL;
}

/* The parts that are not blank, without the spaces at their ends. */
static struct doc *split(const char *text, const char *separators)
{
    struct doc *parts = doc_new_list();
    while (text && *(text += strspn(text, " \t"))) {
        size_t whole = strcspn(text, separators);
        size_t size = whole;
        while (size > 0 && strchr(" \t", text[size - 1])) {
            size--;
        }
        if (size > 0) {
            doc_add_take(parts, doc_new_text_part(text, size));
        }
        text += whole + (text[whole] != '\0');
    }
    return parts;
}

static void copy_line(struct doc *order, const struct doc *fields, const char *key)
{
    struct doc *lines = split(doc_text(fields, key), "\r\n");
    if (doc_count(lines) > 0) {
        doc_set(order, key, doc_at(lines, 0));
    }
    doc_free(lines);
}

static void set_unless_empty_take(struct doc *map, const char *key, struct doc *list)
{
    if (doc_count(list) > 0) {
        doc_set(map, key, list);
    }
    doc_free(list);
}

struct doc *form_pools(const struct doc *fields)
{
    return split(doc_text(fields, "pool"), ",\r\n");
}

/* A browser leaves out a box that is not ticked, but a link may say `revert=false`. */
static bool is_ticked(const char *text)
{
    static const char *const OFF[] = {"", "0", "false", "no", "off"};
    for (size_t at = 0; at < COUNT_OF(OFF); at++) {
        if (strcasecmp(text, OFF[at]) == 0) {
            return false;
        }
    }
    return true;
}

static bool parse_amount(const struct form_field *field, const char *text, double *amount,
                         struct error *error)
{
    return field->type == FORM_PERCENT ? quantity_parse_percent(text, amount, error)
                                       : quantity_parse_duration(text, amount, error);
}

static bool read_options(const struct doc *fields, struct doc *options, struct error *error)
{
    bool comparing = doc_text_is(fields, "kind", "compare");
    for (const struct form_field *field = FIELDS; field < FIELDS + COUNT_OF(FIELDS); field++) {
        const char *text = doc_text_or(fields, field->key, "");
        text += strspn(text, " ");
        double amount = 0;
        if (!*text || field->type == FORM_NOT_AN_OPTION || (comparing && !field->compares)) {
            continue;
        }
        if (field->type == FORM_LINES) {
            set_unless_empty_take(options, field->key, split(text, "\r\n"));
        } else if (field->type == FORM_SWITCH) {
            if (is_ticked(text)) {
                doc_set_flag(options, field->key, true);
            }
        } else if (parse_amount(field, text, &amount, error)) {
            doc_set_number(options, field->key, amount);
        } else {
            return error_wrap(error, "%s", field->label);
        }
    }
    return true;
}

/* Baseline may hold both ends, as A..B or A...B. */
static bool read_range(const struct doc *fields, struct doc *order, struct error *error)
{
    copy_line(order, fields, "baseline");
    copy_line(order, fields, "compare");
    const char *range = doc_text_or(order, "baseline", "");
    const char *dots = strstr(range, "..");
    if (dots) {
        bool merge_base = dots[2] == '.';
        const char *compare = dots + (merge_base ? 3 : 2);
        if (*compare && doc_get(order, "compare") && !doc_text_is(order, "compare", compare)) {
            return error_set(error, ERROR_INPUT,
                             "Baseline holds a range that ends at %.100s, so leave Compare empty",
                             compare);
        }
        if (*compare) {
            doc_set_text(order, "compare", compare);
        }
        if (merge_base) {
            doc_set_flag(order, "merge_base", true);
        }
        doc_set_take(order, "baseline", doc_new_text_part(range, (size_t)(dots - range)));
    }
    return (*doc_text_or(order, "baseline", "") && doc_get(order, "compare")) ||
           error_set(error, ERROR_INPUT, "name both revisions: the baseline, and one to compare");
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
    copy_line(order, fields, "id");
    copy_line(order, fields, "project");
    set_unless_empty_take(order, "pools", form_pools(fields));
    if (!read_range(fields, order, error) ||
        !read_options(fields, doc_set_map(order, "options"), error)) {
        doc_free(order);
        return NULL;
    }
    if (doc_get(order, "id")) {
        doc_set_format(order, "id", "form-%s", hash_doc(order).hex);
    }
    form_add_command(order);
    return order;
}

/* In the short form that people type, unless that would round it. */
static void set_amount(struct doc *fields, const struct form_field *field, double amount)
{
    bool percent = field->type == FORM_PERCENT;
    struct quantity text = percent ? quantity_percent(amount) : quantity_duration(amount);
    struct error error;
    double parsed = 0;
    if (!parse_amount(field, text.text, &parsed, &error) || parsed != amount) {
        snprintf(text.text, sizeof text.text, percent ? "%.10g%%" : "%.10gs",
                 percent ? 100 * amount : amount);
    }
    doc_set_text(fields, field->key, text.text);
}

static void set_joined(struct doc *fields, const char *key, const struct doc *list,
                       const char *separator)
{
    char *text = format_list(list, separator);
    doc_set_text(fields, key, text);
    free(text);
}

struct doc *form_fields_of_job(const struct doc *job)
{
    struct doc *fields = doc_new_map();
    const struct doc *requested = doc_get(job, "requested");
    doc_update_only(fields, job, (const char *[]){"kind", "project", "baseline", "compare", NULL});
    doc_update_only(fields, requested, (const char *[]){"baseline", "compare", NULL});
    if (doc_flag(requested, "merge_base")) {
        doc_set_format(fields, "baseline", "%s...%s", doc_text_or(requested, "baseline", ""),
                       doc_text_or(requested, "compare", ""));
        doc_remove(fields, "compare");
    }
    /* Only a lab has projects, and pools to choose from. */
    if (doc_get(job, "project")) {
        set_joined(fields, "pool", doc_get(job, "pools"), ", ");
    }
    for (const struct form_field *field = FIELDS; field < FIELDS + COUNT_OF(FIELDS); field++) {
        const struct doc *value = doc_get(doc_get(job, "options"), field->key);
        if (field->type == FORM_LINES && value) {
            set_joined(fields, field->key, value, "\n");
        } else if (field->type == FORM_SWITCH && doc_as_flag(value)) {
            doc_set_text(fields, field->key, "on");
        } else if (doc_as_number(value, 0) > 0) {
            set_amount(fields, field, doc_as_number(value, 0));
        }
    }
    return fields;
}

struct doc *form_shown_fields(const struct doc *fields)
{
    struct doc *shown = doc_new_map();
    doc_update(shown, fields);
    bool more = false;
    for (const struct form_field *field = FIELDS; field < FIELDS + COUNT_OF(FIELDS); field++) {
        const char *text = doc_text_or(fields, field->key, "");
        bool filled = field->type == FORM_SWITCH ? is_ticked(text) : *text != '\0';
        more |= filled && field->folded;
        if (!filled) {
            doc_remove(shown, field->key);
        }
    }
    doc_set_flag(shown, "more", more);
    return shown;
}
