/* How closely shares hold with real processes, within a minute. */
#include <math.h>

#include "tests/scheduler/contest.h"
#include "tests/support/figure.h"
#include "tests/support/scratch.h"

int main(void)
{
    scratch_start();
    double ratio = contest_run(30);
    figure_note("shares of 3 and 1 on one agent, after 30 s of machine time", ratio, "to 1");
    figure_at_most("  the smaller team's distance from its share", fabs(4 / (ratio + 1) - 1) * 100,
                   5, "%");
    return figure_exit_code();
}
