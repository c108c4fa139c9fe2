#include <math.h>
#include <stdlib.h>

#include "common/doc.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

TEST(what_json_cannot_hold_is_repaired_and_not_dropped)
{
    struct doc *map = doc_new_map();
    doc_set_text(map, "cut\xC3", "log\xC3");
    doc_set_number(map, "ratio", NAN);
    char *json = doc_to_json(map, DOC_COMPACT);
    ck_assert_str_eq(json, "{\"cut\uFFFD\":\"log\uFFFD\",\"ratio\":null}");
    free(json);
    doc_free(map);
}

TEST(what_is_hashed_is_spelt_alike_by_every_version_of_jansson)
{
    char *json = doc_to_json(json_of("{'b': 0.1, 'a': [600.0, 1e-5]}"), DOC_CANONICAL);
    ck_assert_str_eq(json, "{\"a\":[600.0,1.0000000000000001e-5],\"b\":0.10000000000000001}");
    free(json);
}

TEST(getters_fall_back_on_other_kinds)
{
    const struct doc *map = json_of("{'whole': 3.0, 'part': 3.5, 'text': 'x', 'none': null}");
    ck_assert_int_eq(doc_integer(map, "whole", -1), 3);
    ck_assert_int_eq(doc_integer(map, "part", -1), -1);
    ck_assert_double_eq(doc_number(map, "text", 7), 7);
    ck_assert_ptr_null(doc_get(map, "none"));
    ck_assert_ptr_null(doc_text(doc_get(map, "text"), "deeper"));
}
