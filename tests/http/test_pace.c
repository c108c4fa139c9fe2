#include "common/memory.h"
#include "coordinator/http/pace.h"
#include "coordinator/http/signature.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

static const struct {
    int status;
    const char *headers;
    const char *body;
    int64_t limits;
    int64_t wait_ms;
} ANSWERS[] = {
    {429, "{'retry-after': '7', 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '2000'}", "", 0,
     7000},
    {403, "{'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1030'}", "", 0, 30000},
    {403, "{'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '5'}", "", 0, 1000},
    {403, "{'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '5'}", "", 5, 32000},
    {403, "{'x-ratelimit-remaining': '9'}", "You have exceeded a secondary rate limit", 0, 60000},
    {429, "{'retry-after': 'soon'}", "", 2, 240000},
    {429, "{'retry-after': '99999999999999999999'}", "", 0, PACE_LONGEST_WAIT_MS},
    {403, "{'x-ratelimit-remaining': '9'}", "Resource not accessible", 0, -1},
    {500, "{}", "", 0, -1},
};

TEST_ROUNDS(a_rate_limit_is_waited_out_as_github_asks, COUNT_OF(ANSWERS))
{
    struct buffer body = {0};
    buffer_add_text(&body, ANSWERS[_i].body);
    struct http_answer answer = {ANSWERS[_i].status, "", json_of("%s", ANSWERS[_i].headers), &body};
    ck_assert_int_eq(pace_limit_ms(&answer, ANSWERS[_i].limits, 1000000), ANSWERS[_i].wait_ms);
    buffer_clear(&body);
}

TEST(the_signature_is_that_of_githubs_example)
{
    static const char secret[] = "It's a Secret to Everybody";
    static const char given[] =
        "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    struct buffer body = {0};
    buffer_add_text(&body, "Hello, World!");
    ck_assert(signature_holds(secret, &body, given));
    ck_assert(!signature_holds("another", &body, given));
    ck_assert(!signature_holds(secret, &body, "sha256="));
    ck_assert(!signature_holds(secret, &body, NULL));
    buffer_add_char(&body, '\n');
    ck_assert(!signature_holds(secret, &body, given));
    buffer_clear(&body);
}
