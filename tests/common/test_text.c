#include "common/memory.h"
#include "common/text.h"
#include "tests/support/test.h"

TEST(globs_match_stars_and_take_brackets_literally)
{
    ck_assert(text_glob("Sort<*>.Run(size: [1, 2])", "Sort<Int32>.Run(size: [1, 2])"));
    ck_assert(text_glob("caf?", "café"));
    ck_assert(text_glob("*", ""));
    ck_assert(!text_glob("a*b", "a-b-c"));
    ck_assert(!text_glob("[ab]", "a"));
}

TEST(printable_text_cannot_steer_a_terminal)
{
    struct buffer out = {0};
    text_add_printable(&out, "a\x1b[2J\xc2\x9b\xff é\r\nb", false);
    ck_assert_str_eq(buffer_text(&out), "a\uFFFD[2J\uFFFD\uFFFD é b");
    buffer_clear(&out);
}

TEST(a_utf8_mark_is_skipped_and_utf16_is_named)
{
    struct error error;
    const char *bytes = "\xEF\xBB\xBFkey";
    size_t size = 6;
    ASSERT_OK(text_skip_mark(&bytes, &size, &error));
    ck_assert_str_eq(bytes, "key");
    bytes = "\xFF\xFEk";
    ck_assert(!text_skip_mark(&bytes, &size, &error));
    ASSERT_CONTAINS(error.message, "UTF-16");
}

TEST(only_close_words_are_suggested)
{
    const char *const choices[] = {"bench", "bench_env", "build"};
    ck_assert_str_eq(text_suggest("Bench-Env", choices, COUNT_OF(choices)), "bench_env");
    ck_assert_str_eq(text_suggest("biuld", choices, COUNT_OF(choices)), "build");
    ck_assert_ptr_null(text_suggest("format", choices, COUNT_OF(choices)));
}

TEST(only_ascii_letters_are_lowered)
{
    char *lowered = text_lower_case("Ubuntu-ARM64 É[Z]");
    ck_assert_str_eq(lowered, "ubuntu-arm64 É[z]");
    ck_assert_ptr_null(text_lower_case(NULL));
    free(lowered);
}
