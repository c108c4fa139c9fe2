#include "common/text.h"
#include "coordinator/server/forge/comment.h"
#include "coordinator/server/forge/thread.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static struct doc *new_thread(void)
{
    return scratch_keep(
        thread_new(json_of("{'repo': 'a/b', 'place': 'issues/1'}"), "key", "token"));
}

static bool add(struct doc *thread, const char *arch, const char *benchmark)
{
    return thread_add_alert(
        thread,
        json_of("{'requests': [{'baseline': '1111111', 'compare': '2222222', 'arch': '%s',"
                " 'benchmarks': [{'benchmark': '%s', 'change': 'regression'}]}]}",
                arch, benchmark),
        NULL);
}

static const char *text_of(const struct doc *thread, const struct doc *jobs, const char *settings)
{
    return scratch_keep(comment_text(thread, jobs, json_of("%s", settings)));
}

TEST(rows_join_the_entry_that_waits_for_their_platform_and_count_once)
{
    struct doc *thread = new_thread();
    const struct doc *entries = doc_get(thread, "entries");
    ck_assert(add(thread, "x64", "a") && add(thread, "x64", "b") && add(thread, "arm64", "a"));
    ck_assert_uint_eq(doc_count(entries), 2);
    doc_set_integer(doc_at(entries, 0), "job", 1);
    ck_assert(!add(thread, "x64", "b"));
    ck_assert(add(thread, "x64", "c"));
    ck_assert_uint_eq(doc_count(entries), 3);
}

TEST(ranges_past_the_limit_of_a_comment_are_reported)
{
    struct doc *thread = new_thread();
    for (int i = 0; i <= THREAD_MAX_ENTRIES; i++) {
        add(thread, scratch_keep(text_format("%d", i)), "a");
    }
    ck_assert_uint_eq(doc_count(doc_get(thread, "entries")), THREAD_MAX_ENTRIES);
    ASSERT_CONTAINS(text_of(thread, NULL, "{}"), "at most 200 jobs");
}

TEST(people_are_mentioned_only_if_configured_and_only_for_a_culprit)
{
    static const char settings[] = "{'github': {'mention': ['one', '@acme/perf']}}";
    const struct doc *found = json_of("[{'job': 1, 'kind': 'bisect', 'status': 'found'}]");
    const struct doc *running = json_of("[{'job': 1, 'kind': 'bisect', 'status': 'running'}]");
    ck_assert_ptr_null(strchr(text_of(new_thread(), found, "{}"), '@'));
    ck_assert_ptr_null(strchr(text_of(new_thread(), running, settings), '@'));
    ASSERT_CONTAINS(text_of(new_thread(), found, settings), "cc @one @acme/perf");
}

TEST(a_row_that_was_not_understood_stays_text)
{
    struct doc *thread = new_thread();
    ck_assert_ptr_null(text_of(thread, NULL, "{}"));
    thread_add_note(thread, "no numbers", "` @all\n# <img src=x>");
    const char *line = strstr(text_of(thread, NULL, "{}"), "- `no numbers` in `` ` @all");
    ck_assert_ptr_nonnull(line);
    ck_assert_str_eq(strchr(line, '\n') - 3, " ``\n");
}

TEST(a_huge_answer_fits_and_keeps_its_verdict)
{
    struct doc *thread = new_thread();
    struct doc *jobs =
        json_of("[{'job': 1, 'kind': 'bisect', 'status': 'found', 'verdict': 'The verdict.',"
                " 'culprits': [{'commit': '3333333', 'effects': []}]}]");
    struct doc *effects = doc_get(doc_at(doc_get(doc_at(jobs, 0), "culprits"), 0), "effects");
    for (int i = 0; i < 2000; i++) {
        const char *name = scratch_keep(text_format("μ%0200d", i));
        doc_add(effects, json_of("{'benchmark': '%s', 'ratio': 2, 'change': 'regression'}", name));
        thread_add_note(thread, "no numbers", name);
    }
    const char *text = text_of(thread, jobs, "{'web': {'url': 'https://lab.example'}}");
    ck_assert_uint_le(strlen(text), COMMENT_MAX_BYTES);
    ck_assert_uint_gt(strlen(text), COMMENT_MAX_BYTES / 2);
    ck_assert(text_starts(text, "<!-- culprit:token -->\n"));
    ck_assert_int_lt(strstr(text, "The verdict.") - text, 100);
    ASSERT_CONTAINS(text, "Not understood");
    ASSERT_CONTAINS(text, "[job 1](<https://lab.example/jobs/1>)");
}

TEST(a_failed_builds_log_is_linked_and_is_quoted_only_if_the_lab_says_so)
{
    const struct doc *jobs = json_of(
        "[{'job': 3, 'status': 'failed', 'error': {'message': 'broken', 'log': 'hunter2'}}]");
    const char *text = text_of(new_thread(), jobs, "{'web': {'url': 'https://lab.example'}}");
    ASSERT_CONTAINS(text, "https://lab.example/jobs/3/logs");
    ck_assert_ptr_null(strstr(text, "hunter2"));
    ASSERT_CONTAINS(text_of(new_thread(), jobs, "{}"), "`culprit logs 3`");
    ASSERT_CONTAINS(text_of(new_thread(), jobs, "{'github': {'quote_logs': true}}"), "hunter2");
}
