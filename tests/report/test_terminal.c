#include "common/memory.h"
#include "common/text.h"
#include "coordinator/report/report.h"
#include "tests/report/jobs.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const char *shown_take(struct doc *job, struct style style)
{
    struct buffer out = {0};
    report_terminal(job, style, &out);
    doc_free(job);
    return scratch_keep(buffer_release(&out));
}

static const char *shown(const char *ending, size_t benchmarks)
{
    return shown_take(jobs_make(ending, benchmarks), (struct style){0});
}

TEST(a_culprit_comes_with_its_author_effect_and_plot)
{
    const char *text = shown("found", 1);
    ASSERT_CONTAINS(text, "commit  " JOBS_CULPRIT "\n");
    ASSERT_CONTAINS(text, "Check for cycles with a hash table");
    ASSERT_CONTAINS(text, "A. Author, 2017-01-26");
    ASSERT_CONTAINS(text, "+23.4%");
    ASSERT_CONTAINS(text, "+21.5% to +25.3%");
    ASSERT_CONTAINS(text, "◆ step, • measured, × broken");
    ck_assert(!strchr(text, '\033'));
}

TEST(what_was_checked_is_one_paragraph)
{
    ck_assert(!strstr(shown("found", 1), "Checked:"));
    struct doc *job = jobs_make("found", 1);
    struct doc *checked = doc_set_list(job, "checked");
    doc_add_text(checked, "Two builds agree.");
    doc_add_text(checked, "Each ran its own\033[2J code.");
    const char *text = shown_take(job, (struct style){0});
    ASSERT_CONTAINS(text, "\nChecked: Two builds agree. Each ran its own");
    ck_assert(!strchr(text, '\033'));
}

TEST(a_range_lists_its_candidates_and_the_reason)
{
    const char *text = shown("inconclusive", 1);
    ASSERT_CONTAINS(text, "One of 2 commits:");
    ASSERT_CONTAINS(text, "Mend the build\n");
    ASSERT_CONTAINS(text, "The first of them does not build.");
}

TEST(a_failure_shows_the_end_of_its_log_without_colour_codes)
{
    ASSERT_CONTAINS(shown("failed", 1), "│ a.c:3: error: no zlib.h\n");
}

TEST(a_long_table_says_where_the_rest_is)
{
    const char *text = shown("found", 200);
    ASSERT_CONTAINS(text, "… and 142 more rows: culprit report 7 --as csv");
    ASSERT_CONTAINS(strstr(text, "along the range"), "made parse 23% slower.");
}

TEST(suggested_commands_reach_the_jobs_own_lab)
{
    struct doc *job = jobs_make("failed", 1);
    doc_update(job, json_of("{'advice':['Try `culprit resume 7`, not `culprit compare 7ab c`.']}"));
    const char *text = shown_take(job, (struct style){.reach = "--lab me.key"});
    ASSERT_CONTAINS(text, "culprit logs 7 --lab me.key\n");
    ASSERT_CONTAINS(text, "`culprit resume 7 --lab me.key`, not `culprit compare 7ab c`.");
}

TEST(an_error_reads_as_one_sentence)
{
    struct doc *job = doc_copy(json_of("{'status':'failed','error':{'message':'the end fails'}}"));
    ck_assert_str_eq(shown_take(job, (struct style){0}), "Failed · job 0\nThe end fails.\n\n");
}

TEST(a_comparison_has_every_row_and_a_column_for_each_pool)
{
    const char *text = shown("pools", 200);
    ASSERT_CONTAINS(text, "(Size: 199)");
    ASSERT_CONTAINS(text, "avx2");
    ASSERT_CONTAINS(text, "avx512");
    ASSERT_CONTAINS(text, "missing");
    ASSERT_CONTAINS(text, "\n  culprit bisect b23201b 684e18c --benchmark 'parse'\n");
}

TEST_ROUNDS(users_text_cannot_steer_the_terminal, JOBS_ENDING_COUNT)
{
    struct doc *job = jobs_make(JOBS_ENDINGS[_i], 5);
    jobs_poison(job, JOBS_HOSTILE);
    const char *text = shown_take(job, (struct style){.columns = 80});
    ck_assert(!strpbrk(text, "\033\a\r\b"));
    ck_assert(!strstr(text, "\xc2\x9b"));
    ck_assert(!strstr(text, JOBS_OVERRIDE));
}

TEST(colour_adds_codes_and_changes_no_word)
{
    const char *coloured = shown_take(jobs_make("found", 3), (struct style){.color = true});
    ck_assert(strchr(coloured, '\033'));
    struct buffer plain = {0};
    for (const char *at = coloured; *at; at++) {
        if (*at == '\033') {
            at = strchr(at, 'm');
        } else {
            buffer_add_char(&plain, *at);
        }
    }
    ck_assert_str_eq(scratch_keep(buffer_release(&plain)), shown("found", 3));
}
