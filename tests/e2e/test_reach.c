/* Builds that were made elsewhere, and commits inside a dependency. */
#include "common/text.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#define BISECT "culprit bisect base tip --repo repo --state state --json " REPOSITORY_RECIPE " "
#define LOGGED_BUILD "--build \"echo \\$CULPRIT_COMMIT >>$PWD/builds\" "
#define PREBUILT "--prebuilt-fetch \"$PWD/fetch\" --prebuilt-list \"cat $PWD/list\" "

/* One commit in `every` has a prebuilt build, which is a fifth faster than our own. */
static struct repository *make_store(int every, int culprit, const char *before_fetch)
{
    struct repository *repository = repository_with_step("repo", 65, culprit);
    shell_must("git -C repo rev-list --reverse main | awk 'NR %% %d == 1 %% %d' >list", every,
               every);
    scratch_write("builds", "");
    scratch_write("fetch",
                  scratch_keep(text_format("#!/bin/sh\nstore=${0%%/*}\n%s\ngrep -q "
                                           "\"$CULPRIT_COMMIT\" \"$store/list\" || exit 125\n"
                                           "git -C \"$store/repo\" show \"$CULPRIT_COMMIT:cost\" | "
                                           "sed 's/100/80/; s/150/120/' >cost\n",
                                           before_fetch)));
    return repository;
}

TEST(nothing_is_built_where_every_commit_is_prebuilt)
{
    struct repository *repository = make_store(1, 23, "");
    assert_found(shell_run(BISECT LOGGED_BUILD PREBUILT).json, repository_id(repository, 23));
    ck_assert_str_eq(shell_must("cat builds"), "");
}

TEST_ROUNDS(only_the_last_gap_is_built, 2)
{
    struct repository *repository = make_store(8, 21, "");
    const char *flags = _i ? PREBUILT : "--prebuilt-fetch \"$PWD/fetch\"";
    assert_found(shell_run(BISECT LOGGED_BUILD "%s", flags).json, repository_id(repository, 21));
    ck_assert_str_eq(shell_must("git -C repo rev-list %s^..%s | grep -cvFf - builds || true",
                                repository_id(repository, 17), repository_id(repository, 25)),
                     "0");
}

TEST(the_example_recipe_takes_builds_from_a_web_server)
{
    struct repository *repository = repository_with_step("repo", 9, 4);
    int port = lab_free_port();
    shell_must(
        "mkdir store && git -C repo rev-list main >store/index && for id in $(cat store/index); do "
        "git -C repo archive -o \"$PWD/store/$id.tar.gz\" $id cost; done");
    shell_start("exec python3 -m http.server --bind 127.0.0.1 --directory store %d", port);
    shell_until("curl -fs --noproxy '*' http://127.0.0.1:%d/index", port);
    assert_found(shell_run(BISECT "--recipe \"$SOURCE_ROOT/configs/recipes/prebuilt-store.yaml\" "
                                  "--env 'no_proxy=*' --env STORE=http://127.0.0.1:%d",
                           port)
                     .json,
                 repository_id(repository, 4));
}

TEST(without_a_build_the_answer_is_the_gap)
{
    struct repository *repository = make_store(8, 21, "");
    const struct doc *job = shell_run(BISECT PREBUILT).json;
    assert_status(job, "inconclusive");
    const struct doc *candidates = doc_get(doc_at(doc_get(job, "culprits"), 0), "candidates");
    ck_assert_uint_eq(doc_count(candidates), 8);
    ck_assert(doc_has_text(candidates, repository_id(repository, 21)));
}

TEST(a_download_that_fails_says_nothing_of_its_commit)
{
    struct repository *repository =
        make_store(1, 23, "! mkdir \"$store/tried-$CULPRIT_COMMIT\" 2>/dev/null || exit 22");
    const struct doc *job = shell_run(BISECT LOGGED_BUILD PREBUILT).json;
    assert_found(job, repository_id(repository, 23));
    ck_assert_uint_eq(doc_count(doc_get(job, "unbuildable")), 0);
}

/* The roll is commit 4 of `repo`, and the step is commit 13 of `dep`. */
static struct repository *make_roll(const char *format, struct repository **dependency)
{
    *dependency = repository_with_step("dep", 20, 13);
    struct repository *repository = repository_new("repo");
    for (int pin = 2; pin <= 20; pin += 18) {
        repository_write(repository, "pins",
                         scratch_keep(text_format(format, repository_id(*dependency, pin))));
        repository_add_notes(repository, 2);
    }
    repository_finish(repository);
    scratch_write("build", "#!/bin/sh\ngit -C \"${0%/*}/dep\" show "
                           "\"$(grep -oE '[0-9a-f]{40}' pins):cost\" >cost\n");
    scratch_write("recipe.yaml",
                  scratch_keep(text_format("dependencies: [{file: pins, repo: '%s'}]\n",
                                           repository_path(*dependency))));
    return repository;
}

TEST_ROUNDS(a_roll_is_searched_inside_its_dependency, 5)
{
    static const char *const FILES[] = {
        "%s\n",
        "<Dependency Name=\"dep\" Version=\"1.0\">\r\n  <Sha>%s</Sha>\r\n</Dependency>\r\n",
        "deps = {'src/dep': 'https://example.org/dep.git@%s'}\n",
        "FetchContent_Declare(dep GIT_REPOSITORY https://example.org/dep GIT_TAG %s)\n",
        "source = \"git+https://example.org/dep?branch=main#%s\"\n",
    };
    struct repository *dependency = NULL;
    struct repository *repository = make_roll(FILES[_i], &dependency);
    const struct doc *job = shell_run(BISECT "--recipe recipe.yaml --build \"$PWD/build\"").json;
    const struct doc *culprit = assert_found(job, repository_id(dependency, 13));
    ck_assert_str_eq(doc_text(culprit, "dependency"), repository_path(dependency));
    ck_assert_str_eq(doc_as_text(doc_at(doc_get(culprit, "via"), 0)), repository_id(repository, 4));
}

TEST(a_roll_is_the_answer_where_its_inner_commits_do_not_build)
{
    struct repository *dependency = NULL;
    struct repository *repository = make_roll("%s\n", &dependency);
    const struct doc *job =
        shell_run(BISECT "--recipe recipe.yaml --build \"git -C $PWD/repo cat-file "
                         "-e \\$CULPRIT_COMMIT && $PWD/build\"")
            .json;
    ASSERT_CONTAINS(json_text(assert_found(job, repository_id(repository, 4))),
                    shell_must("echo %.7s", repository_id(dependency, 20)));
}

TEST(a_roll_in_an_unlisted_file_gets_the_line_that_would_enter_it)
{
    struct repository *dependency = NULL;
    struct repository *repository = make_roll("https://example.org/dep.git@%s\n", &dependency);
    const struct doc *job = shell_run(BISECT "--build \"$PWD/build\"").json;
    assert_found(job, repository_id(repository, 4));
    ASSERT_CONTAINS(json_text(doc_get(job, "advice")), "dependencies:");
    ASSERT_CONTAINS(json_text(doc_get(job, "advice")), "https://example.org/dep.git");
}
