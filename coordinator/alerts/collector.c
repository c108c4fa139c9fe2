#include "coordinator/alerts/collector.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/hash.h"
#include "common/text.h"
#include "coordinator/alerts/alert.h"
#include "coordinator/alerts/commit_text.h"
#include "coordinator/results/units.h"

enum {
    EXCERPT_BYTES = 160
};

/* Rounding stays far below this, and a point between thousands is ten times past it. */
static const double MOST_DISAGREEMENT = 100;

static const char *const RUN_KEYS[] = {"repo", "baseline", "compare", "os",
                                       "arch", "queue",    "configs", NULL};

void collector_init(struct collector *collector)
{
    *collector = (struct collector){.requests = doc_new_list(), .unread = doc_new_list()};
}

void collector_clear(struct collector *collector)
{
    doc_free(collector->requests);
    doc_free(collector->unread);
    table_clear(&collector->requests_by_run, NULL);
    table_clear(&collector->rows_seen, NULL);
    *collector = (struct collector){0};
}

void collector_report(struct collector *collector, struct origin origin, const char *format, ...)
{
    collector->overflowed |= ++collector->row_count > ALERT_MAX_ROWS;
    if (++collector->unread_count > ALERT_MAX_UNREAD_LISTED) {
        return;
    }
    struct buffer reason = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&reason, format, arguments);
    va_end(arguments);
    struct doc *entry = doc_add_map(collector->unread);
    doc_set_take(entry, "line", origin.line ? doc_new_integer((int64_t)origin.line) : NULL);
    size_t size = origin.text_bytes < EXCERPT_BYTES ? origin.text_bytes : EXCERPT_BYTES;
    doc_set_format(entry, "text", "%.*s%s", (int)size, origin.text ? origin.text : "",
                   size < origin.text_bytes ? "..." : "");
    doc_set_text(entry, "reason", buffer_text(&reason));
    buffer_clear(&reason);
}

/* Bytes that were not UTF-8 have become U+FFFD by now. Elsewhere in an alert they do no harm. */
static bool check_encoding(const char *text, const char *what, struct error *error)
{
    return !strstr(text, "\xEF\xBF\xBD") ||
           error_set(error, ERROR_INPUT, "its %s is not valid UTF-8; save the alert as UTF-8",
                     what);
}

static bool check_name(const char *name, const char *what, struct error *error)
{
    if (!name || !*name) {
        return error_set(error, ERROR_INPUT, "its %s is missing", what);
    }
    if (name[strspn(name, " ")] == '-') {
        return error_set(error, ERROR_INPUT,
                         "its %s starts with a dash, so a harness could take it for a flag", what);
    }
    if (strlen(name) > ALERT_MAX_NAME_BYTES) {
        return error_set(error, ERROR_INPUT, "its %s is longer than %d bytes", what,
                         ALERT_MAX_NAME_BYTES);
    }
    if (!check_encoding(name, what, error)) {
        return false;
    }
    for (; *name; name++) {
        if (iscntrl((unsigned char)*name)) {
            return error_set(error, ERROR_INPUT, "its %s holds a control character", what);
        }
    }
    return true;
}

static bool check_range(const struct doc *run, struct error *error)
{
    const char *baseline = doc_text(run, "baseline");
    const char *compare = doc_text(run, "compare");
    if (!commit_text_is_id(baseline) || !commit_text_is_id(compare)) {
        return error_set(
            error, ERROR_INPUT,
            "its baseline and compare commits are not given, as 7 to 40 hexadecimal digits");
    }
    if (text_starts(baseline, compare) || text_starts(compare, baseline)) {
        return error_set(
            error, ERROR_INPUT,
            "its baseline and compare are the same commit, so the cause is not in the code");
    }
    return true;
}

static size_t size_of_members(const struct doc *map)
{
    size_t size = 0;
    DOC_EACH_MEMBER (member, map) {
        size += strnlen(member.key, ALERT_MAX_PLATFORM_BYTES) +
                strnlen(doc_text_or(map, member.key, ""), ALERT_MAX_PLATFORM_BYTES);
    }
    return size;
}

static bool check_platform(const struct doc *run, struct error *error)
{
    const struct doc *configs = doc_get(run, "configs");
    return (doc_count(configs) <= ALERT_MAX_CONFIGS &&
            size_of_members(run) + size_of_members(configs) <= ALERT_MAX_PLATFORM_BYTES) ||
           error_set(error, ERROR_INPUT, "its platform has more than %d configs or %d bytes",
                     ALERT_MAX_CONFIGS, ALERT_MAX_PLATFORM_BYTES);
}

/* Brings the two to one unit. */
static bool check_values(struct amount *before, struct amount *after, double stated,
                         struct error *error)
{
    if (!amount_align(before, after)) {
        return error_set(error, ERROR_INPUT, "its units, '%s' and '%s', cannot be compared",
                         before->unit, after->unit);
    }
    double disagreement = fabs(log(after->value / before->value / stated));
    if (isfinite(disagreement) && disagreement >= log(MOST_DISAGREEMENT)) {
        return error_set(error, ERROR_INPUT,
                         "its values do not fit its ratio; a point is read as a decimal point");
    }
    return true;
}

/* NULL past the limit. */
static struct doc *request_for(struct collector *collector, const struct doc *run, struct hash *key)
{
    struct doc *fresh = doc_new_map();
    for (const char *const *name = RUN_KEYS; *name; name++) {
        doc_set(fresh, *name, doc_get(run, *name));
    }
    *key = hash_doc(fresh);
    struct doc *request = table_get(&collector->requests_by_run, key->hex);
    if (!request && doc_count(collector->requests) < ALERT_MAX_REQUESTS) {
        request = fresh;
        doc_set_list(request, "benchmarks");
        doc_add(collector->requests, request);
        table_put(&collector->requests_by_run, key->hex, request);
    }
    doc_free(fresh);
    return request;
}

static const char *change_of(double before, double after, double ratio, bool higher_better)
{
    double rise =
        isfinite(before) && isfinite(after) && before != after ? after - before : ratio - 1;
    if (rise == 0 || (isnan(rise) && before == after)) {
        return "same";
    }
    /* A monitor that gives no figures is still complaining. */
    return isnan(rise) || (rise > 0) != higher_better ? "regression" : "improvement";
}

static struct doc *row_of(const struct claim *claim, struct amount before, struct amount after)
{
    /* Values that print alike, or not at all, may come with a ratio that says more. */
    double ratio = after.value / before.value;
    if (isnan(before.value) || isnan(after.value) || (ratio == 1 && isfinite(claim->ratio))) {
        ratio = claim->ratio;
    }
    bool higher_better =
        claim->better ? text_equal(claim->better, "higher") : unit_is_rate(before.unit);
    /* A score that fell and is called a regression is better higher. A monitor may well give the
     * ratio of a rate as worse / better, so a unit that tells the direction stands. */
    if (!claim->better && claim->change && !text_equal(claim->change, "same") && ratio < 1 &&
        !unit_is_clocked(before.unit)) {
        higher_better = text_equal(claim->change, "regression");
    }
    struct doc *row = doc_new_map();
    doc_set_text(row, "benchmark", claim->benchmark);
    doc_set_text(row, "metric", claim->metric);
    doc_set_text(row, "unit", *before.unit ? before.unit : NULL);
    doc_set_text(row, "better", higher_better ? "higher" : "lower");
    doc_set_number(row, "before", before.value);
    doc_set_number(row, "after", after.value);
    doc_set_number(row, "ratio", ratio);
    doc_set_text(row, "change",
                 claim->change ? claim->change
                               : change_of(before.value, after.value, ratio, higher_better));
    if (claim->variant) {
        doc_set_text(row, "variant", claim->variant);
    }
    if (claim->partial) {
        doc_set_flag(row, "partial", true);
    }
    return row;
}

static void add_once(struct collector *collector, const struct doc *run, const struct doc *row)
{
    struct hash run_key;
    struct doc *request = request_for(collector, run, &run_key);
    collector->overflowed |= !request || ++collector->row_count > ALERT_MAX_ROWS;
    if (!row || collector->overflowed) {
        return;
    }
    char *key = text_format("%s%s", run_key.hex, hash_doc(row).hex);
    if (!table_get(&collector->rows_seen, key)) {
        table_put(&collector->rows_seen, key, request);
        doc_add(doc_get(request, "benchmarks"), row);
    }
    free(key);
}

static void add_claim(struct collector *collector, const struct doc *run, const struct claim *claim)
{
    struct amount before = claim->before;
    struct amount after = claim->after;
    struct error error;
    if (!check_name(claim->benchmark, "name", &error) ||
        (claim->metric && !check_name(claim->metric, "metric", &error)) ||
        (claim->variant && !check_name(claim->variant, "variant", &error)) ||
        !check_encoding(before.unit, "unit", &error) ||
        !check_encoding(after.unit, "unit", &error) ||
        !check_values(&before, &after, claim->ratio, &error)) {
        collector_report(collector, claim->origin, "%s", error.message);
        return;
    }
    struct doc *row = row_of(claim, before, after);
    add_once(collector, run, row);
    doc_free(row);
}

void collector_add(struct collector *collector, const struct doc *run, const struct claim *claim)
{
    if (collector->overflowed) {
        return;
    }
    struct error error;
    if (!check_range(run, &error) || !check_platform(run, &error)) {
        collector_report(collector, claim ? claim->origin : (struct origin){0}, "%s",
                         error.message);
    } else if (claim) {
        add_claim(collector, run, claim);
    } else {
        add_once(collector, run, NULL);
    }
}

static void explain_emptiness(const struct collector *collector, struct error *error)
{
    const struct doc *first = doc_at(collector->unread, 0);
    if (!collector->recognised) {
        error_fill(error, ERROR_NOT_FOUND,
                   "no alert found: expected the Markdown of .NET's performance bot (a table that "
                   "starts `Benchmark | Baseline | Test`), that of github-action-benchmark, or "
                   "JSON with `requests`");
    } else if (!first) {
        error_fill(error, ERROR_INPUT, "the alert lists no benchmarks");
    } else {
        error_fill(error, ERROR_INPUT, "%s (%s)", doc_text(first, "reason"),
                   doc_text(first, "text"));
        if (doc_get(first, "line")) {
            error_prefix(error, "line %lld", (long long)doc_integer(first, "line", 0));
        }
        error_prefix(error, "no row of the alert can be used");
    }
}

struct doc *collector_result(const struct collector *collector, struct error *error)
{
    if (collector->overflowed) {
        error_fill(
            error, ERROR_INPUT,
            "the alert has more than %d rows, or more than %d ranges and platforms; split it",
            ALERT_MAX_ROWS, ALERT_MAX_REQUESTS);
        return NULL;
    }
    if (doc_count(collector->requests) == 0) {
        explain_emptiness(collector, error);
        return NULL;
    }
    struct doc *alert = doc_new_map();
    doc_set(alert, "requests", collector->requests);
    doc_set(alert, "unread", collector->unread);
    doc_set_integer(alert, "unread_count", (int64_t)collector->unread_count);
    return alert;
}
