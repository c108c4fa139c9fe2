#include "coordinator/config/members/members.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static struct key enroll(struct member member)
{
    struct error error;
    struct key_file issued;
    ASSERT_OK(members_init(scratch_folder(), &error));
    ASSERT_OK(members_enroll(scratch_folder(), &member, "tcp://127.0.0.1:1", &issued, &error));
    return issued.secret;
}

TEST(a_member_is_known_by_its_key_until_it_is_revoked)
{
    struct error error;
    struct key secret = enroll((struct member){.name = "ann", .team = "jit"});
    struct key key = key_public(&secret);
    struct members members = {0};
    ck_assert(members_refresh(&members, scratch_folder()));
    ck_assert_str_eq(members_with_key(&members, key.hex)->team, "jit");
    ck_assert_int_ne(shell_run("grep -r %s keys", secret.hex).code, 0);

    ASSERT_OK(members_revoke(scratch_folder(), "ann", &error));
    members_refresh(&members, scratch_folder());
    ck_assert_ptr_null(members_with_key(&members, key.hex));
    members_clear(&members);
}

TEST(an_expired_key_is_unknown)
{
    enroll((struct member){.kind = MEMBER_AGENT, .name = "a1", .pool = "p", .expires_ms = 1});
    struct members members = {0};
    members_refresh(&members, scratch_folder());
    ck_assert_ptr_null(members_named(&members, "a1"));
    members_clear(&members);
}

TEST(a_name_cannot_be_taken_twice_or_leave_the_folder)
{
    struct error error;
    struct key_file issued;
    struct member member = {.name = "ann", .team = "jit"};
    enroll(member);
    ck_assert(!members_enroll(scratch_folder(), &member, "tcp://h:1", &issued, &error));
    ASSERT_CONTAINS(error.message, "already enrolled");
    ck_assert(!members_revoke(scratch_folder(), "../lab", &error));
    ck_assert_int_eq(error.kind, ERROR_INPUT);
}

TEST(a_damaged_file_does_not_lock_the_others_out)
{
    enroll((struct member){.name = "ann", .team = "jit"});
    scratch_write("keys/bad.json", "{");
    struct members members = {0};
    members_refresh(&members, scratch_folder());
    ck_assert_ptr_nonnull(members_named(&members, "ann"));
    members_clear(&members);
}

TEST(a_file_that_cannot_be_read_just_now_revokes_nobody)
{
    enroll((struct member){.name = "ann", .team = "jit"});
    struct members members = {0};
    members_refresh(&members, scratch_folder());
    shell_must("rm keys/ann.json && mkdir keys/ann.json");
    ck_assert(members_refresh(&members, scratch_folder()));
    ck_assert_ptr_nonnull(members_named(&members, "ann"));
    members_clear(&members);
}

TEST(a_copy_of_a_members_file_does_not_outlive_its_revoking)
{
    struct error error;
    enroll((struct member){.name = "ann", .team = "jit"});
    shell_must("cp keys/ann.json keys/ann.old.json");
    ASSERT_OK(members_revoke(scratch_folder(), "ann", &error));
    struct members members = {0};
    members_refresh(&members, scratch_folder());
    ck_assert_ptr_null(members_named(&members, "ann"));
    members_clear(&members);
}

TEST(files_that_an_editor_has_saved_read_alike)
{
    struct error error;
    struct key before, after;
    enroll((struct member){.name = "ann", .team = "jit"});
    ASSERT_OK(members_lab_secret(scratch_folder(), &before, &error));
    shell_must(
        "for file in lab.secret keys/ann.json; do "
        "(printf '\\357\\273\\277\\r\\n'; sed 's/$/\\r/' $file) >saved; mv saved $file; done");
    ASSERT_OK(members_lab_secret(scratch_folder(), &after, &error));
    ck_assert_str_eq(after.hex, before.hex);
    ASSERT_OK(member_read(scratch_path("keys/ann.json"), &(struct member){0}, &error));

    shell_must("echo %s | iconv -t UTF-16 >lab.secret", before.hex);
    ASSERT_OK(members_lab_secret(scratch_folder(), &after, &error));
    ck_assert_str_eq(after.hex, before.hex);
}
