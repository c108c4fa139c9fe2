#include <stdlib.h>

#include "common/memory.h"
#include "coordinator/history/pack.h"
#include "tests/history/pinning.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

/* Unpacks it into the repository `agent`, and gives the number of objects in it. */
static long send_pack(struct history_origin origin, const char *commit, const struct doc *have)
{
    struct doc *submodules = NULL;
    struct error error = {0};
    ASSERT_OK(history_write_pack(origin, commit, have, scratch_path("pack"), &submodules, &error));
    ck_assert_str_eq(doc_text(doc_at(submodules, 0), "path"), "lib");
    shell_must("git init -q agent && git -C agent unpack-objects <pack && "
               "git -C agent archive %s >/dev/null && git -C agent archive %s >/dev/null",
               commit, doc_text(doc_at(submodules, 0), "commit"));
    doc_free(submodules);
    return strtol(shell_must("od -An -j11 -N1 -tu1 pack"), NULL, 10);
}

TEST(a_pack_has_the_submodules_and_leaves_out_what_the_agent_holds)
{
    struct repository *repository = pinning_with_a_submodule();
    struct history_origin origin = pinning_origin(repository);
    /* Twice a commit, its tree and a file. Then .gitmodules is held, but `notes` is new, and so is
     * the tree of the submodule's parent commit. */
    ck_assert_int_eq(send_pack(origin, repository_id(repository, 1), NULL), 6);
    ck_assert_int_eq(send_pack(origin, repository_id(repository, 2),
                               json_of("['%s', 'nonsense']", repository_id(repository, 1))),
                     7);
}

TEST(each_job_decides_which_submodules_stay_empty)
{
    struct repository *repository = pinning_with_a_submodule();
    struct history_origin whole = pinning_origin(repository);
    struct history_origin bare = whole;
    bare.submodule_urls = json_of("['!*']");
    struct doc *submodules = NULL;
    struct error error = {0};
    ASSERT_OK(history_write_pack(bare, repository_id(repository, 1), NULL, scratch_path("pack"),
                                 &submodules, &error));
    ck_assert_uint_eq(doc_count(submodules), 0);
    doc_free(submodules);
    ck_assert_int_eq(send_pack(whole, repository_id(repository, 1), NULL), 6);
}

/* Each script prints the entries of a tree. `claim SIZE` writes a file that has only its header. */
static const char HELPERS[] =
    "claim() { mkdir -p .git/objects/11; id=$(printf '11%038d' $1); "
    "printf 'blob %s\\0' $1 | /usr/bin/python3 -c 'import sys, zlib; "
    "sys.stdout.buffer.write(zlib.compress(sys.stdin.buffer.read()))' >.git/objects/11/${id#11}; "
    "}; "
    "modules() { printf '100644 blob %s\\t.gitmodules\\n' $(git hash-object -w --stdin); }; "
    "section() { printf '[submodule \"%s\"]\\npath = %s\\nurl = .\\n' $1 $1; }; "
    "link() { printf '160000 commit %s\\t%s\\n' $1 $2; }; head=$(git rev-parse HEAD)";

static const struct {
    const char *entries;
    enum error_kind kind;
    const char *message;
} UNFIT[] = {
    {"claim 1073741825; printf '100644 blob %s\\tfilm\\n' $id", ERROR_INPUT,
     "film is larger than the limit of 1 GiB"},
    {"claim 1073741824; seq 65 | sed \"s/^/100644 blob $id\\t/\"", ERROR_INPUT,
     "more than the limit of 64 GiB"},
    {"printf '100644 blob %040d\\tgone.tif\\n' 7", ERROR_FAILED, "lacks /gone.tif of commit"},
    {"git update-index --add --cacheinfo 644,$(git rev-parse :cost),$(printf 'a/%.0s' $(seq "
     "513))b; "
     "git ls-tree $(git write-tree)",
     ERROR_INPUT, "more than 512 deep"},
    {"for i in $(seq 2001); do section $i; done | modules; "
     "for i in $(seq 2001); do link $head $i; done",
     ERROR_INPUT, "more than 2000 submodules"},
    {"level() { section lib | modules; link $head lib; }; for i in $(seq 8); do "
     "head=$(git commit-tree -m inner $(level | git mktree)); done; level",
     ERROR_INPUT, "nested more than 8 deep"},
    {"yes '# comment' | head -c 1048577 | modules", ERROR_INPUT, "larger than the limit of 1 MiB"},
    {"{ printf '[submodule \"%09000d\"]\\n' 0; yes a=b | head -n 9000; } | modules", ERROR_INPUT,
     "more than the limit of 16 MiB"},
};

TEST_ROUNDS(a_commit_that_cannot_be_sent_says_why, COUNT_OF(UNFIT))
{
    struct history_origin origin = pinning_origin(repository_with_step("repo", 2, 2));
    const char *commit =
        shell_must("cd repo; %s; git commit-tree -m unfit $({ %s; } | git mktree --missing)",
                   HELPERS, UNFIT[_i].entries);
    struct doc *submodules = NULL;
    struct error error = {0};
    ck_assert(!history_write_pack(origin, commit, NULL, scratch_path("pack"), &submodules, &error));
    ASSERT_CONTAINS(error.message, UNFIT[_i].message);
    ck_assert_int_eq(error.kind, UNFIT[_i].kind);
}
