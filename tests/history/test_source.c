#include <stdlib.h>

#include "common/memory.h"
#include "common/text.h"
#include "coordinator/history/pack.h"
#include "coordinator/history/url.h"
#include "tests/history/pinning.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

/* Gives the compare's id, or else the message. */
static const char *pin(struct source source, const char *compare)
{
    struct pinned pinned = {0};
    struct error error = {0};
    struct revision_range range = {.baseline = "main~1", .compare = compare};
    bool ok = source_pin(scratch_path("mirrors"), &source, range, &pinned, &error);
    const char *answer = scratch_keep(text_copy(ok ? pinned.compare.hex : error.message));
    pinned_clear(&pinned);
    return answer;
}

static const char *add_commit(const char *folder)
{
    return shell_must("cd %s && git commit -q --allow-empty -m new && git rev-parse HEAD", folder);
}

TEST(a_lab_fetches_what_is_new_and_takes_only_what_its_refs_reach)
{
    struct repository *repository = repository_with_step("repo", 4, 2);
    struct source source = {.repo = repository_path(repository), .refs = json_of("['main']")};
    ck_assert_str_eq(pin(source, "main"), repository_id(repository, 4));
    const char *pushed = add_commit("repo");
    ck_assert_str_eq(pin(source, "origin/main"), pushed);

    shell_must("git -C repo checkout -q -b other");
    const char *elsewhere = add_commit("repo");
    ASSERT_CONTAINS(pin(source, elsewhere), "none that its refs");
    ASSERT_CONTAINS(pin(source, ":/Slow"), "does not take the revision");
}

/* Stands in for git's HTTP transport: it notes its arguments and the login that git has for the
 * address, and serves `repo`. */
static const char HTTP_TRANSPORT[] =
    "#!/bin/sh\n"
    "cd \"$GIT_EXEC_PATH/..\"\n"
    "echo \"$*\" >arguments\n"
    "echo \"url=$2\" | git credential fill >login\n"
    "echo url=https://other.invalid/r.git | git credential fill >elsewhere 2>&1\n"
    "read -r _; printf 'connect\\n\\n'; read -r _; echo\n"
    "exec env -u GIT_DIR git upload-pack repo\n";

static const struct {
    const char *url;
    const char *login;
} LOGINS[] = {
    {"https://me:SEKRET@host.invalid/r.git", "username=me\npassword=SEKRET"},
    {"https://SEKRET@host.invalid/r.git", "username=SEKRET\npassword="},
    {"https://a%40b:SEKRET%27%24x@host.invalid:8443/r.git", "username=a@b\npassword=SEKRET'$x"},
    {"https://me:SEKRET/2@host.invalid/r.git", "username=me\npassword=SEKRET/2"},
};

TEST_ROUNDS(a_login_reaches_its_host_and_no_argument_or_file, COUNT_OF(LOGINS))
{
    struct repository *repository = repository_with_step("repo", 4, 2);
    scratch_write("helpers/git-remote-https", HTTP_TRANSPORT);
    setenv("GIT_EXEC_PATH", scratch_path("helpers"), 1);
    ck_assert_str_eq(pin((struct source){.repo = LOGINS[_i].url}, "main"),
                     repository_id(repository, 4));
    ck_assert_str_eq(shell_must("tail -n 2 login"), LOGINS[_i].login);
    ck_assert_str_eq(shell_run("grep -rl SEKRET arguments elsewhere mirrors").out, "");
    ck_assert_str_eq(shell_must("find mirrors -name '*SEKRET*'"), "");
}

TEST(a_rewriting_rule_may_include_the_login)
{
    struct repository *repository = repository_with_step("repo", 4, 2);
    setenv("GIT_ALLOW_PROTOCOL", "file", 1);
    setenv("GIT_CONFIG_GLOBAL", scratch_path("gitconfig"), 1);
    shell_must("git config --global \"url.$PWD/.insteadOf\" https://me:SEKRET@host.invalid/");
    ck_assert_str_eq(pin((struct source){.repo = "https://me:SEKRET@host.invalid/repo"}, "main"),
                     repository_id(repository, 4));
}

TEST(a_ban_on_protocols_is_obeyed)
{
    struct source source = {.repo = repository_path(repository_with_step("repo", 4, 2))};
    setenv("GIT_ALLOW_PROTOCOL", "https", 1);
    ASSERT_CONTAINS(pin(source, "main"), "not allowed");
}

TEST(unpushed_commits_travel_in_a_pack)
{
    struct repository *repository = repository_with_step("repo", 4, 2);
    shell_must("git clone -q repo work");
    add_commit("work");
    struct error error = {0};
    struct workspace *workspace = workspace_open(scratch_path("work"), &error);
    struct commit_id baseline;
    struct commit_id compare;
    bool written = false;
    ASSERT_OK(workspace_resolve_range(
        workspace, (struct revision_range){.baseline = "base", .compare = "HEAD"}, &baseline,
        &compare, &error));
    ASSERT_OK(workspace_pack_unpushed(workspace, &baseline, &compare, scratch_path("pack"),
                                      &written, &error));
    workspace_free(workspace);
    ck_assert(written);

    struct source source = {.repo = repository_path(repository)};
    ASSERT_CONTAINS(pin(source, compare.hex), "push the commit");
    source.pack = scratch_write("damaged", "PACK and no more");
    ck_assert_str_ne(pin(source, compare.hex), compare.hex);
    source.pack = scratch_path("pack");
    ck_assert_str_eq(pin(source, compare.hex), compare.hex);
}

TEST(a_lab_fetches_only_the_submodules_that_its_project_allows)
{
    struct repository *repository = pinning_with_a_submodule();
    struct source source = {.repo = repository_path(repository)};
    ASSERT_CONTAINS(pin(source, "main"), "`submodule_urls`");
    source.submodule_urls = json_of("['%s/*']", scratch_folder());
    ck_assert_str_eq(pin(source, "main"), repository_id(repository, 2));
}

TEST(what_one_project_allows_or_leaves_empty_does_not_reach_another)
{
    struct repository *repository = pinning_with_a_submodule();
    struct source source = {.repo = repository_path(repository),
                            .submodule_urls = json_of("['*']")};
    ck_assert_str_eq(pin(source, "main"), repository_id(repository, 2));
    source.submodule_urls = json_of("['!*']");
    ck_assert_str_eq(pin(source, "main"), repository_id(repository, 2));
    source.submodule_urls = NULL;
    ASSERT_CONTAINS(pin(source, "main"), "does not allow");
}

TEST(refs_may_be_globs_that_no_refspec_can_spell)
{
    struct repository *repository = repository_with_step("repo", 4, 2);
    shell_must("cd repo && git branch release/1/x && git checkout -q -b release/10/x");
    const char *hidden = add_commit("repo");
    struct source source = {.repo = repository_path(repository),
                            .refs = json_of("['main', 'release/?/*']")};
    ck_assert_str_eq(pin(source, "release/1/x"), repository_id(repository, 4));
    ASSERT_CONTAINS(pin(source, hidden), "none that its refs");
}

TEST(a_token_in_what_git_says_is_not_passed_on)
{
    scratch_write("bin/git",
                  "#!/bin/sh\n"
                  "echo \"fatal: could not read Password for 'https://t0ken@host.invalid'\" >&2\n"
                  "exit 128\n");
    setenv("PATH", scratch_path("bin"), 1);
    const char *message = pin((struct source){.repo = scratch_path("repo")}, "main");
    ASSERT_CONTAINS(message, "Password for 'https://host.invalid'");
}

TEST(settings_that_cannot_be_read_are_a_fault_of_the_machine)
{
    struct repository *repository = pinning_with_a_submodule();
    struct history_origin origin = pinning_origin(repository);
    shell_must("cd mirrors/%s && rm culprit.json && mkdir culprit.json", origin.repository);
    struct doc *submodules = NULL;
    struct error error = {0};
    ck_assert(!history_write_pack(origin, repository_id(repository, 2), NULL, scratch_path("pack"),
                                  &submodules, &error));
    ck_assert_int_eq(error.kind, ERROR_MACHINE);
}

static void assert_text_take(char *text, const char *expected)
{
    ck_assert_pstr_eq(text, expected);
    free(text);
}

TEST(addresses_are_resolved_and_shown_without_secrets)
{
    assert_text_take(url_public("https://me:token@host.example/a.git"),
                     "https://host.example/a.git");
    assert_text_take(url_resolve("https://host.example/a/b.git", "../c.git"),
                     "https://host.example/a/c.git");
    assert_text_take(url_resolve("git@host.example:a/b", "../../c/d"), "git@host.example:c/d");
    assert_text_take(url_commit_page("git@github.com:a/b.git"), "https://github.com/a/b/commit/");
    assert_text_take(url_commit_page("https://me:token@gitlab.example/a/b/"),
                     "https://gitlab.example/a/b/-/commit/");
    assert_text_take(url_commit_page("/home/a/b"), NULL);
}
