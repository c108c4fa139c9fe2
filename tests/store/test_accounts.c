#include "coordinator/store/accounts.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

TEST(a_period_counts_each_charge_once_wherever_in_an_hour_it_begins)
{
    enum {
        STEP_MS = 20 * 60 * 1000,
        CHARGES = 10
    };
    struct error error;
    struct store *store = store_open(scratch_folder(), &error);
    ASSERT_OK(store);
    for (int64_t i = 0; i < CHARGES; i++) {
        store_add_charge(store, json_of("{'team': 'jit', 'user': 'dev'}"), "main", i * STEP_MS, 1);
    }
    for (int64_t i = 0; i < CHARGES; i++) {
        const struct doc *rows = scratch_keep(store_charges_since(store, i * STEP_MS));
        ck_assert_int_eq(doc_count(rows), 1);
        ck_assert_double_eq(doc_number(doc_at(rows, 0), "seconds", 0), (double)(CHARGES - i));
    }
    ASSERT_OK(store_commit(store, &error));
    store_close(store);
}

TEST(a_period_that_begins_among_forgotten_charges_gets_its_part_of_their_hour)
{
    enum {
        HOUR_MS = 3600 * 1000
    };
    struct error error;
    struct store *store = store_open(scratch_folder(), &error);
    ASSERT_OK(store);
    const struct doc *head = json_of("{'team': 'jit', 'user': 'dev'}");
    store_add_charge(store, head, "main", HOUR_MS / 2, 100);
    store_add_charge(store, head, "main", HOUR_MS + 1, 1);
    store_forget_charges(store, HOUR_MS);
    const struct doc *rows = scratch_keep(store_charges_since(store, HOUR_MS / 4));
    ck_assert_double_eq(doc_number(doc_at(rows, 0), "seconds", 0), 76);
    ASSERT_OK(store_commit(store, &error));
    store_close(store);
}
