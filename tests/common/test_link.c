#include "tests/support/lab.h"
#include "tests/support/test.h"

static void assert_refused(struct link *link, struct doc *body, const char *limit)
{
    struct error error = lab_refusal(link, "about", body);
    ck_assert_int_eq(error.kind, ERROR_INPUT);
    ASSERT_CONTAINS(error.message, limit);
    ck_assert(doc_flag(lab_ask(link, "about", NULL), "admin"));
    doc_free(body);
}

TEST(a_request_past_a_limit_is_refused_and_not_repeated_for_ever)
{
    lab_serve(lab_new(""));
    struct link *link = lab_link("admin");

    struct doc *many = doc_new_map();
    struct doc *list = doc_set_list(many, "values");
    for (int at = 0; at < 1000000; at++) {
        doc_add_take(list, NULL);
    }
    assert_refused(link, many, "limit of 1000000");

    struct doc *deep = doc_new_map();
    struct doc *inner = deep;
    for (int depth = 0; depth < 2 * WIRE_MAX_DEPTH; depth++) {
        inner = doc_set_map(inner, "inner");
    }
    assert_refused(link, deep, "limit of 30");

    struct doc *large = doc_new_map();
    doc_set_format(large, "text", "%*s", WIRE_MAX_REQUEST_BYTES, "");
    assert_refused(link, large, "limit of 16 MiB");
}
