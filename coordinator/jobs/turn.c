#include "coordinator/jobs/turn.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/text.h"

bool turn_is_over_budget(const struct turn *turn)
{
    return turn->budget_seconds > 0 && turn->spent_seconds >= turn->budget_seconds;
}

struct label turn_end_name(const struct turn *turn, const char *end)
{
    return format_commit(doc_text_or(doc_get(turn->spec, "pins"), end, ""));
}

struct label turn_job(const struct turn *turn)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%" PRId64, doc_integer(turn->spec, "job", 0));
    return label;
}

bool turn_range(struct turn *turn, struct search_line *line)
{
    struct history_ends ends = {
        .baseline = turn->pools->baseline->commit.hex,
        .compare = turn->pools->compare->commit.hex,
        .baseline_name = doc_text_or(turn->request, "baseline", ""),
        .compare_name = doc_text_or(turn->request, "compare", ""),
    };
    struct error error = {0};
    if (!history_range(turn->history, ends, line, &error)) {
        turn_fail(turn, error.kind, "%s", error.message);
        return false;
    }
    return true;
}

struct doc *turn_conclude(struct turn *turn, const char *status)
{
    doc_free(turn->report);
    turn->report = doc_new_map();
    bool cancelled = turn->stop && !text_equal(status, "found");
    doc_set_text(turn->report, "status", cancelled ? "cancelled" : status);
    return turn->report;
}

static void add_once(struct doc *sentences, const char *format, va_list arguments)
{
    struct buffer text = {0};
    buffer_format_list(&text, format, arguments);
    if (!doc_has_text(sentences, buffer_text(&text))) {
        doc_add_text(sentences, buffer_text(&text));
    }
    buffer_clear(&text);
}

void turn_advise(struct turn *turn, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_once(turn->advice, format, arguments);
    va_end(arguments);
}

void turn_note_check(struct turn *turn, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_once(turn->checked, format, arguments);
    va_end(arguments);
}

struct doc *turn_fail(struct turn *turn, enum error_kind kind, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    struct doc *error = doc_set_map(turn_conclude(turn, "failed"), "error");
    doc_set_text(error, "kind", error_kind_name(kind));
    doc_set_text(error, "message", buffer_text(&text));
    buffer_clear(&text);
    return error;
}
