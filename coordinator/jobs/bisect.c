#include "coordinator/jobs/bisect.h"

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/jobs/diagnosis.h"
#include "coordinator/jobs/ends.h"
#include "coordinator/jobs/revert.h"
#include "coordinator/jobs/task_specs.h"
#include "coordinator/jobs/verdict.h"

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
    struct doc *bases = doc_set_list(opening, "bases");
    for (size_t i = 0; i < count; i++) {
        bisect->inner_candidates += (*lines)[i].count - !(*lines)[i].baseless;
        doc_add_text(bases, (*lines)[i].commits[0].id);
    }
    return count;
}

static const char *find_revert(void *context, const char *commit, const char *outer)
{
    struct bisect *bisect = context;
    return history_find_revert(bisect->history, commit, outer, bisect->compare, &bisect->revert)
               ? bisect->revert.hex
               : NULL;
}

static bool start(struct bisect *bisect, struct turn *turn)
{
    bisect_clear(bisect);
    struct search_history history = {
        .inside = look_inside, .revert_of = find_revert, .context = bisect};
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
        .checkout_only = !doc_get(turn->pools->recipe, "build"),
        .restarts = turn->pools->restarts,
    };
    bisect->history = turn->history;
    bisect->compare = turn->pools->compare->commit.hex;
    bisect->openings = doc_new_map();
    bisect->budget_seconds = turn->budget_seconds;
    bisect->restarts = turn->pools->restarts;
    bisect->candidates = history.range.count - 1;
    bisect->search = search_new(&history, &options);
    return true;
}

/* A block's tag also carries whether the search asked for clean builds. */

static int64_t pack_tag(const struct search_task_spec *task_spec)
{
    return 2 * (int64_t)task_spec->tag + task_spec->clean;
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

static struct search_launch launch_of(const struct sample *sample)
{
    return (struct search_launch){.commit = sample->state->commit.hex,
                                  .hash = sample->build->content,
                                  .seconds = sample->seconds};
}

static void take_block(struct bisect *bisect, const struct measurements *measurements,
                       const struct sample_block *block)
{
    for (size_t i = 0; i < block->column_count; i++) {
        for (; bisect->series_taken <= block->columns[i]; bisect->series_taken++) {
            const struct series *series = &measurements->catalog.series[bisect->series_taken];
            search_add_series(bisect->search, series->benchmark, series->higher_is_better);
        }
    }
    double *values = measurements_spread(measurements, block);
    struct search_launch *launches = memory_array(block->sample_count + 1, sizeof *launches);
    size_t count = 0;
    for (; count < block->sample_count; count++) {
        launches[count] = launch_of(&block->samples[count]);
        launches[count].values = values + count * measurements->catalog.count;
        launches[count].value_count = bisect->series_taken;
    }
    if (block->timeout.state) {
        launches[count] = launch_of(&block->timeout);
        launches[count++].timed_out = true;
    }
    struct search_block whole = {
        .machine = block->machine,
        .host = block->host,
        .purpose = search_purpose_of(block->purpose),
        .tag = tag_in(block->tag),
        .clean = clean_in(block->tag) || !doc_flag(measurements->recipe, "incremental"),
        .launches = launches,
        .launch_count = count,
    };
    search_add_block(bisect->search, &whole);
    free(launches);
    free(values);
}

static void take_notes(struct bisect *bisect, const struct measurements *measurements)
{
    for (; bisect->notes_taken < measurements->count; bisect->notes_taken++) {
        const struct note *note = &measurements->items[bisect->notes_taken];
        const struct commit_state *state = note->state;
        if (note->kind == NOTE_BUILD) {
            const struct build *made = note->build ? note->build : &(struct build){0};
            struct search_build build = {
                .commit = state->commit.hex,
                .hash = made->content,
                .builder = made->builder,
                .made_ms = made->made_ms,
                .seconds = note->seconds,
                .clean = note->clean,
                .cached = note->cached,
                .stale = made->stale,
            };
            search_add_build(bisect->search, &build);
        } else if (note->kind == NOTE_UNUSABLE) {
            search_add_unusable(bisect->search, state->commit.hex,
                                state->failure == FAILURE_TIMES_OUT, note->seconds);
        } else if (is_for_search(note->block.purpose) && !note->block.mismatched) {
            take_block(bisect, measurements, &note->block);
        }
    }
}

/* Task specs out */

/* The caller frees its `commits`. */
static struct search_task_spec read_task_spec(const struct doc *task_spec)
{
    const struct doc *order = doc_get(task_spec, "order");
    const char **commits = memory_array(doc_count(order) + 1, sizeof *commits);
    if (doc_text_is(task_spec, "kind", "build")) {
        commits[0] = doc_text(task_spec, "commit");
        return (struct search_task_spec){.kind = SEARCH_TASK_BUILD,
                                         .clean = doc_flag(task_spec, "clean"),
                                         .commits = commits,
                                         .commit_count = 1};
    }
    DOC_EACH (position, order) {
        const struct doc *build = doc_at(doc_get(task_spec, "builds"), doc_as_integer(position, 0));
        commits[position_index] = doc_text(build, "commit");
    }
    int64_t tag = doc_integer(task_spec, "tag", 0);
    return (struct search_task_spec){
        .kind = SEARCH_TASK_BLOCK,
        .clean = clean_in(tag),
        .commits = commits,
        .commit_count = doc_count(order),
        .purpose = search_purpose_of(purpose_named(doc_text(task_spec, "purpose"))),
        .tag = tag_in(tag),
    };
}

static const struct search_decision *decide(struct bisect *bisect, const struct turn *turn)
{
    struct search_task_spec *pending = memory_array(doc_count(turn->pending) + 1, sizeof *pending);
    const char *hosts[SEARCH_MAX_HOSTS];
    struct search_lab lab = {
        .pending = pending, .width = turn->width, .hosts = hosts, .mixed = turn->has_mixed_hosts};
    for (; lab.host_count < doc_count(turn->hosts) && lab.host_count < SEARCH_MAX_HOSTS;
         lab.host_count++) {
        hosts[lab.host_count] = doc_as_text(doc_at(turn->hosts, lab.host_count));
    }
    DOC_EACH (task_spec, turn->pending) {
        if (!doc_text_is(task_spec, "kind", "diagnose") &&
            is_for_search(purpose_named(doc_text(task_spec, "purpose")))) {
            pending[lab.pending_count++] = read_task_spec(task_spec);
        }
    }
    const struct search_decision *decision = search_decide(bisect->search, &lab);
    for (size_t i = 0; i < lab.pending_count; i++) {
        free((void *)pending[i].commits);
    }
    free(pending);
    return decision;
}

static void pass_on_block(struct turn *turn, const struct search_task_spec *task_spec)
{
    struct measurements *measurements = turn->pools;
    /* A confirmation starts with one launch of each side. */
    if (task_spec->purpose == SEARCH_PURPOSE_CONFIRMATION &&
        !task_specs_have_matching(turn, measurements, task_spec->commits[0],
                                  task_spec->commits[1])) {
        return;
    }
    size_t *benchmarks = memory_array(task_spec->series_count + 1, sizeof *benchmarks);
    for (size_t i = 0; i < task_spec->series_count; i++) {
        benchmarks[i] = measurements->catalog.series[task_spec->series[i]].benchmark;
    }
    struct block_task_spec block = {
        .commits = task_spec->commits,
        .launch_count = task_spec->commit_count,
        .clean = task_spec->clean,
        .benchmarks = benchmarks,
        .benchmark_count = task_spec->series_count,
        .purpose = task_spec->purpose == SEARCH_PURPOSE_CONFIRMATION ? PURPOSE_CONFIRMATION
                                                                     : PURPOSE_SEARCH,
        .tag = pack_tag(task_spec),
        .placement = task_spec->placement,
        .hosts = task_spec->hosts,
        .host_count = task_spec->host_count,
    };
    task_specs_add_block(turn, measurements, &block);
    free(benchmarks);
}

static void pass_on(struct turn *turn, const struct search_decision *decision)
{
    struct measurements *measurements = turn->pools;
    bool confirming = decision->progress.stage == SEARCH_STAGE_CONFIRMING;
    for (size_t i = 0; i < decision->task_spec_count; i++) {
        const struct search_task_spec *task_spec = &decision->task_specs[i];
        if (task_spec->kind == SEARCH_TASK_BLOCK) {
            pass_on_block(turn, task_spec);
        } else if (task_spec->restart) {
            task_spec_restart(turn, measurements, task_spec->commits[0], task_spec->clean);
        } else if (!confirming || !task_spec->clean ||
                   measurements_commit_state(measurements, task_spec->commits[0])->built_clean) {
            task_specs_add_build(turn, measurements, task_spec->commits[0], task_spec->clean);
        } else if (i == 0 || !turn->has_many_builders) {
            task_specs_add_clean_build_like(turn, measurements, task_spec->commits[0],
                                            measurements->latest_clean);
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
    /* A search that was just replayed knows no progress until its pending task specs are answered.
     */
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

static void add_if_doubtful(struct turn *turn, const char *commit, struct doc *doubtful)
{
    if (commit_state_deserves_retry(measurements_commit_state(turn->pools, commit))) {
        doc_add_text(doubtful, commit);
    }
}

/* A range is put down to broken commits only once each has failed twice, and in a clean build.
 * Tells whether some are being tried again. */
static bool retries_failures(const struct bisect *bisect, struct turn *turn,
                             const struct search_verdict *verdict)
{
    for (size_t i = 0; i < verdict->unusable_count; i++) {
        if (task_specs_build_is_pending(turn, turn->pools, verdict->unusable[i])) {
            return true;
        }
    }
    struct doc *doubtful = doc_new_list();
    for (size_t i = 0; i < verdict->culprit_count; i++) {
        const struct search_culprit *culprit = &verdict->culprits[i];
        if (!culprit->sought || verdict_blames(culprit)) {
            continue;
        }
        /* A branch cannot be searched without the commit at which it forked. */
        const char *last = culprit->candidates[culprit->candidate_count - 1];
        DOC_EACH (base, doc_get(doc_get(bisect->openings, last), "bases")) {
            add_if_doubtful(turn, doc_as_text(base), doubtful);
        }
        for (size_t k = 0; k < culprit->candidate_count; k++) {
            add_if_doubtful(turn, culprit->candidates[k], doubtful);
        }
    }
    /* They are spread evenly, since each one that builds may clear those on one side of it. */
    size_t count = doc_count(doubtful);
    size_t width = count < turn->width ? count : turn->width;
    for (size_t i = 1; i <= width; i++) {
        task_specs_add_build(turn, turn->pools,
                             doc_as_text(doc_at(doubtful, i * count / (width + 1))), true);
    }
    doc_free(doubtful);
    return count > 0;
}

static bool launches_newest(const struct sample_block *block, const struct commit_state *end)
{
    for (size_t i = 0; i < block->sample_count; i++) {
        const struct sample *sample = &block->samples[i];
        if (sample->state == end &&
            text_equal(sample->build->content, commit_state_best(end)->content)) {
            return true;
        }
    }
    return false;
}

/* Only a block that holds both ends shows whether they run their own code (see audit.h), and the
 * search may rule a change out without one, as when their artifacts are the same. Tells whether
 * such a block is under way. */
static bool launches_both_ends(struct turn *turn)
{
    struct measurements *measurements = turn->pools;
    const struct commit_state *baseline = measurements->baseline;
    const struct commit_state *compare = measurements->compare;
    if (!baseline->built_clean || !compare->built_clean || compare->failure) {
        return false;
    }
    for (size_t i = 0; i < measurements->count; i++) {
        const struct sample_block *block = &measurements->items[i].block;
        if (launches_newest(block, baseline) && launches_newest(block, compare)) {
            return false;
        }
    }
    const char *ends[] = {baseline->commit.hex, compare->commit.hex};
    if (!task_specs_block_is_pending(turn, measurements, PURPOSE_CHECK)) {
        task_specs_add_block(turn, measurements,
                             &(struct block_task_spec){.commits = ends,
                                                       .launch_count = COUNT_OF(ends),
                                                       .clean = true,
                                                       .purpose = PURPOSE_CHECK});
    }
    return true;
}

static void conclude(struct bisect *bisect, struct turn *turn)
{
    const struct search_verdict *verdict = search_verdict(bisect->search);
    bool may_build = !turn->stop && !turn_is_over_budget(turn) && !verdict->out_of_budget;
    if (may_build && retries_failures(bisect, turn, verdict)) {
        return;
    }
    if (may_build && verdict->status == SEARCH_STATUS_NOT_REPRODUCED && launches_both_ends(turn)) {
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

/* A new search walks the range again and replays the measurements, so suspects wait until they
 * could choose a build. */
static bool is_outdated(const struct bisect *bisect, const struct turn *turn)
{
    return !bisect->search || bisect->budget_seconds != turn->budget_seconds ||
           bisect->restarts != turn->pools->restarts ||
           (bisect->has_new_suspects && bisect->stage < SEARCH_STAGE_CONFIRMING &&
            turn->pools->baseline->launched && doc_count(turn->pending) == 0);
}

void bisect_decide(struct bisect *bisect, struct turn *turn)
{
    if ((is_outdated(bisect, turn) && !start(bisect, turn)) ||
        !ends_are_usable(turn, turn->pools, FAILURE_TIMES_OUT)) {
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
    if (turn->spent_seconds == 0 && doc_count(turn->task_specs) > 0) {
        bisect_clear(bisect);
    }
}
