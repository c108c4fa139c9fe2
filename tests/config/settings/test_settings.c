#include "coordinator/config/settings/settings.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

TEST(a_lab_gets_its_defaults_and_projects)
{
    struct error error;
    scratch_write("lab.yaml", "listen: tcp://127.0.0.1:7700\nhalf_life: 2h\n"
                              "teams:\n  jit: {share: 3}\n  libraries:\n"
                              "alerts:\n  - match: {configs: {RunKind: micro}}\n    project: a\n");
    scratch_write("projects/a.yaml", "bench: ./a");
    scratch_write("projects/.#a.yaml", "{{{");
    scratch_write("projects/a.yaml~", "{{{");
    struct doc *settings = settings_read(scratch_folder(), &error);
    ASSERT_OK(settings);
    const struct doc *teams = doc_get(settings, "teams");
    ck_assert_double_eq(doc_number(doc_get(teams, "jit"), "share", 0), 3);
    ck_assert_double_eq(doc_number(doc_get(teams, "libraries"), "share", 0), 1);
    ck_assert_double_eq(doc_number(settings, "half_life", 0), 7200);
    ck_assert_double_eq(doc_number(settings, "lease", 0), 30);
    ck_assert_ptr_null(doc_get(settings, "retention"));
    ck_assert_uint_eq(doc_count(doc_get(settings, "projects")), 1);
    ck_assert_uint_eq(doc_count(doc_get(settings, "alerts")), 1);
    doc_free(settings);
}

TEST(a_bad_edit_is_reported_with_its_file_and_line)
{
    struct error error;
    scratch_write("lab.yaml", "teams:\n  jit:\n    share: 1,5\n");
    ck_assert_ptr_null(settings_read(scratch_folder(), &error));
    ASSERT_CONTAINS(error.message, "lab.yaml:3: teams.jit.share: '1,5' is not a number");

    scratch_write("lab.yaml", "listen: lab1:7700\n");
    ck_assert_ptr_null(settings_read(scratch_folder(), &error));
    ASSERT_CONTAINS(error.message, "tcp://HOST:PORT");

    scratch_write("lab.yaml", "");
    scratch_write("projects/a.yaml", "\nbnech: ./a");
    ck_assert_ptr_null(settings_read(scratch_folder(), &error));
    ASSERT_CONTAINS(error.message, "projects/a.yaml:2: unknown key 'bnech'");
}

TEST(a_folder_without_settings_is_not_a_lab)
{
    struct error error;
    ck_assert_ptr_null(settings_read(scratch_folder(), &error));
    ASSERT_CONTAINS(error.message, "culprit lab init");
}
