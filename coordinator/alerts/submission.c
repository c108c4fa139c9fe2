#include "coordinator/alerts/submission.h"

#include <math.h>
#include <stdlib.h>

#include "common/hash.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/results/names.h"
#include "coordinator/results/units.h"

/* Ruling out less would cost hours, and a monitor's rounding is as large. */
static const double SMALLEST_EXPECTATION = 0.01;

/* Adds a map's keys as a list, unless it has none. */
static void set_keys(struct doc *options, const char *name, const struct doc *set)
{
    struct doc *list = doc_count(set) > 0 ? doc_set_list(options, name) : NULL;
    DOC_EACH_MEMBER (member, set) {
        doc_add_text(list, member.key);
    }
}

static void select_benchmarks(struct doc *options, const struct doc *claims)
{
    struct doc *names = doc_new_map();
    struct doc *metrics = doc_new_map();
    bool wants_main_metric = false;
    DOC_EACH (claim, claims) {
        doc_set_flag(names, doc_text(claim, "benchmark"), true);
        if (doc_flag(claim, "partial")) {
            char *with_parameters = text_format("%s(*", doc_text(claim, "benchmark"));
            doc_set_flag(names, with_parameters, true);
            free(with_parameters);
        }
        if (doc_text(claim, "metric")) {
            doc_set_flag(metrics, doc_text(claim, "metric"), true);
        } else {
            wants_main_metric = true;
        }
    }
    /* Naming any metric turns the default off. Bots that name some leave out only the time. */
    if (wants_main_metric && doc_count(metrics) > 0) {
        doc_set_flag(metrics, "time", true);
    }
    set_keys(options, "benchmarks", names);
    set_keys(options, "metrics", metrics);
    doc_free(names);
    doc_free(metrics);
}

static void expect_smallest(struct doc *options, const struct doc *claims)
{
    double smallest = INFINITY;
    DOC_EACH (claim, claims) {
        double ratio = doc_number(claim, "ratio", 0);
        if (ratio > 0) {
            smallest = fmin(smallest, fmax(ratio, 1 / ratio) - 1);
        }
    }
    if (isfinite(smallest)) {
        doc_set_number(options, "expect",
                       fmax(round(smallest * 1000) / 1000, SMALLEST_EXPECTATION));
    }
}

static bool is_claim(const struct doc *row, const struct doc *options)
{
    const struct doc *patterns = doc_get(options, "benchmarks");
    bool selected = doc_count(patterns) == 0;
    DOC_EACH (pattern, patterns) {
        selected = selected || names_may_select(doc_as_text(pattern), doc_text(row, "benchmark"));
    }
    return selected &&
           doc_text_is(row, "change",
                       doc_flag(options, "improvements") ? "improvement" : "regression");
}

struct doc *submission_new(const struct doc *request, const struct doc *options)
{
    const struct doc *rows = doc_get(request, "benchmarks");
    struct doc *claims = doc_new_list();
    DOC_EACH (row, rows) {
        if (is_claim(row, options)) {
            doc_add(claims, row);
        }
    }
    if (doc_count(claims) == 0 && doc_count(rows) > 0 && !doc_get(options, "benchmarks")) {
        doc_free(claims);
        return NULL;
    }
    struct doc *submission = doc_new_map();
    doc_set_text(submission, "kind", "bisect");
    doc_update_only(submission, request, (const char *const[]){"baseline", "compare", NULL});
    /* On a pull request, a monitor compares with the tip of main, which is often no ancestor. */
    doc_set_flag(submission, "merge_base", true);
    struct doc *merged = doc_set_map(submission, "options");
    select_benchmarks(merged, claims);
    expect_smallest(merged, claims);
    doc_update(merged, options);
    doc_set_take(merged, "claims", claims);
    doc_update_only(doc_set_map(merged, "alerted"), request,
                    (const char *const[]){"baseline", "os", "arch", NULL});
    return submission;
}

void submission_route(struct doc *submission, const struct doc *route)
{
    doc_set(submission, "project", doc_get(route, "project"));
    if (doc_get(route, "pool")) {
        doc_add(doc_set_list(submission, "pools"), doc_get(route, "pool"));
    }
}

static void add_flag(struct doc *words, const char *flag, const char *value)
{
    if (value) {
        doc_add_text(words, flag);
        doc_add_text(words, value);
    }
}

static void add_flags(struct doc *words, const char *flag, const struct doc *values)
{
    DOC_EACH (value, values) {
        add_flag(words, flag, doc_as_text(value));
    }
}

static void add_options(struct doc *words, const struct doc *options)
{
    static const struct {
        const char *key;
        const char *flag;
        double scale; /* 0 for a switch. */
        const char *unit;
    } FLAGS[] = {
        {"expect", "--expect", 100, "%"},
        {"min_effect", "--min-effect", 100, "%"},
        {"budget_seconds", "--budget", 1, "s"},
        {"improvements", "--improvements", 0, NULL},
        {"first_parent", "--first-parent", 0, NULL},
        {"revert", "--revert", 0, NULL},
    };
    add_flags(words, "--benchmark", doc_get(options, "benchmarks"));
    add_flags(words, "--metric", doc_get(options, "metrics"));
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        if (doc_flag(options, FLAGS[i].key)) {
            doc_add_text(words, FLAGS[i].flag);
        } else if (FLAGS[i].unit && doc_get(options, FLAGS[i].key)) {
            char *value = text_format(
                "%.10g%s", FLAGS[i].scale * doc_number(options, FLAGS[i].key, 0), FLAGS[i].unit);
            add_flag(words, FLAGS[i].flag, value);
            free(value);
        }
    }
}

/* The command has no claims, so it must say what they said of a unit that does not tell. */
static void add_direction(struct doc *submission)
{
    bool higher = false;
    DOC_EACH (claim, doc_get(doc_get(submission, "options"), "claims")) {
        higher |= doc_text_is(claim, "better", "higher") &&
                  !unit_is_clocked(doc_text_or(claim, "unit", ""));
    }
    if (higher && !doc_get(doc_get(submission, "overrides"), "better")) {
        add_flag(doc_get(submission, "command"), "--better", "higher");
    }
}

void submission_extend_command(struct doc *submission, const struct doc *given)
{
    struct doc *chosen = doc_copy_shallow(doc_get(submission, "options"));
    DOC_EACH_MEMBER (option, given) {
        doc_remove(chosen, option.key);
    }
    add_options(doc_get(submission, "command"), chosen);
    add_direction(submission);
    doc_free(chosen);
}

void submission_set_command(struct doc *submission)
{
    struct doc *command = doc_set_list(submission, "command");
    doc_add_text(command, "culprit");
    doc_add_text(command, doc_text_is(submission, "kind", "compare") ? "compare" : "bisect");
    const char *baseline = doc_text_or(submission, "baseline", "");
    const char *compare = doc_text_or(submission, "compare", "");
    if (doc_flag(submission, "merge_base")) {
        char *range = text_format("%s...%s", baseline, compare);
        doc_add_text(command, range);
        free(range);
    } else {
        doc_add_text(command, baseline);
        doc_add_text(command, compare);
    }
    add_flag(command, "--project", doc_text(submission, "project"));
    add_flags(command, "--pool", doc_get(submission, "pools"));
    add_options(command, doc_get(submission, "options"));
    add_direction(submission);
}

static void turn_into_set(struct doc *options, const char *key)
{
    struct doc *set = doc_new_map();
    DOC_EACH (name, doc_get(options, key)) {
        doc_set_flag(set, doc_as_text(name), true);
    }
    doc_set_take(options, key, set);
}

void submission_identify(struct doc *submission, const struct doc *request, const char *occasion)
{
    /* Ids are stored, so what goes into them must stay as it is. `merge_base` counts only where a
     * person wrote it. */
    static const char *const ASKED[] = {"os", "arch", "queue", "configs", "merge_base", NULL};
    static const char *const WORK[] = {"baseline", "compare",   "project", "pools",
                                       "recipe",   "overrides", "with",    NULL};
    struct doc *identity = doc_copy_shallow(doc_get(submission, "options"));
    doc_remove(identity, "claims");
    doc_remove(identity, "alerted");
    doc_remove(identity, "width");
    turn_into_set(identity, "benchmarks");
    turn_into_set(identity, "metrics");
    doc_update_only(identity, request, ASKED);
    doc_update_only(identity, submission, WORK);
    doc_set_text(identity, "occasion", occasion);
    doc_set_format(submission, "id", "alert-%s", hash_doc(identity).hex);
    doc_free(identity);
}
