/* Small dense symmetric positive definite matrices, stored row by row. */
#ifndef COORDINATOR_ANALYSIS_STATS_MATRIX_H
#define COORDINATOR_ANALYSIS_STATS_MATRIX_H

#include <stddef.h>

double matrix_dot(const double *left, const double *right, size_t size);

/* Adds `scale` times `added` to `sum`. The two must not overlap. */
void matrix_add_scaled(double *restrict sum, const double *restrict added, double scale,
                       size_t size);

/* Replaces the lower triangle, which is all it reads, by the Cholesky factor L. Gives the log of
 * the determinant. A pivot that rounding has made too small is raised, so it always succeeds. */
double matrix_factor(double *matrix, size_t size);

/* With a factor from matrix_factor, these replace `vector` by the solution of L x = vector, and of
 * L' x = vector. One after the other, they solve the whole system. */
void matrix_solve_lower(const double *factor, size_t size, double *vector);
void matrix_solve_upper(const double *factor, size_t size, double *vector);

/* Fills all of `inverse` with the inverse of the matrix that was factored. */
void matrix_invert(const double *factor, size_t size, double *inverse);

#endif
