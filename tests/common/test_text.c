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

#define SAVED(bytes) bytes, sizeof(bytes) - 1

TEST(saved_text_is_decoded_by_its_byte_order_mark)
{
    static const struct {
        const char *bytes;
        size_t size;
        const char *text; /* NULL if it is refused. */
    } FILES[] = {
        {SAVED(""), ""},
        {SAVED("key"), "key"},
        {SAVED("\xEF\xBB\xBFkey"), "key"},
        {SAVED("\xFF\xFE"), ""},
        {SAVED("\xFF\xFE\xB5\0s\0\x3D\xD8\x00\xDE"), "\xC2\xB5s\xF0\x9F\x98\x80"},
        {SAVED("\xFE\xFF\0\xB5\0s"), "\xC2\xB5s"},
        {SAVED("\xFF\xFEk"), NULL},
        {SAVED("\xFF\xFE\x3D\xD8s\0"), NULL},
    };
    for (size_t at = 0; at < COUNT_OF(FILES); at++) {
        struct error error;
        struct buffer converted = {0};
        const char *bytes = FILES[at].bytes;
        size_t size = FILES[at].size;
        ck_assert_int_eq(text_decode(&bytes, &size, &converted, &error), FILES[at].text != NULL);
        if (FILES[at].text) {
            ck_assert_str_eq(bytes, FILES[at].text);
            ck_assert_uint_eq(size, strlen(FILES[at].text));
        } else {
            ASSERT_CONTAINS(error.message, "UTF-16");
        }
        buffer_clear(&converted);
    }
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
