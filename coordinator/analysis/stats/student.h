/* Student's t distribution. Degrees of freedom are positive and need not be whole. */
#ifndef COORDINATOR_ANALYSIS_STATS_STUDENT_H
#define COORDINATOR_ANALYSIS_STATS_STUDENT_H

/* The chance of a value above t. */
double student_tail(double t, double dof);

/* The value below which a share of `probability` (strictly between 0 and 1) falls. */
double student_quantile(double probability, double dof);

#endif
