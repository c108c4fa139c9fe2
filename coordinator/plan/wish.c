#include "coordinator/plan/wish.h"

#include <assert.h>

#include "common/memory.h"
#include "common/text.h"

static const char *first_commit(const struct doc *wish)
{
    return doc_text_or(wish, "commit", doc_text(doc_at(doc_get(wish, "builds"), 0), "commit"));
}

static bool is_among(const struct doc *wishes, const struct doc *wanted)
{
    DOC_EACH (wish, wishes) {
        if (doc_text_is(wish, "kind", doc_text(wanted, "kind")) &&
            doc_text_is(wish, "pool", doc_text(wanted, "pool")) &&
            text_equal(first_commit(wish), first_commit(wanted)) &&
            doc_flag(wish, "clean") == doc_flag(wanted, "clean")) {
            return true;
        }
    }
    return false;
}

static void add_once_take(struct turn *turn, struct doc *wish)
{
    if (!is_among(turn->pending, wish) && !is_among(turn->wishes, wish)) {
        doc_add(turn->wishes, wish);
    }
    doc_free(wish);
}

static struct doc *new_wish(const char *kind, const struct notebook *notebook, double seconds)
{
    struct doc *wish = doc_new_map();
    doc_set_text(wish, "kind", kind);
    doc_set_text(wish, "pool", notebook->pool);
    if (seconds > 0) {
        doc_set_number(wish, "seconds", seconds);
    }
    return wish;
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
static struct doc *new_build_wish(const struct turn *turn, struct notebook *notebook,
                                  const char *commit, bool clean, const struct build *model)
{
    const struct standing *standing = notebook_standing(notebook, commit);
    /* Stale outputs may be why its incremental build failed. */
    clean = clean || !doc_flag(notebook->recipe, "incremental") ||
            (standing->incremental.failures > 0 && standing->incremental.count == 0);
    struct doc *wish = new_wish("build", notebook, notebook->build_seconds);
    name_build(turn, wish, commit, clean,
               (clean ? standing->clean : standing->incremental).next_copy);
    model = model ? model : standing_newest(standing, clean);
    if (model && model->builder) {
        doc_set_text(doc_set_map(wish, "like"), "builder", model->builder);
    }
    return wish;
}

void wish_build(struct turn *turn, struct notebook *notebook, const char *commit, bool clean)
{
    add_once_take(turn, new_build_wish(turn, notebook, commit, clean, NULL));
}

void wish_restart(struct turn *turn, struct notebook *notebook, const char *commit, bool clean)
{
    struct doc *wish = new_build_wish(turn, notebook, commit, clean, NULL);
    doc_set_flag(wish, "restart", true);
    add_once_take(turn, wish);
}

bool wish_build_is_pending(const struct turn *turn, const struct notebook *notebook,
                           const char *commit)
{
    DOC_EACH (wish, turn->pending) {
        if (doc_text_is(wish, "kind", "build") && doc_text_is(wish, "pool", notebook->pool) &&
            doc_text_is(wish, "commit", commit)) {
            return true;
        }
    }
    return false;
}

static bool is_past_building(const struct standing *standing)
{
    return standing->trouble == TROUBLE_BROKEN && !standing_deserves_retry(standing);
}

bool wish_have_built(struct turn *turn, struct notebook *notebook, const char *commit)
{
    const struct standing *standing = notebook_standing(notebook, commit);
    if (!standing->built_clean && !is_past_building(standing)) {
        wish_build(turn, notebook, commit, true);
    }
    return standing->built_clean;
}

void wish_clean_build_like(struct turn *turn, struct notebook *notebook, const char *commit,
                           const struct standing *model)
{
    struct doc *wish =
        new_build_wish(turn, notebook, commit, true, model ? standing_newest(model, true) : NULL);
    if (notebook_standing(notebook, commit)->built_clean) {
        doc_set_flag(wish, "remake", true);
    }
    add_once_take(turn, wish);
}

bool wish_have_matching(struct turn *turn, struct notebook *notebook, const char *one,
                        const char *other)
{
    const struct standing *first = notebook_standing(notebook, one);
    const struct standing *second = notebook_standing(notebook, other);
    if (is_past_building(first) || is_past_building(second)) {
        return false;
    }
    if (!first->built_clean && !second->built_clean) {
        wish_build(turn, notebook, one, true);
        /* Made at once, the two would come from different machines. */
        if (!turn->has_many_builders) {
            wish_build(turn, notebook, other, true);
        }
        return false;
    }
    const struct standing *wanted = !first->built_clean    ? first
                                    : !second->built_clean ? second
                                                           : standing_to_remake(first, second);
    if (wanted) {
        wish_clean_build_like(turn, notebook, wanted->commit.hex, wanted == first ? second : first);
    }
    return !wanted;
}

void wish_block(struct turn *turn, struct notebook *notebook, const struct block_wish *block)
{
    static const char *const PLACEMENTS[] = {
        [SEARCH_PLACE_PREFERRED] = "preferred",
        [SEARCH_PLACE_WHILE_READY] = "while-ready",
        [SEARCH_PLACE_ONLY] = "only",
    };
    struct doc *wish =
        new_wish("measure", notebook, notebook->launch_seconds * (double)block->launch_count);
    struct doc *builds = doc_set_list(wish, "builds");
    struct doc *order = doc_set_list(wish, "order");
    const struct build **named = memory_array(block->launch_count + 1, sizeof *named);
    for (size_t i = 0; i < block->launch_count; i++) {
        const struct standing *standing = notebook_standing(notebook, block->commits[i]);
        const struct build *build =
            block->builds ? block->builds[i]
                          : standing_newest(standing, block->clean || !standing->incremental.count);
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
        doc_set_text(wish, "placement", PLACEMENTS[block->placement]);
        struct doc *hosts = doc_set_list(wish, "hosts");
        for (size_t i = 0; i < block->host_count; i++) {
            doc_add_text(hosts, block->hosts[i]);
        }
    }
    doc_set_text(wish, "purpose", purpose_name(block->purpose));
    doc_set_integer(wish, "tag", block->tag);
    bool settled =
        notebook->baseline->launched && (notebook->compare->launched || notebook->compare->trouble);
    doc_set_take(
        wish, "benchmarks",
        catalog_wanted(&notebook->catalog, block->benchmarks, block->benchmark_count, settled));
    doc_add_take(turn->wishes, wish);
}

bool wish_block_is_pending(const struct turn *turn, const struct notebook *notebook,
                           enum purpose purpose)
{
    const struct doc *lists[] = {turn->pending, turn->wishes};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        DOC_EACH (wish, lists[i]) {
            if (doc_text_is(wish, "pool", notebook->pool) &&
                doc_text_is(wish, "purpose", purpose_name(purpose))) {
                return true;
            }
        }
    }
    return false;
}

void wish_diagnosis(struct turn *turn, struct notebook *notebook, const char *commit,
                    const struct doc *benchmarks)
{
    struct doc *wish = new_wish("diagnose", notebook, notebook->launch_seconds);
    const struct build *build = standing_best(notebook_standing(notebook, commit));
    name_build(turn, doc_add_map(doc_set_list(wish, "builds")), commit, build->clean, build->copy);
    doc_set(wish, "benchmarks", benchmarks);
    add_once_take(turn, wish);
}
