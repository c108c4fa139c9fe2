/* Two teams with shares of 3 and 1 compete for one real agent. The smaller submits first, and five
 * times as much. */
#ifndef TESTS_SCHEDULER_CONTEST_H
#define TESTS_SCHEDULER_CONTEST_H

/* Gives the larger team's machine time over the smaller's, once they have used so much together. */
double contest_run(double machine_seconds);

#endif
