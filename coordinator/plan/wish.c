#include "coordinator/plan/wish.h"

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

static void name_build(const struct turn *turn, struct doc *holder, const char *commit, bool clean)
{
    doc_set_text(holder, "commit", commit);
    doc_set_flag(holder, "clean", clean);
    struct commit_id shown = history_shown(turn->history, commit);
    if (!text_equal(shown.hex, commit)) {
        doc_set_text(holder, "shown", shown.hex);
    }
}

void wish_build(struct turn *turn, struct notebook *notebook, const char *commit, bool clean)
{
    struct doc *wish = new_wish("build", notebook, notebook->build_seconds);
    name_build(turn, wish, commit,
               clean || !doc_flag(notebook->recipe, "incremental") ||
                   notebook_standing(notebook, commit)->needs_clean);
    add_once_take(turn, wish);
}

bool wish_have_built(struct turn *turn, struct notebook *notebook, const char *commit)
{
    const struct standing *standing = notebook_standing(notebook, commit);
    if (!standing->built_clean && standing->trouble != TROUBLE_BROKEN) {
        wish_build(turn, notebook, commit, true);
    }
    return standing->built_clean;
}

void wish_clean_build_like(struct turn *turn, struct notebook *notebook, const char *commit,
                           const struct standing *model)
{
    struct doc *wish = new_wish("build", notebook, notebook->build_seconds);
    name_build(turn, wish, commit, true);
    if (model && model->clean.builder) {
        struct doc *like = doc_set_map(wish, "like");
        doc_set_text(like, "builder", model->clean.builder);
        doc_set_integer(like, "time", model->clean.time);
    }
    add_once_take(turn, wish);
}

bool wish_have_matching(struct turn *turn, struct notebook *notebook, const char *one,
                        const char *other)
{
    const struct standing *first = notebook_standing(notebook, one);
    const struct standing *second = notebook_standing(notebook, other);
    if (first->trouble == TROUBLE_BROKEN || second->trouble == TROUBLE_BROKEN) {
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

static size_t position_among(const struct doc *builds, const char *commit)
{
    size_t position = 0;
    while (position < doc_count(builds) &&
           !doc_text_is(doc_at(builds, position), "commit", commit)) {
        position++;
    }
    return position;
}

void wish_block(struct turn *turn, struct notebook *notebook, const struct block_wish *block)
{
    struct doc *wish =
        new_wish("measure", notebook, notebook->launch_seconds * (double)block->launch_count);
    struct doc *builds = doc_set_list(wish, "builds");
    struct doc *order = doc_set_list(wish, "order");
    for (size_t i = 0; i < block->launch_count; i++) {
        const char *commit = block->commits[i];
        size_t position = position_among(builds, commit);
        if (position == doc_count(builds)) {
            name_build(turn, doc_add_map(builds), commit,
                       block->clean || !notebook_standing(notebook, commit)->built_incrementally);
        }
        doc_add_take(order, doc_new_integer((int64_t)position));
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
    name_build(turn, doc_add_map(doc_set_list(wish, "builds")), commit,
               notebook_standing(notebook, commit)->built_clean);
    doc_set(wish, "benchmarks", benchmarks);
    add_once_take(turn, wish);
}
