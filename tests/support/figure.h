/* How a benchmark reports: one line for each figure, beside its target. */
#ifndef TESTS_SUPPORT_FIGURE_H
#define TESTS_SUPPORT_FIGURE_H

#include <sys/types.h>

void figure_at_most(const char *name, double value, double target, const char *unit);
void figure_at_least(const char *name, double value, double target, const char *unit);
void figure_note(const char *name, double value, const char *unit);

/* For main to return: 1 if any target was missed. */
int figure_exit_code(void);

/* The most memory that a living process has had resident. */
double figure_peak_megabytes(pid_t process);

#endif
