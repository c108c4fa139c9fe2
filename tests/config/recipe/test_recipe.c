#include "common/files.h"
#include "common/memory.h"
#include "coordinator/config/recipe/recipe.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

/* As the coordinator checks what comes over the wire. */
static bool passes(const struct doc *recipe, struct error *error)
{
    return scratch_keep(recipe_flatten(recipe, NULL, NULL, NULL, error)) != NULL;
}

static void assert_reads_as(const char *yaml, const char *json)
{
    struct error error;
    struct doc *recipe = recipe_read(scratch_write("culprit.yaml", yaml), &error);
    ASSERT_OK(recipe);
    ck_assert_msg(doc_equal(recipe, json_of("%s", json)), "%s", doc_to_json(recipe, DOC_COMPACT));
    ASSERT_OK(passes(recipe, &error));
    doc_free(recipe);
}

TEST(values_get_their_type_from_their_key_not_their_looks)
{
    assert_reads_as("build: true\nincremental: Yes\nwarmup: 0\nformat: JMH\nartifacts: bench\n"
                    "env: {VERSION: 1.10, COUNTRY: no, EMPTY: }\nbench_env: [A=b=c]\nresults:\n",
                    "{'build': 'true', 'incremental': true, 'warmup': 0, 'format': 'jmh',"
                    " 'artifacts': ['bench'], 'bench_env': {'A': 'b=c'},"
                    " 'env': {'VERSION': '1.10', 'COUNTRY': 'no', 'EMPTY': ''}}");
}

TEST(a_file_saved_on_windows_reads_the_same)
{
    assert_reads_as("\xEF\xBB\xBF# title\r\n---\r\n\r\nbench: |\r\n  a\r\n  b\r\n",
                    "{'bench': 'a\\nb\\n'}");
}

TEST(a_file_that_powershell_wrote_as_utf16_reads_the_same)
{
    struct error error;
    shell_must("echo 'bench: a' | iconv -t UTF-16 >culprit.yaml");
    struct doc *recipe = recipe_read(scratch_path("culprit.yaml"), &error);
    ASSERT_OK(recipe);
    ck_assert_str_eq(doc_text(recipe, "bench"), "a");
    doc_free(recipe);
}

TEST(a_mistake_in_utf16_is_on_its_own_line)
{
    struct error error;
    shell_must("printf 'bench: a\\nbuild: b: c\\n' | iconv -t UTF-16 >culprit.yaml");
    ck_assert_ptr_null(recipe_read(scratch_path("culprit.yaml"), &error));
    ASSERT_CONTAINS(error.message, ":2: not valid YAML (mapping values");
}

TEST(digits_may_meet_where_no_comma_splits_a_number)
{
    assert_reads_as("warmup: 1\nbench: [a, 1, 2, '3,4',5]\nenv:\n  A1: 2\n  3: 4,5",
                    "{'warmup': 1, 'bench': ['a', '1', '2', '3,4', '5'],"
                    " 'env': {'A1': '2', '3': '4,5'}}");
}

TEST(placeholders_need_no_quotes)
{
    assert_reads_as("bench: [./bench, {benchmarks}]", "{'bench': ['./bench', '{benchmarks}']}");
}

TEST(anchors_and_merge_keys_work)
{
    assert_reads_as("linux: &unix {build: make, bench: a}\npools:\n  arm: {bench: b, <<: *unix}",
                    "{'linux': {'build': 'make', 'bench': 'a'},"
                    " 'pools': {'arm': {'build': 'make', 'bench': 'b'}}}");
}

static const struct {
    const char *yaml;
    const char *message;
} MISTAKES[] = {
    {"bench: a\nbiuld: make", "culprit.yaml:2: unknown key 'biuld'; did you mean 'build'?"},
    {"pools:\n  arm:\n    Bench: a", ":3: pools.arm.Bench: unknown key 'Bench'; did you mean"},
    {"bench: a\n\nbench_timeout: 90", ":3: bench_timeout: '90' is not a duration (it has no unit)"},
    {"bench: a\nbench: b", ":2: 'bench' is already set on line 1"},
    {"bench: echo time: 1 ms", ":1: not valid YAML"},
    {"bench: 'open\nbuild: make\n", ":1: not valid YAML"},
    {"artifacts:\n  - a\n  - ../b", ":3: artifacts[1]: '../b' is outside the checkout"},
    {"artifacts: *bench", "put quotes around"},
    {"build: ! grep x y", "begins with !"},
    {"%TAG !a! tag:a\n---\nbench: a", ":1: tags mean nothing here; remove the %TAG line"},
    {"bench: [a]\n...\n%TAG !a! tag:a\n---\n", ":3: tags mean nothing here"},
    {"format: gobench", "unknown value 'gobench'"},
    {"bench: a\n---\nbuild: b", ":3: a second document"},
    {"bench: a\nbuild: caf\xe9 x\n", ":2: "},
    {"```yaml\nbench: a\n```", ":1: not valid YAML: remove the ``` lines"},
    {"bench: a\nenv:\n\tA: 1", ":3: not valid YAML: indent with spaces"},
    {"# note\nOur recipe\n\nbench: a\n", ":2: not valid YAML: begin a title or a note with #"},
    {"warmup: 1\nbuild:\xC2\xA0make\nbench: a", ":2: not valid YAML: it holds a no-break space"},
    {"bench: a\nbuild: make\xC2\xA0-j", ":2: it holds a no-break space"},
    {"bench: a\nenv: {RATIO: 0,5}", ":2: the comma before '5' begins another value"},
    {"bench: [./b, --sizes=1,2]", "the comma before '2'"},
    {"bench: a\nsetup: make", "unknown key 'setup' here; indent it under 'harness'"},
    {"just words", "expected lines of `key: value`"},
    {"env: [A]", "expected NAME=VALUE"},
    {"linux: {windows: {}}", "unknown key 'windows'"},
    {"bench: [[[[[[[[[[[[[[[[[[[[[[[[a]]]]]]]]]]]]]]]]]]]]]]]]", "nested more than"},
    {"a: &a [x,x,x,x,x,x,x,x,x]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a,*a]\n"
     "c: &c [*b,*b,*b,*b,*b,*b,*b,*b,*b]\nd: &d [*c,*c,*c,*c,*c,*c,*c,*c,*c]\n"
     "e: &e [*d,*d,*d,*d,*d,*d,*d,*d,*d]\nf: [*e,*e,*e,*e,*e,*e,*e,*e,*e]",
     "aliases written out"},
    {"bench: &self [*self]", "refers to no anchor"},
};

TEST_ROUNDS(a_mistake_is_named_with_its_line, COUNT_OF(MISTAKES))
{
    struct error error;
    ck_assert_ptr_null(recipe_read(scratch_write("culprit.yaml", MISTAKES[_i].yaml), &error));
    ASSERT_CONTAINS(error.message, MISTAKES[_i].message);
    ck_assert_int_eq(error.kind, ERROR_INPUT);
}

static const struct {
    const char *command;
    const char *message;
} EXCESSES[] = {
    {"yes '#' | head -c 4194305", "larger than the limit"},
    {"echo bench:; yes -- '- a' | head -n 200000", "more than 200000 values"},
    {"printf 'bench: %0102401d' 0", "longer than 100 KiB"},
    {"printf 'env: {%0257d: a}' 0", "at most 256 bytes"},
    {"printf 'a: &a %0100000d\\nb: [' 0; yes '*a, ' | head -n 90", "8 MiB"},
};

TEST_ROUNDS(what_passes_a_limit_is_refused_by_name, COUNT_OF(EXCESSES))
{
    struct error error;
    shell_must("(%s) >culprit.yaml", EXCESSES[_i].command);
    ck_assert_ptr_null(recipe_read(scratch_path("culprit.yaml"), &error));
    ASSERT_CONTAINS(error.message, EXCESSES[_i].message);
}

TEST(results_without_a_format_are_not_passed_over)
{
    struct error error;
    const struct doc *recipe = json_of("{'bench': 'a', 'results': 'out.json'}");
    ck_assert_ptr_null(recipe_resolve(recipe, NULL, NULL, NULL, &error));
    ASSERT_CONTAINS(error.message, "how to read out.json; give --format");
}

TEST(repositories_are_found_from_the_files_folder)
{
    struct error error;
    scratch_write("code/file", "");
    const char *path = scratch_write("lab/a.yaml", "repo: ../code\nharness: {repo: 'git@host:b'}");
    struct doc *recipe = recipe_read(path, &error);
    ASSERT_OK(recipe);
    const char *expected = scratch_keep(files_real_path(scratch_path("code")));
    ck_assert_str_eq(doc_text(recipe, "repo"), expected);
    ck_assert_str_eq(doc_text(doc_get(recipe, "harness"), "repo"), "git@host:b");
    doc_free(recipe);
}

TEST(later_parts_win_and_maps_merge)
{
    struct error error;
    const struct doc *recipe =
        json_of("{'build': 'make', 'bench': 'a', 'warmup': 2, 'env': {'A': '1', 'B': '1'},"
                " 'windows': {'bench': 'b', 'warmup': 3, 'build': ''},"
                " 'pools': {'arm': {'bench': 'c', 'env': {'B': '2'}}}}");
    struct doc *flat =
        recipe_resolve(recipe, json_of("{'env': {'C': '3'}}"), "windows", "arm", &error);
    ASSERT_OK(flat);
    ck_assert_str_eq(doc_text(flat, "bench"), "c");
    ck_assert_int_eq(doc_integer(flat, "warmup", 0), 3);
    ck_assert_double_eq(doc_number(flat, "build_timeout", 0), 4 * 3600);
    ck_assert(doc_equal(doc_get(flat, "env"), json_of("{'A': '1', 'B': '2', 'C': '3'}")));
    ck_assert(!doc_get(flat, "build") && !doc_get(flat, "format") && !doc_get(flat, "pools"));
    ck_assert_str_eq(doc_text(doc_get(recipe, "env"), "B"), "1");
    doc_free(flat);
}

TEST(a_recipe_from_the_wire_meets_the_same_rules)
{
    struct error error;
    ASSERT_OK(passes(NULL, &error));
    ck_assert(!passes(json_of("{'warmup': -1}"), &error));
    ck_assert(!passes(json_of("{'bench_timeout': 0}"), &error));
    ck_assert(!passes(json_of("{'bench': [1]}"), &error));
    ck_assert(!passes(json_of("[]"), &error));
    ck_assert_ptr_null(recipe_resolve(json_of("{'build': 'make'}"), NULL, NULL, NULL, &error));
    ASSERT_CONTAINS(error.message, "--bench");
}
