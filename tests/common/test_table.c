#include <stdio.h>

#include "common/random.h"
#include "common/table.h"
#include "tests/support/test.h"

TEST(a_table_agrees_with_an_array_through_puts_and_removals)
{
    enum {
        KEYS = 300
    };
    bool present[KEYS] = {false};
    struct table table = {0};
    struct random random = {1};
    for (int turn = 0; turn < 5000; turn++) {
        size_t at = random_below(&random, KEYS);
        char key[16];
        snprintf(key, sizeof key, "key%zu", at);
        ck_assert_ptr_eq(table_get(&table, key), present[at] ? &present[at] : NULL);
        present[at] = random_below(&random, 2);
        if (present[at]) {
            table_put(&table, key, &present[at]);
        } else {
            table_remove(&table, key);
        }
    }
    table_clear(&table, NULL);
}
