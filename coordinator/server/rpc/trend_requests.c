/* What users ask about a project's history and its regressions. docs/tracking.md has the answers.
 */
#include "coordinator/server/rpc/handlers.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/analysis/detect/scan.h"
#include "coordinator/config/schema/schema.h"
#include "coordinator/engine/submit.h"
#include "coordinator/history/branch.h"
#include "coordinator/report/regression.h"
#include "coordinator/results/results.h"
#include "coordinator/server/rpc/single_flight.h"
#include "coordinator/server/track/regressions.h"
#include "coordinator/server/track/tracker.h"

#define RECORDED_POOL "recorded"

enum {
    USUAL_COMMITS = 100,
    MAX_COMMITS = 20000,
    POINTS_PER_PAGE = 50000,
    USUAL_REGRESSIONS = 50,
    MAX_REGRESSIONS = 500,
    MOVED_SHOWN = 100,
    MOVED_POINTS = 30,
    END_POINTS = 5, /* Whose median is the level at an end. */
};

/* A level has moved if it did so by so many deviations of one result. */
#define MOVED_DEVIATIONS 3.0

/* Ends the call if there is none. The caller frees it. */
static char *choose_project(struct call *call)
{
    char *project =
        submit_choose_project(call->engine, doc_text(call->body, "project"), &call->error);
    if (!project && !call->service->tracker) {
        call_refuse(call, ERROR_INPUT,
                    "only a lab keeps a history; without one, `culprit detect FILE` finds the "
                    "steps in a table");
    } else if (!project) {
        call_fail(call, &call->error);
    }
    return project;
}

static int64_t limit_of(const struct call *call, int64_t usual, int64_t most)
{
    int64_t limit = doc_integer(call->body, "limit", usual);
    return limit < 1 ? 1 : limit > most ? most : limit;
}

/* Recording */

/* Gives {commits: [{commit, results}], survey}. */
static struct doc *read_and_survey(const struct doc *input, struct error *error)
{
    const struct doc *body = doc_get(input, "body");
    struct doc *answer = doc_new_map();
    struct doc *question = doc_copy(doc_get(input, "question"));
    bool ok = true;
    if (doc_text(body, "text")) {
        struct doc *read = results_read_text(doc_text(body, "text"), body, error);
        struct doc *entry = doc_add_map(doc_set_list(answer, "commits"));
        doc_update(entry, read);
        doc_update_only(entry, body, (const char *const[]){"commit", "machine", NULL});
        ok = read != NULL;
        doc_free(read);
    } else {
        doc_set(answer, "commits", doc_get(body, "commits"));
    }
    DOC_EACH (entry, doc_get(answer, "commits")) {
        doc_add(doc_get(question, "sought"), doc_get(entry, "commit"));
    }
    doc_set_take(answer, "survey",
                 ok ? branch_survey(doc_text(input, "mirrors"), question, error) : NULL);
    doc_free(question);
    if (!doc_get(answer, "survey")) {
        doc_free(answer);
        return NULL;
    }
    return answer;
}

static void finish_record(struct call *call, const struct doc *read, const struct error *failure)
{
    struct engine *engine = call->engine;
    if (!read) {
        char *message = secrets_mask(&engine->secrets, failure->message, SECRETS_MESSAGE);
        call_refuse(call, failure->kind == ERROR_UNREACHABLE ? ERROR_FAILED : failure->kind, "%s",
                    message);
        free(message);
        return;
    }
    struct trend_place place = {doc_text(call->body, "project"),
                                doc_text_or(call->body, "pool", RECORDED_POOL)};
    tracker_take_survey(engine, place.project, doc_get(read, "survey"));
    struct doc *answer = doc_new_map();
    struct doc *unknown = doc_set_list(answer, "unknown");
    struct doc *aside = doc_set_list(answer, "off_branch");
    struct trend trend = {0};
    bool ok = true;
    DOC_EACH (entry, doc_get(read, "commits")) {
        const char *id = doc_text(doc_get(doc_get(read, "survey"), "resolved"),
                                  doc_text_or(entry, "commit", ""));
        if (!id || !store_branch_position(engine->store, place.project, id)) {
            doc_add(id ? aside : unknown, doc_get(entry, "commit"));
        }
        ok = ok && (!id || trend_add_results(
                               &trend, trend_add_commit(&trend, id, doc_text(entry, "machine")),
                               doc_get(entry, "results"), &call->error));
    }
    ok = ok &&
         (trend.commit_count > 0 || doc_count(unknown) > 1 ||
          error_set(&call->error, ERROR_INPUT,
                    "the project's repository has no commit '%.100s'; push it first",
                    doc_text_or(doc_at(doc_get(read, "commits"), 0), "commit", ""))) &&
         store_add_trend(engine->store, place, &trend, &call->error);
    doc_update_only(answer, call->body, (const char *const[]){"project", NULL});
    doc_set_text(answer, "pool", place.pool);
    doc_set_integer(answer, "commits", (int64_t)trend.commit_count);
    doc_set_integer(answer, "series", (int64_t)trend.series_count);
    trend_clear(&trend);
    if (ok) {
        tracker_notice(call->service->tracker, place);
        call_answer(call, answer);
    } else {
        doc_free(answer);
        call_fail(call, &call->error);
    }
}

void serve_record(struct call *call)
{
    char *project = choose_project(call);
    if (!project) {
        return;
    }
    struct doc *body = doc_copy_shallow(call->body);
    doc_free(call->body);
    call->body = body;
    doc_set_text(body, "project", project);
    free(project);
    struct hash name = hash_doc(body);
    if (single_flight_join(call, name.hex)) {
        return;
    }
    struct doc *question =
        schema_check_name(doc_text_or(body, "pool", RECORDED_POOL), &call->error)
            ? tracker_make_question(call->engine, doc_text(body, "project"), &call->error)
            : NULL;
    if (!question) {
        call_fail(call, &call->error);
        return;
    }
    struct doc *input = doc_new_map();
    doc_set(input, "body", body);
    doc_set_take(input, "question", question);
    doc_set_text(input, "mirrors", call->engine->mirrors);
    single_flight_start(call, name.hex, (struct flight_steps){read_and_survey, finish_record, true},
                        input);
}

/* Histories */

static bool is_selected(const struct call *call, const struct trend_series *series)
{
    return text_glob(doc_text_or(call->body, "benchmark", "*"), series->benchmark) &&
           text_glob(doc_text_or(call->body, "metric", "*"), series->metric);
}

static struct doc *pools_of(const struct call *call, const char *project)
{
    struct doc *pools = store_trend_pools(call->engine->store, project);
    for (size_t at = doc_count(pools); doc_text(call->body, "pool") && at-- > 0;) {
        if (!doc_text_is(call->body, "pool", doc_as_text(doc_at(pools, at)))) {
            doc_remove_at(pools, at);
        }
    }
    return pools;
}

struct history_page {
    struct doc *answer;
    int64_t passed; /* Selected series, over all pools. */
    size_t points;
};

static void add_history(const struct call *call, struct trend_place place,
                        struct history_page *page)
{
    struct store *store = call->engine->store;
    struct trend trend = {0};
    store_load_series(store, place, &trend);
    struct doc *rows = store_trend_rows(store, place, limit_of(call, USUAL_COMMITS, MAX_COMMITS));
    struct doc **points = memory_array(trend.series_count + 1, sizeof(void *));
    size_t first = SIZE_MAX;
    size_t end = 0;
    for (size_t i = 0; i < trend.series_count && !doc_get(page->answer, "next"); i++) {
        if (!is_selected(call, &trend.series[i]) ||
            page->passed++ < doc_integer(call->body, "after", 0)) {
            continue;
        }
        if (page->points >= POINTS_PER_PAGE) {
            doc_set_integer(page->answer, "next", page->passed - 1);
            break;
        }
        struct doc *series = doc_add_map(doc_get(page->answer, "series"));
        trend_describe(&trend.series[i], series);
        doc_set_text(series, "pool", place.pool);
        points[i] = doc_set_list(series, "points");
        page->points += doc_count(rows) + 1;
        first = i < first ? i : first;
        end = i + 1;
    }
    double *values = memory_array(end + 1, sizeof *values);
    DOC_EACH (row, end ? rows : NULL) {
        store_read_row(store, row, first, end - first, values + first);
        doc_update_only(doc_set_map(doc_get(page->answer, "commits"), doc_text(row, "commit")), row,
                        (const char *const[]){"position", "time", "title", NULL});
        for (size_t i = first; i < end; i++) {
            if (points[i] && !isnan(values[i])) {
                struct doc *point = doc_add_map(points[i]);
                doc_set(point, "commit", doc_get(row, "commit"));
                doc_set_number(point, "value", values[i]);
            }
        }
    }
    free(values);
    free((void *)points);
    doc_free(rows);
    trend_clear(&trend);
}

void serve_history(struct call *call)
{
    char *project = choose_project(call);
    if (!project) {
        return;
    }
    struct history_page page = {.answer = doc_new_map()};
    doc_set_text(page.answer, "project", project);
    doc_set_list(page.answer, "series");
    doc_set_map(page.answer, "commits");
    struct doc *pools = pools_of(call, project);
    DOC_EACH (pool, pools) {
        add_history(call, (struct trend_place){project, doc_as_text(pool)}, &page);
    }
    doc_free(pools);
    free(project);
    call_answer(call, page.answer);
}

/* What has moved */

struct since {
    int64_t position, time;
};

static bool read_since(const struct call *call, const char *project, struct since *since,
                       struct error *error)
{
    const char *text = doc_text(call->body, "since");
    struct doc *tags = store_branch_tags(call->engine->store, project);
    struct tm date = {0};
    const char *rest = text ? strptime(text, "%Y-%m-%d", &date) : NULL;
    since->time = rest && !*rest ? timegm(&date) : 0;
    since->position =
        text ? store_branch_position(call->engine->store, project, doc_text_or(tags, text, text))
             : 0;
    doc_free(tags);
    return !text || since->time || since->position ||
           error_set(error, ERROR_INPUT,
                     "'%.80s' is neither a date, such as 2026-01-31, nor a tag of the branch",
                     text);
}

struct movement {
    struct doc *entry;
    double size; /* Above 100 only if it is more than noise. */
};

struct movements {
    struct movement *items;
    size_t count, capacity;
};

static void add_movement(const struct trend *trend, size_t series, const char *pool,
                         struct movements *all)
{
    double points[MOVED_POINTS];
    size_t count = 0;
    for (size_t at = 0; at < trend->commit_count; at++) {
        points[count] = trend_value(trend, series, at);
        count += !isnan(points[count]);
    }
    if (count == 0) {
        return;
    }
    size_t part = count >= 2 * (size_t)END_POINTS ? END_POINTS : count > 1 ? count / 2 : 1;
    double before = scan_level(points, part);
    double after = scan_level(points + count - part, part);
    bool moved = fabs(after - before) > MOVED_DEVIATIONS * scan_noise(points, count);
    struct doc *entry = doc_new_map();
    trend_describe(&trend->series[series], entry);
    doc_set_text(entry, "pool", pool);
    doc_set_number(entry, "before", before);
    doc_set_number(entry, "after", after);
    doc_set_number(entry, "ratio", after / before);
    doc_set_text(entry, "change",
                 !moved                                                       ? "same"
                 : (after > before) == trend->series[series].higher_is_better ? "improvement"
                                                                              : "regression");
    struct doc *values = doc_set_list(entry, "values");
    for (size_t at = 0; at < count; at++) {
        doc_add_take(values, doc_new_number(points[at]));
    }
    *MEMORY_APPEND(all->items, all->count, all->capacity) = (struct movement){
        entry, (moved ? 100 : 0) + (after == before ? 0 : fmin(fabs(log(after / before)), 99))};
}

/* Reads the commits at both ends, and a few spread evenly between. */
static void add_movements(const struct call *call, struct trend_place place, struct since since,
                          struct movements *all)
{
    struct store *store = call->engine->store;
    struct doc *rows =
        store_trend_rows(store, place, since.position || since.time ? MAX_COMMITS : USUAL_COMMITS);
    size_t first = 0;
    DOC_EACH (row, rows) {
        bool earlier = doc_integer(row, "position", 0) <= since.position ||
                       (since.time && doc_integer(row, "time", 0) < since.time);
        first = earlier && row_index >= END_POINTS ? row_index + 1 - END_POINTS : first;
    }
    struct trend trend = {0};
    store_load_series(store, place, &trend);
    size_t count = doc_count(rows) - first;
    for (size_t i = 0; i < count && i < MOVED_POINTS; i++) {
        size_t inner = (size_t)(MOVED_POINTS - 2 * END_POINTS);
        size_t at = count <= MOVED_POINTS || i < END_POINTS ? i
                    : i >= END_POINTS + inner
                        ? count - (MOVED_POINTS - i)
                        : END_POINTS + (i - END_POINTS) * (count - MOVED_POINTS + inner) / inner;
        store_load_row(store, doc_at(rows, first + at), &trend);
    }
    for (size_t series = 0; series < trend.series_count; series++) {
        if (is_selected(call, &trend.series[series])) {
            add_movement(&trend, series, place.pool, all);
        }
    }
    trend_clear(&trend);
    doc_free(rows);
}

static int largest_first(const void *left, const void *right)
{
    double one = ((const struct movement *)left)->size;
    double other = ((const struct movement *)right)->size;
    return (one < other) - (one > other);
}

void serve_moved(struct call *call)
{
    char *project = choose_project(call);
    struct since since = {0};
    if (project && !read_since(call, project, &since, &call->error)) {
        call_fail(call, &call->error);
    } else if (project) {
        struct movements all = {0};
        struct doc *pools = pools_of(call, project);
        DOC_EACH (pool, pools) {
            add_movements(call, (struct trend_place){project, doc_as_text(pool)}, since, &all);
        }
        if (all.count > 0) {
            qsort(all.items, all.count, sizeof *all.items, largest_first);
        }
        struct doc *answer = doc_new_map();
        doc_set_text(answer, "project", project);
        doc_set_integer(answer, "count", (int64_t)all.count);
        struct doc *series = doc_set_list(answer, "series");
        for (size_t i = 0; i < all.count; i++) {
            if (i < MOVED_SHOWN) {
                doc_add(series, all.items[i].entry);
            }
            doc_free(all.items[i].entry);
        }
        free(all.items);
        doc_free(pools);
        call_answer(call, answer);
    }
    free(project);
}

/* Regressions */

void serve_regressions(struct call *call)
{
    const char *state = doc_text(call->body, "state");
    bool known = !state;
    for (const char *const *name = REGRESSION_STATES; *name; name++) {
        known |= text_equal(*name, state);
    }
    if (!known) {
        call_refuse(call, ERROR_INPUT,
                    "the state must be suspected, open, accepted, fixed or dismissed");
        return;
    }
    char *project = doc_text(call->body, "project") ? choose_project(call) : text_copy("");
    if (project) {
        int64_t limit = limit_of(call, USUAL_REGRESSIONS, MAX_REGRESSIONS);
        struct doc *list =
            store_regressions(call->engine->store, *project ? project : NULL, state,
                              doc_integer(call->body, "before", INT64_MAX), limit + 1);
        struct doc *answer = doc_new_map();
        doc_set_take(answer, "regressions", list);
        if (doc_count(list) > (size_t)limit) {
            doc_remove_at(list, (size_t)limit);
            doc_set(answer, "next", doc_get(doc_at(list, (size_t)limit - 1), "id"));
        }
        DOC_EACH (regression, list) {
            int64_t position =
                store_branch_position(call->engine->store, doc_text(regression, "project"),
                                      doc_text(regression, "landed_in"));
            if (position) {
                doc_set_integer(regression, "position", position);
            }
        }
        call_answer(call, answer);
    }
    free(project);
}

void serve_triage(struct call *call)
{
    struct error error;
    call_conclude(call,
                  regressions_triage(
                      call->engine, call->caller.name, doc_integer(call->body, "regression", 0),
                      doc_text(call->body, "state"), doc_text(call->body, "note"), &error),
                  &error);
}
