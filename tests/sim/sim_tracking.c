/* Scores the following of a branch: sim_tracking [SEEDS] */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/tracking.h"

int main(int count, char **arguments)
{
    size_t seeds = count > 1 ? strtoul(arguments[1], NULL, 10) : 1;
    bool met = true;
    printf("seed  right of 20  wrong  bisects  dismissed  measuring, h  bisecting, h\n");
    for (size_t seed = 1; seed <= seeds; seed++) {
        struct tracking_score score =
            tracking_simulate((struct tracking_setup){1000, 200, 20, seed});
        printf("%4zu  %11zu  %5zu  %7zu  %9zu  %12.1f  %12.1f\n", seed, score.right, score.wrong,
               score.bisects, score.dismissed, score.measuring_seconds / 3600,
               score.bisecting_seconds / 3600);
        fflush(stdout);
        met &= score.right >= 19 && score.wrong == 0;
    }
    return !met;
}
