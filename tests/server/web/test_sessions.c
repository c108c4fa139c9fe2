#include "common/text.h"
#include "coordinator/server/web/sessions.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

TEST(a_session_stands_for_its_key_in_its_own_kind_until_it_expires)
{
    struct doc *sessions = doc_new_map();
    struct hash link = sessions_issue(sessions, SESSION_LINK, "key", 0);
    int64_t end_ms = 1000 * (int64_t)SESSION_LINK_SECONDS;
    ck_assert_str_eq(sessions_holder(sessions, SESSION_LINK, link.hex, end_ms - 1), "key");
    ck_assert(!sessions_holder(sessions, SESSION_LINK, link.hex, end_ms));
    ck_assert(!sessions_holder(sessions, SESSION_COOKIE, link.hex, 0));
    ck_assert(!sessions_holder(sessions, SESSION_LINK, "", 0));
    ck_assert(!sessions_holder(sessions, SESSION_LINK, NULL, 0));
    doc_free(sessions);
}

TEST(what_is_stored_signs_nobody_in)
{
    struct doc *sessions = doc_new_map();
    struct hash session = sessions_issue(sessions, SESSION_COOKIE, "key", 0);
    ck_assert(!strstr(scratch_keep(doc_to_json(sessions, DOC_COMPACT)), session.hex));
    DOC_EACH_MEMBER (stored, sessions) {
        ck_assert(!sessions_holder(sessions, SESSION_COOKIE, stored.key, 0));
        ck_assert(!text_equal(stored.key, sessions_form_proof(session.hex).hex));
    }
    doc_free(sessions);
}

TEST(one_session_too_many_ends_only_that_keys_oldest_of_the_kind)
{
    struct doc *sessions = doc_new_map();
    struct hash other = sessions_issue(sessions, SESSION_COOKIE, "other", 0);
    struct hash token = sessions_issue(sessions, SESSION_TOKEN, "key", 0);
    struct hash first = sessions_issue(sessions, SESSION_COOKIE, "key", 0);
    struct hash second = sessions_issue(sessions, SESSION_COOKIE, "key", 0);
    for (int count = 2; count <= SESSIONS_PER_KEY; count++) {
        sessions_issue(sessions, SESSION_COOKIE, "key", 0);
    }
    ck_assert(!sessions_holder(sessions, SESSION_COOKIE, first.hex, 0));
    ck_assert(sessions_holder(sessions, SESSION_COOKIE, second.hex, 0));
    ck_assert(sessions_holder(sessions, SESSION_TOKEN, token.hex, 0));

    sessions_end_all(sessions, "key");
    ck_assert_uint_eq(doc_count(sessions), 1);
    ck_assert(sessions_holder(sessions, SESSION_COOKIE, other.hex, 0));
    doc_free(sessions);
}

TEST(expired_sessions_are_forgotten)
{
    struct doc *sessions = doc_new_map();
    sessions_issue(sessions, SESSION_TOKEN, "old", 0);
    sessions_issue(sessions, SESSION_TOKEN, "new", 1000 * (int64_t)SESSION_SECONDS);
    ck_assert_uint_eq(doc_count(sessions), 1);
    doc_free(sessions);
}
