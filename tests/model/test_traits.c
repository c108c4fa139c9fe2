#include "coordinator/model/traits.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const char *lacking(const char *required)
{
    const struct doc *traits = json_of("{'os': 'linux', 'arch': 'x64', 'cpu': 'AMD EPYC 7763',"
                                       " 'features': ['avx2', 'avx512'], 'cores': 8}");
    return scratch_keep(traits_lacking(traits, json_of("%s", required)));
}

TEST(requirements_are_met_however_they_are_spelt)
{
    ck_assert_ptr_null(lacking("{}"));
    ck_assert_ptr_null(lacking("{'os': 'linux', 'features': ['AVX-512', 'Avx2'], 'min_cores': 8}"));
    ck_assert_ptr_null(lacking("{'cpu': 'epyc'}"));
    ck_assert_ptr_null(lacking("{'cpu': 'AMD*7?63'}"));
}

TEST(an_unmet_requirement_is_named)
{
    ASSERT_CONTAINS(lacking("{'arch': 'arm64'}"), "arm64");
    ASSERT_CONTAINS(lacking("{'features': ['avx']}"), "avx");
    ASSERT_CONTAINS(lacking("{'cpu': 'Xeon'}"), "EPYC");
    ASSERT_CONTAINS(lacking("{'min_cores': 9}"), "9 cores");
}
