/* A comparison's rounds of builds follow from its stored facts alone. */
#include "tests/jobs/rehearsal.h"
#include "tests/support/test.h"

static void vary_a_little(struct rehearsed_build *build)
{
    build->factor = 1 + 0.04 * (build->serial % 3);
}

TEST(restarts_change_neither_the_rebuilds_nor_the_verdict)
{
    struct rehearsal steady = {.kind = "compare",
                               .recipe = "{'build': 'make'}",
                               .build = vary_a_little,
                               .noise = 0.01,
                               .hosts = 3};
    struct rehearsal restarted = steady;
    restarted.restarts = true;
    const struct doc *effects = doc_get(rehearse(&steady), "effects");
    ck_assert_str_eq(doc_text(doc_at(effects, 0), "change"), "regression");
    ck_assert_uint_gt(rehearsal_count_builds(&steady), 4);
    ck_assert(doc_equal(effects, doc_get(rehearse(&restarted), "effects")));
    ck_assert_uint_eq(rehearsal_count_builds(&restarted), rehearsal_count_builds(&steady));
}
