#include "common/memory.h"
#include "common/quantity.h"
#include "tests/support/test.h"

TEST(quantities_are_read_as_people_write_them)
{
    struct error error;
    double number = 0;
    int64_t whole = 0;
    ASSERT_OK(quantity_parse_duration("1h30m", &number, &error));
    ck_assert_double_eq(number, 5400);
    ASSERT_OK(quantity_parse_duration(" 1.5 Days\r", &number, &error));
    ck_assert_double_eq(number, 129600);
    ASSERT_OK(quantity_parse_size("2 GiB", &whole, &error));
    ck_assert_int_eq(whole, 2LL << 30);
    ASSERT_OK(quantity_parse_size("1.5mb", &whole, &error));
    ck_assert_int_eq(whole, 1500000);
    ASSERT_OK(quantity_parse_percent("2.5 %", &number, &error));
    ck_assert_double_eq(number, 0.025);
    ASSERT_OK(quantity_parse_count("-3", -5, 5, &whole, &error));
    ck_assert_int_eq(whole, -3);
}

static const char *const UNCLEAR[] = {"",    " ",    "90",    "1,5%", "1,5h", "-1h",   "1e3s",
                                      "nan", "1h30", "1m 2h", "h",    "5%%",  "0x10B", "1.h"};

TEST_ROUNDS(nothing_is_guessed, COUNT_OF(UNCLEAR))
{
    struct error error;
    double number = 0;
    int64_t whole = 0;
    ck_assert(!quantity_parse_duration(UNCLEAR[_i], &number, &error));
    ck_assert(!quantity_parse_size(UNCLEAR[_i], &whole, &error));
    ck_assert(!quantity_parse_percent(UNCLEAR[_i], &number, &error));
    ck_assert(!quantity_parse_count(UNCLEAR[_i], 0, 10, &whole, &error));
    ck_assert_int_eq(error.kind, ERROR_INPUT);
}

TEST(a_refusal_names_its_cause)
{
    struct error error;
    double number = 0;
    ck_assert(!quantity_parse_percent("1,5%", &number, &error));
    ASSERT_CONTAINS(error.message, "comma");
    ck_assert(!quantity_parse_percent("0.1", &number, &error));
    ASSERT_CONTAINS(error.message, "no unit");
}

#define ASSERT_SHOWN(call, expected) ck_assert(strcmp((call).text, (expected)) == 0)

TEST(rounding_carries_into_the_next_unit)
{
    ASSERT_SHOWN(quantity_duration(0.25), "250ms");
    ASSERT_SHOWN(quantity_duration(4.23), "4.2s");
    ASSERT_SHOWN(quantity_duration(59.7), "1m");
    ASSERT_SHOWN(quantity_duration(200), "3m20s");
    ASSERT_SHOWN(quantity_duration(7199), "2h");
    ASSERT_SHOWN(quantity_duration(100000), "1d4h");
    ASSERT_SHOWN(quantity_size(1536), "1.5 KiB");
    ASSERT_SHOWN(quantity_percent(0.025), "2.5%");
    ASSERT_SHOWN(quantity_percent(0.998), "100%");
}
