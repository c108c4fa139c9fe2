/* A bisect with prebuilt builds is two searches: one among those, and then one with builds of our
 * own in the gaps that it leaves. The two kinds may differ in speed, so neither search sees the
 * other's launches. */
#include <string.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/jobs/audit.h"
#include "coordinator/jobs/turn.h"

struct prebuilt {
    void *searches[2]; /* The bisect planner's states: among the prebuilt, and among our own. */
    struct planned_job scout; /* The job as the first search sees it. */
    struct table listed;
    bool began, scouted;
    struct doc *scouted_report; /* NULL if the first search could not be made. */
    struct table in_gaps;       /* The commits that the second search is among. */
};

static void clear(void *state)
{
    struct prebuilt *prebuilt = state;
    for (size_t i = 0; i < COUNT_OF(prebuilt->searches); i++) {
        if (prebuilt->searches[i]) {
            BISECT_PLANNER.clear(prebuilt->searches[i]);
        }
        free(prebuilt->searches[i]);
    }
    table_clear(&prebuilt->listed, NULL);
    table_clear(&prebuilt->in_gaps, NULL);
    doc_free(prebuilt->scouted_report);
}

/* The whole range, whatever either search is among. */
static bool whole_range(struct turn *turn, struct search_line *line)
{
    const struct job_spec *spec = &turn->job->spec;
    struct history_ends ends = {spec->pins.baseline, spec->pins.compare, spec->request.baseline,
                                spec->request.compare};
    struct error error;
    if (!history_range(turn->job->history, ends, line, &error)) {
        conclusion_fail(&turn->conclusion, error.kind, "%s", error.message);
        return false;
    }
    return true;
}

/* A listing may shorten its ids. Gives the outermost two of the range that it has. */
static size_t take_listing(struct prebuilt *prebuilt, const char *listing, struct search_line range,
                           const char *ends[2])
{
    struct table ids = {0};
    bool lengths[COMMIT_ID_DIGITS + 1] = {0};
    for (size_t size; *listing; listing += size + (listing[size] == '\n')) {
        size = strcspn(listing, "\n");
        char *id = text_copy_part(listing, size < COMMIT_ID_DIGITS ? size : COMMIT_ID_DIGITS);
        table_put(&ids, id, prebuilt);
        lengths[strlen(id)] = size > 0;
        free(id);
    }
    for (size_t i = 0; i < range.count; i++) {
        char id[SEARCH_ID_SIZE];
        memcpy(id, range.commits[i].id, sizeof id);
        for (size_t size = COMMIT_ID_DIGITS; size > 0; size--) {
            id[size] = '\0';
            if (lengths[size] && table_get(&ids, id)) {
                table_put(&prebuilt->listed, range.commits[i].id, prebuilt);
                ends[0] = ends[0] ? ends[0] : range.commits[i].id;
                ends[1] = range.commits[i].id;
            }
        }
    }
    table_clear(&ids, NULL);
    return prebuilt->listed.count;
}

/* False while the listing is under way, and if the job has failed. */
static bool begin(struct prebuilt *prebuilt, struct turn *turn)
{
    struct measurements *pool = turn->job->prebuilt;
    bool lists = doc_get(doc_get(pool->recipe, "prebuilt"), "list");
    struct search_line range;
    if (!whole_range(turn, &range)) {
        return false;
    }
    if (lists && !pool->listing && turn->input->stop) {
        conclusion_begin(&turn->conclusion, "cancelled", "Cancelled before it began.");
    } else if (lists && !pool->listing) {
        turn_list(turn, pool);
        turn->output->progress.stage = "listing the prebuilt builds";
    }
    if (lists && !pool->listing) {
        return false;
    }
    prebuilt->scout = *turn->job;
    prebuilt->scout.pools = pool;
    const char *ends[2] = {0};
    if (lists && take_listing(prebuilt, pool->listing->output ? pool->listing->output : "", range,
                              ends) < 2) {
        prebuilt->scouted = true;
    } else if (lists) {
        prebuilt->scout.only = &prebuilt->listed;
        pool->baseline = measurements_commit(pool, ends[0]);
        pool->compare = measurements_commit(pool, ends[1]);
    }
    for (size_t i = 0; i < COUNT_OF(prebuilt->searches); i++) {
        prebuilt->searches[i] = memory_new(BISECT_PLANNER.state_bytes);
    }
    return prebuilt->began = true;
}

static size_t position_of(struct search_line range, const char *commit)
{
    size_t at = 0;
    while (at + 1 < range.count && !text_equal(range.commits[at].id, commit)) {
        at++;
    }
    return at;
}

/* Makes each culprit of the first search the whole gap that ends with it. Tells whether any of
 * those holds more than a commit that builds could look into. */
static bool widen_to_gaps(struct prebuilt *prebuilt, struct turn *turn, struct search_line range)
{
    bool any = false;
    bool enters_merges = turn->job->pools->builds && !turn->job->spec.request.options.first_parent;
    DOC_EACH (culprit, doc_get(turn->conclusion.report, "culprits")) {
        const struct doc *candidates = doc_get(culprit, "candidates");
        size_t first = position_of(range, doc_as_text(doc_at(candidates, 0)));
        size_t last =
            position_of(range, doc_as_text(doc_at(candidates, doc_count(candidates) - 1)));
        while (first > 1 && prebuilt->scout.only &&
               !table_get(&prebuilt->listed, range.commits[first - 1].id)) {
            first--;
        }
        bool is_gap = last - first + 1 > doc_count(candidates) ||
                      doc_text_is(culprit, "reason", "unbuildable");
        if (is_gap) {
            conclusion_widen_to_gap(&turn->conclusion, culprit, range.commits + first,
                                    last - first + 1);
        }
        if (!doc_get(culprit, "undone_by") && !doc_get(culprit, "undoes")) {
            any |= is_gap || (enters_merges && range.commits[last].has_inside);
            for (size_t at = first > 0 ? first - 1 : 0; at <= last; at++) {
                table_put(&prebuilt->in_gaps, range.commits[at].id, prebuilt);
            }
        }
    }
    return any;
}

/* Runs the first search. Tells whether it has ended, and left work for the second. */
static bool scout(struct prebuilt *prebuilt, struct turn *turn)
{
    struct planned_job *job = turn->job;
    struct measurements *pool = job->prebuilt;
    struct conclusion *conclusion = &turn->conclusion;
    prebuilt->scout.suspects = job->suspects;
    turn->job = &prebuilt->scout;
    conclusion->baseline = pool->baseline->commit.hex;
    conclusion->compare = pool->compare->commit.hex;
    if (!audit_stops(turn)) {
        BISECT_PLANNER.decide(prebuilt->searches[0], turn);
    }
    audit_review(turn);
    turn->job = job;
    struct search_line range;
    if (!conclusion->report || turn->input->stop || !whole_range(turn, &range)) {
        return false;
    }
    bool lacks_an_end = pool->baseline->failure.kind == FAILURE_BROKEN ||
                        pool->compare->failure.kind == FAILURE_BROKEN;
    bool covers = text_equal(conclusion->baseline, job->spec.pins.baseline) &&
                  text_equal(conclusion->compare, job->spec.pins.compare);
    bool has_gaps = widen_to_gaps(prebuilt, turn, range);
    bool found_none = conclusion->error.kind == ERROR_NONE && prebuilt->in_gaps.count == 0;
    conclusion_note_prebuilt(conclusion, covers);
    conclusion->baseline = job->spec.pins.baseline;
    conclusion->compare = job->spec.pins.compare;
    if (!job->pools->builds || turn_is_over_budget(turn) ||
        !(has_gaps || lacks_an_end || (found_none && !covers))) {
        return false;
    }
    struct doc *report = conclusion_finish(conclusion);
    prebuilt->scouted_report = has_gaps ? doc_share(report) : NULL;
    doc_free(report);
    conclusion->error.kind = ERROR_NONE;
    conclusion->clears = false;
    for (size_t at = 0, seen = 0; has_gaps && at < range.count; at++) {
        if (table_get(&prebuilt->in_gaps, range.commits[at].id)) {
            *(seen++ ? &job->pools->compare : &job->pools->baseline) =
                measurements_commit(job->pools, range.commits[at].id);
        }
    }
    return true;
}

static void decide(void *state, struct turn *turn)
{
    struct prebuilt *prebuilt = state;
    struct conclusion *conclusion = &turn->conclusion;
    if (!prebuilt->began && !begin(prebuilt, turn)) {
        return;
    }
    if (prebuilt->scouted && !turn->job->pools->builds) {
        conclusion_fail(conclusion, ERROR_INPUT,
                        "`prebuilt.list` names fewer than two commits of the range, and there is "
                        "no `build` to make any");
        return;
    }
    prebuilt->scouted = prebuilt->scouted || scout(prebuilt, turn);
    if (!prebuilt->scouted) {
        return;
    }
    turn->job->likely = prebuilt->scouted_report ? &prebuilt->in_gaps : NULL;
    conclusion->baseline = turn->job->pools->baseline->commit.hex;
    conclusion->compare = turn->job->pools->compare->commit.hex;
    BISECT_PLANNER.decide(prebuilt->searches[1], turn);
    if (conclusion->report && prebuilt->scouted_report) {
        conclusion_join_prebuilt(conclusion, prebuilt->scouted_report);
    }
}

const struct job_planner PREBUILT_PLANNER = {sizeof(struct prebuilt), clear, decide};
