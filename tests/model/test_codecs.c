/* What the store holds must read as the structs that were written. */
#include <math.h>

#include "coordinator/model/observation.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

static const char *const SPECS[] = {
    "{'kind': 'build', 'pool': 'x', 'commit': 'c', 'clean': false}",
    "{'kind': 'build', 'pool': 'x', 'seconds': 2.5, 'commit': 'c', 'clean': true, 'copy': 2,"
    " 'shown': 's', 'like': {'builder': 'b'}, 'remake': true, 'restart': true, 'again': true}",
    "{'kind': 'measure', 'pool': 'x', 'builds': [{'commit': 'a', 'clean': true},"
    " {'commit': 'b', 'clean': true, 'copy': 1}], 'order': [1, 0, 0, 1], 'placement': 'only',"
    " 'hosts': ['h'], 'purpose': 'confirmation', 'tag': 3, 'benchmarks': [{'glob': 'p*'}]}",
    "{'kind': 'diagnose', 'pool': 'x', 'builds': [{'commit': 'a', 'clean': true}],"
    " 'benchmarks': []}",
};

TEST_ROUNDS(a_task_spec_is_written_as_it_was_read, sizeof SPECS / sizeof *SPECS)
{
    const struct doc *stored = json_of("%s", SPECS[_i]);
    struct task_spec *read = task_spec_decode(stored);
    struct task_spec *written = task_spec_new(read);
    ck_assert_str_eq(json_text(written->stored), json_text(stored));
    task_spec_free(written);
    task_spec_free(read);
}

static const char *const OBSERVATIONS[] = {
    "{'kind': 'build', 'pool': 'x', 'agent': 'a', 'seconds': 2.5, 'commit': 'c', 'clean': true,"
    " 'copy': 1, 'outcome': 'built', 'content': 'h', 'installed': ['f'], 'builder': 'b',"
    " 'time': 7, 'made_ms': 7500, 'cached': true, 'stale': true, 'restart': true, 'remake': true}",
    "{'kind': 'block', 'pool': 'x', 'agent': 'a', 'seconds': 2.5, 'host': 'h', 'purpose': 'revert',"
    " 'tag': 2, 'series': [{'benchmark': 'b', 'metric': 'm', 'unit': 'u', 'better': 'higher',"
    " 'main': true, 'filters_parameters': true}], 'launches': [{'commit': 'c', 'clean': true,"
    " 'status': 'ok', 'warmup': true, 'seconds': 0.5, 'values': [1.5]}, {'commit': 'c',"
    " 'clean': true, 'status': 'timeout', 'seconds': 0.5, 'reason': 'r', 'log': 'l',"
    " 'values': [null]}], 'audit': {}}",
    "{'kind': 'diagnosis', 'pool': 'x', 'commit': 'c', 'ok': false, 'output': 'o'}",
    "{'kind': 'suspect', 'commit': 'c'}",
    "{'kind': 'fatal', 'reason': 'r', 'log': 'l'}",
};

TEST_ROUNDS(an_observation_is_written_as_it_was_read, sizeof OBSERVATIONS / sizeof *OBSERVATIONS)
{
    const struct doc *stored = json_of("%s", OBSERVATIONS[_i]);
    struct observation *read = observation_decode(stored);
    struct doc *written = observation_encode(read);
    ck_assert_str_eq(json_text(written), json_text(stored));
    doc_free(written);
    observation_free(read);
}

TEST(an_older_store_and_a_short_row_are_filled_in)
{
    struct observation *build = observation_decode(json_of("{'kind': 'build', 'time': 7}"));
    ck_assert_int_eq(build->build.made_ms, 7000);
    ck_assert_int_eq(build->build.ref.copy, 0);
    observation_free(build);
    struct observation *block = observation_decode(
        json_of("{'kind': 'block', 'series': [{}, {}], 'launches': [{'values': [1]}]}"));
    ck_assert_int_eq(block->block.launches->status, LAUNCH_FAILED);
    ck_assert_double_nan(block->block.launches->values[1]);
    observation_free(block);
}
