#include <stdlib.h>

#include "common/memory.h"
#include "common/text.h"
#include "tests/history/pinning.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

/* `numbers` ends in 0. */
static void assert_line(struct search_line line, const struct repository *repository,
                        const int *numbers)
{
    size_t count = 0;
    for (; numbers[count]; count++) {
        ck_assert_uint_lt(count, line.count);
        ck_assert_str_eq(line.commits[count].id, repository_id(repository, numbers[count]));
    }
    ck_assert_uint_eq(line.count, count);
}

static struct search_line only_line_inside(struct history *history, const char *commit)
{
    const struct search_line *lines = NULL;
    size_t count = 0;
    struct error error = {0};
    ASSERT_OK(history_inside(history, commit, &lines, &count, &error));
    ck_assert_uint_eq(count, 1);
    return lines[0];
}

/* 1 - 2 - 3 ----- 6 - 7
 *      \ 4 - 5 /        */
static struct repository *with_a_merge(void)
{
    struct repository *repository = repository_new("repo");
    repository_add_notes(repository, 3);
    repository_add(repository, (struct change){.parent = 2, .files = {{"side", "4", NULL}}});
    repository_write(repository, "side", "5");
    repository_add(repository, (struct change){.title = "Merge pull request #12 from x/y",
                                               .parent = 3,
                                               .merged = 5,
                                               .files = {{"side", "5", NULL}}});
    repository_add_notes(repository, 1);
    repository_finish(repository);
    return repository;
}

TEST(the_range_follows_first_parents_and_a_branch_starts_at_its_fork)
{
    struct repository *repository = with_a_merge();
    struct history *history = pinning_history(repository, NULL);
    struct search_line range = pinning_range(history, repository, 1, 7);
    assert_line(range, repository, (int[]){1, 2, 3, 6, 7, 0});
    ck_assert(range.commits[3].has_inside && !range.commits[2].has_inside);
    assert_line(only_line_inside(history, repository_id(repository, 6)), repository,
                (int[]){2, 4, 5, 0});

    struct doc *about = history_describe(history, repository_id(repository, 6));
    ck_assert_int_eq(doc_integer(about, "pull_request", 0), 12);
    ck_assert_str_eq(doc_text(about, "parent"), repository_id(repository, 3));
    doc_free(about);
    history_free(history);
}

TEST(a_baseline_on_a_branch_is_reached_through_the_second_parent)
{
    struct repository *repository = with_a_merge();
    struct history *history = pinning_history(repository, NULL);
    assert_line(pinning_range(history, repository, 4, 7), repository, (int[]){4, 5, 6, 7, 0});
    assert_line(only_line_inside(history, repository_id(repository, 6)), repository,
                (int[]){2, 3, 0});
    history_free(history);
}

TEST(a_suspect_marks_the_merge_that_brought_it_in)
{
    struct repository *repository = with_a_merge();
    struct history *history = pinning_history(repository, NULL);
    history_add_suspect(history, repository_id(repository, 4));
    struct search_line range = pinning_range(history, repository, 1, 7);
    for (size_t i = 0; i < range.count; i++) {
        ck_assert_int_eq(range.commits[i].suspect, i == 3);
    }
    ck_assert(only_line_inside(history, repository_id(repository, 6)).commits[1].suspect);
    history_free(history);
}

TEST(wrong_clocks_change_nothing)
{
    struct repository *repository = repository_new("repo");
    repository_add_notes(repository, 3);
    repository_add(repository, (struct change){.parent = 2, .files = {{"side", "4", NULL}}});
    for (int i = 0; i < 12; i++) {
        repository_add(repository, (struct change){.time = 1000 + i});
    }
    int merge = repository_add(repository, (struct change){.parent = 3, .merged = 16});
    repository_finish(repository);
    struct history *history = pinning_history(repository, NULL);
    ck_assert_uint_eq(pinning_range(history, repository, 4, merge).count, 14);
    history_free(history);
    history = pinning_history(repository, NULL);
    ck_assert_uint_eq(only_line_inside(history, repository_id(repository, merge)).count, 14);
    history_free(history);
}

TEST(a_merged_unrelated_history_has_no_base)
{
    struct repository *repository = repository_new("repo");
    repository_add_notes(repository, 2);
    repository_add(repository, (struct change){.parent = CHANGE_NO_PARENT});
    repository_add_notes(repository, 1);
    repository_add(repository, (struct change){.parent = 2, .merged = 4});
    repository_finish(repository);
    struct history *history = pinning_history(repository, NULL);
    struct search_line side = only_line_inside(history, repository_id(repository, 5));
    ck_assert(side.baseless);
    assert_line(side, repository, (int[]){3, 4, 0});
    history_free(history);
}

TEST(only_commits_that_touch_nothing_but_ignored_paths_are_unlikely)
{
    struct repository *repository = repository_new("repo");
    repository_write(repository, "src/main.c", "1");
    repository_write(repository, "docs/deep/page.txt", "2");
    repository_write(repository, "src/README.md", "3");
    repository_add(repository,
                   (struct change){.files = {{"README.md", "4", NULL}, {"src/main.c", "4", NULL}}});
    repository_write(repository, "src/main.c", NULL);
    repository_finish(repository);
    struct history *history = pinning_history(repository, json_of("['docs', '*.md']"));
    struct search_line range = pinning_range(history, repository, 1, 5);
    ck_assert(range.commits[1].unlikely && range.commits[2].unlikely);
    ck_assert(!range.commits[3].unlikely && !range.commits[4].unlikely);
    history_free(history);
}

static struct repository *bumping_to_5(const struct repository *library)
{
    struct repository *repository = repository_new("repo");
    repository_bump(repository, library, 1);
    repository_bump(repository, library, 5);
    repository_finish(repository);
    return repository;
}

TEST(a_bump_opens_into_the_same_made_up_commits_every_time)
{
    struct repository *library = repository_with_step("library", 5, 3);
    struct repository *repository = bumping_to_5(library);
    struct search_commit first = {0};
    for (int round = 0; round < 2; round++) {
        struct history *history = pinning_history(repository, NULL);
        ck_assert(pinning_range(history, repository, 1, 2).commits[1].has_inside);
        struct search_line inside = only_line_inside(history, repository_id(repository, 2));
        ck_assert_uint_eq(inside.count, 5);
        ck_assert_str_eq(inside.commits[0].id, repository_id(repository, 1));
        first = round == 0 ? inside.commits[2] : first;
        ck_assert_str_eq(inside.commits[2].id, first.id);

        struct doc *about = history_describe(history, first.id);
        ck_assert_str_eq(doc_text(about, "commit"), repository_id(library, 3));
        ck_assert_str_eq(doc_text(about, "submodule"), "lib");
        ck_assert_str_eq(doc_text(about, "title"), "Slow it down");
        doc_free(about);
        history_free(history);
    }
}

TEST(a_shallow_submodule_is_fetched_whole_to_be_searched)
{
    struct repository *repository = bumping_to_5(repository_with_step("library", 5, 3));
    shell_must("git clone -q --depth 1 \"file://$PWD/library\" repo/lib && "
               "git -C repo/lib fetch -q --depth 1 origin tag base");
    struct history *history = pinning_history(repository, NULL);
    ck_assert_uint_eq(only_line_inside(history, repository_id(repository, 2)).count, 5);
    history_free(history);
}

TEST(a_submodule_that_is_listed_twice_is_searched_once)
{
    struct repository *library = repository_with_step("library", 5, 3);
    struct repository *repository = repository_new("repo");
    repository_bump(repository, library, 1);
    char *twice = text_format("[submodule \"a\"]\r\npath = lib\r\nurl = %s\r\n"
                              "[submodule \"b\"]\r\npath = lib\r\nurl = %s\r\n",
                              repository_path(library), repository_path(library));
    repository_add(repository,
                   (struct change){.files = {{".gitmodules", twice, NULL},
                                             {"lib", NULL, repository_id(library, 5)}}});
    free(twice);
    repository_finish(repository);
    struct history *history = pinning_history(repository, NULL);
    ck_assert_uint_eq(only_line_inside(history, repository_id(repository, 2)).count, 5);
    history_free(history);
}

TEST(a_line_past_its_limit_is_refused_with_one_that_fits)
{
    struct repository *library = repository_new("library");
    for (int i = 0; i < HISTORY_MAX_SUBMODULE_COMMITS + 2; i++) {
        repository_add(library, (struct change){0});
    }
    repository_finish(library);
    struct repository *repository = repository_new("repo");
    repository_bump(repository, library, 1);
    repository_bump(repository, library, HISTORY_MAX_SUBMODULE_COMMITS + 2);
    repository_finish(repository);
    shell_must("git clone -q library repo/lib");
    struct history *history = pinning_history(repository, NULL);
    const struct search_line *lines = NULL;
    size_t count = 0;
    struct error error = {0};
    ck_assert(!history_inside(history, repository_id(repository, 2), &lines, &count, &error));
    ASSERT_CONTAINS(error.message, "in the submodule lib: there are 50001 commits");
    ASSERT_CONTAINS(error.message, shell_must("echo %.12s..", repository_id(library, 2)));
    history_free(history);
}

TEST(a_long_title_is_cut_between_characters)
{
    struct buffer title = {0};
    buffer_add_char(&title, 'x');
    while (title.size < 100000) {
        buffer_add_text(&title, "é");
    }
    struct repository *repository = repository_new("repo");
    repository_add(repository, (struct change){.title = title.bytes});
    buffer_clear(&title);
    repository_finish(repository);
    struct history *history = pinning_history(repository, NULL);
    struct doc *about = history_describe(history, repository_id(repository, 1));
    ck_assert(text_ends(doc_text(about, "title"), "éé…"));
    ck_assert_uint_eq(strlen(doc_text(about, "title")), HISTORY_MAX_TITLE_BYTES - 1 + strlen("…"));
    doc_free(about);
    history_free(history);
}

TEST(a_revert_keeps_later_changes_or_conflicts)
{
    struct repository *repository = repository_new("repo");
    repository_write(repository, "cost", "low\n");
    repository_write(repository, "cost", "high\n");
    repository_write(repository, "other", "kept\n");
    repository_write(repository, "cost", "higher\n");
    repository_finish(repository);
    struct history *history = pinning_history(repository, NULL);
    enum history_reversal outcome;
    struct commit_id reverted;
    struct error error = {0};
    ASSERT_OK(history_revert(history, repository_id(repository, 2), repository_id(repository, 3),
                             &outcome, &reverted, &error));
    ck_assert_int_eq(outcome, HISTORY_REVERTED);
    ck_assert_str_eq(
        shell_must("git -C mirrors/repo* show %s:cost %s:other", reverted.hex, reverted.hex),
        "low\nkept");
    ASSERT_OK(history_revert(history, repository_id(repository, 2), repository_id(repository, 4),
                             &outcome, &reverted, &error));
    ck_assert_int_eq(outcome, HISTORY_CONFLICTS);
    history_free(history);
}

TEST(texts_are_diffed_by_line)
{
    char *diff = history_diff_texts("mov\nadd\n", "mov\ncall\n");
    ASSERT_CONTAINS(diff, "-add\n+call\n");
    free(diff);
    diff = history_diff_texts("same\n", "same\n");
    ck_assert_str_eq(diff, "");
    free(diff);
}

static const struct {
    const char *title;
    int number;
} TITLES[] = {
    {"Rollup merge of #103 - ann:faster, r=bob", 103},
    {"Auto merge of #200 - ann:rollup-x, r=ann", 200},
    {"Merge #31 #32", 31},
    {"Merged PR 44: Speed up", 44},
    {"Merged in topic (pull request #5)", 5},
    {"Speed up (#6)", 6},
    {"Fix #7", 0},
};

TEST_ROUNDS(a_title_names_its_pull_request, COUNT_OF(TITLES))
{
    struct repository *repository = repository_new("repo");
    repository_add_notes(repository, 1);
    repository_add(repository, (struct change){.title = TITLES[_i].title});
    repository_finish(repository);
    struct history *history = pinning_history(repository, NULL);
    struct doc *about = history_describe(history, repository_id(repository, 2));
    ck_assert_int_eq(doc_integer(about, "pull_request", 0), TITLES[_i].number);
    doc_free(about);
    history_free(history);
}

TEST(a_file_differs_if_it_or_its_submodule_does)
{
    struct repository *repository = pinning_with_a_submodule();
    struct history *history = pinning_history(repository, NULL);
    const char *one = repository_id(repository, 1);
    const char *other = repository_id(repository, 2);
    ck_assert(history_file_differs(history, one, other, "lib/deep/cost"));
    ck_assert(!history_file_differs(history, one, one, "lib/deep/cost"));
    ck_assert(!history_file_differs(history, one, other, ".gitmodules"));
    ck_assert(!history_file_differs(history, one, other, "absent"));
    history_free(history);
}

static const struct {
    const char *title, *code;
    enum history_undoing undoing;
} LATER[] = {
    {"Tidy", "start\nfast\nend\n", HISTORY_UNDONE},
    {"Tidy", "begin\nfast\nend\n", HISTORY_UNDONE},
    {"Revert \"Slow down\"", "start\nslow\nend\nmore\n", HISTORY_UNDONE},
    {"Tidy", "start\nother\nend\n", HISTORY_REWRITTEN},
    {"Tidy", "start\nslow\nend\nmore\n", HISTORY_NOT_UNDONE},
};

TEST_ROUNDS(a_revert_is_known_by_its_message_its_files_or_its_lines, COUNT_OF(LATER))
{
    struct repository *repository = repository_new("repo");
    const struct change changes[] = {
        {.files = {{"n", "1\n", NULL}, {"code", "start\nfast\nend\n", NULL}}},
        {.title = "Slow down", .files = {{"n", "2\n", NULL}, {"code", "start\nslow\nend\n", NULL}}},
        {.files = {{"n", "3\n", NULL}}},
        {.title = LATER[_i].title, .files = {{"n", "4\n", NULL}, {"code", LATER[_i].code, NULL}}},
        {.files = {{"n", "5\n", NULL}}},
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        repository_add(repository, changes[i]);
    }
    repository_finish(repository);
    struct history *history = pinning_history(repository, NULL);
    const char *culprit = repository_id(repository, 2);
    struct commit_id revert = {0};
    ck_assert(history_find_revert(history, culprit, culprit, repository_id(repository, 5),
                                  &revert) == LATER[_i].undoing);
    ck_assert_str_eq(revert.hex,
                     LATER[_i].undoing != HISTORY_NOT_UNDONE ? repository_id(repository, 4) : "");
    history_free(history);
}
