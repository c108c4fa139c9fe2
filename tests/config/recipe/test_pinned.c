#include "common/archive.h"
#include "common/memory.h"
#include "coordinator/config/recipe/recipe.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static bool pin(const struct doc *recipe, struct error *error)
{
    scratch_write("work/bench/main.c", "inside");
    scratch_write("work/input", "inside");
    scratch_write("elsewhere/input", "outside");
    scratch_write("elsewhere/data/big", "outside");
    return recipe_pin_files(recipe, scratch_path("work"), scratch_path("pinned"), error);
}

TEST(files_keep_their_relative_path_and_those_from_outside_land_on_top)
{
    struct error error;
    ASSERT_OK(pin(json_of("{'with': ['./bench/main.c', '../elsewhere/data/', '%s']}",
                          scratch_path("elsewhere/input")),
                  &error));
    struct file archive = {0};
    ASSERT_OK(files_make_folder(scratch_path("out"), &error));
    ASSERT_OK(file_open(&archive, scratch_path("pinned"), FILE_READ, &error));
    ASSERT_OK(archive_unpack(&archive, scratch_path("out"), ARCHIVE_LIMITS, &error));
    file_close(&archive);
    ck_assert_str_eq(shell_must("cd out && grep -r . | sort"),
                     "bench/main.c:inside\ndata/big:outside\ninput:outside");
}

static const struct {
    const char *paths;
    const char *message;
} MISTAKES[] = {
    {"'absent.c'", "absent.c does not exist"},
    {"'.'", "would cover the whole checkout"},
    {"'..'", "would cover the whole checkout"},
    {"'input', '../elsewhere/input'", "would both become input"},
};

TEST_ROUNDS(a_path_that_cannot_be_pinned_is_named, COUNT_OF(MISTAKES))
{
    struct error error;
    ck_assert(!pin(json_of("{'with': [%s]}", MISTAKES[_i].paths), &error));
    ck_assert_int_eq(error.kind, ERROR_INPUT);
    ASSERT_CONTAINS(error.message, MISTAKES[_i].message);
}
