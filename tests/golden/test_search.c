/* The search in one seeded world of each scenario. */
#include "tests/analysis/search/scenarios.h"
#include "tests/golden/golden.h"
#include "tests/support/test.h"

TEST(the_search_decides_as_recorded)
{
    for (size_t at = 0; at < SCENARIOS_COUNT; at++) {
        struct trial trial;
        trial_init(&trial, &SCENARIOS[at], 1);
        struct trial_score score = trial_judge(&trial);
        golden_print("%s: right %.4g, wrong %g, builds %g, runs %.6g, cost %.6g\n",
                     SCENARIOS[at].name, score.right, score.wrong, score.builds, score.runs,
                     score.cost);
        trial_clear(&trial);
    }
    golden_check("search");
}
