#include "common/text.h"
#include "coordinator/cli/progress.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static struct doc *running_job(void)
{
    return json_of(
        "{'job': 7, 'status': 'running', 'progress': {'stage': 'searching',"
        " 'candidates': 200, 'candidates_left': 25, 'seconds_left': 300, 'fraction': 0.5},"
        " 'activity': [{'kind': 'build', 'commits': ['%040d'], 'agent': 'b1', 'seconds': 3,"
        " 'log': 'first\\ncc \\u001b[2Jlast%0200d\\n'}]}",
        1, 0);
}

TEST(a_terminal_sees_what_is_left_and_what_is_building)
{
    struct doc *jobs = doc_new_list();
    doc_add(jobs, running_job());
    struct buffer out = {0};
    progress_draw(jobs, 2, (struct style){.columns = 100}, &out);
    ASSERT_CONTAINS(buffer_text(&out), "searching, 25 of 200 commits left, about 5m to go\n");
    ASSERT_CONTAINS(buffer_text(&out), " on b1 (5s): cc ");
    ck_assert_ptr_null(strchr(buffer_text(&out), '\x1b'));
    buffer_clear(&out);
    doc_free(jobs);
}

TEST_ROUNDS(no_line_wraps_however_narrow_the_terminal, 10)
{
    struct doc *jobs = doc_new_list();
    for (int at = 0; at < _i + 1; at++) {
        doc_add(jobs, running_job());
    }
    size_t columns = 2 + 11 * (size_t)_i;
    struct buffer out = {0};
    progress_draw(jobs, 0, (struct style){.columns = columns}, &out);
    for (char *rest = out.bytes, *line; (line = strsep(&rest, "\n"));) {
        ck_assert_uint_lt(style_width(line), columns);
    }
    buffer_clear(&out);
    doc_free(jobs);
}

TEST(a_pipe_hears_news_once_and_a_reminder_each_minute)
{
    struct doc *said = doc_new_map();
    struct buffer out = {0};
    progress_tell(running_job(), 0, said, &out);
    ASSERT_CONTAINS(buffer_text(&out), "job 7: building 0000000");
    buffer_clear(&out);
    progress_tell(running_job(), 59, said, &out);
    ck_assert_str_eq(buffer_text(&out), "");
    progress_tell(running_job(), 61, said, &out);
    ASSERT_CONTAINS(buffer_text(&out), "job 7: searching");
    buffer_clear(&out);
    doc_free(said);
}
