/* Check tests that register themselves. Each file is a suite, named by its path.
 *
 *     TEST(an_empty_range_is_refused)
 *     {
 *         ck_assert(...);
 *     }
 *
 * Each test runs in a process of its own. Whatever it leaves running in its process group is
 * killed, and its scratch folder is removed. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <check.h>
#include <string.h>

void test_register(const char *file, const TTest *test, int rounds);

/* Runs `rounds` times, with the round's number in `_i`. */
#define TEST_ROUNDS(name, rounds)                                    \
    static void name(int _i);                                        \
    __attribute__((constructor)) static void register_##name(void)   \
    {                                                                \
        static const TTest test = {#name, name, __FILE__, __LINE__}; \
        test_register(__FILE__, &test, (int)(rounds));               \
    }                                                                \
    static void name(__attribute__((unused)) int _i)

#define TEST(name) TEST_ROUNDS(name, 1)

#define ASSERT_CONTAINS(text, part) \
    ck_assert_msg(strstr((text), (part)), "no \"%s\" in: %.1500s", (part), (text))

/* For calls that return success and fill the `struct error error` in scope. */
#define ASSERT_OK(call) ck_assert_msg((call), "%s: %s", #call, error.message)

#endif
