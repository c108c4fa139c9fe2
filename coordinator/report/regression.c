#include "coordinator/report/regression.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/http/url.h"
#include "coordinator/report/format.h"
#include "coordinator/report/markup.h"

enum {
    EFFECTS_SHOWN = 50
};

const char *const REGRESSION_STATES[] = {"suspected", "open",      "accepted",
                                         "fixed",     "dismissed", NULL};

char *regression_headline(const struct doc *regression)
{
    const struct doc *effect = doc_at(doc_get(regression, "effects"), 0);
    size_t count = doc_count(doc_get(regression, "benchmarks"));
    struct buffer text = {0};
    buffer_format(&text, "%.120s", doc_text_or(effect, "benchmark", "?"));
    if (count > 1) {
        buffer_format(&text, " and %zu more", count - 1);
    }
    struct label change = format_change(doc_number(effect, "ratio", NAN));
    buffer_format(&text, ": %.40s %s ", doc_text_or(effect, "metric", ""),
                  *change.text ? change.text : "worse");
    if (doc_text(regression, "commit")) {
        buffer_format(&text, "since %s", format_commit(doc_text(regression, "commit")).text);
    } else {
        buffer_format(&text, "within %s..%s",
                      format_commit(doc_text_or(regression, "baseline", "")).text,
                      format_commit(doc_text_or(regression, "compare", "")).text);
    }
    struct buffer printable = {0};
    text_add_printable(&printable, text.bytes, false);
    buffer_clear(&text);
    return buffer_release(&printable);
}

char *regression_series_path(const char *project, const struct doc *series)
{
    char *benchmark = url_encode(doc_text_or(series, "benchmark", ""));
    char *metric = url_encode(doc_text_or(series, "metric", ""));
    char *path =
        text_format("history/series?project=%s&benchmark=%s&metric=%s", project, benchmark, metric);
    free(metric);
    free(benchmark);
    return path;
}

/* The address of its first benchmark's history, from the site's root. */
static char *regression_history_path(const struct doc *regression)
{
    return regression_series_path(doc_text_or(regression, "project", ""),
                                  doc_at(doc_get(regression, "effects"), 0));
}

void regression_markdown(const struct doc *regression, const char *url, struct buffer *out)
{
    const struct doc *events = doc_get(regression, "events");
    buffer_format(out, "Regression %" PRId64 " is **%s**. ", doc_integer(regression, "id", 0),
                  doc_text_or(regression, "state", ""));
    markup_text(doc_text(doc_at(events, doc_count(events) - 1), "note"), out);
    buffer_format(out, "\n\nIt was caused by %s, within `%s..%s`.",
                  doc_text_or(regression, "commit", ""),
                  format_commit(doc_text_or(regression, "baseline", "")).text,
                  format_commit(doc_text_or(regression, "compare", "")).text);
    if (url) {
        char *path = regression_history_path(regression);
        buffer_format(out, " See [its history](<%.200s%s%s>).", url, text_ends(url, "/") ? "" : "/",
                      path);
        free(path);
    }
    buffer_add_text(
        out,
        "\n\n| Benchmark | Metric | Pool | Before | After | Change |\n|:--|:--|:--|--:|--:|--:|\n");
    const struct doc *effects = doc_get(regression, "effects");
    for (size_t at = 0; at < doc_count(effects) && at < EFFECTS_SHOWN; at++) {
        const struct doc *effect = doc_at(effects, at);
        double before = doc_number(effect, "before", NAN);
        const char *unit = doc_text_or(effect, "unit", "");
        struct label values[] = {format_value(before, unit),
                                 format_value_like(doc_number(effect, "after", NAN), before, unit)};
        char *name = text_format("%.200s", doc_text_or(effect, "benchmark", ""));
        buffer_add_text(out, "| ");
        markup_name(name, out);
        const char *cells[] = {doc_text(effect, "metric"), doc_text(effect, "pool"), values[0].text,
                               values[1].text};
        for (size_t i = 0; i < COUNT_OF(cells); i++) {
            buffer_add_text(out, " | ");
            markup_text(cells[i], out);
        }
        buffer_format(out, " | %s |\n", format_change(doc_number(effect, "ratio", NAN)).text);
        free(name);
    }
    if (doc_count(effects) > EFFECTS_SHOWN) {
        buffer_format(out, "\nAnd %zu more.\n", doc_count(effects) - EFFECTS_SHOWN);
    }
}
