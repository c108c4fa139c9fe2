#include "agent/platform/elf.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "tests/agent/stage.h"
#include "tests/support/scratch.h"
#include "tests/support/test.h"

#define SOURCES                                                              \
    "echo 'int inner(void) { return ANSWER; }' >inner.c; "                   \
    "echo 'int inner(void); int outer(void) { return inner(); }' >outer.c; " \
    "echo 'int outer(void); int printf(const char *, ...); "                 \
    "int main(void) { printf(\"%d\", outer()); }' >main.c; echo 1 >answer"

#define LIBRARIES                                                                       \
    "mkdir -p lib bin/deep && cc -shared -fPIC -DANSWER=$(cat answer) inner.c "         \
    "-Wl,-soname,libinner.so.1 -o lib/libinner.so.1.0 && "                              \
    "ln -sf libinner.so.1.0 lib/libinner.so.1 && "                                      \
    "cc -shared -fPIC outer.c lib/libinner.so.1 -Wl,-rpath,$PWD/lib -o libouter.so && " \
    "cc main.c -o bin/deep/main "

static const char *const WAYS_TO_LINK[] = {
    "-L. -louter -Wl,-rpath,/absent:$PWD",
    "-L. -louter -Wl,-rpath,$PWD,--disable-new-dtags",
    "-L. -louter -Wl,-rpath,'$ORIGIN/../..'",
    "$PWD/libouter.so",
};

TEST_ROUNDS(each_launch_loads_its_own_builds_library, COUNT_OF(WAYS_TO_LINK))
{
    stage_start("", "");
    const char *command = scratch_keep(text_format("%s%s", LIBRARIES, WAYS_TO_LINK[_i]));
    const struct doc *more = json_of("{'incremental': 'key', 'artifacts': ['bin']}");
    const struct doc *older = stage_build(stage_commit(SOURCES), command, more);
    const struct doc *newer = stage_build(stage_commit("echo 2 >answer"), command, more);
    ck_assert_str_ne(doc_text(older, "content"), doc_text(newer, "content"));

    /* As if another agent of this machine were building there. */
    shell_must("cp -a work/trees/*/files work/culprit-checkout");
    struct stage_result result =
        stage_perform(stage_measure_task(older, newer, "bin/deep/main", NULL));
    ck_assert_str_eq(result.reason, "");
    ck_assert_str_eq(stage_output(result, 0, 0), "1");
    ck_assert_str_eq(stage_output(result, 1, 0), "2");
}

TEST(no_part_of_an_elf_file_is_taken_for_the_whole)
{
    struct buffer file = {0};
    struct error error;
    struct elf_link links[ELF_MAX_LINKS];
    const char *path = shell_must("echo $SOURCE_ROOT/tests/fuzz/seeds/elf/library");
    ASSERT_OK(files_read(path, 1 << 20, &file, &error));
    ck_assert_uint_eq(elf_read_links(file.bytes, file.size, links), 2);
    ck_assert_str_eq(links[0].text, "libx.so");
    ck_assert(links[1].is_search_path);
    for (size_t size = 1; size < file.size; size++) {
        char *part = memory_copy(file.bytes, size);
        ck_assert_uint_eq(elf_read_links(part, size, links), 0);
        free(part);
    }
    buffer_clear(&file);
}
