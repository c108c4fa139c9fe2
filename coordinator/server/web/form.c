#include "coordinator/server/web/form.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/hash.h"
#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/config/flags/groups.h"
#include "coordinator/model/request.h"
#include "coordinator/report/format.h"

/* The fields that have a flag but are no options. */
static const struct request_field OTHER_FIELDS[] = {
    {.flag = "check", .label = "Check"},
    {.flag = "project", .label = "Project"},
    {.flag = "pool", .label = "Pool"},
};

/* The label of the field that does what this flag does, or NULL. */
static const char *label_of_flag(const char *flag)
{
    for (size_t at = 0; at < COUNT_OF(OTHER_FIELDS); at++) {
        if (text_equal(OTHER_FIELDS[at].flag, flag)) {
            return OTHER_FIELDS[at].label;
        }
    }
    for (const struct request_field *option = JOB_OPTIONS; option->name; option++) {
        if (text_equal(option->flag, flag)) {
            return option->label;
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

static void copy_line(struct doc *request, const struct doc *fields, const char *key)
{
    struct doc *lines = split(doc_text(fields, key), "\r\n");
    if (doc_count(lines) > 0) {
        doc_set(request, key, doc_at(lines, 0));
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

static bool parse_amount(const struct request_field *field, const char *text, double *amount,
                         struct error *error)
{
    return field->type == VALUE_FRACTION ? quantity_parse_percent(text, amount, error)
                                         : quantity_parse_duration(text, amount, error);
}

static bool read_options(const struct doc *fields, struct doc *options, struct error *error)
{
    bool comparing = doc_text_is(fields, "kind", "compare");
    for (const struct request_field *field = JOB_OPTIONS; field->name; field++) {
        const char *text = doc_text_or(fields, field->name, "");
        text += strspn(text, " ");
        double amount = 0;
        if (!*text || !field->label || (comparing && field->scope == OPTION_FOR_BISECT)) {
            continue;
        }
        if (field->type == VALUE_NAMES) {
            set_unless_empty_take(options, field->name, split(text, "\r\n"));
        } else if (field->type == VALUE_SWITCH) {
            if (is_ticked(text)) {
                doc_set_flag(options, field->name, true);
            }
        } else if (parse_amount(field, text, &amount, error)) {
            doc_set_number(options, field->name, amount);
        } else {
            return error_wrap(error, "%s", field->label);
        }
    }
    return true;
}

/* Baseline may hold both ends, as A..B or A...B. */
static bool read_range(const struct doc *fields, struct doc *request, struct error *error)
{
    copy_line(request, fields, "baseline");
    copy_line(request, fields, "compare");
    const char *range = doc_text_or(request, "baseline", "");
    const char *dots = strstr(range, "..");
    if (dots) {
        bool merge_base = dots[2] == '.';
        const char *compare = dots + (merge_base ? 3 : 2);
        if (*compare && doc_get(request, "compare") && !doc_text_is(request, "compare", compare)) {
            return error_set(error, ERROR_INPUT,
                             "Baseline holds a range that ends at %.100s, so leave Compare empty",
                             compare);
        }
        if (*compare) {
            doc_set_text(request, "compare", compare);
        }
        if (merge_base) {
            doc_set_flag(request, "merge_base", true);
        }
        doc_set_take(request, "baseline", doc_new_text_part(range, (size_t)(dots - range)));
    }
    return (*doc_text_or(request, "baseline", "") && doc_get(request, "compare")) ||
           error_set(error, ERROR_INPUT, "name both revisions: the baseline, and one to compare");
}

struct doc *form_read(const struct doc *fields, struct error *error)
{
    struct doc *request = doc_new_map();
    doc_set_text(request, "kind", doc_text_or(fields, "kind", "bisect"));
    copy_line(request, fields, "id");
    copy_line(request, fields, "project");
    set_unless_empty_take(request, "pools", form_pools(fields));
    if (!read_range(fields, request, error) ||
        !read_options(fields, doc_set_map(request, "options"), error)) {
        doc_free(request);
        return NULL;
    }
    if (doc_get(request, "id")) {
        doc_set_format(request, "id", "form-%s", hash_doc(request).hex);
    }
    request_set_command(request);
    return request;
}

/* In the short form that people type, unless that would round it. */
static void set_amount(struct doc *fields, const struct request_field *field, double amount)
{
    bool percent = field->type == VALUE_FRACTION;
    struct quantity text = percent ? quantity_percent(amount) : quantity_duration(amount);
    struct error error;
    double parsed = 0;
    if (!parse_amount(field, text.text, &parsed, &error) || parsed != amount) {
        snprintf(text.text, sizeof text.text, percent ? "%.10g%%" : "%.10gs",
                 percent ? 100 * amount : amount);
    }
    doc_set_text(fields, field->name, text.text);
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
    for (const struct request_field *field = JOB_OPTIONS; field->name; field++) {
        const struct doc *value =
            field->label ? doc_get(doc_get(job, "options"), field->name) : NULL;
        if (field->type == VALUE_NAMES && value) {
            set_joined(fields, field->name, value, "\n");
        } else if (field->type == VALUE_SWITCH && doc_as_flag(value)) {
            doc_set_text(fields, field->name, "on");
        } else if (doc_as_number(value, 0) > 0) {
            set_amount(fields, field, doc_as_number(value, 0));
        }
    }
    return fields;
}

void form_fill(struct doc *data, const struct doc *fields)
{
    doc_set(data, "fields", fields);
    struct doc *prominent = doc_set_map(data, "prominent");
    struct doc *folded = doc_set_map(data, "folded");
    for (const struct request_field *option = JOB_OPTIONS; option->name; option++) {
        if (!option->label) {
            continue;
        }
        const char *text = doc_text_or(fields, option->name, "");
        bool filled = option->type == VALUE_SWITCH ? is_ticked(text) : *text != '\0';
        struct doc *part = option->prominent ? prominent : folded;
        const char *shape = option->type == VALUE_SWITCH  ? "switches"
                            : option->type == VALUE_NAMES ? "lists"
                                                          : "amounts";
        struct doc *field =
            doc_add_map(doc_get(part, shape) ? doc_get(part, shape) : doc_set_list(part, shape));
        doc_set_text(field, "name", option->name);
        doc_set_text(field, "label", option->label);
        doc_set_text(field, "hint", option->hint);
        doc_set_text(field, "example", option->example);
        doc_set_integer(field, "rows", option->prominent ? 3 : 1);
        doc_set_flag(field, "of_search", option->scope == OPTION_FOR_BISECT);
        if (filled) {
            doc_set_text(field, "value", text);
            doc_set_flag(part, "filled", true);
        }
    }
}

static const char FLAG_LETTERS[] = "abcdefghijklmnopqrstuvwxyz-";

/* `value` may be NULL. Adds nothing and gives false for a flag that is not ours, such as a
 * harness's or git's. */
static bool add_flag(const char *name, const char *value, struct buffer *out)
{
    const char *label = label_of_flag(name);
    if (label) {
        buffer_format(out, "“%s”%s%s", label, value ? " set to " : "", value ? value : "");
        return true;
    }
    for (const struct flag *flag = RECIPE_FLAGS.flags; flag->name; flag++) {
        if (text_equal(flag->name, name)) {
            bool starts_sentence = out->size == 0 || text_ends(buffer_text(out), ". ");
            char *key = flag_key(flag);
            buffer_format(out, "%s recipe's `%s%s%s`", starts_sentence ? "The" : "the", key,
                          value ? ": " : "", value ? value : "");
            free(key);
            return true;
        }
    }
    return false;
}

/* `code` is what stood between two backticks. */
static bool add_code(char *code, struct buffer *out)
{
    if (text_starts(code, "culprit resume ")) {
        const char *budget = strstr(code, " --budget ");
        buffer_add_text(out, budget ? "“Resume” with " : "“Resume”");
        return !budget || add_flag("budget", budget + strlen(" --budget "), out);
    }
    if (text_starts(code, "culprit compare ")) {
        buffer_add_text(out, "“Compare” under “What to do”");
        return true;
    }
    char *value = code;
    const char *first = strsep(&value, " ");
    return text_starts(first, "--") && add_flag(first + 2, value, out);
}

/* Gives how many bytes of the text it has dealt with. */
static size_t add_next(const char *text, struct buffer *out)
{
    const char *close = *text == '`' ? strchr(text + 1, '`') : NULL;
    size_t size = 1;
    bool reworded = false;
    if (close) {
        size = (size_t)(close - text) + 1;
        char *code = text_copy_part(text + 1, size - 2);
        reworded = add_code(code, out);
        free(code);
    } else if (text_starts(text, "--") &&
               (out->size == 0 || strchr(" (", out->bytes[out->size - 1]))) {
        size = strspn(text, FLAG_LETTERS);
        char *name = text_copy_part(text + 2, size - 2);
        reworded = strchr(" .,;:)", text[size]) && add_flag(name, NULL, out);
        free(name);
    }
    if (!reworded) {
        buffer_add(out, text, size);
    }
    return size;
}

char *reword_text(const char *text)
{
    struct buffer out = {0};
    while (*text) {
        text += add_next(text, &out);
    }
    return buffer_release(&out);
}

static void reword_member(struct doc *map, const char *key)
{
    if (doc_text(map, key)) {
        char *text = reword_text(doc_text(map, key));
        doc_set_text(map, key, text);
        free(text);
    }
}

struct doc *reword_job(const struct doc *job)
{
    struct doc *copy = doc_copy_shallow(job);
    struct doc *advice = doc_set_list(copy, "advice");
    DOC_EACH (sentence, doc_get(job, "advice")) {
        char *text = reword_text(doc_as_text(sentence) ? doc_as_text(sentence) : "");
        doc_add_text(advice, text);
        free(text);
    }
    /* Other verdicts quote benchmarks and commits, which may well be named after a flag. */
    if (doc_text_is(job, "status", "failed")) {
        reword_member(copy, "verdict");
    }
    if (doc_get(job, "error")) {
        doc_set_take(copy, "error", doc_copy_shallow(doc_get(job, "error")));
        reword_member(doc_get(copy, "error"), "message");
    }
    struct doc *culprits = doc_set_list(copy, "culprits");
    DOC_EACH (culprit, doc_get(job, "culprits")) {
        doc_add_take(culprits, doc_copy_shallow(culprit));
        reword_member(doc_at(culprits, culprit_index), "explanation");
    }
    return copy;
}
