#include "common/text.h"
#include "coordinator/store/culprits.h"
#include "coordinator/store/job_list.h"
#include "coordinator/store/jobs.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static struct store *open_store(void)
{
    struct error error;
    struct store *store = store_open(scratch_folder(), &error);
    ASSERT_OK(store);
    return store;
}

static int64_t add_job(struct store *store, const char *commit, const char *benchmark)
{
    int job = (int)store_add_job(store, NULL);
    store_save_head(store,
                    json_of("{'job':%d,'status':'found','alert':{'title':'A%d'}}", job, job));
    store_save_report(store, job,
                      json_of("{'benchmarks':[{'benchmark':'%s'}],'culprits':[{'commit':'%s',"
                              "'effects':[{'benchmark':'%s','change':'regression'}]}]}",
                              benchmark, commit, benchmark),
                      "repository", "pool");
    return job;
}

static const char *jobs_in(const struct doc *holder)
{
    struct buffer numbers = {0};
    DOC_EACH (job, doc_get(holder, "jobs")) {
        buffer_format(&numbers, "%d ", (int)doc_integer(job, "job", 0));
    }
    return scratch_keep(buffer_release(&numbers));
}

static const char *listed(struct store *store, const char *filters)
{
    struct doc *page = store_list_jobs(store, json_of("%s", filters));
    const char *numbers = jobs_in(page);
    doc_free(page);
    return numbers;
}

TEST(a_culprit_is_listed_once_with_all_its_jobs_where_it_was_last_blamed)
{
    struct store *store = open_store();
    add_job(store, "aa", "parse");
    add_job(store, "bb", "parse");
    add_job(store, "aa", "dump");
    struct doc *first = store_list_culprits(store, json_of("{'limit':1}"));
    const struct doc *culprit = doc_at(doc_get(first, "culprits"), 0);
    ck_assert_str_eq(doc_text(culprit, "commit"), "aa");
    ck_assert_str_eq(jobs_in(culprit), "3 1 ");
    ck_assert_str_eq(doc_text(doc_get(doc_at(doc_get(culprit, "jobs"), 1), "alert"), "title"),
                     "A1");

    int before = (int)doc_integer(first, "next", 0);
    struct doc *second = store_list_culprits(store, json_of("{'limit':1,'before':%d}", before));
    ck_assert_str_eq(jobs_in(doc_at(doc_get(second, "culprits"), 0)), "2 ");
    ck_assert(!doc_get(second, "next"));
    doc_free(first);
    doc_free(second);
    store_close(store);
}

/* Rare and common names take different queries. */
TEST_ROUNDS(a_part_of_a_name_finds_its_jobs_in_any_case, 2)
{
    struct store *store = open_store();
    add_job(store, "aa", "Json.Parse");
    add_job(store, "aa", "Xml.Read");
    int64_t job = add_job(store, "aa", "json.dump");
    add_job(store, "aa", "100%_x");
    for (int count = 0; count < _i * 40000; count++) {
        store_add_term(store, job, "benchmark", scratch_keep(text_format("json.%d", count)));
    }
    ck_assert_str_eq(listed(store, "{'benchmark':'JSON'}"), "3 1 ");
    ck_assert_str_eq(listed(store, "{'benchmark':'JSON','before':3}"), "1 ");
    ck_assert_str_eq(listed(store, "{'benchmark':'json','status':'failed'}"), "");
    ck_assert_str_eq(listed(store, "{'benchmark':'%_'}"), "4 ");
    ck_assert_str_eq(listed(store, "{'benchmark':'absent'}"), "");
    store_close(store);
}
