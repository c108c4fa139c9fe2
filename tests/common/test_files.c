#include <sys/socket.h>
#include <unistd.h>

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
    ck_assert(!files_read("/dev/zero", 100 << 10, &out, &error));
    ASSERT_CONTAINS(error.message, "limit of 100 KiB");
    ck_assert_uint_eq(out.size, 0);
    buffer_clear(&out);
}

TEST(a_tree_deeper_than_a_path_is_long_can_be_removed)
{
    struct error error;
    shell_must("mkdir -p tree/$(yes a-long-name-for-a-folder | head -n 600 | tr '\\n' /)");
    ASSERT_OK(files_remove(scratch_path("tree"), &error));
    ck_assert(!files_exist(scratch_path("tree")));
}

TEST(a_backslash_in_a_name_makes_no_further_folder)
{
    struct error error;
    ASSERT_OK(files_make_folder(scratch_path("top/a\\b"), &error));
    ck_assert_str_eq(shell_must("ls top"), "a\\b");
}

TEST(the_standard_input_may_be_a_socket)
{
    struct error error;
    struct buffer out = {0};
    int ends[2];
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    ck_assert_int_eq(write(ends[1], "text", 4), 4);
    close(ends[1]);
    dup2(ends[0], STDIN_FILENO);
    ASSERT_OK(files_read_input(4, &out, &error));
    ck_assert_str_eq(buffer_text(&out), "text");
    buffer_clear(&out);
}
