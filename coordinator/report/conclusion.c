#include "coordinator/report/conclusion.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/report/format.h"

enum {
    MINUTE_SECONDS = 60,
    HOUR_SECONDS = 3600
};

void conclusion_begin(struct conclusion *conclusion, const char *status, const char *verdict)
{
    doc_free(conclusion->report);
    conclusion->report = doc_new_map();
    bool cancelled = conclusion->cancelled && !text_equal(status, "found");
    doc_set_text(conclusion->report, "status", cancelled ? "cancelled" : status);
    if (verdict || !text_equal(status, "failed")) {
        doc_set_text(conclusion->report, "verdict", verdict);
    }
}

void conclusion_reopen(struct conclusion *conclusion, struct doc *report)
{
    conclusion->report = doc_share(report);
    conclusion->reopened = true;
    conclusion->advice = doc_new_list();
    DOC_EACH (advice, doc_get(report, "advice")) {
        if (!text_starts(doc_as_text(advice), CONCLUSION_NO_PROFILE)) {
            doc_add(conclusion->advice, advice);
        }
    }
}

struct doc *conclusion_fail(struct conclusion *conclusion, enum error_kind kind, const char *format,
                            ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    doc_free(conclusion->advice);
    conclusion->advice = NULL;
    error_fill(&conclusion->error, kind, "%s", buffer_text(&text));
    conclusion_begin(conclusion, "failed", NULL);
    struct doc *error = doc_set_map(conclusion->report, "error");
    doc_set_text(error, "kind", error_kind_name(kind));
    doc_set_text(error, "message", buffer_text(&text));
    buffer_clear(&text);
    return error;
}

struct doc *conclusion_finish(struct conclusion *conclusion)
{
    static const char *const OF_BISECT[] = {"culprits", "benchmarks", "unbuildable", NULL};
    static const char *const OF_COMPARE[] = {"effects", "summary", NULL};
    struct doc *report = conclusion->report;
    if (report) {
        bool compares = conclusion->request->kind == JOB_COMPARE;
        for (const char *const *key = compares ? OF_COMPARE : OF_BISECT; *key; key++) {
            if (!doc_get(report, *key)) {
                doc_set_list(report, *key);
            }
        }
        doc_set_take(report, "advice",
                     conclusion->advice ? doc_share(conclusion->advice) : doc_new_list());
        if (conclusion->checked) {
            doc_set(report, "checked", conclusion->checked);
        }
    }
    doc_free(conclusion->advice);
    doc_free(conclusion->checked);
    conclusion->report = conclusion->advice = conclusion->checked = NULL;
    return report;
}

static void add_once(struct doc **sentences, const char *format, va_list arguments)
{
    struct buffer text = {0};
    buffer_format_list(&text, format, arguments);
    *sentences = *sentences ? *sentences : doc_new_list();
    if (!doc_has_text(*sentences, buffer_text(&text))) {
        doc_add_text(*sentences, buffer_text(&text));
    }
    buffer_clear(&text);
}

void conclusion_advise(struct conclusion *conclusion, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_once(&conclusion->advice, format, arguments);
    va_end(arguments);
}

void conclusion_note_check(struct conclusion *conclusion, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_once(&conclusion->checked, format, arguments);
    va_end(arguments);
}

const char *conclusion_cause(const struct conclusion *conclusion)
{
    return conclusion->cancelled ? "The job was cancelled" : "The budget was spent";
}

void conclusion_advise_to_resume(struct conclusion *conclusion)
{
    if (conclusion->cancelled) {
        conclusion_advise(conclusion, "`culprit resume %" PRId64 "` goes on from here.",
                          conclusion->job);
        return;
    }
    /* Twice the budget so far, rounded up to a whole unit. */
    double seconds = 2 * fmax(conclusion->spent_seconds, conclusion->budget_seconds);
    double unit = seconds > 2 * HOUR_SECONDS ? HOUR_SECONDS
                  : seconds > MINUTE_SECONDS ? MINUTE_SECONDS
                                             : 1;
    conclusion_advise(conclusion,
                      "`culprit resume %" PRId64
                      " --budget %s` goes on from here; nothing is done twice.",
                      conclusion->job, quantity_duration(unit * (floor(seconds / unit) + 1)).text);
}

const char *conclusion_sought(const struct conclusion *conclusion)
{
    return conclusion->request->options.improvements ? "improvement" : "regression";
}

struct doc *conclusion_effect(const struct series *series, const struct compare_effect *numbers)
{
    struct doc *effect = doc_new_map();
    doc_set_text(effect, "benchmark", series->name);
    doc_set_text(effect, "metric", series->metric);
    doc_set_text(effect, "unit", series->unit);
    doc_set_text(effect, "better", series->higher_is_better ? "higher" : "lower");
    if (numbers) {
        doc_set_number(effect, "before", numbers->before);
        doc_set_number(effect, "after", numbers->after);
        doc_set_number(effect, "ratio", numbers->ratio);
        doc_set_number(effect, "ratio_low", numbers->ratio_low);
        doc_set_number(effect, "ratio_high", numbers->ratio_high);
        doc_set_text(effect, "change", compare_change_name(numbers->change));
        doc_set_integer(effect, "launches", (int64_t)numbers->launches);
    }
    return effect;
}

char *conclusion_phrase(const struct series *series, double ratio, bool worse)
{
    /* For a metric of which less is better: how it reads when worse, and when better. */
    static const char *const WORDS[][3] = {
        {"time", "slower", "faster"},
        {"size", "larger", "smaller"},
        {"cpu", "slower in CPU time", "faster in CPU time"},
        {"memory", "heavier on memory", "lighter on memory"},
        {"instructions", "heavier in instructions", "lighter in instructions"},
    };
    if (text_equal(series->unit, FORMAT_SHARE_UNIT)) {
        return text_copy(worse ? "less reliable" : "more reliable");
    }
    struct label change = format_change(ratio);
    const char *size = change.text + strspn(change.text, "+-");
    const char *gap = *size ? " " : "";
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        if (text_equal(series->metric, WORDS[i][0]) && (i == 0 || !series->higher_is_better)) {
            return text_format("%s%s%s", size, gap, WORDS[i][worse ? 1 : 2]);
        }
    }
    return text_format("%s%s%s in %s", size, gap, worse ? "worse" : "better", series->metric);
}
