#include "coordinator/jobs/measurements.h"
#include "tests/jobs/rehearsal.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static const char *by_turns(int commit, const char *wanted)
{
    return wanted ? wanted : commit % 2 ? "odd" : "even";
}

static const char *always_by_turns(int commit, const char *wanted)
{
    (void)wanted;
    return by_turns(commit, NULL);
}

static size_t count_builds_to_match(const struct rehearsal *rehearsal)
{
    size_t count = 0;
    DOC_EACH (task_spec, rehearsal->task_specs) {
        count += doc_get(task_spec, "like") != NULL;
    }
    return count;
}

static const char *advice_after_naming_the_culprit(struct rehearsal *rehearsal)
{
    const struct doc *report = rehearse(rehearsal);
    ck_assert_str_eq(doc_text_or(doc_at(doc_get(report, "culprits"), 0), "commit", ""),
                     repository_id(rehearsal->repository, REHEARSAL_CULPRIT));
    return scratch_keep(doc_to_json(doc_get(report, "advice"), DOC_COMPACT));
}

TEST_ROUNDS(one_more_build_brings_a_culprit_and_its_parent_to_one_machine, 4)
{
    struct rehearsal rehearsal = {.builder = by_turns,
                                  .restarts = _i % 2,
                                  .noise = 0.02,
                                  .recipe = _i / 2 ? "{'incremental': true}" : NULL};
    ck_assert_str_eq(advice_after_naming_the_culprit(&rehearsal), "[]");
    ck_assert_uint_eq(count_builds_to_match(&rehearsal), 1);
}

TEST(builds_that_cannot_be_made_on_one_machine_are_used_with_a_warning)
{
    struct rehearsal rehearsal = {.builder = always_by_turns};
    ASSERT_CONTAINS(advice_after_naming_the_culprit(&rehearsal),
                    "could not be built on one machine");
    ck_assert_uint_eq(count_builds_to_match(&rehearsal), 2 * (size_t)BUILDS_MAX_REMAKES);
}

TEST(builds_match_on_one_machine_within_a_day_or_where_nothing_is_compiled)
{
    struct build first = {.builder = "one", .made_ms = 1000};
    struct build other = {.builder = "one", .made_ms = 1000 + BUILDS_MATCH_MS};
    ck_assert(builds_match(&first, &other));
    other.made_ms++;
    ck_assert(!builds_match(&other, &first));
    ck_assert(!builds_match(&first, &(struct build){.builder = "two", .made_ms = 1000}));
    ck_assert(builds_match(&first, &(struct build){0}));
}
