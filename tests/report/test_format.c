#include <math.h>

#include "coordinator/report/format.h"
#include "tests/support/scratch.h"
#include "tests/support/shell.h"
#include "tests/support/test.h"

/* A label lives only as long as the expression that made it. */
static void expect(struct label label, const char *text)
{
    ck_assert_str_eq(label.text, text);
}

TEST(two_values_share_a_fitting_unit)
{
    expect(format_value(33200, "ns"), "33.2 µs");
    expect(format_value_like(1104000, 896000, "ns"), "1,104 µs");
    expect(format_value(1204311, "instructions"), "1,204,311 instructions");
    expect(format_value(NAN, "ns"), "");
}

TEST(a_small_change_is_not_rounded_to_none_and_a_large_one_is_a_factor)
{
    expect(format_change(1), "0%");
    expect(format_change(1.00002), "+0.002%");
    expect(format_change(0.8), "-20.0%");
    expect(format_change(12), "12.0×");
}

TEST(both_ends_of_an_interval_are_in_one_form)
{
    expect(format_interval(1.21, 1.259), "+21.0% to +25.9%");
    expect(format_interval(2.5, 4.62), "2.50× to 4.62×");
    expect(format_interval(1.5, 4), "+50.0% to +300.0%");
    expect(format_interval(1.2, 1.2), "exact");
}

TEST(a_shell_reads_a_command_back_as_its_words)
{
    struct doc *words = doc_copy(json_of("['printf','[%%s]','','a b','$HOME `id` *','~']"));
    doc_add_text(words, "it's");
    const char *line = scratch_keep(format_command(words));
    ck_assert_str_eq(shell_run("%s", line).out, "[][a b][$HOME `id` *][~][it's]");
    doc_free(words);
}
