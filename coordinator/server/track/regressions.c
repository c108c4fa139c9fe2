#include "coordinator/server/track/regressions.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/format.h"
#include "coordinator/server/forge/issue.h"
#include "coordinator/server/hooks/notifier.h"
#include "coordinator/store/jobs.h"

#define THE_LAB "culprit"
#define FIXED_SHARE 0.75 /* Of the loss, over all its benchmarks. */

enum {
    MAX_NOTE_BYTES = 2000,
    MAX_EVENTS = 1000,
    MAX_EFFECTS = 1000,
};

static void save(struct engine *engine, struct doc *regression)
{
    struct doc *names = doc_new_map();
    struct doc *benchmarks = doc_set_list(regression, "benchmarks");
    DOC_EACH (effect, doc_get(regression, "effects")) {
        if (!doc_get(names, doc_text_or(effect, "benchmark", ""))) {
            doc_set_flag(names, doc_text_or(effect, "benchmark", ""), true);
            doc_add(benchmarks, doc_get(effect, "benchmark"));
        }
    }
    doc_free(names);
    store_save_regression(engine->store, regression);
    issue_follow(engine, regression);
}

PRINTF_LIKE(5)
static void set_state(struct engine *engine, struct doc *regression, const char *state,
                      const char *user, const char *format, ...)
{
    struct buffer note = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&note, format, arguments);
    va_end(arguments);
    bool is_news = !doc_text_is(regression, "state", state);
    struct doc *event = doc_add_map(doc_get(regression, "events"));
    doc_set_integer(event, "time", engine_now_ms(engine) / 1000);
    doc_set_text(event, "user", user);
    doc_set_text(event, "state", state);
    codec_set_text(event, "note", note.size ? note.bytes : NULL);
    buffer_clear(&note);
    doc_set_text(regression, "state", state);
    save(engine, regression);
    log_info("regression-changed", "regression=%" PRId64 " state=%s user=%s",
             doc_integer(regression, "id", 0), state, user);
    /* Nobody is told of what was never confirmed. */
    if (is_news && doc_get(regression, "commit")) {
        notifier_tell_of_regression(engine, regression);
    }
}

static struct doc *regression_new(const struct doc *head)
{
    struct doc *regression = doc_new_map();
    doc_set_integer(regression, "id", 0);
    doc_set_text(regression, "state", NULL);
    doc_set_text(regression, "commit", NULL);
    doc_update_only(regression, head,
                    (const char *const[]){"project", "team", "job", "baseline", "compare", NULL});
    doc_set_list(regression, "effects");
    doc_set_list(regression, "events");
    return regression;
}

void regressions_suspect(struct engine *engine, struct trend_place place, const struct trend *trend,
                         const struct suspicion *suspicion, int64_t job)
{
    struct doc *head = store_head(engine->store, job);
    struct doc *regression = regression_new(head);
    struct doc *stored = doc_copy_shallow(regression);
    struct doc *numbers = doc_set_list(stored, "series");
    for (size_t i = 0; i < suspicion->count; i++) {
        const struct suspected_change *change = &suspicion->changes[i];
        doc_add_take(numbers, doc_new_integer((int64_t)change->series));
        if (i < MAX_EFFECTS) {
            struct doc *effect = doc_add_map(doc_get(regression, "effects"));
            trend_describe(&trend->series[change->series], effect);
            doc_set_text(effect, "pool", place.pool);
            doc_set_number(effect, "before", change->before);
            doc_set_number(effect, "after", change->after);
            doc_set_number(effect, "ratio", change->after / change->before);
        }
    }
    if (!suspicion->improves) {
        set_state(engine, regression, "suspected", THE_LAB,
                  "The history of %s shows it%s. Job %" PRId64 " measures it again.", place.pool,
                  suspicion->machine_changed ? ", just where another machine took over" : "", job);
    }
    doc_set_text(stored, "pool", place.pool);
    doc_set_integer(stored, "improves", suspicion->improves);
    doc_set(stored, "regression", doc_get(regression, "id"));
    store_add_suspicion(engine->store, stored);
    doc_free(stored);
    doc_free(regression);
    doc_free(head);
}

static struct doc *find_effect(const struct doc *regression, const struct doc *like,
                               const char *pool)
{
    DOC_EACH (effect, doc_get(regression, "effects")) {
        if (doc_text_is(effect, "benchmark", doc_text(like, "benchmark")) &&
            doc_text_is(effect, "metric", doc_text(like, "metric")) &&
            doc_text_is(effect, "pool", pool)) {
            return effect;
        }
    }
    return NULL;
}

/* Whether it is one commit whose change, of that kind, is still there at the end of the range. */
static bool made_lasting(const struct doc *culprit, const char *change)
{
    return doc_text(culprit, "commit") && !doc_get(culprit, "undone_by") &&
           !doc_get(culprit, "undoes") &&
           doc_text_is(doc_at(doc_get(culprit, "effects"), 0), "change", change);
}

/* Confirming */

static void add_effects(struct doc *regression, const struct doc *culprit, const char *pool)
{
    static const char *const KEYS[] = {"benchmark", "metric", "unit",      "better",     "before",
                                       "after",     "ratio",  "ratio_low", "ratio_high", NULL};
    struct doc *effects = doc_get(regression, "effects");
    DOC_EACH (found, doc_get(culprit, "effects")) {
        if (doc_text_is(found, "change", "regression") && doc_count(effects) < MAX_EFFECTS &&
            !find_effect(regression, found, pool)) {
            struct doc *effect = doc_add_map(effects);
            doc_update_only(effect, found, KEYS);
            doc_set_text(effect, "pool", pool);
        }
    }
}

/* `suspected` may be NULL. Gives the regression's number. */
static int64_t open_for(struct engine *engine, const struct doc *head, const struct doc *culprit,
                        const char *pool, struct doc *suspected)
{
    struct doc *regression =
        store_regression_of(engine->store, doc_text(head, "project"), doc_text(culprit, "commit"));
    if (regression) {
        add_effects(regression, culprit, pool);
        save(engine, regression);
    } else {
        regression = suspected && !doc_get(suspected, "commit") ? doc_share(suspected)
                                                                : regression_new(head);
        doc_update_only(regression, culprit,
                        (const char *const[]){"commit", "title", "author", NULL});
        doc_update_only(regression, head, (const char *const[]){"commit_url", "alert", NULL});
        doc_set_text(regression, "landed_in",
                     doc_count(doc_get(culprit, "via")) > 0
                         ? doc_as_text(doc_at(doc_get(culprit, "via"), 0))
                         : doc_text(culprit, "commit"));
        doc_set_list(regression, "effects");
        add_effects(regression, culprit, pool);
        /* What a person has accepted in advance stays so. */
        set_state(engine, regression,
                  doc_text_is(regression, "state", "accepted") ? "accepted" : "open", THE_LAB,
                  "Job %" PRId64 " confirmed it.", doc_integer(head, "job", 0));
    }
    int64_t id = doc_integer(regression, "id", 0);
    doc_free(regression);
    return id;
}

static void settle_suspected(struct engine *engine, const struct doc *head,
                             const struct doc *report, const char *pool, struct doc *suspected)
{
    int64_t job = doc_integer(head, "job", 0);
    int64_t same_as = 0;
    DOC_EACH (culprit, doc_get(report, "culprits")) {
        same_as = made_lasting(culprit, "regression")
                      ? open_for(engine, head, culprit, pool, suspected)
                      : same_as;
    }
    if (!doc_text_is(suspected, "state", "suspected")) {
        return;
    }
    const char *verdict = doc_text_or(head, "verdict", "");
    if (same_as) {
        set_state(engine, suspected, "dismissed", THE_LAB, "It is part of regression %" PRId64 ".",
                  same_as);
    } else if (job_status_of(report) == JOB_NOT_REPRODUCED) {
        set_state(engine, suspected, "dismissed", THE_LAB,
                  "Side by side the two commits do not differ, so the machine or its software "
                  "changed, and not the code. "
                  "Job %" PRId64 ": %.*s",
                  job, MAX_NOTE_BYTES, verdict);
    } else {
        set_state(engine, suspected, "suspected", THE_LAB, "Job %" PRId64 " named no commit: %.*s",
                  job, MAX_NOTE_BYTES, verdict);
    }
}

/* Fixing */

/* On the logarithmic scale. A change from or to zero has no ratio, and counts as 1. */
static double size_of(const struct doc *effect, const char *key)
{
    double size = fabs(log(doc_number(effect, key, NAN)));
    return isfinite(size) ? size : 1;
}

static double loss_left(const struct doc *effect)
{
    return size_of(effect, "ratio") * (1 - doc_number(effect, "won_back", 0));
}

/* A gain goes to the loss that is nearest to it in size, and what is left to the next. Both are
 * estimates, so a loss is won back whole if their intervals allow that. */
static void share_out(struct doc *regressions, const struct doc *gain, const char *pool,
                      bool *touched)
{
    double left = size_of(gain, "ratio");
    double slack = fmax(size_of(gain, "ratio_low"), size_of(gain, "ratio_high")) - left;
    for (double whole = left; left > (1 - FIXED_SHARE) * whole;) {
        struct doc *nearest = NULL;
        size_t owner = 0;
        DOC_EACH (regression, regressions) {
            struct doc *effect = find_effect(regression, gain, pool);
            if (effect && loss_left(effect) > 0 &&
                (!nearest || fabs(loss_left(effect) - left) < fabs(loss_left(nearest) - left))) {
                nearest = effect;
                owner = regression_index;
            }
        }
        if (!nearest) {
            return;
        }
        double loss = loss_left(nearest);
        double doubt = slack + size_of(nearest, "ratio") -
                       fmin(size_of(nearest, "ratio_low"), size_of(nearest, "ratio_high"));
        double won = left + doubt >= loss && 2 * left >= loss ? loss : left;
        doc_set_number(nearest, "won_back", 1 - (loss - won) / size_of(nearest, "ratio"));
        touched[owner] = true;
        left -= won;
    }
}

static void credit(struct engine *engine, const struct doc *head, const struct doc *culprit,
                   const char *pool)
{
    const char *project = doc_text(head, "project");
    const char *commit = doc_text(culprit, "commit");
    int64_t end = store_branch_position(engine->store, project, doc_text(head, "compare"));
    char *fix = text_format("%s %s", commit, pool);
    struct doc *regressions = store_unfixed_regressions(engine->store, project);
    for (size_t at = doc_count(regressions); at-- > 0;) {
        const struct doc *regression = doc_at(regressions, at);
        if (store_branch_position(engine->store, project, doc_text(regression, "landed_in")) >=
                end ||
            doc_has_text(doc_get(regression, "credited"), fix)) {
            doc_remove_at(regressions, at);
        }
    }
    bool *touched = memory_array(doc_count(regressions) + 1, sizeof *touched);
    DOC_EACH (gain, doc_get(culprit, "effects")) {
        if (doc_text_is(gain, "change", "improvement")) {
            share_out(regressions, gain, pool, touched);
        }
    }
    DOC_EACH (regression, regressions) {
        double lost = 0;
        double left = 0;
        DOC_EACH (effect, touched[regression_index] ? doc_get(regression, "effects") : NULL) {
            lost += size_of(effect, "ratio");
            left += loss_left(effect);
        }
        if (lost > 0) {
            bool fixed = left <= (1 - FIXED_SHARE) * lost;
            char *state = text_copy(fixed ? "fixed" : doc_text(regression, "state"));
            codec_set_text(regression, "fixed_by", fixed ? commit : NULL);
            doc_add_text(doc_get(regression, "credited") ? doc_get(regression, "credited")
                                                         : doc_set_list(regression, "credited"),
                         fix);
            set_state(engine, regression, state, THE_LAB,
                      "With %s, %s of the loss is won back (job %" PRId64 ").",
                      format_commit(commit).text,
                      format_percent(round(100 * (1 - left / lost)) / 100).text,
                      doc_integer(head, "job", 0));
            free(state);
        }
    }
    free(touched);
    doc_free(regressions);
    free(fix);
}

void regressions_settle(struct engine *engine, const struct doc *head)
{
    struct doc *suspicion = store_suspicion(engine->store, doc_integer(head, "job", 0));
    struct doc *report = store_report(engine->store, doc_integer(head, "job", 0));
    const char *pool =
        doc_text_or(suspicion, "pool", doc_as_text(doc_at(doc_get(head, "pools"), 0)));
    struct doc *suspected =
        store_regression(engine->store, doc_integer(suspicion, "regression", 0));
    if (doc_integer(suspicion, "improves", 0)) {
        DOC_EACH (culprit, doc_get(report, "culprits")) {
            if (made_lasting(culprit, "improvement")) {
                credit(engine, head, culprit, pool);
            }
        }
    } else {
        settle_suspected(engine, head, report, pool, suspected);
    }
    doc_free(suspected);
    doc_free(report);
    doc_free(suspicion);
}

void regressions_drop_commit(struct engine *engine, const char *project, const char *commit)
{
    struct doc *regressions = store_unfixed_regressions(engine->store, project);
    DOC_EACH (regression, regressions) {
        if (doc_text_is(regression, "landed_in", commit)) {
            set_state(engine, regression, "dismissed", THE_LAB,
                      "A force push has taken its commit off the branch.");
        }
    }
    doc_free(regressions);
}

static bool check_triage(const struct doc *regression, int64_t id, const char *state,
                         const char *note, struct error *error)
{
    if (!regression) {
        return error_set(error, ERROR_NOT_FOUND,
                         "there is no regression %" PRId64 "; `culprit regressions` lists them",
                         id);
    }
    if (!text_equal(state, "open") && !text_equal(state, "accepted") &&
        !text_equal(state, "dismissed")) {
        return error_set(error, ERROR_INPUT, "the state must be open, accepted or dismissed");
    }
    if (text_equal(state, "open") && !doc_get(regression, "commit")) {
        return error_set(error, ERROR_INPUT,
                         "regression %" PRId64
                         " has no confirmed commit, so it cannot be open; see its job, %" PRId64,
                         id, doc_integer(regression, "job", 0));
    }
    return (strlen(note) <= MAX_NOTE_BYTES &&
            doc_count(doc_get(regression, "events")) < MAX_EVENTS) ||
           error_set(error, ERROR_INPUT,
                     "the limits are %d bytes for a note, and %d changes of one regression",
                     MAX_NOTE_BYTES, MAX_EVENTS);
}

struct doc *regressions_triage(struct engine *engine, const char *user, int64_t id,
                               const char *state, const char *note, struct error *error)
{
    struct doc *regression = store_regression(engine->store, id);
    note = note ? note : "";
    if (!check_triage(regression, id, state, note, error)) {
        doc_free(regression);
        return NULL;
    }
    char *masked = secrets_mask(&engine->secrets, note, SECRETS_MESSAGE);
    const struct doc *events = doc_get(regression, "events");
    const struct doc *latest = doc_at(events, doc_count(events) - 1);
    /* A request is repeated until it is answered. */
    bool repeats = doc_text_is(latest, "user", user) && doc_text_is(latest, "state", state) &&
                   text_equal(doc_text_or(latest, "note", ""), masked);
    if (!repeats) {
        DOC_EACH (effect, doc_get(regression, "fixed_by") ? doc_get(regression, "effects") : NULL) {
            doc_remove(effect, "won_back");
        }
        doc_remove(regression, "fixed_by");
        set_state(engine, regression, state, user, "%s", masked);
    }
    free(masked);
    return regression;
}
