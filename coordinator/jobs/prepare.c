#include "common/text.h"
#include "coordinator/history/source.h"
#include "coordinator/jobs/plan.h"

static bool pin_harness(const char *mirrors, const struct doc *input, struct doc *pins,
                        struct error *error)
{
    const struct doc *recipe = doc_get(input, "recipe");
    const struct doc *harness = doc_get(recipe, "harness");
    if (!harness) {
        return true;
    }
    struct source source = {
        .repo = doc_text(harness, "repo"),
        .local = doc_flag(input, "local"),
        .submodule_urls = doc_get(recipe, "submodule_urls"),
    };
    if (!source.repo) {
        return error_set(error, ERROR_INPUT, "the recipe's `harness` needs a `repo`");
    }
    const char *revision = doc_text_or(harness, "rev", "HEAD");
    struct revision_range range = {.baseline = revision, .compare = revision};
    struct pinned pinned = {0};
    if (!source_pin(mirrors, &source, range, &pinned, error)) {
        return error_wrap(error, "the harness");
    }
    struct doc *pin = doc_set_map(pins, "harness");
    doc_set_text(pin, "repository", pinned.repository);
    doc_set_text(pin, "commit", pinned.compare.hex);
    pinned_clear(&pinned);
    return true;
}

struct doc *plan_prepare(const char *mirrors, const struct doc *input, struct error *error)
{
    const struct doc *request = doc_get(input, "request");
    const struct doc *recipe = doc_get(input, "recipe");
    struct source source = {
        .repo = doc_text(recipe, "repo"),
        .local = doc_flag(input, "local"),
        .refs = doc_get(recipe, "refs"),
        .submodule_urls = doc_get(recipe, "submodule_urls"),
        .pack = doc_text(input, "pack"),
    };
    struct revision_range range = {
        .baseline = doc_text(request, "baseline"),
        .compare = doc_text(request, "compare"),
        .merge_base = doc_flag(request, "merge_base"),
        .any_pair = doc_text_is(request, "kind", "compare"),
    };
    if (!source.repo || !range.baseline || !range.compare) {
        error_fill(error, ERROR_INPUT, "a job needs two revisions, and a `repo` in its recipe");
        return NULL;
    }
    struct pinned pinned = {0};
    if (!source_pin(mirrors, &source, range, &pinned, error)) {
        return NULL;
    }
    struct doc *pins = doc_new_map();
    doc_set_text(pins, "repository", pinned.repository);
    doc_set_text(pins, "baseline", pinned.baseline.hex);
    doc_set_text(pins, "compare", pinned.compare.hex);
    doc_set_text(pins, "commit_url", doc_text_or(recipe, "commit_url", pinned.commit_url));
    pinned_clear(&pinned);
    if (!pin_harness(mirrors, input, pins, error)) {
        doc_free(pins);
        return NULL;
    }
    return pins;
}
