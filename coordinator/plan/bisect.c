#include "coordinator/plan/bisect.h"

#include "common/memory.h"
#include "coordinator/plan/diagnosis.h"
#include "coordinator/plan/ends.h"
#include "coordinator/plan/revert.h"
#include "coordinator/plan/verdict.h"
#include "coordinator/plan/wish.h"

void bisect_clear(struct bisect *bisect)
{
    if (bisect->search) {
        search_free(bisect->search);
    }
    doc_free(bisect->openings);
    reverts_clear(&bisect->reverts);
    *bisect = (struct bisect){0};
}

static size_t look_inside(void *context, const char *commit, const struct search_line **lines)
{
    struct bisect *bisect = context;
    struct doc *opening = doc_set_map(bisect->openings, commit);
    size_t count = 0;
    struct error error = {0};
    if (!history_inside(bisect->history, commit, lines, &count, &error)) {
        doc_set_text(opening, "failure", error.message);
    }
    doc_set_integer(opening, "lines", (int64_t)count);
    for (size_t i = 0; i < count; i++) {
        bisect->inner_candidates += (*lines)[i].count - !(*lines)[i].baseless;
    }
    return count;
}

static bool start(struct bisect *bisect, struct turn *turn)
{
    bisect_clear(bisect);
    struct search_history history = {.inside = look_inside, .context = bisect};
    if (!turn_range(turn, &history.range)) {
        return false;
    }
    struct search_options options = {
        .seed = (uint64_t)doc_integer(turn->spec, "seed", 0),
        .expect = doc_number(turn->options, "expect", 0),
        .min_effect = doc_number(turn->options, "min_effect", 0),
        .budget_seconds = turn->budget_seconds,
        .improvements = doc_flag(turn->options, "improvements"),
        .first_parent = doc_flag(turn->options, "first_parent"),
        .incremental = doc_flag(turn->pools->recipe, "incremental"),
    };
    bisect->history = turn->history;
    bisect->openings = doc_new_map();
    bisect->budget_seconds = turn->budget_seconds;
    bisect->retractions = turn->pools->retractions;
    bisect->candidates = history.range.count - 1;
    bisect->search = search_new(&history, &options);
    return true;
}

/* A block's tag also carries whether the search asked for clean builds. */

static int64_t pack_tag(const struct search_wish *wish)
{
    return 2 * (int64_t)wish->tag + wish->clean;
}

static int tag_in(int64_t packed)
{
    return (int)(packed / 2);
}

static bool clean_in(int64_t packed)
{
    return packed % 2;
}

static bool is_for_search(enum purpose purpose)
{
    return purpose == PURPOSE_SEARCH || purpose == PURPOSE_CONFIRMATION;
}

static enum search_purpose search_purpose_of(enum purpose purpose)
{
    return purpose == PURPOSE_CONFIRMATION ? SEARCH_PURPOSE_CONFIRMATION : SEARCH_PURPOSE_SEARCH;
}

/* Notes in */

/* Whether the note in hand is about a clean build that another has since replaced. */
static bool is_replaced(const struct bisect *bisect, const struct standing *standing, bool clean)
{
    return clean && bisect->notes_taken < standing->clean.since_note;
}

static void take_block(struct bisect *bisect, const struct notebook *notebook,
                       const struct sample_block *block)
{
    for (size_t i = 0; i < block->column_count; i++) {
        for (; bisect->series_taken <= block->columns[i]; bisect->series_taken++) {
            const struct series *series = &notebook->catalog.series[bisect->series_taken];
            search_add_series(bisect->search, series->benchmark, series->higher_is_better);
        }
    }
    double *values = notebook_spread(notebook, block);
    struct search_launch *launches = memory_array(block->sample_count + 1, sizeof *launches);
    size_t count = 0;
    for (size_t i = 0; i < block->sample_count; i++) {
        const struct sample *sample = &block->samples[i];
        if (!is_replaced(bisect, sample->standing, sample->clean)) {
            launches[count++] =
                (struct search_launch){sample->standing->commit.hex, sample->seconds,
                                       values + i * notebook->catalog.count, bisect->series_taken};
        }
    }
    struct search_block whole = {
        .machine = block->machine,
        .purpose = search_purpose_of(block->purpose),
        .tag = tag_in(block->tag),
        .clean = clean_in(block->tag) || !doc_flag(notebook->recipe, "incremental"),
        .launches = launches,
        .launch_count = count,
    };
    search_add_block(bisect->search, &whole);
    free(launches);
    free(values);
}

static void take_notes(struct bisect *bisect, const struct notebook *notebook)
{
    for (; bisect->notes_taken < notebook->count; bisect->notes_taken++) {
        const struct note *note = &notebook->items[bisect->notes_taken];
        const struct standing *standing = note->standing;
        if (note->kind == NOTE_BUILD) {
            struct search_build build = {standing->commit.hex, note->content, note->seconds,
                                         note->clean, note->cached};
            bool retracted = !note->content && !note->clean && standing->built_clean;
            if (!retracted && !is_replaced(bisect, standing, note->clean)) {
                search_add_build(bisect->search, &build);
            }
        } else if (note->kind == NOTE_UNUSABLE) {
            search_add_unusable(bisect->search, standing->commit.hex,
                                standing->trouble == TROUBLE_TIMES_OUT, note->seconds);
        } else if (is_for_search(note->block.purpose) && !note->block.mismatched) {
            take_block(bisect, notebook, &note->block);
        }
    }
}

/* Wishes out */

/* The caller frees its `commits`. */
static struct search_wish read_wish(const struct doc *wish)
{
    const struct doc *order = doc_get(wish, "order");
    const char **commits = memory_array(doc_count(order) + 1, sizeof *commits);
    if (doc_text_is(wish, "kind", "build")) {
        commits[0] = doc_text(wish, "commit");
        return (struct search_wish){.kind = SEARCH_WISH_BUILD,
                                    .clean = doc_flag(wish, "clean"),
                                    .commits = commits,
                                    .commit_count = 1};
    }
    DOC_EACH (position, order) {
        const struct doc *build = doc_at(doc_get(wish, "builds"), doc_as_integer(position, 0));
        commits[position_index] = doc_text(build, "commit");
    }
    int64_t tag = doc_integer(wish, "tag", 0);
    return (struct search_wish){
        .kind = SEARCH_WISH_BLOCK,
        .clean = clean_in(tag),
        .commits = commits,
        .commit_count = doc_count(order),
        .purpose = search_purpose_of(purpose_named(doc_text(wish, "purpose"))),
        .tag = tag_in(tag),
    };
}

static const struct search_decision *decide(struct bisect *bisect, const struct turn *turn)
{
    struct search_wish *pending = memory_array(doc_count(turn->pending) + 1, sizeof *pending);
    struct search_lab lab = {.pending = pending, .width = turn->width};
    DOC_EACH (wish, turn->pending) {
        if (!doc_text_is(wish, "kind", "diagnose") &&
            is_for_search(purpose_named(doc_text(wish, "purpose")))) {
            pending[lab.pending_count++] = read_wish(wish);
        }
    }
    const struct search_decision *decision = search_decide(bisect->search, &lab);
    for (size_t i = 0; i < lab.pending_count; i++) {
        free((void *)pending[i].commits);
    }
    free(pending);
    return decision;
}

static void pass_on_block(struct turn *turn, const struct search_wish *wish)
{
    struct notebook *notebook = turn->pools;
    /* A confirmation starts with one launch of each side. */
    if (wish->purpose == SEARCH_PURPOSE_CONFIRMATION &&
        !wish_have_matching(turn, notebook, wish->commits[0], wish->commits[1])) {
        return;
    }
    size_t *benchmarks = memory_array(wish->series_count + 1, sizeof *benchmarks);
    for (size_t i = 0; i < wish->series_count; i++) {
        benchmarks[i] = notebook->catalog.series[wish->series[i]].benchmark;
    }
    struct block_wish block = {
        .commits = wish->commits,
        .launch_count = wish->commit_count,
        .clean = wish->clean,
        .benchmarks = benchmarks,
        .benchmark_count = wish->series_count,
        .purpose =
            wish->purpose == SEARCH_PURPOSE_CONFIRMATION ? PURPOSE_CONFIRMATION : PURPOSE_SEARCH,
        .tag = pack_tag(wish),
    };
    wish_block(turn, notebook, &block);
    free(benchmarks);
}

static void pass_on(struct turn *turn, const struct search_decision *decision)
{
    struct notebook *notebook = turn->pools;
    bool confirming = decision->progress.stage == SEARCH_STAGE_CONFIRMING;
    for (size_t i = 0; i < decision->wish_count; i++) {
        const struct search_wish *wish = &decision->wishes[i];
        if (wish->kind == SEARCH_WISH_BLOCK) {
            pass_on_block(turn, wish);
        } else if (!confirming) {
            wish_build(turn, notebook, wish->commits[0], wish->clean);
        } else if (i == 0 || !turn->has_many_builders) {
            wish_clean_build_like(turn, notebook, wish->commits[0], notebook->latest_clean);
        }
    }
}

static void show_progress(const struct bisect *bisect, struct turn *turn,
                          struct search_progress progress)
{
    static const char *const STAGES[] = {
        [SEARCH_STAGE_ENDPOINTS] = "measuring the ends",
        [SEARCH_STAGE_NARROWING] = "narrowing",
        [SEARCH_STAGE_CONFIRMING] = "confirming",
        [SEARCH_STAGE_FINISHED] = "examining the culprit",
    };
    /* A search that was just replayed knows no progress until its pending wishes are answered. */
    if (progress.stage == SEARCH_STAGE_ENDPOINTS && progress.candidates_left == 0) {
        return;
    }
    doc_set_text(turn->progress, "stage", STAGES[progress.stage]);
    if (progress.stage != SEARCH_STAGE_FINISHED) {
        doc_set_integer(turn->progress, "candidates",
                        (int64_t)(bisect->candidates + bisect->inner_candidates));
        doc_set_integer(turn->progress, "candidates_left", (int64_t)progress.candidates_left);
    }
    doc_set_number(turn->progress, "seconds_left", progress.seconds_left);
    doc_set_number(turn->progress, "fraction", progress.fraction_done);
}

/* A range is put down to broken commits only once each has failed a clean build. */
static bool doubts_a_failure(struct turn *turn, const struct search_verdict *verdict)
{
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        for (size_t k = 0; culprit->sought && k < culprit->candidate_count; k++) {
            if (notebook_standing(turn->pools, culprit->candidates[k])->believed_broken) {
                wish_build(turn, turn->pools, culprit->candidates[k], true);
                return true;
            }
        }
    }
    return false;
}

static void conclude(struct bisect *bisect, struct turn *turn)
{
    const struct search_verdict *verdict = search_verdict(bisect->search);
    bool may_build = !turn->stop && !turn_is_over_budget(turn) && !verdict->out_of_budget;
    if (may_build && doubts_a_failure(turn, verdict)) {
        return;
    }
    bool waits = !diagnosis_is_done(turn, verdict);
    waits |= !reverts_are_done(&bisect->reverts, turn, verdict);
    if (waits) {
        return;
    }
    verdict_report(turn, verdict, bisect->candidates, bisect->openings);
    DOC_EACH (entry, doc_get(turn->report, "culprits")) {
        const struct search_culprit *culprit = &verdict->culprits[entry_index];
        diagnosis_report(turn, culprit, entry);
        reverts_report(&bisect->reverts, turn, culprit, entry);
    }
    ends_advise(turn, turn->pools);
}

/* A new search walks the range again and replays the notebook, so suspects wait until they could
 * choose a build. */
static bool is_outdated(const struct bisect *bisect, const struct turn *turn)
{
    return !bisect->search || bisect->budget_seconds != turn->budget_seconds ||
           bisect->retractions != turn->pools->retractions ||
           (bisect->has_new_suspects && bisect->stage < SEARCH_STAGE_CONFIRMING &&
            turn->pools->baseline->launched && doc_count(turn->pending) == 0);
}

void bisect_think(struct bisect *bisect, struct turn *turn)
{
    if ((is_outdated(bisect, turn) && !start(bisect, turn)) ||
        !ends_are_usable(turn, turn->pools, TROUBLE_TIMES_OUT)) {
        return;
    }
    take_notes(bisect, turn->pools);
    const struct search_decision *decision = decide(bisect, turn);
    bisect->stage = decision->progress.stage;
    show_progress(bisect, turn, decision->progress);
    /* The search does not count warm-ups or transfers, so it may think that some budget is left. */
    if (decision->progress.stage == SEARCH_STAGE_FINISHED || turn->stop ||
        turn_is_over_budget(turn)) {
        conclude(bisect, turn);
        return;
    }
    pass_on(turn, decision);
    /* Thousands of jobs may be waiting for their first machine. */
    if (turn->spent_seconds == 0 && doc_count(turn->wishes) > 0) {
        bisect_clear(bisect);
    }
}
