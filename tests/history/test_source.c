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

static struct repository *with_a_submodule(void)
{
    struct repository *library = repository_with_step("library", 3, 2);
    struct repository *repository = repository_new("repo");
    repository_bump(repository, library, 1);
    repository_bump(repository, library, 3);
    repository_finish(repository);
    return repository;
}

TEST(a_lab_fetches_only_the_submodules_that_its_project_allows)
{
    struct repository *repository = with_a_submodule();
    struct source source = {.repo = repository_path(repository)};
    ASSERT_CONTAINS(pin(source, "main"), "`submodule_urls`");
    source.submodule_urls = json_of("['%s/*']", scratch_folder());
    ck_assert_str_eq(pin(source, "main"), repository_id(repository, 2));
}

/* Unpacks it into the repository `agent`, and gives the number of objects in it. */
static long send_pack(const char *mirror, const char *commit, const struct doc *have)
{
    struct doc *submodules = NULL;
    struct error error = {0};
    ASSERT_OK(history_write_pack(scratch_path("mirrors"), mirror, commit, have,
                                 scratch_path("pack"), &submodules, &error));
    ck_assert_str_eq(doc_text(doc_at(submodules, 0), "path"), "lib");
    shell_must("git init -q agent && git -C agent unpack-objects <pack && "
               "git -C agent archive %s >/dev/null && git -C agent archive %s >/dev/null",
               commit, doc_text(doc_at(submodules, 0), "commit"));
    doc_free(submodules);
    return strtol(shell_must("od -An -j11 -N1 -tu1 pack"), NULL, 10);
}

TEST(a_pack_has_the_submodules_and_leaves_out_what_the_agent_holds)
{
    struct repository *repository = with_a_submodule();
    const char *mirror = pinning_mirror(repository);
    /* Twice a commit, its tree and a file. Then .gitmodules is held, but `notes` is new. */
    ck_assert_int_eq(send_pack(mirror, repository_id(repository, 1), NULL), 6);
    ck_assert_int_eq(send_pack(mirror, repository_id(repository, 2),
                               json_of("['%s', 'nonsense']", repository_id(repository, 1))),
                     6);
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
