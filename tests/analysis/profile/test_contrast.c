#include "coordinator/analysis/profile/contrast.h"
#include "coordinator/results/profiles/profiles.h"
#include "tests/support/test.h"

static struct doc *encoded(const char *folded)
{
    struct profile profile;
    struct error error;
    profile_init(&profile);
    ASSERT_OK(profiles_read(&profile, folded, strlen(folded), &error));
    struct doc *stored = profile_encode(&profile);
    profile_clear(&profile);
    return stored;
}

TEST(the_start_of_a_harness_that_runs_for_a_fixed_time_is_no_gainer)
{
    struct doc *before = encoded("main;start 9000\nmain;test_parse;scan 1000\n");
    struct doc *after =
        encoded("main;start 9000\nmain;test_parse;scan 500\nmain;test_parse;copy 500\n");
    struct contrast contrast;
    contrast_init(&contrast, before, after, 2, "tests/t.py::test_parse[large]");
    ck_assert_uint_eq(contrast.gainer_count, 1);
    ck_assert_str_eq(contrast.functions[0].function->name, "copy");
    contrast_clear(&contrast);
    doc_free(after);
    doc_free(before);
}
