#include <stdlib.h>

#include "common/key.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static struct key_file write_key(void)
{
    struct key_file file = {"user", "Ada", "tcp://127.0.0.1:7", key_new_secret(), key_new_secret()};
    struct buffer text = {0};
    key_file_format(&file, &text);
    scratch_write("clean.key", buffer_text(&text));
    buffer_clear(&text);
    return file;
}

TEST(a_key_file_survives_being_mailed_and_saved_on_windows)
{
    struct error error;
    struct key_file written = write_key();
    shell_must("(printf '\\357\\273\\277Here is your key:\\n\\n'; sed 's/^secret/  Secret/' "
               "clean.key) | sed 's/$/ \\r/' > mailed.key");
    struct key_file read;
    ASSERT_OK(key_file_read(scratch_path("mailed.key"), &read, &error));
    ck_assert_mem_eq(&read, &written, sizeof read);
}

TEST(a_damaged_key_file_names_the_cause)
{
    struct error error;
    struct key_file read;
    write_key();
    shell_must("head -c -9 clean.key > cut.key; sed 's/key: 1/key: 2/' clean.key > newer.key");
    ck_assert(!key_file_read(scratch_path("cut.key"), &read, &error));
    ASSERT_CONTAINS(error.message, "`secret` is missing or damaged");
    ck_assert(!key_file_read(scratch_path("newer.key"), &read, &error));
    ASSERT_CONTAINS(error.message, "newer Culprit");
    ck_assert(!key_file_read(scratch_write("empty.key", ""), &read, &error));
    ASSERT_CONTAINS(error.message, "not a key file");
}
