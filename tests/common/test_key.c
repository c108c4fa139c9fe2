#include <stdlib.h>

#include "common/key.h"
#include "common/memory.h"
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
    shell_must("iconv -t UTF-16 clean.key > powershell.key");
    ASSERT_OK(key_file_read(scratch_path("powershell.key"), &read, &error));
    ck_assert_mem_eq(&read, &written, sizeof read);
}

static const char *const DAMAGES[][2] = {
    {"head -c -9", "`secret` is missing or damaged"},
    {"sed 's/key: 1/key: 2/'", "newer Culprit"},
    {"sed 's/key: 1/key: \"1\"/'", "`culprit-key` is damaged"},
    {"sed 's/:7$//'", "`address`: 'tcp://127.0.0.1' is not tcp://HOST:PORT"},
    {"sed 's/:7$/:70000/'", "is not tcp://HOST:PORT"},
    {"sed 's|tcp://|&http://|'", "is not tcp://HOST:PORT"},
    {"head -n 0", "is empty"},
    {"head -n 1", "not a key file"},
    {"head -c 70000 /dev/zero", "limit of 64 KiB"},
};

TEST_ROUNDS(a_damaged_key_file_names_the_cause, COUNT_OF(DAMAGES))
{
    struct error error;
    struct key_file read;
    write_key();
    shell_must("%s <clean.key >damaged.key", DAMAGES[_i][0]);
    ck_assert(!key_file_read(scratch_path("damaged.key"), &read, &error));
    ASSERT_CONTAINS(error.message, DAMAGES[_i][1]);
}
