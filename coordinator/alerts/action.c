/* The comments of github-action-benchmark: `Benchmark suite | Current: ID | Previous: ID | Ratio`.
 */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/text.h"
#include "coordinator/alerts/commit_text.h"
#include "coordinator/alerts/parsers.h"

/* With `comment-always` the table lists every benchmark, however little it moved. */
static const double SMALLEST_CHANGE_IN_A_SUMMARY = 1.05;

static char *commit_in(const struct markdown_cell *cell, const char *label)
{
    if (strncasecmp(cell->text, label, strlen(label)) != 0) {
        return NULL;
    }
    const char *rest = cell->text + strlen(label);
    return commit_text_of_cell(cell, rest + strspn(rest, ": "));
}

static struct doc *run_of(const struct markdown_line *header, const char *repository)
{
    char *compare = commit_in(&header->cells[1], "Current");
    char *baseline = commit_in(&header->cells[2], "Previous");
    struct doc *run = doc_new_map();
    doc_set_text(run, "repo", repository);
    doc_set_text(run, "baseline", baseline);
    doc_set_text(run, "compare", compare);
    free(baseline);
    free(compare);
    return run;
}

/* The action writes `name ( {"k":"v"} )` where JMH has `name (k = v)`. NULL for any other name. */
static char *jmh_name(const char *name)
{
    const char *open = strstr(name, " ( {");
    if (!open || !text_ends(open, "} )")) {
        return NULL;
    }
    struct error ignored;
    const char *json = strchr(open, '{');
    struct doc *parameters = doc_parse_json(json, strlen(json) - strlen(" )"), false, &ignored);
    if (!parameters) {
        return NULL;
    }
    struct buffer out = {0};
    buffer_add(&out, name, (size_t)(open - name));
    const char *separator = " (";
    DOC_EACH_MEMBER (parameter, parameters) {
        buffer_format(&out, "%s%s = %s", separator, parameter.key,
                      doc_text_or(parameters, parameter.key, ""));
        separator = ", ";
    }
    buffer_add_text(&out, doc_count(parameters) > 0 ? ")" : "");
    doc_free(parameters);
    return buffer_release(&out);
}

/* To a Go name, which has no spaces, the action may add ` (PACKAGE)` and ` - UNIT`.
 * NULL for any other name. The caller frees the name and the package. */
static char *go_name(const char *name, const char *unit, const char **metric, char **package)
{
    size_t size = strcspn(name, " ");
    const char *rest = name + size;
    const char *close = text_starts(rest, " (") ? strchr(rest, ')') : NULL;
    const char *tail = close ? close + 1 : rest;
    bool has_unit = text_starts(tail, " - ") && text_equal(tail + strlen(" - "), unit);
    if (!text_starts(name, "Benchmark") || (*tail && !has_unit) ||
        (close && !has_unit && !text_ends(unit, "/op"))) {
        return NULL;
    }
    *metric = has_unit && !text_equal(unit, "ns/op") ? unit : NULL;
    rest += strlen(" (") * (close != NULL);
    *package = close ? text_copy_part(rest, (size_t)(close - rest)) : NULL;
    return text_copy_part(name, size);
}

/* A Go row's other metrics follow its unit after a tab, which an editor may have made spaces. */
static void drop_other_metrics(struct amount *amount)
{
    char *end = strstr(amount->unit, "/op ");
    if (end && isdigit((unsigned char)end[strlen("/op") + strspn(end + strlen("/op"), " ")])) {
        end[strlen("/op")] = '\0';
    }
}

/* The Ratio column is always worse / better, which tells which way is better. But the action takes
 * all of JMH's and Go's figures for times, so a rate overrules it. Older versions divide the bare
 * numbers of two units, and then the column says nothing. */
static void read_ratio(struct claim *claim, double stated)
{
    struct amount before = claim->before;
    struct amount after = claim->after;
    if (!text_equal(before.unit, after.unit) && amount_align(&before, &after)) {
        claim->ratio = after.value / before.value;
        return;
    }
    bool inverted = !isnan(stated) && stated != 1 && before.value != after.value &&
                    (stated > 1) == (after.value < before.value);
    claim->better = inverted ? "higher" : NULL;
    claim->ratio = inverted ? 1 / stated : stated;
}

static bool read_values(const struct markdown_line *line, struct claim *claim, struct error *error)
{
    const struct markdown_cell *cells = line->cells;
    return markdown_check_line(line, error) &&
           (*cells[2].text || error_set(error, ERROR_INPUT, "it has no previous value")) &&
           amount_parse(cells[1].text, &claim->after, error) &&
           amount_parse(cells[2].text, &claim->before, error);
}

static void read_row(struct collector *collector, const struct doc *run,
                     const struct markdown_line *line, bool summary)
{
    const struct markdown_cell *cells = line->cells;
    struct claim claim = {.origin = {line->number, line->source, line->source_bytes}};
    struct error error;
    if (!read_values(line, &claim, &error)) {
        collector_report(collector, claim.origin, "%s", error.message);
        return;
    }
    drop_other_metrics(&claim.before);
    drop_other_metrics(&claim.after);
    read_ratio(&claim, amount_parse_ratio(cells[3].text));
    if (summary && fabs(log(claim.ratio)) < log(SMALLEST_CHANGE_IN_A_SUMMARY)) {
        claim.change = "same";
    }
    char *package = NULL;
    char *name = jmh_name(cells[0].text);
    name = name ? name : go_name(cells[0].text, claim.after.unit, &claim.metric, &package);
    claim.variant = package;
    claim.benchmark = name ? name : cells[0].text;
    collector_add(collector, run, &claim);
    free(package);
    free(name);
}

void action_parse(const struct markdown *markdown, struct collector *collector)
{
    char *repository = commit_text_repository(markdown->text, "/actions?query=workflow");
    struct doc *run = NULL;
    bool summary = true;
    for (size_t i = 0; i < markdown->count; i++) {
        const struct markdown_line *line = &markdown->lines[i];
        const char *first = line->cells[0].text;
        bool opens = !line->heading && strcasecmp(first, "Benchmark suite") == 0;
        if (line->heading && (run || *line->source == '#')) {
            summary = true;
        }
        if (line->heading && strcasestr(first, "Performance Alert")) {
            summary = false;
        }
        if (opens || line->heading || line->header) {
            doc_free(run);
            run = opens ? run_of(line, repository) : NULL;
            collector->recognised |= opens;
        } else if (run) {
            read_row(collector, run, line, summary);
        }
    }
    doc_free(run);
    free(repository);
}
