#include "common/memory.h"
#include "coordinator/server/forge/post.h"
#include "coordinator/server/forge/slash.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const struct {
    const char *action;
    const char *author;
    const char *sender;
    const char *text;
    const char *taken_as;
} COMMENTS[] = {
    {"created", "Monitor[bot]", "Monitor[bot]", "table", "alert"},
    {"created", "stranger", "stranger", "table", "nothing"},
    {"edited", "monitor[bot]", "stranger", "table", "nothing"},
    {"edited", "stranger", "monitor[bot]", "table", "nothing"},
    {"deleted", "monitor[bot]", "monitor[bot]", "table", "nothing"},
    {"created", "member", "member", "<!-- culprit:1 -->\\n/culprit bisect", "nothing"},
    {"created", "member", "member", "Again:\\r\\n/culprit bisect\\r\\n", "command"},
    {"edited", "member", "member", "/culprit bisect", "alert"},
    {"created", "member", "member", "> /culprit bisect", "alert"},
    {"created", "member", "member", "```\\n/culprit bisect\\n```", "alert"},
    {"created", "member", "member", "````\\n```\\n/culprit bisect\\n```\\n````", "alert"},
    {"created", "member", "member", "<!-- To start one:\\n/culprit bisect\\n-->", "alert"},
    {"created", "member", "member", "```\\n~~~\\n```\\n/culprit bisect", "command"},
    {"created", "member", "member", "> Is it real?\\n\\n/culprit bisect\\n-- \\nby mail",
     "command"},
    {"created", "monitor[bot]", "monitor[bot]", "/culprit bisect", "alert"},
    {"created", "stranger", "stranger", "/culprit bisect", "nothing"},
};

static const char *taken_as(const struct doc *payload)
{
    struct post post;
    const struct doc *settings = json_of("{'senders': ['monitor[bot]'], 'people': ['member']}");
    const struct doc *admitted = post_from_event(FORGE_KINDS, "issue_comment", payload, &post)
                                     ? scratch_keep(post_admit(&post, settings))
                                     : NULL;
    return !admitted ? "nothing" : doc_get(admitted, "command") ? "command" : "alert";
}

static struct doc *payload_of(size_t row, const char *repo)
{
    return json_of(
        "{'action': '%s', 'repository': {'full_name': '%s'}, 'issue': {'number': 1},"
        " 'comment': {'id': 5, 'user': {'login': '%s'}, 'body': '%s'}, 'sender': {'login': '%s'}}",
        COMMENTS[row].action, repo, COMMENTS[row].author, COMMENTS[row].text, COMMENTS[row].sender);
}

TEST_ROUNDS(only_listed_logins_are_listened_to, COUNT_OF(COMMENTS))
{
    ck_assert_str_eq(taken_as(payload_of(_i, "acme/rt")), COMMENTS[_i].taken_as);
}

TEST(a_repository_cannot_lead_to_another_path_of_the_api)
{
    ck_assert_str_eq(taken_as(payload_of(0, "acme/..")), "nothing");
    ck_assert_str_eq(taken_as(payload_of(0, "acme/rt/x")), "nothing");
    ck_assert_str_eq(taken_as(payload_of(0, "acme/rt?x")), "nothing");
}

TEST(a_command_takes_revisions_and_the_searchs_flags)
{
    struct error error;
    struct doc *command = scratch_keep(slash_parse(
        "/culprit bisect `v1`...v2 --benchmark \"A.B(x: 1)\" --expect=10% --pool arm\nthanks",
        &error));
    ASSERT_OK(command);
    ck_assert(doc_equal(
        command, json_of("{'baseline': 'v1', 'compare': 'v2', 'merge_base': true, 'pool': 'arm',"
                         " 'options': {'benchmarks': ['A.B(x: 1)'], 'expect': 0.1}}")));
}

static const char *const BAD_COMMANDS[][2] = {
    {"/culprit comapre", "did you mean compare?"},
    {"/culprit compare main", "not the id of a commit"},
    {"/culprit lab revoke", "no command 'lab'"},
    {"/culprit bisect a b --bench true", "--bench"},
    {"/culprit bisect a b --env A=B", "--env"},
    {"/culprit bisect a b --benchmark=--list", "dash"},
    {"/culprit bisect a b --benchmark 'open", "not closed"},
    {"/culprit bisect a", "two revisions"},
};

TEST_ROUNDS(a_command_cannot_send_code_and_a_bad_one_is_explained, COUNT_OF(BAD_COMMANDS))
{
    struct error error;
    ck_assert_ptr_null(slash_parse(BAD_COMMANDS[_i][0], &error));
    ASSERT_CONTAINS(error.message, BAD_COMMANDS[_i][1]);
}
