/* What a build finds in its checkout, held against what git itself checks out. */
#include "common/memory.h"
#include "tests/support/lab.h"
#include "tests/support/repository.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"
#include "tests/support/verdict.h"

#define BISECT "culprit bisect base tip --state \"$SCRATCH/state\" --json --format lines "

/* All that a build might ask of its files and of git. */
static const char LOOK[] = "#!/bin/sh\n"
                           "set -e\n"
                           "find . -name .git -prune -o -type f -print | sort | xargs sha1sum\n"
                           "git describe --always --dirty --long\n"
                           "git describe --always --tags\n"
                           "git rev-list --count HEAD\n"
                           "git log --format=%H -- cost\n"
                           "git show --stat --format=%s\n"
                           "git status --short\n"
                           "if [ -e lib/.git ]; then git -C lib describe --tags; fi\n";

/* The script makes the history of `repo` with `save`, which commits all. The cost rises once it has
 * called `slow`, and that commit gets the tag `guilty`. */
static void make_repository(const char *script)
{
    setenv("SCRATCH", scratch_folder(), 1);
    setenv("GIT_CONFIG_GLOBAL", scratch_path("gitconfig"), 1);
    scratch_write("look", LOOK);
    scratch_write("gitconfig", "[protocol \"file\"]\nallow = always\n"
                               "[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n");
    shell_must(
        "set -e; mkdir seen; git lfs install --skip-repo; git init -q -b main repo; cd repo\n"
        "save() { n=$((n + 1)); echo $n >number; git add -A; git commit -qm c$n; }\n"
        "slow() { echo 'work: 150 ns' >cost; save; git tag guilty; }\n"
        "n=0; echo 'work: 100 ns' >cost; save; %s; git tag tip",
        script);
}

#define LOOK_RECIPE "--bench 'cat cost' --build '$SCRATCH/look >$SCRATCH/seen/$CULPRIT_COMMIT' "

static void assert_guilty(struct outcome outcome)
{
    ck_assert_msg(outcome.json, "no answer: %.1500s", outcome.err);
    assert_found(outcome.json, shell_must("git -C repo rev-parse guilty"));
}

static void assert_builds_saw_what_git_gives(void)
{
    struct outcome outcome =
        shell_run("set -e; test $(ls seen | wc -l) -ge 3; for commit in $(ls seen); do\n"
                  "rm -rf fresh; git clone -q --no-checkout repo fresh; cd fresh\n"
                  "git checkout -q $commit; git submodule -q update --init\n"
                  "../look | diff - ../seen/$commit; cd ..; done");
    ck_assert_msg(outcome.code == 0, "%.1500s%.500s", outcome.out, outcome.err);
}

#define TAGS                                                                               \
    "git tag base; git tag -am one v1; save; git checkout -qb side; touch side; save; "    \
    "git tag -am side v1-side; git checkout -q main; git merge -q --no-ff -m merge side; " \
    "git tag -am nested v2 v1-side; slow; git tag -am three v3; save"

/* The pointer in `plain` has no attribute, and so stays one. */
#define LFS                                                                                   \
    "git lfs track '*.dat'; mkdir deep; (cd deep; git lfs track '*.bin'); seq 500 >in.dat; "  \
    "seq 9 >deep/a.bin; cp in.dat twin.dat; : >empty.dat; "                                   \
    "git lfs pointer --file in.dat >plain; save; git tag base; seq 600 >in.dat; save; slow; " \
    "git mv deep/a.bin deep/b.bin; seq 700 >in.dat; save"

static const char *const HISTORIES[] = {
    TAGS,
    LFS,
    /* These names sort before .gitattributes, and the rules change while the files do not. */
    "mkdir .ci sub; seq 3 | tee .ci/run.bat .a.bat sub/.b.txt z.bat; "
    "echo '*.bat text eol=crlf' >.gitattributes; save; git tag base; "
    "echo '*.txt text eol=crlf' >sub/.gitattributes; save; git rm -q .gitattributes; slow; "
    "echo '.ci/* text eol=crlf' >.gitattributes; save",
    "for name in UTF-16 UTF-16BE UTF-32LE ISO-8859-1 SHIFT-JIS; do "
    "echo \"*.$name text eol=crlf working-tree-encoding=$name\" >>.gitattributes; "
    "printf '\\302\\247 1\\r\\n' | iconv -f UTF-8 -t $name >.a.$name; done; "
    "echo '*.rc working-tree-encoding=UTF-16LE-BOM' >>.gitattributes; "
    "printf '\\377\\376a\\0' >a.rc; save; git tag base; printf 'b\\0' >>a.rc; save; slow; save",
    /* A submodule has tags and LFS files of its own. */
    "git init -q ../library; (cd ../library; git lfs track '*.dat'; seq 50 >in.dat; save; "
    "git tag -am one v1; save); git submodule -q add ../library lib; save; git tag base; save; "
    "slow; save",
};

TEST_ROUNDS(a_checkout_equals_that_of_git, 2 * COUNT_OF(HISTORIES))
{
    make_repository(HISTORIES[_i / 2]);
    assert_guilty(shell_run(BISECT "--repo repo " LOOK_RECIPE "%s", _i % 2 ? "--incremental" : ""));
    assert_builds_saw_what_git_gives();
}

TEST_ROUNDS(a_labs_agent_gets_tags_history_and_lfs_content, 2)
{
    make_repository(HISTORIES[_i]);
    lab_with_agents("", scratch_path("repo"),
                    LAB_COST_RECIPE "build: $SCRATCH/look >$SCRATCH/seen/$CULPRIT_COMMIT\n", 1,
                    NULL);
    assert_guilty(shell_run("culprit bisect base tip --lab admin.key --project demo --json"));
    assert_builds_saw_what_git_gives();
}

static const char *const CLONES[] = {
    "git clone -q --filter=blob:none",
    "git clone -q --filter=tree:0 --origin upstream",
    "GIT_LFS_SKIP_SMUDGE=1 git clone -q",
};

TEST_ROUNDS(what_a_clone_lacks_is_fetched_from_its_remote, COUNT_OF(CLONES))
{
    make_repository(LFS);
    shell_must("%s \"file://$PWD/repo\" work", CLONES[_i]);
    const char *before = shell_must("git -C work for-each-ref; git -C work status --short");
    assert_guilty(shell_run(BISECT "--repo work " LOOK_RECIPE));
    assert_builds_saw_what_git_gives();
    ck_assert_str_eq(shell_must("git -C work for-each-ref; git -C work status --short"), before);
}

TEST(a_partial_clone_whose_remote_is_gone_says_so)
{
    make_repository(TAGS);
    shell_must("git clone -q --filter=blob:none \"file://$PWD/repo\" work && mv repo moved");
    struct outcome outcome = shell_run(BISECT "--repo work " LOOK_RECIPE);
    ck_assert_int_ne(outcome.code, 0);
    ASSERT_CONTAINS(outcome.json ? outcome.out : outcome.err, "make `git fetch origin` work");
}

TEST(a_shallow_clone_gives_builds_the_history_that_it_has)
{
    make_repository("save; save; git tag base; save; slow; save");
    shell_must("git clone -q --depth 4 \"file://$PWD/repo\" work");
    assert_guilty(shell_run(BISECT "--repo work --bench 'cat cost' --build "
                                   "'test $(git rev-list --count HEAD) = $(($(cat number) - 2))'"));
}

TEST(lfs_content_that_is_lost_is_never_replaced_by_its_pointer_unasked)
{
    make_repository(LFS);
    shell_must("rm -r repo/.git/lfs/objects");
    struct outcome outcome = shell_run(BISECT "--repo repo --bench 'cat cost'");
    assert_status(outcome.json, "failed");
    ASSERT_CONTAINS(outcome.out, "is in Git LFS");
    ASSERT_CONTAINS(outcome.out, "--env GIT_LFS_SKIP_SMUDGE=1");
    assert_guilty(shell_run(BISECT "--repo repo --bench 'grep -q ^oid in.dat && cat cost' "
                                   "--env GIT_LFS_SKIP_SMUDGE=1"));
}

TEST(the_lfs_files_that_a_project_excludes_stay_pointers)
{
    make_repository("git config -f .lfsconfig lfs.fetchexclude deep; " LFS);
    assert_guilty(shell_run(BISECT "--repo repo --bench 'grep -q ^oid deep/*.bin && "
                                   "grep -qx 500 in.dat && cat cost'"));
}

TEST(an_agents_store_stays_whole_when_its_packs_are_joined)
{
    make_repository("git tag base; for i in $(seq 18); do save; done");
    for (int i = 18; i > 0; i -= 2) {
        shell_must("culprit bisect tip~%d tip~%d --check --repo repo --state state --format lines "
                   "--bench 'cat cost' --build 'git log --stat -1 && git describe --tags'",
                   i, i - 1);
    }
    ck_assert_int_le(strtol(shell_must("find state -name '*.pack' | wc -l"), NULL, 10), 16);
}

TEST(a_made_up_commit_can_be_described)
{
    make_repository("git tag base; save; slow; git commit -q --allow-empty -m last");
    const struct doc *culprit = assert_found(
        shell_run(BISECT "--repo repo --revert --bench 'cat cost' --build 'git describe --tags'")
            .json,
        shell_must("git -C repo rev-parse guilty"));
    ck_assert_double_eq_tol(doc_number(doc_get(culprit, "revert"), "won_back", 0), 1, 1e-6);
}

static const struct {
    const char *folder;
    const char *path;
} PINS[] = {
    {"repo/api", "run.sh"},
    {"repo/api/deep", "../run.sh"},
    {"repo/api", "\"$PWD/run.sh\""},
    {"repo/api", "."},
    {"link", "run.sh"},
};

TEST_ROUNDS(a_pinned_file_replaces_itself_from_any_folder, COUNT_OF(PINS))
{
    make_repository("mkdir -p api/deep; echo 'echo work: 100 ns' >api/run.sh; save; git tag base; "
                    "save; slow; save");
    shell_must("ln -s repo/api link && echo 'cat cost' >repo/api/run.sh");
    assert_guilty(shell_run("cd %s && " BISECT "--with %s --bench 'sh api/run.sh'", PINS[_i].folder,
                            PINS[_i].path));
}
