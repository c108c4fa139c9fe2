#include "common/archive.h"
#include "common/glob.h"
#include "common/memory.h"
#include "common/text.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

#define LISTING "find . -mindepth 1 -printf '%%p %%y %%m %%T@ %%l\\n' | sort"

static struct error error;

static bool pack(const char *patterns, struct hash *content)
{
    struct file file = {0};
    bool ok = file_open(&file, scratch_path("archive"), FILE_CREATE, &error) &&
              archive_pack_tree(scratch_path("tree"), json_of("%s", patterns), ARCHIVE_LIMITS,
                                &file, content, &error);
    file_close(&file);
    return ok;
}

static bool unpack(struct archive_limits limits)
{
    struct file file = {0};
    shell_must("rm -rf out && mkdir out");
    bool ok = file_open(&file, scratch_path("archive"), FILE_READ, &error) &&
              archive_unpack(&file, scratch_path("out"), limits, &error);
    file_close(&file);
    return ok;
}

static const char *files_packed_by(const char *patterns)
{
    ASSERT_OK(pack(patterns, &(struct hash){0}) && unpack(ARCHIVE_LIMITS));
    return shell_must("cd out && find . ! -type d -printf '%%P\\n' | LC_ALL=C sort | xargs");
}

TEST(a_tree_comes_back_with_its_names_modes_links_and_times)
{
    shell_must(
        "umask 022; mkdir -p tree/empty 'tree/a b' && cd tree && echo 1 >'a b/caf\xc3\xa9' && "
        "echo 2 >\"$(printf 'latin\\351')\" && seq 200000 >run && chmod +x run && "
        "ln -s run link && touch -d '2020-02-02 02:02:02.123456789' run");
    ASSERT_OK(pack("[]", &(struct hash){0}) && unpack(ARCHIVE_LIMITS));
    shell_must("diff -r tree out");
    ck_assert_str_eq(shell_must("cd out && chmod -R go=u-w . && " LISTING),
                     shell_must("cd tree && " LISTING));
}

TEST(content_follows_bytes_names_and_modes_but_not_times)
{
    static const char *const CHANGES[] = {"touch -d 2001-01-01 a", "echo 2 >a", "chmod +x a",
                                          "mv a b"};
    struct hash before;
    struct hash after;
    shell_must("mkdir tree && echo 1 >tree/a");
    for (size_t at = 0; at < COUNT_OF(CHANGES); at++) {
        ASSERT_OK(pack("[]", &before));
        shell_must("cd tree && %s", CHANGES[at]);
        ASSERT_OK(pack("[]", &after));
        ck_assert(text_equal(before.hex, after.hex) == (at == 0));
    }
}

TEST(patterns_choose_files_and_links_bring_their_targets)
{
    shell_must("mkdir -p tree/.git tree/a/b && cd tree && touch .git/x a/b/c.so a/d.so e f.1 && "
               "ln -s $PWD/f.1 f");
    ck_assert_str_eq(files_packed_by("[]"), "a/b/c.so a/d.so e f f.1");
    ck_assert_str_eq(files_packed_by("['**/*.so']"), "a/b/c.so a/d.so");
    ck_assert_str_eq(files_packed_by("['./a/*.s?', 'e', 'e']"), "a/d.so e");
    ck_assert_str_eq(files_packed_by("['f']"), "f f.1");
    ck_assert_str_eq(shell_must("readlink out/f"), "f.1");
    ck_assert(!pack("['e', '*.dll']", &(struct hash){0}));
    ASSERT_CONTAINS(error.message, "nothing matches '*.dll'");
    ck_assert(!pack("['../tree/e']", &(struct hash){0}));
}

TEST_ROUNDS(a_link_that_goes_back_from_a_linked_folder_brings_its_real_target, 2)
{
    shell_must("mkdir -p tree/x/y && cd tree && echo real >x/a && ln -s x/y b && "
               "ln -s b/../a %s",
               _i ? "a" : "c");
    files_packed_by(_i ? "['a']" : "['c']");
    ck_assert_str_eq(shell_must("cat out/%s", _i ? "a" : "c"), "real");
}

static const char *const TOO_FAR[][2] = {
    {"yes d | head -n 258", "limit of 256 folders"},
    {"seq -f %0100g 31", "limit of 3072 bytes"},
    {"seq -f %0100g 100", "limit of 3072 bytes"},
};

TEST_ROUNDS(what_could_not_be_unpacked_is_not_packed, COUNT_OF(TOO_FAR))
{
    shell_must("mkdir -p tree/$(%s | tr '\\n' /)", TOO_FAR[_i][0]);
    ck_assert(!pack("[]", &(struct hash){0}));
    ck_assert_int_eq(error.kind, ERROR_INPUT);
    ASSERT_CONTAINS(error.message, TOO_FAR[_i][1]);
}

TEST(the_deepest_tree_that_is_packed_is_unpacked)
{
    shell_must("mkdir -p tree/$(yes d | head -n 257 | tr '\\n' /)");
    ASSERT_OK(pack("['**/**/**/**/**/**/d']", &(struct hash){0}) && unpack(ARCHIVE_LIMITS));
    shell_must("diff -r tree out");
}

static const char *const HOSTILE[] = {
    "tar -Pcf ../archive --transform 's|x|../outside/x|' x",
    "tar -Pcf ../archive --transform \"s|x|$OLDPWD/outside/x|\" x",
    "ln -s ../outside l && tar -cf ../archive --transform 's|^x|l/x|' l x",
    "ln x y && tar -Pcf ../archive --transform 's|^x|../outside/x|RS' x y",
    "mkdir d && ln -s ../outside l && tar -cf ../archive --transform 's|^l|d|;s|^x|d/x|' d l x",
    "mkfifo p && tar -cf ../archive p",
    "seq 9999 >x && tar -cf - x | head -c 2000 >../archive",
};

TEST_ROUNDS(a_hostile_archive_is_refused_and_writes_nothing_outside, COUNT_OF(HOSTILE))
{
    shell_must("mkdir outside tree && cd tree && echo 1 >x && %s", HOSTILE[_i]);
    ck_assert(!unpack(ARCHIVE_LIMITS));
    ck_assert_int_eq(error.kind, ERROR_INPUT);
    ck_assert_str_eq(shell_must("ls -A outside"), "");
}

TEST(unpacking_stops_at_its_limits)
{
    shell_must("mkdir tree && cd tree && touch a b && head -c 3000000 /dev/zero >c");
    ASSERT_OK(pack("[]", &(struct hash){0}));
    ck_assert(!unpack((struct archive_limits){.entries = 2, .size_bytes = 1 << 30}));
    ASSERT_CONTAINS(error.message, "limit");
    ck_assert(!unpack((struct archive_limits){.entries = 9, .size_bytes = 1 << 20}));
    ck_assert_int_le(files_status(scratch_path("out/c")).size_bytes, 1 << 20);
}

TEST(a_path_is_normalized_or_refused)
{
    ck_assert_str_eq(scratch_keep(glob_normalize("./a//b/../c/")), "a/c");
    ck_assert_str_eq(scratch_keep(glob_normalize("a/..")), "");
    ck_assert_ptr_null(glob_normalize("a/../../b"));
    ck_assert_ptr_null(glob_normalize("/a"));
}

static bool has_begun(void)
{
    return files_status(scratch_path("archive")).size_bytes > 0;
}

TEST(packing_that_is_interrupted_does_not_fill_up_the_rest_of_its_file)
{
    shell_must("mkdir tree && head -c 1M /dev/urandom >tree/huge && truncate -s 64G tree/huge");
    struct archive_limits limits = ARCHIVE_LIMITS;
    limits.interrupted = has_begun;
    struct file file = {0};
    ASSERT_OK(file_open(&file, scratch_path("archive"), FILE_CREATE, &error));
    ck_assert(
        !archive_pack_tree(scratch_path("tree"), NULL, limits, &file, &(struct hash){0}, &error));
    file_close(&file);
    ck_assert_int_eq(error.kind, ERROR_STALE);
    ck_assert_int_lt(files_status(scratch_path("archive")).size_bytes, 1 << 20);
}
