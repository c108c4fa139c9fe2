#include <cmark-gfm-core-extensions.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/report.h"
#include "tests/report/jobs.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

static const char *markdown_take(struct doc *jobs, size_t limit_bytes)
{
    struct buffer out = {0};
    report_markdown(jobs, limit_bytes, &out);
    doc_free(jobs);
    return scratch_keep(buffer_release(&out));
}

/* Through GitHub's own parser, with raw HTML let through so that it would show. */
static const char *rendered(const char *markdown)
{
    cmark_gfm_core_extensions_ensure_registered();
    cmark_parser *parser = cmark_parser_new(CMARK_OPT_UNSAFE);
    static const char *const EXTENSIONS[] = {"table", "autolink", "strikethrough"};
    for (size_t at = 0; at < COUNT_OF(EXTENSIONS); at++) {
        cmark_parser_attach_syntax_extension(parser, cmark_find_syntax_extension(EXTENSIONS[at]));
    }
    cmark_parser_feed(parser, markdown, strlen(markdown));
    cmark_node *root = cmark_parser_finish(parser);
    char *html = cmark_render_html(root, CMARK_OPT_UNSAFE, NULL);
    cmark_node_free(root);
    cmark_parser_free(parser);
    return scratch_keep(html);
}

/* The tags alone, but for those of code: a name may stand in a span or be escaped. */
static const char *outline(const char *ending, const char *text)
{
    struct doc *job = jobs_make(ending, 5);
    jobs_poison(job, text);
    struct buffer tags = {0};
    for (const char *at = rendered(markdown_take(job, 0)); (at = strchr(at, '<')); at++) {
        if (!text_starts(at, "<code") && !text_starts(at, "</code")) {
            buffer_add(&tags, at, strcspn(at, ">") + 1);
        }
    }
    return scratch_keep(buffer_release(&tags));
}

TEST(the_verdict_comes_first_and_the_alert_stands_beside_our_figure)
{
    const char *text = markdown_take(jobs_make("found", 16), 0);
    ck_assert(text_starts(text, "**Found.** 37e0ee4d48 made parse 23% slower."));
    ASSERT_CONTAINS(text, "| **+23.4%** | +37.0% |");
    ASSERT_CONTAINS(text, "#### Not reproduced");
    ASSERT_CONTAINS(text, "[#328](https://example.org/o/r/pull/328)");
    ASSERT_CONTAINS(text, "culprit bisect b23201b 684e18c --build 'make -j2'");
    ASSERT_CONTAINS(rendered(text),
                    "<code>Text.Json.Tests.Reader&lt;Int32&gt;.Deep(Size: 1)</code>");
}

static const char *const ATTEMPTS[] = {
    (JOBS_HOSTILE), "# title",  "- item",          "1. item",       "> quote",   "a | b \\| c",
    "```\n<b>",     "~~gone~~", "www.example.org", "a@example.org", "`a` ``b``", "---",
    "[a]: b",       "\\",       "</details><b>",   "    code",      "`a``<b>`",  "` `<b>` `",
};

TEST_ROUNDS(users_text_adds_no_markup, COUNT_OF(ATTEMPTS))
{
    const char *harmless = scratch_keep(text_format("%0*d", (int)strlen(ATTEMPTS[_i]), 0));
    for (size_t at = 0; at < JOBS_ENDING_COUNT; at++) {
        const char *plain = outline(JOBS_ENDINGS[at], harmless);
        const char *tried = outline(JOBS_ENDINGS[at], ATTEMPTS[_i]);
        while (*plain && *plain == *tried) {
            plain++;
            tried++;
        }
        ck_assert_msg(*plain == *tried, "%s: %.200s in place of %.200s", JOBS_ENDINGS[at], tried,
                      plain);
    }
}

TEST(prose_mentions_nobody_and_refers_to_no_issue)
{
    struct doc *job = jobs_make("found", 1);
    doc_set_text(doc_at(doc_get(job, "culprits"), 0), "title", "Thank @someone, see #12, GH-13");
    const char *html = rendered(markdown_take(job, 0));
    ASSERT_CONTAINS(html, "someone");
    ck_assert(!strstr(html, "@someone") && !strstr(html, "#12") && !strstr(html, "GH-13"));
}

TEST(a_limit_takes_rows_and_leaves_the_verdict_and_the_command)
{
    const char *text = markdown_take(jobs_make("found", 2000), 60000);
    ck_assert_uint_le(strlen(text), 60000);
    ck_assert_uint_gt(strlen(text), 50000);
    ck_assert(text_starts(text, "**Found.**"));
    ASSERT_CONTAINS(text, "rows left out for length");
    ASSERT_CONTAINS(text, "To repeat it");
}

TEST(every_limit_is_kept)
{
    for (size_t limit = 1; limit < 3000; limit += 97) {
        ck_assert_uint_le(strlen(markdown_take(jobs_make("found", 30), limit)), limit);
    }
}

TEST(several_jobs_list_all_verdicts_before_any_detail)
{
    struct doc *jobs = doc_new_list();
    doc_add_take(jobs, jobs_make("found", 1));
    doc_add_take(jobs, jobs_make("not-reproduced", 1));
    const char *text = markdown_take(jobs, 0);
    const char *second = strstr(text, "- **Not reproduced on linux-x64.**");
    ck_assert(second && second < strstr(text, "### Job"));
}

TEST(a_long_comparison_puts_regressions_first_and_folds_what_stayed)
{
    const char *text = markdown_take(jobs_make("compared", 200), 0);
    const char *last_regression = strstr(text, "(Size: 150)");
    const char *missing = strstr(text, "(Size: 3)");
    const char *improvement = strstr(text, "(Size: 2)");
    const char *fold = strstr(text, "<details>");
    ck_assert(last_regression && last_regression < missing && missing < improvement);
    ck_assert(improvement < fold && fold < strstr(text, "(Size: 1)"));
}

TEST(a_command_longer_than_the_limit_goes_before_the_rows_do)
{
    struct doc *job = jobs_make("found", 16);
    doc_set_format(job, "command", "culprit %070000d", 0);
    const char *text = markdown_take(job, 60000);
    ASSERT_CONTAINS(text, "(Size: 15)");
    ck_assert(!strstr(text, "To repeat it"));
}

TEST(commands_in_advice_are_code)
{
    struct doc *job = jobs_make("cancelled", 1);
    doc_add_text(doc_set_list(job, "advice"), "Run `culprit logs 7 | less` to see.");
    ASSERT_CONTAINS(rendered(markdown_take(job, 0)),
                    "Run <code>culprit logs 7 | less</code> to see.");
}
