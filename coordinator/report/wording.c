#include "coordinator/report/wording.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/doc.h"
#include "common/memory.h"
#include "common/table.h"
#include "common/text.h"
#include "coordinator/report/format.h"
#include "coordinator/report/platform.h"
#include "coordinator/report/repeat.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/why.h"

/* The benchmarks that the culprits' tables leave untold, sorted under headings. */

/* From each series to how many culprits changed it. */
static struct table count_steps(const struct doc *culprits)
{
    struct table steps = {0};
    DOC_EACH (culprit, culprits) {
        DOC_EACH (effect, doc_get(culprit, "effects")) {
            char *key = rows_key(effect);
            size_t count = 0;
            table_get_index(&steps, key, &count);
            table_put_index(&steps, key, count + !doc_text_is(effect, "change", "same"));
            free(key);
        }
    }
    return steps;
}

enum section {
    SECTION_NET,
    SECTION_UNTRACED,
    SECTION_STEADY,
    SECTION_COUNT,
};

/* SECTION_COUNT for a benchmark whose one culprit tells all. */
static enum section section_of(const struct doc *job, const struct doc *effect,
                               const struct table *steps)
{
    char *key = rows_key(effect);
    size_t count = 0;
    table_get_index(steps, key, &count);
    free(key);
    if (count > 0) {
        return count > 1 ? SECTION_NET : SECTION_COUNT;
    }
    bool improvements = doc_flag(doc_get(job, "options"), "improvements");
    bool steady = doc_text_is(effect, "change", "same") ||
                  doc_text_is(effect, "change", improvements ? "regression" : "improvement") ||
                  doc_text_is(job, "status", "not-reproduced");
    return steady ? SECTION_STEADY : SECTION_UNTRACED;
}

static void add_section(struct doc *sections, const char *heading, const struct doc *effects)
{
    if (doc_at(effects, 0)) {
        struct doc *section = doc_add_map(sections);
        doc_set_text(section, "heading", heading);
        doc_set_take(section, "table", rows_table(effects));
    }
}

static void add_untold(struct doc *sections, const struct doc *job)
{
    const struct doc *options = doc_get(job, "options");
    bool reported = doc_get(options, "claims") || doc_get(options, "expect") ||
                    doc_get(doc_at(doc_get(job, "benchmarks"), 0), "alert_ratio");
    const char *steady = doc_flag(options, "improvements") ? "No better" : "No worse";
    const char *const headings[] = {
        [SECTION_NET] = "Net change over the whole range",
        [SECTION_UNTRACED] = "Not traced to a commit",
        [SECTION_STEADY] = reported ? "Not reproduced" : steady,
    };
    struct table steps = count_steps(doc_get(job, "culprits"));
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        struct doc *effects = doc_new_list();
        DOC_EACH (effect, doc_get(job, "benchmarks")) {
            if (section_of(job, effect, &steps) == section) {
                doc_add(effects, effect);
            }
        }
        add_section(sections, headings[section], effects);
        doc_free(effects);
    }
    table_clear(&steps, NULL);
}

/* One launch at each end settles nothing, so `unclear` would stand on every row. */
static void add_readings(struct doc *sections, const struct doc *effects)
{
    struct doc *readings = doc_new_list();
    DOC_EACH (effect, effects) {
        struct doc *reading = doc_add_map(readings);
        doc_update(reading, effect);
        if (doc_text_is(reading, "change", "unclear")) {
            doc_remove(reading, "change");
        }
    }
    add_section(sections, "Read at each end", readings);
    doc_free(readings);
}

/* [{heading, table}], with tables as in rows.h. The caller frees it. */
static struct doc *sections_of(const struct doc *job)
{
    struct doc *sections = doc_new_list();
    if (doc_text_is(job, "kind", "check")) {
        add_readings(sections, doc_get(job, "benchmarks"));
    } else if (doc_at(doc_get(job, "culprits"), 0)) {
        add_untold(sections, job);
    } else if (!doc_get(job, "effects")) {
        add_section(sections, "Over the whole range", doc_get(job, "benchmarks"));
    }
    return sections;
}

enum {
    COMMIT_DIGITS = 40,
    CANDIDATES_SHOWN = 20,
    DATE_BYTES = sizeof("2026-01-31") - 1,
};

static const struct status {
    const char *name;
    const char *label;
    const char *tone;
    bool live;
} STATUSES[] = {
    {"queued", "Queued", "plain", true},
    {"running", "Running", "plain", true},
    {"found", "Found", "bad", false},
    {"not-reproduced", "Not reproduced", "good", false},
    {"inconclusive", "Inconclusive", "warning", false},
    {"compared", "Compared", "plain", false},
    {"checked", "Checked", "good", false},
    {"measured", "Measured", "plain", false},
    {"failed", "Failed", "bad", false},
    {"cancelled", "Cancelled", "warning", false},
};

struct doc *wording_statuses(void)
{
    struct doc *names = doc_new_list();
    for (size_t at = 0; at < COUNT_OF(STATUSES); at++) {
        doc_add_text(names, STATUSES[at].name);
    }
    return names;
}

static void set_text_take(struct doc *map, const char *key, char *text)
{
    doc_set_text(map, key, text);
    free(text);
}

/* The address comes from a repository's remote, and ends up in links of HTML and Markdown. */
static bool is_web_address(const char *url)
{
    static const char PLAIN[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~:/?=&%+;#";
    return url && (text_starts(url, "https://") || text_starts(url, "http://")) &&
           !url[strspn(url, PLAIN)];
}

struct doc *wording_commit(const char *revision, const char *commit_url)
{
    if (!revision) {
        return NULL;
    }
    struct doc *commit = doc_new_map();
    doc_set_text(commit, "id", revision);
    doc_set_text(commit, "short", format_commit(revision).text);
    doc_set_text(commit, "url", "");
    if (text_is_hex(revision, COMMIT_DIGITS) && is_web_address(commit_url)) {
        doc_set_format(commit, "url", "%s%s", commit_url, revision);
    }
    return commit;
}

static struct doc *wording_commits(const struct doc *ids, const char *commit_url, size_t limit)
{
    struct doc *commits = doc_new_list();
    DOC_EACH (id, ids) {
        if (doc_as_text(id) && id_index < limit) {
            doc_add_take(commits, wording_commit(doc_as_text(id), commit_url));
        }
    }
    return commits;
}

static void set_pull_request(struct doc *view, int64_t number, const char *commit_url)
{
    static const char *const PATHS[][2] = {{"/-/commit/", "/-/merge_requests/"},
                                           {"/commit/", "/pull/"}};
    struct doc *request = doc_set_map(view, "pull_request");
    doc_set_integer(request, "number", number);
    for (size_t at = 0; at < COUNT_OF(PATHS) && is_web_address(commit_url); at++) {
        if (text_ends(commit_url, PATHS[at][0])) {
            int size = (int)(strlen(commit_url) - strlen(PATHS[at][0]));
            doc_set_format(request, "url", "%.*s%s%" PRId64, size, commit_url, PATHS[at][1],
                           number);
            return;
        }
    }
}

static void set_candidates(struct doc *view, const struct doc *culprit, const char *commit_url)
{
    const struct doc *ids = doc_get(culprit, "candidates");
    struct doc *candidates = wording_commits(ids, commit_url, CANDIDATES_SHOWN);
    DOC_EACH (candidate, candidates) {
        doc_set(candidate, "title", doc_at(doc_get(culprit, "titles"), candidate_index));
    }
    doc_set_format(view, "one_of", "One of %s",
                   format_count((int64_t)doc_count(ids), "commit").text);
    doc_set_integer(view, "more_candidates", (int64_t)(doc_count(ids) - doc_count(candidates)));
    doc_set_take(view, "candidates", candidates);
}

static void set_revert(struct doc *view, const struct doc *revert)
{
    if (doc_text(revert, "explanation")) {
        doc_set_text(view, "revert", doc_text(revert, "explanation"));
    } else if (doc_get(revert, "won_back")) {
        doc_set_format(view, "revert", "Reverting it wins back %s of the loss.",
                       format_percent(doc_number(revert, "won_back", NAN)).text);
    }
}

static void set_elsewhere(struct doc *view, const struct doc *others)
{
    struct doc *elsewhere = doc_set_list(view, "elsewhere");
    DOC_EACH (other, others) {
        struct doc *entry = doc_add_map(elsewhere);
        doc_set_integer(entry, "job", doc_integer(other, "job", 0));
        doc_set_text(entry, "pool", doc_text_or(other, "pool", ""));
        const struct doc *names = doc_get(other, "benchmarks");
        const char *first = doc_as_text(doc_at(names, 0));
        doc_set_text(entry, "benchmark", first ? first : "");
        doc_set_text(entry, "more", "");
        if (doc_count(names) > 1) {
            doc_set_format(entry, "more", " and %zu more", doc_count(names) - 1);
        }
    }
}

static bool only_improves(const struct doc *effects)
{
    bool improves = false;
    DOC_EACH (effect, effects) {
        if (doc_text_is(effect, "change", "regression")) {
            return false;
        }
        improves |= doc_text_is(effect, "change", "improvement");
    }
    return improves;
}

static struct doc *wording_culprit(const struct doc *culprit, const char *commit_url)
{
    struct doc *view = doc_new_map();
    doc_set(view, "source", culprit);
    doc_update_only(
        view, culprit,
        (const char *[]){"title", "author", "submodule", "dependency", "explanation", NULL});

    /* A submodule's commits have no page in the repository that holds it. */
    const char *own_url =
        doc_text(culprit, "submodule") || doc_text(culprit, "dependency") ? NULL : commit_url;
    doc_set_take(view, "commit", wording_commit(doc_text(culprit, "commit"), own_url));
    if (!doc_text(culprit, "commit")) {
        set_candidates(view, culprit, own_url);
    }
    doc_set_take(view, "via", wording_commits(doc_get(culprit, "via"), own_url, SIZE_MAX));
    if (doc_integer(culprit, "pull_request", 0) > 0) {
        set_pull_request(view, doc_integer(culprit, "pull_request", 0), own_url);
    }
    doc_set_format(view, "date", "%.*s", DATE_BYTES,
                   format_time(doc_number(culprit, "date", NAN)).text);
    doc_set_flag(view, "improvement", only_improves(doc_get(culprit, "effects")));
    doc_set_take(view, "table", rows_table(doc_get(culprit, "effects")));
    set_revert(view, doc_get(culprit, "revert"));
    set_elsewhere(view, doc_get(culprit, "elsewhere"));
    doc_set_take(view, "why", why_view(doc_get(culprit, "why")));
    doc_set_take(view, "likeliest", why_likeliest(doc_get(culprit, "likeliest"), own_url));
    return view;
}

static char *cost_text(const struct doc *cost)
{
    if (!cost) {
        return NULL;
    }
    return text_format("%s, %s, %s of machine time",
                       format_count(doc_integer(cost, "builds", 0), "build").text,
                       format_count(doc_integer(cost, "runs", 0), "run").text,
                       format_duration(doc_number(cost, "machine_seconds", 0)).text);
}

static char *progress_text(const struct doc *progress)
{
    struct doc *parts = doc_new_list();
    doc_add(parts, doc_get(progress, "stage"));
    char *part = NULL;
    if (doc_number(progress, "candidates_left", INFINITY) < doc_number(progress, "candidates", 0)) {
        part = text_format("%s of %s left",
                           format_number(doc_number(progress, "candidates_left", 0)).text,
                           format_count(doc_integer(progress, "candidates", 0), "commit").text);
        doc_add_text(parts, part);
        free(part);
    }
    if (doc_number(progress, "seconds_left", 0) >= 1) {
        part = text_format("about %s to go",
                           format_duration(doc_number(progress, "seconds_left", 0)).text);
        doc_add_text(parts, part);
        free(part);
    }
    char *text = format_list(parts, ", ");
    doc_free(parts);
    return text;
}

static void set_activity(struct doc *view, const struct doc *job)
{
    struct doc *activity = doc_set_list(view, "activity");
    DOC_EACH (task, doc_get(job, "activity")) {
        struct doc *entry = doc_add_map(activity);
        doc_update_only(entry, task, (const char *[]){"kind", "agent", "log", "step", NULL});
        doc_set_take(
            entry, "commits",
            wording_commits(doc_get(task, "commits"), doc_text(job, "commit_url"), SIZE_MAX));
        doc_set_text(entry, "time", format_duration(doc_number(task, "seconds", NAN)).text);
    }
}

static void set_status(struct doc *view, const struct doc *job)
{
    struct status status = {.label = doc_text_or(job, "status", "Queued"), .tone = "plain"};
    for (size_t at = 0; at < COUNT_OF(STATUSES); at++) {
        if (doc_text_is(job, "status", STATUSES[at].name)) {
            status = STATUSES[at];
        }
    }
    bool wanted = doc_flag(doc_get(job, "options"), "improvements");
    doc_set_text(view, "label", status.live && doc_flag(job, "paused") ? "Paused" : status.label);
    doc_set_text(view, "tone", wanted && text_equal(status.name, "found") ? "good" : status.tone);
    doc_set_flag(view, "live", status.live);
    if (status.live) {
        bool begun = !text_equal(status.name, "queued");
        set_text_take(view, "progress", progress_text(begun ? doc_get(job, "progress") : NULL));
        doc_set_text(view, "waiting", doc_text(job, "waiting"));
    }
}

static void set_alert(struct doc *view, const struct doc *given)
{
    if (given) {
        struct doc *alert = doc_set_map(view, "alert");
        const char *url = doc_text(given, "url");
        doc_set_text(alert, "title", doc_text_or(given, "title", "an alert"));
        doc_set_text(alert, "url", is_web_address(url) ? url : "");
    }
}

struct doc *wording_prose(const char *text)
{
    struct doc *parts = doc_new_list();
    while (text && *text) {
        const char *open = strchr(text, '`');
        const char *close = open ? strchr(open + 1, '`') : NULL;
        struct doc *part = doc_add_map(parts);
        doc_set_take(part, "text",
                     doc_new_text_part(text, close ? (size_t)(open - text) : strlen(text)));
        if (close) {
            doc_set_take(part, "code", doc_new_text_part(open + 1, (size_t)(close - open - 1)));
        }
        text = close ? close + 1 : NULL;
    }
    return parts;
}

char *wording_sentence(const char *message)
{
    bool ended = !*message || text_ends(message, ".") || text_ends(message, "?");
    char *sentence = text_format("%s%s", message, ended ? "" : ".");
    /* Only a plain word: an id, a path or a key keeps its spelling. */
    if (sentence[strspn(sentence, "abcdefghijklmnopqrstuvwxyz")] == ' ') {
        sentence[0] = (char)toupper((unsigned char)sentence[0]);
    }
    return sentence;
}

static void set_verdict(struct doc *view, const struct doc *job)
{
    const char *verdict = doc_text_or(job, "verdict", doc_text(doc_get(job, "error"), "message"));
    if (verdict && doc_text_is(job, "status", "failed")) {
        set_text_take(view, "verdict", wording_sentence(verdict));
    } else {
        doc_set_text(view, "verdict", verdict);
    }
}

struct doc *wording_heading(const struct doc *job)
{
    struct doc *view = doc_new_map();
    doc_update_only(view, job,
                    (const char *[]){"job", "kind", "status", "project", "team", "user", NULL});
    set_status(view, job);
    set_alert(view, doc_get(job, "alert"));
    set_verdict(view, job);
    const char *commit_url = doc_text(job, "commit_url");
    doc_set_take(view, "baseline", wording_commit(doc_text(job, "baseline"), commit_url));
    doc_set_take(view, "compare", wording_commit(doc_text(job, "compare"), commit_url));
    set_text_take(view, "place", format_list(doc_get(job, "pools"), ", "));
    set_text_take(view, "cost", cost_text(doc_get(job, "cost")));
    return view;
}

static void set_error(struct doc *view, const struct doc *job)
{
    const struct doc *failure = doc_get(job, "error");
    struct doc *error = doc_set_map(view, "error");
    const char *message = doc_text_or(failure, "message", "");
    doc_set_text(error, "message",
                 strcasestr(doc_text_or(view, "verdict", ""), message) ? "" : message);
    doc_set_take(error, "commit",
                 wording_commit(doc_text(failure, "commit"), doc_text(job, "commit_url")));
    doc_set_text(error, "log", doc_text_or(failure, "log", ""));
}

static void set_estimate(struct doc *view, const struct doc *estimate)
{
    char *cost = cost_text(estimate);
    doc_set_format(view, "estimate", "A search of %s would take about %s.",
                   format_count(doc_integer(estimate, "candidates", 0), "commit").text, cost);
    free(cost);
}

/* The command that repeats the finding without a lab, after the recipe that it reads, if any. */
static void set_repeat(struct doc *view, const struct doc *repeat)
{
    char *command = format_command(doc_get(repeat, "command"));
    char *recipe =
        doc_get(repeat, "recipe") ? doc_to_json(doc_get(repeat, "recipe"), DOC_PRETTY) : NULL;
    struct doc *shown = doc_set_map(view, "repeat");
    /* JSON is YAML, and none of its lines can be the END that closes it. */
    doc_set_format(shown, "script", "%s%s%s%s",
                   recipe ? "cat > " REPEAT_RECIPE_FILE " <<'END'\n" : "", recipe ? recipe : "",
                   recipe ? "\nEND\n" : "", command ? command : "");
    doc_update_only(shown, repeat, (const char *[]){"note", NULL});
    free(recipe);
    free(command);
}

struct doc *wording_job(const struct doc *job)
{
    struct doc *view = wording_heading(job);
    const char *commit_url = doc_text(job, "commit_url");
    doc_update_only(view, job, (const char *[]){"advice", "machines", "checked", NULL});
    set_text_take(view, "measured_on", platform_measured(job));
    set_text_take(view, "other_platform", platform_warning(job));
    if (doc_get(job, "repeat")) {
        set_repeat(view, doc_get(job, "repeat"));
    }
    set_text_take(view, "command", format_command(doc_get(job, "command")));
    doc_set_take(view, "unbuildable",
                 wording_commits(doc_get(job, "unbuildable"), commit_url, SIZE_MAX));
    struct doc *culprits = doc_set_list(view, "culprits");
    DOC_EACH (culprit, doc_get(job, "culprits")) {
        doc_add_take(culprits, wording_culprit(culprit, commit_url));
    }
    doc_set_take(view, "why", why_view(doc_get(job, "why")));
    doc_set_take(view, "likeliest", why_likeliest(doc_get(job, "likeliest"), commit_url));
    doc_set_take(view, "sections", sections_of(job));
    set_activity(view, job);
    doc_set_take(view, "comparison", rows_comparison(job));
    if (doc_get(job, "error")) {
        set_error(view, job);
    }
    if (doc_get(job, "estimate")) {
        set_estimate(view, doc_get(job, "estimate"));
    }
    return view;
}
