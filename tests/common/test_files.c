#include "common/files.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

TEST(removing_a_tree_does_not_follow_links)
{
    struct error error;
    const char *kept = scratch_write("outside/kept", "x");
    shell_must("mkdir -p tree/locked && ln -s ../outside tree/link && "
               "touch tree/locked/\"$(printf 'a\\377')\" && chmod 500 tree/locked");
    ASSERT_OK(files_remove(scratch_path("tree"), &error));
    ck_assert(!files_exist(scratch_path("tree")));
    ck_assert(files_exist(kept));
}

TEST(an_endless_file_is_refused_at_the_limit)
{
    struct error error;
    struct buffer out = {0};
    ck_assert(!files_read("/dev/zero", 100000, &out, &error));
    ASSERT_CONTAINS(error.message, "limit of 100000 bytes");
    ck_assert_uint_eq(out.size, 0);
    buffer_clear(&out);
}
