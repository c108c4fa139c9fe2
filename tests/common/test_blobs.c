#include "common/blobs.h"
#include "common/files.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static struct hash add(const char *text, const char *last_used)
{
    struct error error;
    struct hash hash;
    ASSERT_OK(blobs_adopt(scratch_folder(), scratch_write("draft", text), NULL, &hash, &error));
    shell_must("touch -d '%s' %s", last_used, hash.hex);
    return hash;
}

TEST(a_damaged_draft_never_becomes_a_blob)
{
    struct error error;
    struct hash wanted = hash_bytes("right", 5);
    const char *draft = scratch_write("draft", "wrong");
    ck_assert(!blobs_adopt(scratch_folder(), draft, wanted.hex, &(struct hash){0}, &error));
    ck_assert_int_eq(blobs_size(scratch_folder(), wanted.hex), -1);
    ck_assert(!files_exist(draft));
    ck_assert_ptr_null(blobs_path(scratch_folder(), "../lab.secret"));
}

TEST(pruning_takes_the_least_recently_used_and_spares_what_is_needed)
{
    struct hash needed = add("aaaa", "3 hours ago");
    struct hash oldest = add("bbbb", "2 hours ago");
    struct hash newer = add("cccc", "1 hour ago");
    struct table keep = {0};
    table_put(&keep, needed.hex, NULL);
    ck_assert_int_eq(blobs_prune(scratch_folder(), 8, &keep, 0), 8);
    ck_assert_int_eq(blobs_size(scratch_folder(), oldest.hex), -1);
    ck_assert_int_eq(blobs_size(scratch_folder(), newer.hex), 4);
    ck_assert_int_eq(blobs_prune(scratch_folder(), 0, &keep, 3600 * 1000), 8);
    ck_assert_int_eq(blobs_prune(scratch_folder(), 0, &keep, 0), 4);
    table_clear(&keep, NULL);
}
