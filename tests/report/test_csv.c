#include "common/memory.h"
#include "coordinator/report/report.h"
#include "tests/report/jobs.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const char *csv_take(struct doc *job)
{
    struct buffer out = {0};
    report_csv(job, &out);
    doc_free(job);
    return scratch_keep(buffer_release(&out));
}

/* As Python's reader sees the file. */
static const struct doc *read_back(const char *csv)
{
    scratch_write("table.csv", csv);
    struct outcome read = shell_run("python3 -c 'import csv, json; print(json.dumps(list("
                                    "csv.DictReader(open(\"table.csv\", newline=\"\")))))'");
    ck_assert_msg(read.json, "%s", read.err);
    return read.json;
}

TEST(a_bisect_has_rows_for_the_culprit_and_for_the_range)
{
    const struct doc *rows = read_back(csv_take(jobs_make("found", 1)));
    ck_assert_uint_eq(doc_count(rows), 2);
    ck_assert_str_eq(doc_text(doc_at(rows, 0), "commit"), JOBS_CULPRIT);
    ck_assert_str_eq(doc_text(doc_at(rows, 0), "ratio"), "1.234");
    ck_assert_str_eq(doc_text(doc_at(rows, 1), "scope"), "range");
}

TEST(several_jobs_make_one_table)
{
    struct doc *jobs = doc_new_list();
    doc_add_take(jobs, jobs_make("found", 1));
    doc_add_take(jobs, jobs_make("not-reproduced", 1));
    doc_set_integer(doc_at(jobs, 1), "job", 8);
    const struct doc *rows = read_back(csv_take(jobs));
    ck_assert_uint_eq(doc_count(rows), 3);
    ck_assert_str_eq(doc_text(doc_at(rows, 1), "job"), "7");
    ck_assert_str_eq(doc_text(doc_at(rows, 2), "job"), "8");
}

TEST(a_missing_row_has_empty_numbers)
{
    const struct doc *rows = read_back(csv_take(jobs_make("pools", 4)));
    ck_assert_str_eq(doc_text(doc_at(rows, 7), "pool"), "avx512");
    ck_assert_str_eq(doc_text(doc_at(rows, 7), "change"), "missing");
    ck_assert_str_eq(doc_text(doc_at(rows, 7), "ratio"), "");
}

static const char *const NAMES[][2] = {
    {"=1+1", "'=1+1"}, {"+1", "'+1"},     {"-2", "'-2"},          {"@SUM(1)", "'@SUM(1)"},
    {"  =1", "'  =1"}, {"a;=1", "a;'=1"}, {"a,\"b\"", "a,\"b\""}, {"größe<T>", "größe<T>"},
};

TEST_ROUNDS(no_name_becomes_a_formula_or_another_cell, COUNT_OF(NAMES))
{
    struct doc *job = jobs_make("found", 1);
    jobs_poison(job, NAMES[_i][0]);
    const struct doc *row = doc_at(read_back(csv_take(job)), 0);
    ck_assert_str_eq(doc_text(row, "benchmark"), NAMES[_i][1]);
    ck_assert_str_eq(doc_text(row, "title"), NAMES[_i][1]);
    ck_assert_str_eq(doc_text(row, "scope"), "culprit");
}

TEST(control_characters_start_no_row)
{
    struct doc *job = jobs_make("found", 1);
    jobs_poison(job, "\t=1\r\n=2");
    const struct doc *rows = read_back(csv_take(job));
    ck_assert_uint_eq(doc_count(rows), 2);
    const char *name = doc_text(doc_at(rows, 0), "benchmark");
    ck_assert(!strpbrk(name, "\t\r\n") && name[strspn(name, " ")] != '=');
}

TEST(launches_have_a_row_for_each_value_and_one_for_a_failure)
{
    const struct doc *blocks = json_of(
        "[{'entry':4,'pool':'p','agent':'a1','purpose':'search',"
        "'series':[{'benchmark':'=a,b','metric':'time','unit':'ns'},{'benchmark':'c'}],"
        "'launches':[{'commit':'aa','warmup':true,'status':'ok','seconds':0.5,'values':[1.5,null]},"
        "{'commit':'bb','status':'failed','seconds':2}]}]");
    struct buffer out = {0};
    report_launches_csv(NULL, &out);
    report_launches_csv(blocks, &out);
    ck_assert_str_eq(
        out.bytes,
        "block,launch,pool,agent,commit,purpose,status,seconds,benchmark,metric,unit,value\r\n"
        "4,1,p,a1,aa,warm-up,ok,0.5,\"'=a,b\",time,ns,1.5\r\n"
        "4,2,p,a1,bb,search,failed,2,,,,\r\n");
    buffer_clear(&out);
}
