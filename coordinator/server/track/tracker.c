#include "coordinator/server/track/tracker.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/config/recipe/recipe.h"
#include "coordinator/engine/submit.h"
#include "coordinator/history/branch.h"
#include "coordinator/server/track/regressions.h"
#include "coordinator/store/jobs.h"

#define TRACKER_USER "tracking"

enum {
    WINDOW_COMMITS = 150, /* With results, in which changes are looked for. */
    MAX_OPEN_BISECTS = 4, /* Of one project, so that an imported history does not flood the lab. */
};

struct followed {
    struct tracker *tracker;
    char *project;
    int64_t polled_ms;
    bool busy;             /* A worker is surveying it, or looking through its results. */
    struct doc *survey;    /* The latest. */
    struct doc *unchecked; /* A set of the pools that have new results. */
    bool may_submit;       /* Something has changed since it last looked for commits to measure. */
};

struct tracker {
    struct engine *engine;
    struct table followed; /* By project. */
};

static struct track_settings settings_of(const struct engine *engine, const char *project)
{
    return recipe_track(doc_get(doc_get(engine->settings, "projects"), project));
}

static void check_all_pools(struct followed *followed)
{
    struct doc *pools = store_trend_pools(followed->tracker->engine->store, followed->project);
    DOC_EACH (pool, pools) {
        doc_set_flag(followed->unchecked, doc_as_text(pool), true);
    }
    doc_free(pools);
}

static struct followed *follow(struct tracker *tracker, const char *project)
{
    struct followed *followed = table_get(&tracker->followed, project);
    if (!followed) {
        followed = memory_new(sizeof *followed);
        *followed = (struct followed){tracker, text_copy(project), .unchecked = doc_new_map()};
        table_put(&tracker->followed, project, followed);
        check_all_pools(followed);
    }
    return followed;
}

void tracker_notice(struct tracker *tracker, struct trend_place place)
{
    doc_set_flag(follow(tracker, place.project)->unchecked, place.pool, true);
}

/* Takes the request. `pool` may be NULL for the team's default. Gives the job, or 0. */
static int64_t submit_take(struct engine *engine, const struct track_settings *track,
                           const char *project, const char *pool, struct doc *request)
{
    struct member member = {.kind = MEMBER_USER, .name = TRACKER_USER};
    snprintf(member.team, sizeof member.team, "%s", track->team);
    doc_set_text(request, "project", project);
    if (pool) {
        doc_add_text(doc_set_list(request, "pools"), pool);
    }
    if (doc_text_is(request, "kind", "bisect")) {
        request_set_command(request);
    }
    struct error error;
    int64_t job = submit_job(engine, &member, request, true, &error);
    if (!job) {
        log_warning("track-refused", "project=%s %s", project, error.message);
    }
    doc_free(request);
    return job;
}

static struct doc *request_new(enum job_kind kind, const char *baseline, const char *compare)
{
    struct doc *request = doc_new_map();
    doc_set_text(request, "kind", JOB_KIND_NAMES[kind]);
    doc_set_text(request, "baseline", baseline);
    doc_set_text(request, "compare", compare);
    doc_set_map(request, "options");
    return request;
}

/* Surveying the branch */

struct doc *tracker_make_question(struct engine *engine, const char *project, struct error *error)
{
    struct track_settings track = settings_of(engine, project);
    struct doc *recipe = recipe_flatten(doc_get(doc_get(engine->settings, "projects"), project),
                                        NULL, "linux", doc_as_text(doc_at(track.pools, 0)), error);
    struct doc *question = recipe ? doc_new_map() : NULL;
    if (question) {
        doc_set_take(question, "recipe", recipe);
        doc_set_text(question, "branch", track.branch);
        doc_set_take(question, "known", store_branch_positions(engine->store, project));
        doc_set_integer(question, "past", track.past);
        doc_set_integer(question, "stride", track.past_every);
        struct doc *sought = doc_set_list(question, "sought");
        struct doc *regressions = store_unfixed_regressions(engine->store, project);
        DOC_EACH (regression, regressions) {
            doc_add(sought, doc_get(regression, "landed_in"));
        }
        doc_free(regressions);
    }
    doc_free(track.stored);
    return question;
}

void tracker_take_survey(struct engine *engine, const char *project, const struct doc *survey)
{
    store_save_survey(engine->store, project, survey);
    DOC_EACH (commit, doc_get(survey, "dropped")) {
        regressions_drop_commit(engine, project, doc_as_text(commit));
    }
}

struct poll {
    struct followed *followed; /* Not for the worker. */
    char *mirrors;
    struct doc *question, *survey;
    struct error error;
};

static void run_poll(void *context)
{
    struct poll *poll = context;
    poll->survey = branch_survey(poll->mirrors, poll->question, &poll->error);
}

static void finish_poll(void *context, bool live)
{
    struct poll *poll = context;
    struct followed *followed = poll->followed;
    struct engine *engine = followed->tracker->engine;
    followed->busy = false;
    if (live && poll->survey) {
        tracker_take_survey(engine, followed->project, poll->survey);
        doc_free(followed->survey);
        followed->survey = doc_share(poll->survey);
        followed->may_submit = true;
        if (doc_count(doc_get(poll->survey, "commits")) > 1) {
            check_all_pools(followed);
        }
    } else if (live) {
        char *message = secrets_mask(&engine->secrets, poll->error.message, SECRETS_MESSAGE);
        log_warning("track-failed", "project=%s %s", followed->project, message);
        free(message);
    }
    doc_free(poll->survey);
    doc_free(poll->question);
    free(poll->mirrors);
    free(poll);
}

static void start_poll(struct followed *followed)
{
    struct engine *engine = followed->tracker->engine;
    struct poll *poll = memory_new(sizeof *poll);
    *poll = (struct poll){.followed = followed, .mirrors = text_copy(engine->mirrors)};
    poll->question = tracker_make_question(engine, followed->project, &poll->error);
    followed->polled_ms = engine_now_ms(engine);
    followed->busy = true;
    if (poll->question) {
        workers_add(engine->workers, (struct work){WORK_NETWORK, run_poll, finish_poll, poll});
    } else {
        finish_poll(poll, true);
    }
}

/* Measuring */

/* Of the store's value that holds a pool's latest measuring job. The caller frees it. */
static char *latest_name(struct trend_place place)
{
    return text_format("measuring %s %s", place.project, place.pool);
}

/* One job at a time, and always of the newest commit: that is how a busy lab skips commits. */
static void measure_next(const struct followed *followed, const struct track_settings *track,
                         const char *pool)
{
    struct engine *engine = followed->tracker->engine;
    struct trend_place place = {followed->project, pool};
    char *name = latest_name(place);
    struct doc *latest = store_value(engine->store, name);
    struct doc *head = store_head(engine->store, doc_as_integer(latest, 0));
    const char *commit = head && !doc_get(head, "ended") ? NULL : doc_text(followed->survey, "tip");
    for (size_t at = 0; commit && store_has_readings(engine->store, place, commit); at++) {
        commit = doc_as_text(doc_at(doc_get(followed->survey, "past"), at));
    }
    int64_t job = 0;
    if (commit) {
        struct doc *request = request_new(JOB_MEASURE, commit, commit);
        doc_set(doc_get(request, "options"), "benchmarks", track->benchmarks);
        job = submit_take(engine, track, place.project, pool, request);
    }
    /* Its results are in the history. Kept, such jobs would fill the store and every list. */
    if (job && head && job_status_of(head) == JOB_MEASURED) {
        store_forget_job(engine->store, doc_as_integer(latest, 0));
    }
    if (job) {
        struct doc *number = doc_new_integer(job);
        store_set_value(engine->store, name, number);
        doc_free(number);
    }
    doc_free(head);
    doc_free(latest);
    free(name);
}

/* A commit that failed gets its row too, so that it is not tried for ever. */
static void take_measurement(struct tracker *tracker, const struct doc *head)
{
    struct store *store = tracker->engine->store;
    struct trend_place place = {doc_text(head, "project"),
                                doc_as_text(doc_at(doc_get(head, "pools"), 0))};
    struct doc *report = store_report(store, doc_integer(head, "job", 0));
    struct trend trend = {0};
    struct error error;
    size_t commit = trend_add_commit(&trend, doc_text(head, "compare"), doc_text(report, "host"));
    if (!trend_add_results(&trend, commit, doc_get(report, "results"), &error) ||
        !store_add_trend(store, place, &trend, &error)) {
        log_warning("track-failed", "project=%s %s", place.project, error.message);
        trend_clear(&trend);
        trend_add_commit(&trend, doc_text(head, "compare"), NULL);
        store_add_trend(store, place, &trend, &error);
    }
    trend_clear(&trend);
    doc_free(report);
    tracker_notice(tracker, place);
    follow(tracker, place.project)->may_submit = true;
}

/* Looking for changes */

struct check {
    struct followed *followed; /* Not for the worker. */
    char *pool;
    struct trend trend;
    int64_t *positions;
    struct suspicion_visit *visits;
    size_t visit_count, visit_capacity;
    struct suspicion_loss *losses;
    size_t loss_count, loss_capacity;
    struct doc *regressions; /* The losses borrow from it. */
    double min_effect;
    struct suspicions found;
};

static void run_check(void *context)
{
    struct check *check = context;
    check->found = suspicions_find(&(struct suspicion_input){
        &check->trend, check->positions, check->visits, check->visit_count, check->losses,
        check->loss_count, check->min_effect});
}

static bool bisect(const struct check *check, const struct track_settings *track,
                   const struct suspicion *suspicion)
{
    struct engine *engine = check->followed->tracker->engine;
    struct doc *pools = submit_pools(engine);
    /* Results from elsewhere are filed under a name that is no pool, and may call metrics
     * otherwise. */
    bool is_ours = doc_has_text(pools, check->pool);
    doc_free(pools);
    struct doc *request = request_new(JOB_BISECT, suspicion->baseline, suspicion->compare);
    struct doc *options = doc_get(request, "options");
    struct doc *sets[] = {doc_new_map(), doc_new_map()};
    for (size_t i = 0; i < suspicion->count; i++) {
        doc_set_flag(sets[0], check->trend.series[suspicion->changes[i].series].benchmark, true);
        doc_set_flag(sets[1], check->trend.series[suspicion->changes[i].series].metric, true);
    }
    doc_set_take(options, "benchmarks", doc_sorted_keys(sets[0]));
    doc_set_take(options, "metrics", is_ours ? doc_sorted_keys(sets[1]) : NULL);
    doc_set_number(options, "expect", ceil(1000 * suspicion_expected(suspicion)) / 1000);
    codec_set_flag(options, "improvements", suspicion->improves);
    doc_free(sets[0]);
    doc_free(sets[1]);
    struct trend_place place = {check->followed->project, check->pool};
    int64_t job = submit_take(engine, track, place.project,
                              is_ours ? place.pool : doc_as_text(doc_at(track->pools, 0)), request);
    if (job) {
        regressions_suspect(engine, place, &check->trend, suspicion, job);
    }
    return job != 0;
}

static void finish_check(void *context, bool live)
{
    struct check *check = context;
    struct followed *followed = check->followed;
    struct engine *engine = followed->tracker->engine;
    struct track_settings track = settings_of(engine, followed->project);
    followed->busy = false;
    for (size_t i = 0; live && track.wanted && i < check->found.count; i++) {
        live = store_count_open_suspicions(engine->store, followed->project) < MAX_OPEN_BISECTS &&
               bisect(check, &track, &check->found.items[i]);
    }
    doc_free(track.stored);
    suspicions_clear(&check->found);
    doc_free(check->regressions);
    free(check->losses);
    free(check->visits);
    free(check->positions);
    trend_clear(&check->trend);
    free(check->pool);
    free(check);
}

static void load_what_is_known(struct check *check, struct store *store, struct trend_place place)
{
    struct doc *suspicions = store_suspicions(store, place, check->positions[0]);
    DOC_EACH (row, suspicions) {
        DOC_EACH (number, doc_get(row, "series")) {
            *MEMORY_APPEND(check->visits, check->visit_count, check->visit_capacity) =
                (struct suspicion_visit){(size_t)doc_as_integer(number, 0),
                                         doc_integer(row, "low", 0), doc_integer(row, "high", 0),
                                         doc_integer(row, "improves", 0) != 0};
        }
    }
    doc_free(suspicions);
    check->regressions = store_unfixed_regressions(store, place.project);
    DOC_EACH (regression, check->regressions) {
        const char *commit = doc_text(regression, "landed_in");
        int64_t position = store_branch_position(store, place.project, commit);
        DOC_EACH (effect, position ? doc_get(regression, "effects") : NULL) {
            size_t series = 0;
            if (doc_text_is(effect, "pool", place.pool) && doc_number(effect, "won_back", 0) < 1 &&
                trend_has_series(&check->trend, doc_text(effect, "benchmark"),
                                 doc_text(effect, "metric"), &series)) {
                *MEMORY_APPEND(check->losses, check->loss_count, check->loss_capacity) =
                    (struct suspicion_loss){series, commit, position,
                                            doc_number(effect, "ratio", NAN)};
                *MEMORY_APPEND(check->visits, check->visit_count, check->visit_capacity) =
                    (struct suspicion_visit){series, position - 1, position, false};
            }
        }
    }
}

static void start_check(struct followed *followed, const struct track_settings *track,
                        const char *pool)
{
    struct engine *engine = followed->tracker->engine;
    struct check *check = memory_new(sizeof *check);
    *check = (struct check){
        .followed = followed, .pool = text_copy(pool), .min_effect = track->min_effect};
    struct trend_place place = {followed->project, check->pool};
    doc_remove(followed->unchecked, check->pool);
    struct doc *rows = store_trend_rows(engine->store, place, WINDOW_COMMITS);
    check->positions = memory_array(doc_count(rows) + 1, sizeof *check->positions);
    store_load_series(engine->store, place, &check->trend);
    DOC_EACH (row, rows) {
        store_load_row(engine->store, row, &check->trend);
        check->positions[row_index] = doc_integer(row, "position", 0);
    }
    doc_free(rows);
    load_what_is_known(check, engine->store, place);
    followed->busy = true;
    workers_add(engine->workers, (struct work){WORK_QUICK, run_check, finish_check, check});
}

/* The loop */

static void step(struct followed *followed, const struct track_settings *track)
{
    struct engine *engine = followed->tracker->engine;
    if (followed->may_submit && track->measures) {
        struct doc *pools = doc_count(track->pools) > 0 ? doc_share(track->pools)
                                                        : submit_default_pools(engine, track->team);
        DOC_EACH (pool, pools) {
            measure_next(followed, track, doc_as_text(pool));
        }
        doc_free(pools);
    }
    followed->may_submit = false;
    struct doc_member unchecked = {0};
    if (followed->busy) {
        return;
    }
    if (followed->survey && doc_next_member(followed->unchecked, &unchecked)) {
        start_check(followed, track, unchecked.key);
    } else if (!followed->polled_ms || (double)(engine_now_ms(engine) - followed->polled_ms) >=
                                           1000 * track->every_seconds) {
        start_poll(followed);
    }
}

static void on_tick(void *context)
{
    struct tracker *tracker = context;
    DOC_EACH_MEMBER (project, doc_get(tracker->engine->settings, "projects")) {
        if (doc_get(project.value, "track")) {
            struct track_settings track = recipe_track(project.value);
            step(follow(tracker, project.key), &track);
            doc_free(track.stored);
        }
    }
}

static void on_job_changed(void *context, const struct doc *head)
{
    struct tracker *tracker = context;
    if (!doc_get(head, "ended") || !doc_flag(head, "automatic") || !doc_text(head, "project")) {
        return;
    }
    if (doc_text_is(head, "kind", JOB_KIND_NAMES[JOB_MEASURE])) {
        take_measurement(tracker, head);
    } else if (doc_text_is(head, "kind", JOB_KIND_NAMES[JOB_BISECT])) {
        regressions_settle(tracker->engine, head);
        /* Suspicions may have been waiting for their turn. */
        check_all_pools(follow(tracker, doc_text(head, "project")));
    }
}

struct tracker *tracker_new(struct engine *engine)
{
    struct tracker *tracker = memory_new(sizeof *tracker);
    tracker->engine = engine;
    engine_observe(engine, (struct engine_observer){
                               .job_changed = on_job_changed, .tick = on_tick, .context = tracker});
    return tracker;
}

static void free_followed(void *item)
{
    struct followed *followed = item;
    doc_free(followed->unchecked);
    doc_free(followed->survey);
    free(followed->project);
    free(followed);
}

void tracker_free(struct tracker *tracker)
{
    table_clear(&tracker->followed, free_followed);
    free(tracker);
}
