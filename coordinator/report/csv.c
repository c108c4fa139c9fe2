#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/format.h"
#include "coordinator/report/report.h"

static const char *const EFFECT_COLUMNS[] = {
    "benchmark", "metric",     "unit",   "better",   "before",      "after",     "ratio",
    "ratio_low", "ratio_high", "change", "launches", "alert_ratio", "ruled_out",
};

/* A spreadsheet takes a cell that starts so for a formula, quoted or not (OWASP, "CSV Injection").
 */
static bool starts_formula(const char *text)
{
    text += strspn(text, " ");
    return *text && strchr("=+-@", *text);
}

static void add_text(const char *text, struct buffer *out)
{
    struct buffer printable = {0};
    text_add_printable(&printable, text, false);
    text = buffer_text(&printable);
    bool quoted = strpbrk(text, ",;\"") || starts_formula(text);
    buffer_add_text(out, quoted ? "\"" : "");
    buffer_add_text(out, starts_formula(text) ? "'" : "");
    for (; *text; text++) {
        buffer_add_text(out, *text == '"' ? "\"" : "");
        buffer_add_char(out, *text);
        /* Where the list separator is a semicolon, a new cell starts here despite the quotes. */
        buffer_add_text(out, *text == ';' && starts_formula(text + 1) ? "'" : "");
    }
    buffer_add_text(out, quoted ? "\"" : "");
    buffer_clear(&printable);
}

static void add_value(const struct doc *value, struct buffer *out)
{
    double number = doc_as_number(value, NAN);
    if (isfinite(number)) {
        buffer_format(out, "%.15g", number);
    } else {
        add_text(doc_as_text(value), out);
    }
    buffer_add_char(out, ',');
}

static void add_row(const struct doc *job, const struct doc *culprit, const struct doc *effect,
                    struct buffer *out)
{
    for (size_t at = 0; at < COUNT_OF(EFFECT_COLUMNS); at++) {
        add_value(doc_get(effect, EFFECT_COLUMNS[at]), out);
    }
    const struct doc *pool = doc_get(effect, "pool");
    add_value(pool ? pool : doc_at(doc_get(job, "pools"), 0), out);
    buffer_add_text(out, culprit ? "culprit," : "range,");

    char *commits = format_list(doc_get(culprit, "candidates"), " ");
    add_text(doc_text_or(culprit, "commit", commits), out);
    buffer_add_char(out, ',');
    free(commits);
    add_value(doc_get(culprit, "title"), out);
    add_value(doc_get(culprit, "author"), out);

    char *command = format_command(doc_get(effect, "bisect"));
    add_text(command, out);
    buffer_format(out, ",%" PRId64 "\r\n", doc_integer(job, "job", 0));
    free(command);
}

static void add_job(const struct doc *job, struct buffer *out)
{
    DOC_EACH (culprit, doc_get(job, "culprits")) {
        DOC_EACH (effect, doc_get(culprit, "effects")) {
            add_row(job, culprit, effect, out);
        }
    }
    const struct doc *effects = doc_get(job, "effects");
    DOC_EACH (effect, effects ? effects : doc_get(job, "benchmarks")) {
        add_row(job, NULL, effect, out);
    }
}

void report_csv(const struct doc *jobs, struct buffer *out)
{
    for (size_t at = 0; at < COUNT_OF(EFFECT_COLUMNS); at++) {
        buffer_format(out, "%s,", EFFECT_COLUMNS[at]);
    }
    buffer_add_text(out, "pool,scope,commit,title,author,bisect,job\r\n");
    if (doc_kind(jobs) == DOC_MAP) {
        add_job(jobs, out);
    }
    DOC_EACH (job, jobs) {
        add_job(job, out);
    }
}

static void add_launch(const struct doc *block, const struct doc *launch, size_t position,
                       struct buffer *out)
{
    struct buffer start = {0};
    buffer_format(&start, "%" PRId64 ",%zu,", doc_integer(block, "entry", 0), position + 1);
    add_value(doc_get(block, "pool"), &start);
    add_value(doc_get(block, "agent"), &start);
    add_value(doc_get(launch, "commit"), &start);
    add_text(doc_flag(launch, "warmup") ? "warm-up" : doc_text(block, "purpose"), &start);
    buffer_add_char(&start, ',');
    add_value(doc_get(launch, "status"), &start);
    add_value(doc_get(launch, "seconds"), &start);

    size_t size = out->size;
    DOC_EACH (series, doc_get(block, "series")) {
        double value = doc_as_number(doc_at(doc_get(launch, "values"), series_index), NAN);
        if (isfinite(value)) {
            buffer_add(out, start.bytes, start.size);
            add_value(doc_get(series, "benchmark"), out);
            add_value(doc_get(series, "metric"), out);
            add_value(doc_get(series, "unit"), out);
            buffer_format(out, "%.15g\r\n", value);
        }
    }
    if (out->size == size) {
        buffer_format(out, "%s,,,\r\n", start.bytes);
    }
    buffer_clear(&start);
}

void report_launches_csv(const struct doc *blocks, struct buffer *out)
{
    if (out->size == 0) {
        buffer_add_text(out, "block,launch,pool,agent,commit,purpose,status,seconds,benchmark,"
                             "metric,unit,value\r\n");
    }
    DOC_EACH (block, blocks) {
        DOC_EACH (launch, doc_get(block, "launches")) {
            add_launch(block, launch, launch_index, out);
        }
    }
}
