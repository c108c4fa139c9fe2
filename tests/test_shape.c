/* Includes and calls point one way, as docs/architecture.md says. */
#include "common/memory.h"
#include "common/text.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

/* The coordinator's folders, from the top. A folder includes only itself and the rows below. */
static const char *const LAYERS[] = {
    "cli",
    "server",
    "engine",
    "jobs",
    "alerts",
    "report config",
    "history scheduler store",
    "analysis",
    "results http",
    "model",
};

static size_t layer_of(const char *folder)
{
    const char *word = scratch_keep(text_format(" %s ", folder));
    for (size_t at = 0; at < COUNT_OF(LAYERS); at++) {
        if (strstr(scratch_keep(text_format(" %s ", LAYERS[at])), word)) {
            return at;
        }
    }
    ck_abort_msg("coordinator/%s is in no layer", folder);
    return 0;
}

TEST(no_include_goes_upward_or_sideways)
{
    char *edges = (char *)shell_must(
        "cd \"$SOURCE_ROOT/coordinator\" && grep -r -o '^#include \"coordinator/[a-z]*/' */ | "
        "sed -E 's|^(([a-z]+)/[^:]*):.*/([a-z]+)/$|\\1 \\2 \\3|'");
    ASSERT_CONTAINS(edges, " engine jobs\n");
    for (char *line; (line = strsep(&edges, "\n"));) {
        const char *file = strsep(&line, " ");
        const char *from = strsep(&line, " ");
        ck_assert_msg(layer_of(from) < layer_of(line) || text_equal(from, line),
                      "coordinator/%s must not include %s/", file, line);
    }
}

TEST(inner_folders_include_each_other_without_a_cycle)
{
    shell_must("(cd \"$SOURCE_ROOT\" && grep -r -o '^#include \"coordinator/.*/' coordinator/*/) | "
               "sed -E 's|/[^/]*:#include \"| |; s|/$||; s|/formats||' >edges");
    ASSERT_CONTAINS(shell_must("tsort edges"), "coordinator/server/rpc");
}

static void assert_never_includes(const char *folder, const char *others)
{
    struct outcome found =
        shell_run("cd \"$SOURCE_ROOT\" && grep -rE '^#include \"(%s)/' %s", others, folder);
    ck_assert_msg(found.code == 1, "%s%s", found.out, found.err);
}

TEST(the_two_programs_share_only_common)
{
    assert_never_includes("common", "coordinator|agent|tests");
    assert_never_includes("agent", "coordinator|tests");
    assert_never_includes("coordinator", "agent|tests");
}

static const char *const ACYCLIC[] = {"scheduler", "engine"};

/* Joins the symbols that each object file needs with those that each defines. */
TEST_ROUNDS(the_object_files_of_a_folder_call_each_other_without_a_cycle, COUNT_OF(ACYCLIC))
{
    shell_must("objects=$(dirname \"$(command -v culprit)\")/objects/coordinator/%s && "
               "for source in \"$SOURCE_ROOT\"/coordinator/%s/*.c; do "
               "  name=$(basename \"$source\" .c) && nm -gP \"$objects/$name.o\" >symbols && "
               "  sed \"s/^/$name /\" symbols || exit; "
               "done >all && "
               "awk '$3 == \"U\" { needs[$1 \" \" $2]; next } { home[$2] = $1 } END { "
               "  for (need in needs) { split(need, part); "
               "    if (part[2] in home) print part[1], home[part[2]] } }' all >edges",
               ACYCLIC[_i], ACYCLIC[_i]);
    struct outcome sorted = shell_run("test -s edges && tsort edges");
    ck_assert_msg(sorted.code == 0, "%.2000s", sorted.err);
}
