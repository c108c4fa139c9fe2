#include "common/memory.h"
#include "common/random.h"
#include "common/text.h"
#include "coordinator/report/report.h"
#include "coordinator/report/template.h"
#include "tests/report/jobs.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const char *html_take(struct doc *job)
{
    struct buffer out = {0};
    report_html(job, &out);
    doc_free(job);
    return scratch_keep(buffer_release(&out));
}

static const char *const TEMPLATES[][2] = {
    {"{{text}} {{number}} {{absent}}{{map.inner}}", "&#60;&#34;&#38; 1.5 in"},
    {"{{#list}}[{{.}}{{@number}}]{{/list}}", "[a1.5][b1.5]"},
    {"{{?list}}{{number}}{{/list}}{{^list}}no{{/list}}", "1.5"},
    {"{{#map}}{{inner}}{{number}}{{/map}}", "in"},
    {"{{^none}}{{^zero}}empty{{/zero}}{{/none}}", "empty"},
    {"{{lines}}", "a\n\nb\n"},
    {"{{braces}}", "{{number}}"},
};

TEST_ROUNDS(templates_escape_repeat_and_branch, COUNT_OF(TEMPLATES))
{
    struct buffer out = {0};
    template_render_text(
        TEMPLATES[_i][0],
        json_of("{'text':'<\\'&','number':1.5,'map':{'inner':'in'},'none':[],"
                "'list':['a','b'],'zero':0,'lines':'a\\r\\n\\r\\nb\\r\\n','braces':'{{number}}'}"),
        &out);
    ck_assert_str_eq(scratch_keep(buffer_release(&out)), TEMPLATES[_i][1]);
}

TEST(a_report_holds_the_evidence_and_loads_nothing)
{
    const char *html = html_take(jobs_make("found", 1));
    ASSERT_CONTAINS(html, "<h1>37e0ee4d48 made parse 23% slower.</h1>");
    ASSERT_CONTAINS(html, "href=\"https://example.org/o/r/commit/" JOBS_CULPRIT "\"");
    ASSERT_CONTAINS(html, "class=\"point blamed\"");
    ASSERT_CONTAINS(html, "class=\"broken\"");
    ASSERT_CONTAINS(html, "Every confirming run");
    ASSERT_CONTAINS(html, "<span class=\"added\">+call hash</span>");
    ASSERT_CONTAINS(html, "default-src 'none'");
    ck_assert(!strstr(html, " src=") && !strstr(html, "<link"));
}

TEST(a_failure_that_ends_in_a_question_gets_no_full_stop)
{
    const char *html =
        html_take(doc_copy(json_of("{'status':'failed','verdict':'no x; is it y?'}")));
    ASSERT_CONTAINS(html, "<h1>No x; is it y?</h1>");
}

TEST(a_point_in_a_submodule_does_not_link_to_the_outer_repository)
{
    struct doc *job = jobs_make("found", 1);
    struct doc *point = doc_at(doc_get(doc_at(doc_get(job, "levels"), 0), "points"), 4);
    const char *link = scratch_keep(text_format("/commit/%s", doc_text(point, "commit")));
    ASSERT_CONTAINS(html_take(doc_copy(job)), link);
    doc_set_text(point, "submodule", "lib");
    ck_assert_ptr_null(strstr(html_take(job), link));
}

TEST(a_check_calls_no_row_unclear)
{
    struct doc *job = jobs_make("checked", 1);
    doc_set_text(doc_at(doc_get(job, "benchmarks"), 0), "change", "unclear");
    ck_assert_ptr_null(strstr(html_take(job), "unclear"));
}

TEST(several_jobs_make_one_page)
{
    struct doc *jobs = doc_new_list();
    doc_add_take(jobs, jobs_make("pools", 1));
    doc_add_take(jobs, jobs_make("found", 1));
    doc_set_integer(doc_at(jobs, 1), "job", 8);
    const char *html = html_take(jobs);
    ck_assert_ptr_null(strstr(html + 1, "<!DOCTYPE"));
    ASSERT_CONTAINS(html, "<title>job 7 · job 8 · Culprit");
    ASSERT_CONTAINS(html, "href=\"#job-8\"");
    ASSERT_CONTAINS(strstr(html, "id=\"job-8\""), "dy=\"20\">b23201bb1a</text>");
}

TEST_ROUNDS(users_text_adds_no_element_or_link, JOBS_ENDING_COUNT)
{
    struct doc *job = jobs_make(JOBS_ENDINGS[_i], 5);
    jobs_poison(job, JOBS_HOSTILE);
    doc_set_text(job, "commit_url", "javascript:alert(1)//");
    const char *html = html_take(job);
    ASSERT_CONTAINS(html, "&#60;img");
    ck_assert(!strstr(html, "<img") && !strstr(html, "href="));
}

static struct doc *damaged(const struct doc *value, struct random *random)
{
    static const char *const ODD[] = {"null",   "''", "0",  "-1", "1e308",
                                      "1e-308", "[]", "{}", "[7]"};
    if (random_below(random, 12) == 0) {
        return doc_copy(doc_at(json_of("[%s]", ODD[random_below(random, COUNT_OF(ODD))]), 0));
    }
    if (doc_count(value) == 0) {
        return doc_share(value);
    }
    struct doc *copy = doc_kind(value) == DOC_LIST ? doc_new_list() : doc_new_map();
    DOC_EACH (item, value) {
        doc_add_take(copy, damaged(item, random));
    }
    DOC_EACH_MEMBER (member, value) {
        doc_set_take(copy, member.key, damaged(member.value, random));
    }
    return copy;
}

TEST_ROUNDS(every_format_survives_missing_and_odd_values, JOBS_ENDING_COUNT)
{
    struct doc *whole = jobs_make(JOBS_ENDINGS[_i], 4);
    struct random random = {(uint64_t)_i};
    for (int round = 0; round < 100; round++) {
        struct doc *job = damaged(whole, &random);
        struct buffer out = {0};
        report_terminal(job, (struct style){.columns = random_below(&random, 100)}, &out);
        report_markdown(job, random_below(&random, 2000), &out);
        report_csv(job, &out);
        report_html(job, &out);
        ck_assert_msg(!strstr(out.bytes, "(null)") && !strstr(out.bytes, "nan%"), "round %d",
                      round);
        buffer_clear(&out);
        doc_free(job);
    }
    doc_free(whole);
}
