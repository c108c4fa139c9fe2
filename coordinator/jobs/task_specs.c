#include "coordinator/jobs/task_specs.h"

#include <assert.h>

#include "common/memory.h"
#include "common/text.h"

static const char *first_commit(const struct doc *task_spec)
{
    return doc_text_or(task_spec, "commit",
                       doc_text(doc_at(doc_get(task_spec, "builds"), 0), "commit"));
}

static bool is_among(const struct doc *task_specs, const struct doc *wanted)
{
    DOC_EACH (task_spec, task_specs) {
        if (doc_text_is(task_spec, "kind", doc_text(wanted, "kind")) &&
            doc_text_is(task_spec, "pool", doc_text(wanted, "pool")) &&
            text_equal(first_commit(task_spec), first_commit(wanted)) &&
            doc_flag(task_spec, "clean") == doc_flag(wanted, "clean")) {
            return true;
        }
    }
    return false;
}

static void add_once_take(struct turn *turn, struct doc *task_spec)
{
    if (!is_among(turn->pending, task_spec) && !is_among(turn->task_specs, task_spec)) {
        doc_add(turn->task_specs, task_spec);
    }
    doc_free(task_spec);
}

static struct doc *new_task_spec(const char *kind, const struct measurements *measurements,
                                 double seconds)
{
    struct doc *task_spec = doc_new_map();
    doc_set_text(task_spec, "kind", kind);
    doc_set_text(task_spec, "pool", measurements->pool);
    if (seconds > 0) {
        doc_set_number(task_spec, "seconds", seconds);
    }
    return task_spec;
}

static void name_build(const struct turn *turn, struct doc *holder, const char *commit, bool clean,
                       int64_t copy)
{
    doc_set_text(holder, "commit", commit);
    doc_set_flag(holder, "clean", clean);
    if (copy > 0) {
        doc_set_integer(holder, "copy", copy);
    }
    struct commit_id shown = history_shown(turn->history, commit);
    if (!text_equal(shown.hex, commit)) {
        doc_set_text(holder, "shown", shown.hex);
    }
}

/* For the commit's next copy, made where `model` was. Without one, where its newest copy was. */
static struct doc *new_build_task_spec(const struct turn *turn, struct measurements *measurements,
                                       const char *commit, bool clean, const struct build *model)
{
    const struct commit_state *state = measurements_commit_state(measurements, commit);
    /* Stale outputs may be why its incremental build failed. */
    clean = clean || !doc_flag(measurements->recipe, "incremental") ||
            (state->incremental.failures > 0 && state->incremental.count == 0);
    struct doc *task_spec = new_task_spec("build", measurements, measurements->build_seconds);
    name_build(turn, task_spec, commit, clean,
               (clean ? state->clean : state->incremental).next_copy);
    model = model ? model : commit_state_newest(state, clean);
    if (model && model->builder) {
        doc_set_text(doc_set_map(task_spec, "like"), "builder", model->builder);
    }
    return task_spec;
}

void task_specs_add_build(struct turn *turn, struct measurements *measurements, const char *commit,
                          bool clean)
{
    add_once_take(turn, new_build_task_spec(turn, measurements, commit, clean, NULL));
}

void task_spec_restart(struct turn *turn, struct measurements *measurements, const char *commit,
                       bool clean)
{
    struct doc *task_spec = new_build_task_spec(turn, measurements, commit, clean, NULL);
    doc_set_flag(task_spec, "restart", true);
    add_once_take(turn, task_spec);
}

bool task_specs_build_is_pending(const struct turn *turn, const struct measurements *measurements,
                                 const char *commit)
{
    DOC_EACH (task_spec, turn->pending) {
        if (doc_text_is(task_spec, "kind", "build") &&
            doc_text_is(task_spec, "pool", measurements->pool) &&
            doc_text_is(task_spec, "commit", commit)) {
            return true;
        }
    }
    return false;
}

static bool is_past_building(const struct commit_state *state)
{
    return state->failure == FAILURE_BROKEN && !commit_state_deserves_retry(state);
}

bool task_specs_have_built(struct turn *turn, struct measurements *measurements, const char *commit)
{
    const struct commit_state *state = measurements_commit_state(measurements, commit);
    if (!state->built_clean && !is_past_building(state)) {
        task_specs_add_build(turn, measurements, commit, true);
    }
    return state->built_clean;
}

void task_specs_add_clean_build_like(struct turn *turn, struct measurements *measurements,
                                     const char *commit, const struct commit_state *model)
{
    struct doc *task_spec = new_build_task_spec(turn, measurements, commit, true,
                                                model ? commit_state_newest(model, true) : NULL);
    if (measurements_commit_state(measurements, commit)->built_clean) {
        doc_set_flag(task_spec, "remake", true);
    }
    add_once_take(turn, task_spec);
}

bool task_specs_have_matching(struct turn *turn, struct measurements *measurements, const char *one,
                              const char *other)
{
    const struct commit_state *first = measurements_commit_state(measurements, one);
    const struct commit_state *second = measurements_commit_state(measurements, other);
    if (is_past_building(first) || is_past_building(second)) {
        return false;
    }
    if (!first->built_clean && !second->built_clean) {
        task_specs_add_build(turn, measurements, one, true);
        /* Made at once, the two would come from different machines. */
        if (!turn->has_many_builders) {
            task_specs_add_build(turn, measurements, other, true);
        }
        return false;
    }
    const struct commit_state *wanted = !first->built_clean ? first
                                        : !second->built_clean
                                            ? second
                                            : commit_state_to_remake(first, second);
    if (wanted) {
        task_specs_add_clean_build_like(turn, measurements, wanted->commit.hex,
                                        wanted == first ? second : first);
    }
    return !wanted;
}

void task_specs_add_block(struct turn *turn, struct measurements *measurements,
                          const struct block_task_spec *block)
{
    static const char *const PLACEMENTS[] = {
        [SEARCH_PLACE_PREFERRED] = "preferred",
        [SEARCH_PLACE_WHILE_READY] = "while-ready",
        [SEARCH_PLACE_ONLY] = "only",
    };
    struct doc *task_spec = new_task_spec(
        "measure", measurements, measurements->launch_seconds * (double)block->launch_count);
    struct doc *builds = doc_set_list(task_spec, "builds");
    struct doc *order = doc_set_list(task_spec, "order");
    const struct build **named = memory_array(block->launch_count + 1, sizeof *named);
    for (size_t i = 0; i < block->launch_count; i++) {
        const struct commit_state *state =
            measurements_commit_state(measurements, block->commits[i]);
        const struct build *build =
            block->builds ? block->builds[i]
                          : commit_state_newest(state, block->clean || !state->incremental.count);
        assert(build);
        size_t position = 0;
        while (named[position] && named[position] != build) {
            position++;
        }
        if (!named[position]) {
            named[position] = build;
            name_build(turn, doc_add_map(builds), block->commits[i], build->clean, build->copy);
        }
        doc_add_take(order, doc_new_integer((int64_t)position));
    }
    free(named);
    if (block->placement != SEARCH_PLACE_ANYWHERE) {
        doc_set_text(task_spec, "placement", PLACEMENTS[block->placement]);
        struct doc *hosts = doc_set_list(task_spec, "hosts");
        for (size_t i = 0; i < block->host_count; i++) {
            doc_add_text(hosts, block->hosts[i]);
        }
    }
    doc_set_text(task_spec, "purpose", purpose_name(block->purpose));
    doc_set_integer(task_spec, "tag", block->tag);
    bool settled = measurements->baseline->launched &&
                   (measurements->compare->launched || measurements->compare->failure);
    doc_set_take(
        task_spec, "benchmarks",
        catalog_wanted(&measurements->catalog, block->benchmarks, block->benchmark_count, settled));
    doc_add_take(turn->task_specs, task_spec);
}

bool task_specs_block_is_pending(const struct turn *turn, const struct measurements *measurements,
                                 enum purpose purpose)
{
    const struct doc *lists[] = {turn->pending, turn->task_specs};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        DOC_EACH (task_spec, lists[i]) {
            if (doc_text_is(task_spec, "pool", measurements->pool) &&
                doc_text_is(task_spec, "purpose", purpose_name(purpose))) {
                return true;
            }
        }
    }
    return false;
}

void task_specs_add_diagnosis(struct turn *turn, struct measurements *measurements,
                              const char *commit, const struct doc *benchmarks)
{
    struct doc *task_spec = new_task_spec("diagnose", measurements, measurements->launch_seconds);
    const struct build *build = commit_state_best(measurements_commit_state(measurements, commit));
    name_build(turn, doc_add_map(doc_set_list(task_spec, "builds")), commit, build->clean,
               build->copy);
    doc_set(task_spec, "benchmarks", benchmarks);
    add_once_take(turn, task_spec);
}
