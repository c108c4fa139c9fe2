#include "coordinator/store/culprits.h"
#include "coordinator/store/evidence.h"
#include "coordinator/store/job_list.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/sql.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static struct store *open_store(const char *name)
{
    struct error error;
    shell_must("mkdir -p %s", name);
    struct store *store = store_open(scratch_path("%s", name), &error);
    ASSERT_OK(store);
    return store;
}

static int64_t add_job(struct store *store, const char *members)
{
    int64_t job = store_add_job(store, NULL);
    store_save_head(store, json_of("{'job': %d, %s}", (int)job, members));
    return job;
}

static size_t count_listed(struct store *store, const char *filters)
{
    return doc_count(doc_get(scratch_keep(store_list_jobs(store, json_of("%s", filters))), "jobs"));
}

TEST(only_what_was_committed_survives)
{
    struct error error;
    struct store *store = open_store("lab");
    add_job(store, "'status': 'queued'");
    ASSERT_OK(store_commit(store, &error));
    add_job(store, "'status': 'queued'");
    store_close(store);

    store = open_store("lab");
    ck_assert_uint_eq(count_listed(store, "{}"), 1);
    store_close(store);
}

TEST(a_second_observation_for_one_task_fails_the_whole_commit)
{
    struct error error;
    struct store *store = open_store("lab");
    int64_t job = add_job(store, "'status': 'running'");
    store_add_observation(store, job, json_of("{}"),
                          (struct observation_origin){.task = 7, .attempt = 1});
    ASSERT_OK(store_commit(store, &error));
    ck_assert(store_has_result(store, 7, 1));
    ck_assert(!store_has_result(store, 7, 2));
    store_add_observation(store, job, json_of("{}"),
                          (struct observation_origin){.task = 7, .attempt = 2});
    ck_assert(!store_commit(store, &error));
    store_close(store);
}

/* Ends a job that blames the commit, and gives how many suspects that adds to the repository's. */
static size_t blame(struct store *store, const char *repository, const char *commit,
                    const char *change)
{
    int64_t job = add_job(store, "'status': 'found'");
    store_save_report(store, job,
                      json_of("{'culprits': [{'commit': '%s',"
                              " 'effects': [{'benchmark': 'parse', 'change': '%s'}]}]}",
                              commit, change),
                      repository, "default");
    return doc_count(scratch_keep(store_new_suspects(store, job)));
}

TEST(a_culprit_is_a_new_suspect_once_in_each_repository)
{
    struct error error;
    struct store *store = open_store("lab");
    ck_assert_uint_eq(blame(store, "upstream", "aa", "regression"), 1);
    ck_assert_uint_eq(blame(store, "upstream", "aa", "regression"), 0);
    ck_assert_uint_eq(blame(store, "fork", "aa", "regression"), 1);
    ck_assert_uint_eq(blame(store, "upstream", "bb", "regression"), 1);
    ck_assert_uint_eq(blame(store, "upstream", "cc", "improvement"), 0);
    ck_assert_uint_eq(doc_count(scratch_keep(store_suspects(store, "upstream"))), 2);
    ASSERT_OK(store_commit(store, &error));
    store_close(store);
}

TEST(a_newer_store_is_refused_and_left_as_it_was)
{
    struct error error;
    struct store *store = open_store("lab");
    sql_write(store, "PRAGMA user_version = 999", NULL);
    ASSERT_OK(store_commit(store, &error));
    store_close(store);
    const char *before = shell_must("cksum lab/culprit.db");

    ck_assert_ptr_null(store_open(scratch_path("lab"), &error));
    ASSERT_CONTAINS(error.message, "upgrade Culprit");
    ck_assert_str_eq(shell_must("cksum lab/culprit.db"), before);
}

TEST(a_file_that_is_no_database_is_refused_and_left_as_it_was)
{
    struct error error;
    scratch_write("lab/culprit.db",
                  "These are somebody's notes, and far more than a header's worth "
                  "of them, so that SQLite takes a look at the file.\n");
    ck_assert_ptr_null(store_open(scratch_path("lab"), &error));
    ASSERT_CONTAINS(error.message, "culprit.db");
    ASSERT_CONTAINS(shell_must("cat lab/culprit.db"), "somebody's notes");
}

TEST(filters_are_text_and_never_sql)
{
    struct store *store = open_store("lab");
    int64_t job = add_job(store, "'status': 'found', 'team': 'jit'");
    add_job(store, "'status': 'queued', 'team': 'gc'");
    store_add_term(store, job, "benchmark", "Parse%_All");
    store_add_term(store, job, "commit", "abcdef0123");
    ck_assert_uint_eq(count_listed(store, "{'team': 'jit'}"), 1);
    ck_assert_uint_eq(count_listed(store, "{'team': 'x\\u0027 OR 1=1 --'}"), 0);
    ck_assert_uint_eq(count_listed(store, "{'benchmark': 'parse%'}"), 1);
    ck_assert_uint_eq(count_listed(store, "{'benchmark': 'p%l'}"), 0);
    ck_assert_uint_eq(count_listed(store, "{'commit': 'ABCD'}"), 1);
    ck_assert_uint_eq(count_listed(store, "{'limit': 1}"), 1);
    store_close(store);
}

TEST(forgetting_old_jobs_spares_those_that_have_not_ended)
{
    struct error error;
    struct store *store = open_store("lab");
    int64_t old = add_job(store, "'status': 'found', 'ended': 100");
    int64_t open = add_job(store, "'status': 'queued'");
    add_job(store, "'status': 'found', 'ended': 300");
    store_add_observation(store, old, json_of("{}"),
                          (struct observation_origin){.task = 1, .attempt = 1});
    store_add_term(store, old, "blob", "stale");
    store_add_term(store, open, "blob", "needed");

    ck_assert_uint_eq(store_forget_jobs(store, 200), 1);
    ck_assert_uint_eq(count_listed(store, "{}"), 2);
    ck_assert(!store_has_result(store, 1, 1));
    ck_assert(doc_equal(scratch_keep(store_needed_blobs(store)), json_of("['needed']")));
    ASSERT_OK(store_commit(store, &error));
    store_close(store);
}

TEST(an_open_job_keeps_its_artifact_when_the_shared_build_is_replaced_or_forgotten)
{
    struct store *store = open_store("lab");
    int64_t open = add_job(store, "'status': 'running'");
    store_save_build(store, "old", "f", "a", json_of("{'time': 100}"));
    store_add_observation(store, open, json_of("{}"),
                          (struct observation_origin){.build_key = "old", .artifact = "a"});
    store_save_build(store, "old", "f", "b", json_of("{'time': 150}"));
    store_save_build(store, "new", "f", "c", json_of("{'time': 300}"));

    store_forget_builds(store, 200);
    struct stored_observations left = store_load_family(store, "f");
    ck_assert_uint_eq(left.count, 1);
    ck_assert_str_ne(left.items->build_key, "old");
    stored_observations_clear(&left);
    ck_assert(doc_equal(scratch_keep(store_needed_blobs(store)), json_of("['a']")));
    store_close(store);
}

TEST(a_backup_holds_what_is_still_in_the_write_ahead_log)
{
    struct error error;
    struct store *store = open_store("lab");
    add_job(store, "'status': 'queued'");
    ASSERT_OK(store_commit(store, &error));
    shell_must("mkdir copy");
    ASSERT_OK(store_backup(scratch_path("lab"), scratch_path("copy"), &error));
    ASSERT_OK(store_check(scratch_path("copy"), &error));
    struct store *copy = open_store("copy");
    ck_assert_uint_eq(count_listed(copy, "{}"), 1);
    store_close(copy);
    store_close(store);
}
