#include "common/text.h"
#include "coordinator/web/passes.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

TEST(a_pass_stands_for_its_key_in_its_own_kind_until_it_expires)
{
    struct doc *passes = doc_new_map();
    struct hash link = passes_issue(passes, PASS_LINK, "key", 0);
    int64_t end_ms = 1000 * (int64_t)PASS_LINK_SECONDS;
    ck_assert_str_eq(passes_holder(passes, PASS_LINK, link.hex, end_ms - 1), "key");
    ck_assert(!passes_holder(passes, PASS_LINK, link.hex, end_ms));
    ck_assert(!passes_holder(passes, PASS_SESSION, link.hex, 0));
    ck_assert(!passes_holder(passes, PASS_LINK, "", 0));
    ck_assert(!passes_holder(passes, PASS_LINK, NULL, 0));
    doc_free(passes);
}

TEST(what_is_stored_signs_nobody_in)
{
    struct doc *passes = doc_new_map();
    struct hash session = passes_issue(passes, PASS_SESSION, "key", 0);
    ck_assert(!strstr(scratch_keep(doc_to_json(passes, DOC_COMPACT)), session.hex));
    DOC_EACH_MEMBER (pass, passes) {
        ck_assert(!passes_holder(passes, PASS_SESSION, pass.key, 0));
        ck_assert(!text_equal(pass.key, passes_form_proof(session.hex).hex));
    }
    doc_free(passes);
}

TEST(one_pass_too_many_ends_only_that_keys_oldest_of_the_kind)
{
    struct doc *passes = doc_new_map();
    struct hash other = passes_issue(passes, PASS_SESSION, "other", 0);
    struct hash token = passes_issue(passes, PASS_TOKEN, "key", 0);
    struct hash first = passes_issue(passes, PASS_SESSION, "key", 0);
    struct hash second = passes_issue(passes, PASS_SESSION, "key", 0);
    for (int count = 2; count <= PASSES_PER_KEY; count++) {
        passes_issue(passes, PASS_SESSION, "key", 0);
    }
    ck_assert(!passes_holder(passes, PASS_SESSION, first.hex, 0));
    ck_assert(passes_holder(passes, PASS_SESSION, second.hex, 0));
    ck_assert(passes_holder(passes, PASS_TOKEN, token.hex, 0));

    passes_end_all(passes, "key");
    ck_assert_uint_eq(doc_count(passes), 1);
    ck_assert(passes_holder(passes, PASS_SESSION, other.hex, 0));
    doc_free(passes);
}

TEST(expired_passes_are_forgotten)
{
    struct doc *passes = doc_new_map();
    passes_issue(passes, PASS_TOKEN, "old", 0);
    passes_issue(passes, PASS_TOKEN, "new", 1000 * (int64_t)PASS_SECONDS);
    ck_assert_uint_eq(doc_count(passes), 1);
    doc_free(passes);
}
