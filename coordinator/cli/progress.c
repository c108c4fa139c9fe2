#include "coordinator/cli/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/cli/outcome.h"
#include "coordinator/report/format.h"

enum {
    BAR_CELLS = 12,
    NARROW_COLUMNS = 72,
    MAX_COMMITS_NAMED = 3,
    REMINDER_SECONDS = 60, /* CI systems end a step that stays silent for long. */
};

static void add_standing(const struct doc *job, struct buffer *out)
{
    const struct doc *progress = doc_get(job, "progress");
    buffer_add_text(out, doc_text_or(progress, "stage", doc_text_or(job, "status", "")));
    int64_t all = doc_integer(progress, "candidates", 0);
    int64_t left = doc_integer(progress, "candidates_left", all);
    if (all > 0 && left < all) {
        buffer_format(out, ", %" PRId64 " of %s left", left, format_count(all, "commit").text);
    } else if (all > 0) {
        buffer_format(out, ", %s", format_count(all, "commit").text);
    }
}

static void add_time_left(const struct doc *job, double age_seconds, struct buffer *out)
{
    double seconds = doc_number(doc_get(job, "progress"), "seconds_left", 0);
    if (seconds >= 1) {
        /* The estimate is rough, so it is rounded coarsely. */
        double step = seconds < 20 ? 1 : seconds < 120 ? 5 : 60;
        seconds = fmax(round((seconds - age_seconds) / step), 1) * step;
        buffer_format(out, ", about %s to go", quantity_duration(seconds).text);
    }
}

static void add_activity(const struct doc *activity, struct buffer *out)
{
    const struct doc *commits = doc_get(activity, "commits");
    static const char *const DOING[][2] = {{"build", "building"},
                                           {"diagnose", "diagnosing"},
                                           {"profile", "profiling"},
                                           {"fetch", "fetching"},
                                           {"list", "listing"}};
    const char *doing = "measuring";
    for (size_t at = 0; at < COUNT_OF(DOING); at++) {
        doing = doc_text_is(activity, "kind", DOING[at][0]) ? DOING[at][1] : doing;
    }
    buffer_add_text(out, doing);
    if (doc_count(commits) > MAX_COMMITS_NAMED) {
        buffer_format(out, " %zu builds", doc_count(commits));
    } else {
        DOC_EACH (commit, commits) {
            buffer_format(out, "%s %s", commit_index ? "," : "",
                          format_commit(doc_as_text(commit)).text);
        }
    }
    if (doc_text(activity, "agent")) {
        buffer_format(out, " on %s", doc_text(activity, "agent"));
    }
}

static void add_last_line(const char *log, struct buffer *out)
{
    size_t end = strlen(log);
    while (end > 0 && strchr(" \t\r\n", log[end - 1])) {
        end--;
    }
    size_t start = end;
    while (start > 0 && !strchr("\r\n", log[start - 1])) {
        start--;
    }
    if (end > start) {
        buffer_format(out, ": %.*s", (int)(end - start), log + start);
    }
}

/* A line that wrapped would throw off the count of lines to erase. */
static void put_line(struct style style, enum tint tint, struct buffer *line, struct buffer *out)
{
    struct buffer printable = {0};
    text_add_printable(&printable, buffer_text(line), false);
    buffer_truncate(&printable, style_fit(buffer_text(&printable), style.columns - 1));
    style_add(style, tint, buffer_text(&printable), out);
    buffer_add_char(out, '\n');
    buffer_clear(&printable);
    buffer_clear(line);
}

static void draw_job(const struct doc *job, double age_seconds, size_t most_activities,
                     struct style style, struct buffer *out)
{
    struct buffer line = {0};
    buffer_format(&line, "Job %" PRId64 " ", doc_integer(job, "job", 0));
    double filled = doc_number(doc_get(job, "progress"), "fraction", 0) * BAR_CELLS;
    for (int cell = 0; cell < BAR_CELLS && style.columns >= NARROW_COLUMNS; cell++) {
        buffer_add_text(&line, cell + 0.5 < filled ? "█" : "░");
    }
    buffer_add_char(&line, ' ');
    add_standing(job, &line);
    add_time_left(job, age_seconds, &line);
    put_line(style, TINT_STRONG, &line, out);

    if (doc_text(job, "waiting")) {
        buffer_format(&line, "  waiting: %s", doc_text(job, "waiting"));
        put_line(style, TINT_WARNING, &line, out);
    }
    const struct doc *activities = doc_get(job, "activity");
    for (size_t at = 0; at < doc_count(activities) && at < most_activities; at++) {
        const struct doc *activity = doc_at(activities, at);
        double seconds = floor(doc_number(activity, "seconds", 0) + age_seconds);
        buffer_add_text(&line, "  ");
        add_activity(activity, &line);
        buffer_format(&line, " (%s)", quantity_duration(seconds).text);
        if (doc_text(activity, "step")) {
            buffer_format(&line, ", at %s", doc_text(activity, "step"));
        }
        add_last_line(doc_text_or(activity, "log", ""), &line);
        put_line(style, TINT_FAINT, &line, out);
    }
}

void progress_draw(const struct doc *jobs, double age_seconds, struct style style,
                   struct buffer *out)
{
    size_t unsettled = 0;
    DOC_EACH (job, jobs) {
        if (!outcome_is_settled(job) && ++unsettled <= PROGRESS_MAX_JOBS) {
            draw_job(job, age_seconds, doc_count(jobs) > 1 ? 1 : PROGRESS_MAX_ACTIVITIES, style,
                     out);
        }
    }
    if (unsettled > PROGRESS_MAX_JOBS) {
        struct buffer line = {0};
        buffer_format(&line, "and %zu more", unsettled - PROGRESS_MAX_JOBS);
        put_line(style, TINT_FAINT, &line, out);
    }
}

/* Gives false if this is what was last said on the topic. */
static bool is_news(struct doc *said, const char *topic, const char *text)
{
    bool news = !doc_text_is(said, topic, text);
    doc_set_text(said, topic, text);
    return news;
}

static void tell(const struct doc *job, const char *lead, const char *text, struct buffer *out)
{
    buffer_format(out, "job %" PRId64 ": %s", doc_integer(job, "job", 0), lead);
    text_add_printable(out, text, false);
    buffer_add_char(out, '\n');
}

void progress_tell(const struct doc *job, double now_seconds, struct doc *said, struct buffer *out)
{
    size_t size_before = out->size;
    struct buffer line = {0};
    add_standing(job, &line);
    bool due = now_seconds - doc_number(said, "at", now_seconds) >= REMINDER_SECONDS;
    if (is_news(said, "state", buffer_text(&line)) || due) {
        add_time_left(job, 0, &line);
        tell(job, "", buffer_text(&line), out);
    }
    const char *waiting = doc_text(job, "waiting");
    if (waiting && (is_news(said, "waiting", waiting) || due)) {
        tell(job, "waiting: ", waiting, out);
    }
    DOC_EACH (activity, doc_get(job, "activity")) {
        buffer_clear(&line);
        add_activity(activity, &line);
        bool building = doc_text_is(activity, "kind", "build");
        if ((building && is_news(said, buffer_text(&line), "")) || due) {
            tell(job, "", buffer_text(&line), out);
        }
    }
    buffer_clear(&line);
    if (out->size > size_before) {
        doc_set_number(said, "at", now_seconds);
    }
}
